"""Which reducer a row goes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Ids, to_numpy
from patternmill.data.strings.spans import Spans, precedes
from patternmill.errors import InputError
from patternmill.mapreduce.keys import equality_keys, key_column, order_keys
from patternmill.runtime.compiler import kernel


@dataclass(frozen=True)
class Hash:
    """By a hash of the key. The engine chooses the number of partitions unless it is given."""

    partitions: int | None = None
    needs_key: ClassVar[bool] = True

    def assign(self, rows: pa.Table, key: Sequence[str], sort: Sequence[str]) -> Ids:
        return hash_partitions(equality_keys(rows, key), self.partitions or 1)


def hash_partitions(keys: Spans, partitions: int) -> Ids:
    return ((keys.hashes() >> 32) * np.uint64(partitions) >> 32).astype(np.int32)


@dataclass(frozen=True)
class Range:
    """By ranges of the key, so that the sorted partitions follow each other. The engine samples `bounds`."""

    partitions: int | None = None
    bounds: pa.Array | None = None
    needs_key: ClassVar[bool] = True

    def assign(self, rows: pa.Table, key: Sequence[str], sort: Sequence[str]) -> Ids:
        homes = np.zeros(len(rows), np.int32)
        if self.bounds is not None:
            _count_bounds_below(order_keys(rows, sort[: len(key)]), Spans.from_arrow(self.bounds), homes)
        return homes


@kernel
def _count_bounds_below(keys: Spans, bounds: Spans, homes: Ids) -> None:
    for row in range(len(homes)):
        low, high = 0, len(bounds.starts)
        while low < high:
            middle = (low + high) >> 1
            if precedes(keys, row, bounds, middle):
                high = middle
            else:
                low = middle + 1
        homes[row] = low


@dataclass(frozen=True)
class ByColumn:
    """To the partition whose number a column holds."""

    column: str
    partitions: int
    needs_key: ClassVar[bool] = False

    def assign(self, rows: pa.Table, key: Sequence[str], sort: Sequence[str]) -> Ids:
        column = key_column(rows, self.column)
        if pa.types.is_integer(column.type):
            numbers = to_numpy(column)
            if numbers.min() >= 0 and numbers.max() < self.partitions:
                return numbers.astype(np.int32, copy=False)
        raise InputError(f"The column {self.column!r} must hold partitions from 0 to {self.partitions - 1}.")


Partitioner: TypeAlias = Hash | Range | ByColumn
