"""Writing an output as a folder of part files, which counts only once it holds _SUCCESS."""

import contextlib
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from patternmill.data.strings.spans import Spans
from patternmill.errors import OptionError, OutputError, check_choice
from patternmill.mapreduce.files import locate

ROWS_WRITTEN = "rows written"
BYTES_WRITTEN = "bytes written"
# A task that is still running can add a file while its folder is being removed.
_REMOVALS = 3

Write = Callable[[pa.Table], object]


@dataclass(frozen=True)
class PartFiles:
    """A new folder with a file for each partition.

    The format "bytes" writes the values of the only column end to end, with nothing between them. `extras`
    are the names and contents of small files to put beside the parts.
    """

    folder: str | os.PathLike[str]
    format: str = "parquet"
    extras: Mapping[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("format", self.format, ("parquet", "bytes"))

    @property
    def shown(self) -> str:
        return os.fspath(self.folder)

    def name_of(self, partition: int) -> str:
        return f"part-{partition:05}" + (".parquet" if self.format == "parquet" else "")

    def refuse_existing(self) -> None:
        system, folder = locate(self.folder)
        if system.get_file_info(folder).type != pafs.FileType.NotFound:
            raise self.exists_already()

    def exists_already(self) -> OutputError:
        return OutputError(f"{self.shown} already exists. Name a new folder, or remove it.")

    def check_columns(self, schema: pa.Schema) -> None:
        kinds = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]
        if self.format == "bytes" and not (
            len(schema) == 1 and (schema[0].type in kinds or pa.types.is_fixed_size_binary(schema[0].type))
        ):
            raise OptionError(f'The format "bytes" takes one column of text or bytes, not {schema.types}.')

    @contextlib.contextmanager
    def creating(self, partitions: int, schema: pa.Schema) -> Iterator["PartFiles"]:
        """Make the folder, and give what tasks need to write to it.

        If the body succeeds, add the empty parts, the extras and _SUCCESS. If not, remove it all.
        """
        self.refuse_existing()
        system, folder = locate(self.folder)
        with self._explained():
            system.create_dir(folder)
        try:
            local = isinstance(system, pafs.LocalFileSystem)
            yield replace(self, folder=folder if local else self.folder, extras={})
            with self._explained():
                self._complete(system, folder, partitions, schema)
        except BaseException:
            for _ in range(_REMOVALS):
                with contextlib.suppress(OSError):
                    system.delete_dir(folder)
            raise

    def _complete(self, system: pafs.FileSystem, folder: str, partitions: int, schema: pa.Schema) -> None:
        present = {entry.base_name for entry in system.get_file_info(pafs.FileSelector(folder))}
        for name in present:
            if name.startswith("."):  # the draft of a task that died and was run again
                system.delete_file(f"{folder}/{name}")
        for partition in range(max(partitions, 1)):
            if self.name_of(partition) not in present:
                self.write(partition, (), schema)
        for name, content in {**self.extras, "_SUCCESS": b""}.items():
            with system.open_output_stream(f"{folder}/{name}", compression=None) as sink:
                sink.write(content)

    def write(self, partition: int, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
        with self.part(partition, schema) as write:
            for rows in batches:
                write(rows)

    @contextlib.contextmanager
    def part(self, partition: int, schema: pa.Schema) -> Iterator[Write]:
        """Write one part under a hidden name and then rename it, so that a task can safely run twice."""
        system, folder = locate(self.folder)
        draft = f"{folder}/.{uuid.uuid4().hex}"
        opened = contextlib.ExitStack()
        try:
            with self._explained():
                sink = opened.enter_context(system.open_output_stream(draft, compression=None))
                write = opened.enter_context(_writer(sink, self.format, schema))
            yield self._explained()(write)
        except BaseException:
            with contextlib.suppress(OSError):
                opened.close()
            raise
        with self._explained():
            opened.close()
            system.move(draft, f"{folder}/{self.name_of(partition)}")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"Cannot write {self.shown}: {error}") from error


@contextlib.contextmanager
def _writer(sink: Any, format: str, schema: pa.Schema) -> Iterator[Write]:
    if format == "bytes":
        yield lambda rows: [sink.write(Spans.from_arrow(chunk).data) for chunk in rows.column(0).chunks]
        return
    import pyarrow.parquet as pq

    with pq.ParquetWriter(sink, schema) as writer:
        yield writer.write_table


def read_extra(folder: str | os.PathLike[str], name: str) -> bytes | None:
    """One of a folder's `extras`. Spark writes no plain files, so it leaves a Parquet folder of one cell."""
    import pyarrow.parquet as pq

    system, inner = locate(folder)
    found = system.get_file_info(f"{inner}/{name}")
    if found.type == pafs.FileType.Directory:
        return bytes(pq.read_table(found.path, filesystem=system, ignore_prefixes=["_S", "."])[0][0].as_py())
    if found.type != pafs.FileType.File:
        return None
    with system.open_input_file(found.path) as file:
        return bytes(file.read())
