"""Writes results. Parquet also carries what `load` needs to give the result back."""

import base64
import functools
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import pyarrow as pa

from patternmill.data.arrays import single
from patternmill.formats.paths import is_mongodb, is_path
from patternmill.formats.writers import output_format, write_table
from patternmill.results.base import Result, empty_table
from patternmill.results.stream import ResultStream
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.work import Work

FORMAT_VERSION = 1
#: The key of the Parquet metadata, and the file that holds it in a folder of parts.
FOOTER_KEY = "patternmill"
FOOTER_FILE = "_patternmill.parquet"

_PART_ROWS = 1 << 16
_PART_BYTES = 8 << 20


def write_result(result: Result | ResultStream[Any], target: Any, **options: Any) -> None:
    """Write a result or a stream to a path, a binary stream or a MongoDB collection."""
    if is_mongodb(target):
        from patternmill.formats.mongodb import write_parts

        present = functools.partial(_head_of(result).present, dictionary=False)
        write_parts(target, map(present, _even_parts(result)), **options)
    else:
        _write_file(result, target, **options)


@refuses_unknown_keywords
def _write_file(
    result: Result | ResultStream[Any],
    target: Any,
    *,
    format: str | None = None,
    inputs: Iterable[str] = (),
    threads: int | None = None,
) -> None:
    head = _head_of(result)
    is_parquet = output_format(target, format).format == "parquet"
    if is_parquet and is_path(target) and hasattr(head.store, "write_parts"):
        _write_on_cluster(head, os.fspath(target))
        return
    write_table(
        map(functools.partial(_saved_columns, head) if is_parquet else head.present, _even_parts(result)),
        target,
        format=format,
        inputs=(*inputs, *inputs_of(head)),
        rows=len(result) if isinstance(result, Result) else None,
        footer=lambda: _footer(head),
        work=Work(threads, progress=False),
    )


def _write_on_cluster(result: Any, folder: str) -> None:
    blank = result.blank()
    saved = functools.partial(_saved_columns, blank, dictionary=False)
    no_rows = saved(empty_table(blank.schema))
    footer_file = pa.BufferOutputStream()
    write_table([no_rows], footer_file, format="parquet", footer=lambda: _footer(result))
    extras = {FOOTER_FILE: footer_file.getvalue().to_pybytes()}
    result.store.write_parts(folder, saved, no_rows.schema, extras=extras)


def _head_of(result: Result | ResultStream[Any]) -> Result:
    return result if isinstance(result, Result) else result.blank


def inputs_of(result: Result) -> tuple[str, ...]:
    """The files of baskets or sequences in memory, or of a scan."""
    return tuple(getattr(getattr(result.data, "origin", result.data), "files", ()))


def _even_parts(result: Result | ResultStream[Any]) -> Iterator[pa.Table]:
    """The stored rows in at least one part, with small parts joined and large ones cut."""
    waiting, rows, size = [empty_table(_head_of(result).schema)], 0, 0
    for part in (result.store if isinstance(result, Result) else result).parts():
        row_bytes = part.nbytes // max(len(part), 1) + 1
        for batch in part.to_batches(min(_PART_ROWS, _PART_BYTES // row_bytes + 1)):
            if rows and (rows + len(batch) > _PART_ROWS or size > _PART_BYTES):
                yield pa.concat_tables(waiting).combine_chunks()
                rows = size = 0
            waiting = [*(waiting if rows else ()), pa.Table.from_batches([batch])]
            rows, size = rows + len(batch), size + row_bytes * len(batch)
    yield pa.concat_tables(waiting).combine_chunks()


def _saved_columns(result: Result, part: pa.Table, *, dictionary: bool = True) -> pa.Table:
    """The columns that users see, and then the stored counts that they lack."""
    table = result.present(part, dictionary=dictionary)
    for name in part.column_names:
        if name not in table.column_names:
            table = table.append_column(name, single(part[name]))
    return table


def own_fields(kind: type[Result]) -> list[str]:
    """The fields that a kind of result adds to those of every result."""
    shared = {field.name for field in fields(Result)}
    return [field.name for field in fields(kind) if field.name not in shared]


def _footer(result: Result) -> dict[str, str]:
    labels = pa.BufferOutputStream()
    batch = pa.RecordBatch.from_arrays([result.labels], ["label"])
    with pa.ipc.new_stream(
        labels, batch.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as writer:
        writer.write_batch(batch)
    saved = {
        "version": FORMAT_VERSION,
        "type": type(result).__name__,
        "n": int(result.n),
        "run": result.run.to_dict(),
        "fields": {name: getattr(result, name) for name in own_fields(type(result))},
        "labels": base64.b64encode(labels.getvalue()).decode(),
    }
    return {FOOTER_KEY: json.dumps(saved, default=lambda value: value.tolist())}
