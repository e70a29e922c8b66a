"""Writing an output as a folder of part files, which counts only once it holds _SUCCESS."""

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from patternmill.errors import OutputError, check_choice
from patternmill.mapreduce.files import locate
from patternmill.mapreduce.keys import value_bytes

ROWS_WRITTEN = "rows written"
BYTES_WRITTEN = "bytes written"


@dataclass(frozen=True)
class PartFiles:
    """A new folder with a file for each partition.

    The format "bytes" writes the values of the only column end to end, with nothing between them.
    """

    folder: str | os.PathLike[str]
    format: str = "parquet"

    def __post_init__(self) -> None:
        check_choice("format", self.format, ("parquet", "bytes"))

    def name_of(self, partition: int) -> str:
        return f"part-{partition:05}" + (".parquet" if self.format == "parquet" else "")

    def refuse_existing(self) -> None:
        system, folder = locate(self.folder)
        if system.get_file_info(folder).type != pafs.FileType.NotFound:
            raise OutputError(f"{self.folder} already exists. Name a new folder, or remove it.")

    @contextlib.contextmanager
    def creating(self, partitions: int, schema: pa.Schema) -> Iterator["PartFiles"]:
        """Make the folder. If the body succeeds, add the empty parts and _SUCCESS; if not, remove it all."""
        self.refuse_existing()
        system, folder = locate(self.folder)
        with self._explained():
            system.create_dir(folder)
        try:
            yield self if "://" in os.fspath(self.folder) else replace(self, folder=folder)
            with self._explained():
                present = {entry.base_name for entry in system.get_file_info(pafs.FileSelector(folder))}
                for name in present:
                    if name.startswith("."):  # left by a task that died and was run again
                        system.delete_file(f"{folder}/{name}")
                for partition in range(partitions):
                    if self.name_of(partition) not in present:
                        self.write(partition, (), schema)
                system.open_output_stream(f"{folder}/_SUCCESS").close()
        except BaseException:
            with contextlib.suppress(OSError):
                system.delete_dir(folder)
            raise

    def write(self, partition: int, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
        """Write one part under a hidden name and then rename it, so that a task can safely run twice."""
        system, folder = locate(self.folder)
        draft = f"{folder}/.{uuid.uuid4().hex}"
        with self._explained():
            sink = system.open_output_stream(draft, compression=None)
        with sink:
            write_part(sink, batches, self.format, schema, self._explained)
        with self._explained():
            system.move(draft, f"{folder}/{self.name_of(partition)}")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"Cannot write {self.folder}: {error}") from error


def write_part(
    sink: Any,
    batches: Iterable[pa.Table],
    format: str,
    schema: pa.Schema,
    guard: Any = contextlib.nullcontext,
) -> None:
    """Write tables to an open file. Each write, but not the making of a table, runs within `guard()`."""
    if format == "bytes":
        for rows in batches:
            with guard():
                for chunk in rows.column(0).chunks:
                    sink.write(value_bytes(chunk).data)
        return
    import pyarrow.parquet as pq

    with guard():
        writer = pq.ParquetWriter(sink, schema)
    try:
        for rows in batches:
            with guard():
                writer.write_table(rows)
    finally:
        with guard():
            writer.close()
