"""A table that is already in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from patternmill.data.arrays import Array
from patternmill.formats.source import BATCH_BYTES, Piece, Source, even_ranges, locating, unique_names

_MOST_BATCH_ROWS = 1 << 18


@dataclass(frozen=True)
class _Rows:
    """`numbers` is the number that messages give each row."""

    table: pa.Table
    name: str
    numbers: range | Array

    def __call__(self) -> Iterator[pa.RecordBatch]:
        step = min(4 * BATCH_BYTES * len(self.table) // max(self.table.nbytes, 1) + 1, _MOST_BATCH_ROWS)
        for start in range(0, len(self.table), step):
            with locating(lambda row: f"{self.name}, row {self.numbers[start + row]:,}"):  # noqa: B023
                yield from self.table.slice(start, step).combine_chunks().to_batches()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickling a slice would send all that it was cut from."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.table.schema) as writer:
            writer.write_table(self.table)
        return _unpickled, (sink.getvalue(), self.name, self.numbers)


def _unpickled(stream: pa.Buffer, name: str, numbers: range | Array) -> _Rows:
    return _Rows(pa.ipc.open_stream(stream).read_all(), name, numbers)


class MemoryTable(Source):
    def __init__(
        self,
        name: str,
        columns: Sequence[pa.Array | pa.ChunkedArray],
        headings: Sequence[object],
        layout: str | None = None,
        row_numbers: Array | None = None,
    ) -> None:
        self._table = pa.Table.from_arrays(list(columns), names=unique_names(headings))
        self._numbers = range(1, len(self._table) + 1) if row_numbers is None else row_numbers
        self.name, self.headings, self.layout = name, headings, layout
        self.schema, self.size = self._table.schema, self._table.nbytes

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        table = self._table.select(list(columns))
        parts = [(table[start:stop], self._numbers[start:stop]) for start, stop in even_ranges(len(table), n)]
        return [Piece(_Rows(part, self.name, numbers), part.nbytes) for part, numbers in parts]
