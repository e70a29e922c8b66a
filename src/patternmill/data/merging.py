"""Merging equal rows into one row with a weight."""

import numpy as np

from patternmill.data.arrays import Counts, Ids
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def merge_equal_rows(rows: Ragged, weights: Counts | None = None) -> tuple[Ragged, Counts]:
    """The distinct rows, in the order they first occur, and the summed weight of each."""
    merged = Ragged(np.zeros(rows.n_rows + 1, np.int64), np.empty_like(rows.values))
    sums = np.zeros(rows.n_rows, np.int64)
    table = np.zeros(2 << rows.n_rows.bit_length(), np.int32)
    kept = _merge(rows, np.ones(rows.n_rows, np.int64) if weights is None else weights, table, merged, sums)
    return Ragged(merged.offsets[: kept + 1], merged.values[: merged.offsets[kept]]), sums[:kept]


@kernel
def _merge(rows: Ragged, weights: Counts, table: Ids, merged: Ragged, sums: Counts) -> int:
    """`table` is open-addressed, and holds the number of a merged row plus one."""
    kept = 0
    for row in range(len(weights)):
        ids = rows.values[rows.offsets[row] : rows.offsets[row + 1]]
        place = hash_row(ids) & (len(table) - 1)
        while table[place] and not equals_row(ids, merged, table[place] - 1):
            place = (place + 1) & (len(table) - 1)
        if not table[place]:
            copy = merged.values[merged.offsets[kept] :]
            for position in range(len(ids)):
                copy[position] = ids[position]
            merged.offsets[kept + 1] = merged.offsets[kept] + len(ids)
            kept += 1
            table[place] = kept
        sums[table[place] - 1] += weights[row]
    return kept


@inline
def hash_row(ids: Ids) -> int:
    """A sum of ids mixed with their positions, so that the loop is vectorised."""
    total = np.uint64(0)
    for position in range(len(ids)):
        mixed = np.uint64(ids[position] + 1 + (position << 32)) * _GOLDEN
        total += (mixed ^ (mixed >> np.uint64(29))) * (mixed | np.uint64(1))
    return int(np.int64((total * _GOLDEN) >> np.uint64(30)))


@inline
def equals_row(ids: Ids, rows: Ragged, row: int) -> bool:
    other = rows.values[rows.offsets[row] : rows.offsets[row + 1]]
    if len(other) != len(ids):
        return False
    differences = 0
    for position in range(len(ids)):
        differences |= ids[position] ^ other[position]
    return differences == 0
