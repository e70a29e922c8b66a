"""Writes tables part by part, in the format that the target's extension names."""

import contextlib
import io
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import pyarrow as pa

from patternmill.errors import OptionError, OutputError, TooManyPatterns, check_choice
from patternmill.formats import spelling
from patternmill.formats.output import Target, atomic_output, check_target, room_for
from patternmill.formats.paths import Naming, NeedsSpark, is_mongodb, is_path, naming, shown
from patternmill.runtime.memory import format_size
from patternmill.runtime.progress import ProgressBar
from patternmill.runtime.work import Work

WRITTEN_FORMATS = ("csv", "tsv", "parquet", "jsonl", "xlsx", "spmf")

# These are read, but their names would promise what is not written.
_ONLY_READ = (".xlsm", ".xlsb", ".xls", ".ods", ".json")
_GZIP_LEVEL = 3
_LINES: dict[str, Callable[[], spelling.Lines]] = {
    "csv": lambda: spelling.Delimited(","),
    "tsv": lambda: spelling.Delimited("\t"),
    "jsonl": spelling.JsonLines,
    "spmf": spelling.Spmf,
}


def output_format(target: Any, format: str | None = None) -> Naming:
    """The format and compression to write. A stream takes CSV unless told otherwise."""
    if format is not None:
        check_choice("format", format, WRITTEN_FORMATS)
    if not is_path(target):
        if isinstance(target, io.TextIOBase) or not hasattr(target, "write"):
            raise OptionError(f"Write to a path or a binary stream, not to a {type(target).__name__}.")
        return Naming(format or "csv", None)
    name = os.fspath(target)
    found = naming(name, format)
    if found.format not in WRITTEN_FORMATS or (not format and name.lower().endswith(_ONLY_READ)):
        extensions = ", ".join(f".{format}" for format in WRITTEN_FORMATS)
        raise OptionError(
            f"Cannot tell what to write to {shown(name)}. End its name with one of: {extensions}."
        )
    if found.compression and found.format not in _LINES:
        raise OptionError(
            f"A .{found.format} file is compressed already. Drop the last extension of its name."
        )
    if found.compression in ("xz", "zip"):
        raise OptionError(f"Cannot write {found.compression} files. Use .gz, .bz2, .zst or .lz4.")
    return found


def check_output(target: Any, format: str | None = None, inputs: Iterable[str] = ()) -> None:
    """Refuse, before any mining, a target that `write_table` would refuse."""
    if is_mongodb(target):
        from patternmill.formats import mongodb

        mongodb.check_target(target)
        return
    found = output_format(target, format)
    try:
        if is_path(target):
            check_target(target, inputs)
    except NeedsSpark:
        if found.format != "parquet":  # a result on Spark writes its own Parquet
            raise


def write_table(
    parts: Iterable[pa.Table],
    target: Any,
    *,
    format: str | None = None,
    inputs: Iterable[str] = (),
    rows: int | None = None,
    footer: Callable[[], Mapping[str, str]] = dict,
    work: Work | None = None,
) -> None:
    """Write one or more tables of one schema to a path or a binary stream.

    `rows`, if known, lets a write that cannot succeed stop early. `footer` is called after the last
    part, for the metadata of a Parquet file.
    """
    found = output_format(target, format)
    work = work or Work(progress=False)
    label = f"Writing {shown(os.fspath(target))}" if is_path(target) and work.progress else None
    with (
        _opened(target, inputs) as stream,
        _sink_for(stream) as sink,
        contextlib.closing(ProgressBar(label, rows)) as bar,
    ):
        watched = _watched(parts, sink, target, rows, bar) if is_path(target) else iter(parts)
        if found.format == "parquet":
            from patternmill.formats.parquet import write_parquet

            write_parquet(watched, sink, footer)
        elif found.format == "xlsx":
            from patternmill.formats.excel import write_excel

            write_excel(watched, sink, rows)
        else:
            _write_lines(watched, sink, found, work)


class _Sink(io.RawIOBase):
    """Counts what is written, and stays open when a library closes it."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream: BinaryIO | None = stream
        self._written = 0

    def writable(self) -> bool:
        return True

    def flush(self) -> None:
        """Nothing is held back, and a closed sink has no complaint."""

    def tell(self) -> int:
        return self._written

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        while len(rest) and self.stream is not None:  # an unbuffered pipe may take only part
            rest = rest[self.stream.write(rest) :]
        self._written += size
        return size


@contextlib.contextmanager
def _sink_for(stream: BinaryIO) -> Iterator[_Sink]:
    """After a failure, a library's writer may still add its ending when it is collected. That is dropped."""
    sink = _Sink(stream)
    try:
        yield sink
    finally:
        sink.stream = None


@contextlib.contextmanager
def _opened(target: Any, inputs: Iterable[str]) -> Iterator[BinaryIO]:
    if is_path(target):
        with atomic_output(target, inputs) as stream:
            yield stream
        return
    try:
        yield target
        target.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write the output: {error.strerror or error}.") from error


def _watched(
    parts: Iterable[pa.Table], sink: _Sink, target: Target, rows: int | None, bar: ProgressBar
) -> Iterator[pa.Table]:
    """Pass the parts on while the disk has room for the rest, at the size of the rows so far."""
    passed = 0
    for part in parts:
        if sink.tell() and passed and (room := room_for(target)) is not None:
            needed = sink.tell() * (len(part) if rows is None else rows - passed) // passed
            if needed > room:
                raise TooManyPatterns(
                    f"{os.fspath(target)} would fill its disk: it needs {'over' if rows is None else 'some'} "
                    f"{format_size(sink.tell() + needed)}. Nothing was written. Raise min_support, set "
                    "top_k, or write to another disk."
                )
        bar.update(passed)
        passed += len(part)
        yield part


def _write_lines(parts: Iterator[pa.Table], sink: _Sink, found: Naming, work: Work) -> None:
    style = _LINES[str(found.format)]()

    first = next(parts)
    sink.write(compressed(style.header(first).encode(), found.compression))
    filled = filter(len, itertools.chain([first], parts))
    while group := list(itertools.islice(filled, work.threads)):
        for text in work.map(
            lambda part: compressed(spelling.as_bytes(style.lines(part)), found.compression), group
        ):
            sink.write(text)


def compressed(text: Any, compression: str | None) -> Any:
    """Each codec reads streams that follow each other as one, so threads can compress a part each."""
    if compression is None:
        return text
    if compression == "gzip":  # Arrow's stream takes level 9, for ten times the time
        return pa.Codec("gzip", _GZIP_LEVEL).compress(text)
    buffer = pa.BufferOutputStream()
    with pa.CompressedOutputStream(buffer, compression) as stream:
        stream.write(text)
    return buffer.getvalue()
