"""DataFrames of ordinary rows: their types, and writing them where only Spark can."""

from typing import Any

import pyarrow as pa

from patternmill.errors import EngineError, OutputError
from patternmill.mapreduce.parts import PartFiles
from patternmill.runtime.spark.actions import awaited

_MARK_SUCCESS = "mapreduce.fileoutputcommitter.marksuccessfuljobs"


def spark_schemas(schema: pa.Schema) -> tuple[pa.Schema, Any]:
    """The nearest columns that Spark has, as an Arrow schema and as Spark's own."""
    from pyspark.sql.pandas.types import from_arrow_schema

    plain = pa.schema([(field.name, _plain(field.type)) for field in schema])
    return plain, from_arrow_schema(plain, prefer_timestamp_ntz=True)


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(_plain(kind.value_type))
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20, 0) if kind.bit_width == 64 else pa.int64()
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return {pa.large_string(): pa.string(), pa.date64(): pa.date32(), pa.null(): pa.string()}.get(kind, kind)


def write_frame(frame: Any, into: PartFiles) -> None:
    """Parquet through Spark's own writer, with _SUCCESS only after the extras."""
    folder = str(into.folder).rstrip("/")

    def write() -> None:
        frame.write.mode("errorifexists").option(_MARK_SUCCESS, not into.extras).parquet(folder)
        for name, content in into.extras.items():
            cell = frame.sparkSession.createDataFrame([(bytearray(content),)], "content binary")
            cell.coalesce(1).write.parquet(f"{folder}/{name}")
        if into.extras:
            frame.limit(0).write.mode("append").option(_MARK_SUCCESS, True).parquet(folder)

    try:
        awaited(frame.sparkSession, write)
    except EngineError as error:
        if "PATH_ALREADY_EXISTS" in str(error):
            raise into.exists_already() from None
        if error.__cause__ is None:  # a task's own
            raise
        raise OutputError(f"Cannot write {into.shown}: {error}") from error.__cause__
