"""What a job can read: anything that cuts itself into splits, which tasks then read where they run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Bytes, single, to_arrow, view_buffer
from patternmill.data.strings.spans import Spans
from patternmill.errors import InputError
from patternmill.mapreduce.files import FileRange, Paths, cut, list_files, open_file
from patternmill.mapreduce.tables import BLOCK_BYTES, from_bytes, slices, to_bytes
from patternmill.runtime.options import check_whole

_LINE_END = ord("\n")
_PEEK_BYTES = 1 << 12


class Split(Protocol):
    """A part of a source. It can be pickled."""

    def read(self) -> Iterable[pa.Table | pa.RecordBatch]: ...


class Source(Protocol):
    """An attribute `nbytes`, if there is one, helps the engine to choose the number of splits."""

    def splits(self, count: int) -> Sequence[Split]:
        """About `count` splits, which hold each row once."""


@dataclass(frozen=True)
class Splits:
    """A source whose splits are given."""

    given: Sequence[Split]
    nbytes: int = 0

    def splits(self, count: int) -> Sequence[Split]:
        return self.given


@dataclass(frozen=True)
class TableSplit:
    rows: pa.Table

    def read(self) -> Iterator[pa.Table]:
        return slices(self.rows, BLOCK_BYTES)

    def __reduce__(self) -> tuple[Callable[..., "TableSplit"], tuple[Any, ...]]:
        return _table_split, (to_bytes(self.rows),)


def _table_split(blob: pa.Buffer) -> TableSplit:
    return TableSplit(from_bytes(blob))


class TableSource:
    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows
        self.nbytes = rows.nbytes

    def splits(self, count: int) -> list[TableSplit]:
        edges = [len(self.rows) * number // count for number in range(count + 1)]
        return [TableSplit(self.rows[edges[number] : edges[number + 1]]) for number in range(count)]


@dataclass(frozen=True)
class Numbers:
    """`count` splits, each of one row with its `number`: for tasks that make their own data."""

    count: int

    def splits(self, count: int) -> list[TableSplit]:
        numbers = pa.Table.from_arrays([to_arrow(np.arange(self.count))], names=["number"])
        return [TableSplit(numbers.slice(number, 1)) for number in range(self.count)]


class _Files:
    def __init__(self, paths: Paths) -> None:
        self.files = list_files(paths)
        self.nbytes = sum(file.size for file in self.files)


class Block(NamedTuple):
    """Whole lines, the last of which ends in a line feed, from byte `position` of a file on."""

    file: str
    position: int
    data: Bytes


class TextFiles(_Files):
    """Lines in blocks, for kernels to parse. A row is a block: its `file`, `position` and `text`."""

    def __init__(self, paths: Paths, block_bytes: int = BLOCK_BYTES) -> None:
        super().__init__(paths)
        self.block_bytes = check_whole("block_bytes", block_bytes)

    def splits(self, count: int) -> list["TextSplit"]:
        return [TextSplit(ranges, self.block_bytes) for ranges in cut(self.files, count)]


def text_blocks(batches: Iterable[pa.Table]) -> Iterator[Block]:
    """The rows of `TextFiles`, as arrays of bytes."""
    for rows in batches:
        text = Spans.from_arrow(single(rows["text"]))
        places = zip(rows["file"].to_pylist(), rows["position"].to_pylist(), strict=True)
        for row, (file, position) in enumerate(places):
            yield Block(file, position, text.data[text.starts[row] : text.ends[row]])


@dataclass(frozen=True)
class TextSplit:
    """A line belongs to the range that holds its first byte."""

    ranges: Sequence[FileRange]
    block_bytes: int

    def read(self) -> Iterator[pa.Table]:
        for file, start, end in self.ranges:
            with open_file(file) as raw:
                if file.codec:
                    blocks = read_lines(pa.CompressedInputStream(raw, file.codec), None, self.block_bytes)
                else:
                    start, end = _line_start(raw, start, file.size), _line_start(raw, end, file.size)
                    raw.seek(start)
                    blocks = read_lines(raw, end - start, self.block_bytes)
                try:
                    for block in blocks:
                        yield block_row(Block(file.path, start, block))
                        start += len(block)
                except OSError as error:
                    raise InputError(f"Cannot read {file.path} past byte {start}: {error}") from error
                if not file.codec and start < end:
                    raise file.changed()


def _line_start(file: pa.NativeFile, position: int, size: int) -> int:
    """The first position from this one on at which a line starts, or the end of the file."""
    while 0 < position < size:
        found = file.read_at(_PEEK_BYTES, position - 1).find(b"\n")
        if found >= 0:
            return int(position + found)
        position += _PEEK_BYTES
    return min(position, size)


def read_lines(stream: Any, length: int | None, block_bytes: int) -> Iterator[Bytes]:
    """Blocks of whole lines from the next `length` bytes of a stream. A missing last line feed is added."""
    rest = np.empty(0, np.uint8)
    while True:
        wanted = max(block_bytes, len(rest))  # a long line doubles the block
        wanted = wanted if length is None else min(wanted, length)
        block = view_buffer(pa.allocate_buffer(len(rest) + wanted + 1), np.uint8, len(rest) + wanted + 1)
        block[: len(rest)] = rest
        arrived = stream.readinto(block[len(rest) : -1]) if wanted else 0
        length = None if length is None else length - arrived
        filled = len(rest) + arrived
        if not arrived:
            block[filled] = _LINE_END
            if filled:
                yield block[: filled + 1]
            return
        whole = _after_last_line(block[:filled])
        rest = block[whole:filled]
        if whole:
            yield block[:whole]


def _after_last_line(data: Bytes) -> int:
    for end in range(len(data), 0, -_PEEK_BYTES):
        start = max(end - _PEEK_BYTES, 0)
        if (found := data[start:end].tobytes().rfind(b"\n")) >= 0:
            return start + found + 1
    return 0


def block_row(block: Block) -> pa.Table:
    name = block.file.encode(errors="replace")
    columns = [_one_value(name, pa.large_string()), to_arrow(np.array([block.position], np.int64))]
    return pa.Table.from_arrays(
        [*columns, _one_value(block.data, pa.large_binary())], names=["file", "position", "text"]
    )


def _one_value(data: bytes | Bytes, kind: pa.DataType) -> pa.Array:
    offsets = np.array([0, len(data)], np.int64)
    return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


class RecordFiles(_Files):
    """Records of `width` bytes each, in the column `record`."""

    def __init__(self, paths: Paths, width: int) -> None:
        super().__init__(paths)
        self.width = check_whole("width", width)
        for file in self.files:
            if file.codec:
                raise InputError(f"{file.path} is compressed. Files of records must not be.")
            if cut_short := file.size % width:
                place = f"{cut_short} bytes at byte {file.size - cut_short}"
                raise InputError(f"{file.path} ends in {place}, where a record takes {width}.")

    def splits(self, count: int) -> list["RecordSplit"]:
        return [RecordSplit(ranges, self.width) for ranges in cut(self.files, count, self.width)]


@dataclass(frozen=True)
class RecordSplit:
    ranges: Sequence[FileRange]
    width: int

    def read(self) -> Iterator[pa.Table]:
        step = max(BLOCK_BYTES // self.width, 1) * self.width
        for file, start, end in self.ranges:
            with open_file(file) as raw:
                raw.seek(start)
                for position in range(start, end, step):
                    data = raw.read_buffer(wanted := min(step, end - position))
                    if len(data) < wanted:
                        raise file.changed()
                    records = pa.Array.from_buffers(
                        pa.binary(self.width), len(data) // self.width, [None, data]
                    )
                    yield pa.Table.from_arrays([records], names=["record"])


class ParquetFiles(_Files):
    def __init__(self, paths: Paths, columns: Sequence[str] | None = None) -> None:
        super().__init__(paths)
        self.columns = None if columns is None else list(columns)

    def splits(self, count: int) -> list["ParquetSplit"]:
        return [ParquetSplit(ranges, self.columns) for ranges in cut(self.files, count)]


@dataclass(frozen=True)
class ParquetSplit:
    """A file's row groups are dealt to its ranges as though they were of one size."""

    ranges: Sequence[FileRange]
    columns: list[str] | None

    def read(self) -> Iterator[pa.RecordBatch]:
        import pyarrow.parquet as pq

        for file, start, end in self.ranges:
            try:
                with open_file(file) as raw:
                    reader = pq.ParquetFile(raw)
                    if missing := set(self.columns or ()) - set(reader.schema_arrow.names):
                        raise InputError(f"{file.path} has no column {min(missing)!r}.")
                    first, last = (reader.num_row_groups * edge // file.size for edge in (start, end))
                    for group in range(first, last):
                        yield from reader.iter_batches(
                            row_groups=[group], columns=self.columns, use_threads=False
                        )
            except (OSError, pa.ArrowInvalid) as error:
                raise InputError(f"Cannot read {file.path} as Parquet: {error}") from error
