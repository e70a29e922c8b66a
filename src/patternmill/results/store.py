"""Where a result's rows are held: in this process, or on the cluster that mined them."""

from collections.abc import Callable, Iterator
from typing import Protocol

import pyarrow as pa

from patternmill.results.ordering import sort_positions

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
        return LocalStore(pa.concat_tables(map(function, self.parts()))) if len(self._table) else self

    def sort(self, keys: Callable[[pa.Table], pa.Array]) -> "LocalStore":
        if not len(self._table):
            return self
        return LocalStore(self._table.take(sort_positions([keys(part) for part in self.parts()])))

    def head(self, count: int) -> "LocalStore":
        return LocalStore(self._table.slice(0, count))
