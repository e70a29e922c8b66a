"""Where a result's rows are held: in this process, or on the cluster that mined them."""

import functools
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, single, to_arrow, to_numpy
from patternmill.data.ragged import ID_LIST, Ragged
from patternmill.results.ordering import sort_positions
from patternmill.runtime.work import Work

Transform = Callable[[pa.Table], pa.Table]


class Store(Protocol):
    """Rows of ids and counts. A function passed in can be pickled, and works on any part of the rows."""

    def count(self) -> int: ...

    def collect(self) -> pa.Table:
        """All rows, in order. Raises TooManyPatterns if they do not fit the memory limit."""

    def parts(self) -> Iterator[pa.Table]:
        """All rows, in order, a part that fits in memory at a time."""

    def transform(self, function: Transform) -> "Store":
        """The rows that `function` makes of each part, with the same columns."""

    def sort(self, keys: Callable[[pa.Table], pa.Array]) -> "Store":
        """The rows in rising order of their binary keys, compared as unsigned bytes."""

    def head(self, count: int) -> "Store": ...


_PART_ROWS = 1 << 17
_FEW_ROWS = 1 << 13  # not worth starting threads for


class LocalStore:
    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def count(self) -> int:
        return len(self._table)

    def collect(self) -> pa.Table:
        return self._table

    def parts(self) -> Iterator[pa.Table]:
        return (self._table.slice(start, _PART_ROWS) for start in range(0, len(self._table), _PART_ROWS))

    def transform(self, function: Transform) -> "LocalStore":
        if not len(self._table):
            return self
        return LocalStore(pa.concat_tables(Work(progress=False).map(function, self.parts())))

    def sort(self, keys: Callable[[pa.Table], pa.Array]) -> "LocalStore":
        if not len(self._table):
            return self
        if len(self._table) < _FEW_ROWS:
            return LocalStore(self._table.take(sort_positions([keys(self._table)])))
        work = Work()
        positions = to_numpy(
            work.run(functools.partial(sort_positions, work.map(keys, self.parts())), "Sorting")
        )
        runs = np.array_split(positions, -(-len(positions) // _PART_ROWS))
        # A column at a time, since taking from one needs a copy of it in one piece.
        columns = [work.map(functools.partial(take, single(column)), runs) for column in self._table.columns]
        return LocalStore(
            pa.Table.from_arrays(list(map(pa.chunked_array, columns)), schema=self._table.schema)
        )

    def head(self, count: int) -> "LocalStore":
        return LocalStore(self._table.slice(0, count))


def take(column: pa.Array, positions: Counts) -> pa.Array:
    """As `column.take`, which is several times slower on lists."""
    if column.type == ID_LIST:
        return Ragged.from_arrow(column).take(positions).to_arrow()
    return column.take(to_arrow(positions))
