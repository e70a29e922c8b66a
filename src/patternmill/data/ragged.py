"""The one container for baskets, itemsets, events and the sides of rules."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Ids, list_array, list_parts, offsets_of, to_arrow, to_numpy
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import prefetch
from patternmill.runtime.vectors import IDS_A_BLOCK, copy_ids, count_below
from patternmill.runtime.work import Work, interruptibly

ID_LIST = pa.large_list(pa.int32())
DROPPED = -1
_SHORT_ROW = 32 * IDS_A_BLOCK
_ROWS_A_RUN = 256
_VALUES_A_THREAD = 60_000


class Ragged(NamedTuple):
    """Rows of ids: row r is values[offsets[r]:offsets[r + 1]], and offsets run from 0 to len(values).

    This is Arrow's large-list layout, and kernels take it as it is.
    """

    offsets: Counts
    values: Ids

    @classmethod
    def from_arrow(cls, lists: pa.Array | pa.ChunkedArray) -> "Ragged":
        offsets, values = list_parts(lists)
        return cls(offsets, to_numpy(values).astype(np.int32, copy=False))

    @classmethod
    def from_lists(cls, rows: Iterable[Sequence[int]]) -> "Ragged":
        """For a handful of rows."""
        rows = list(rows)
        lengths = np.array([len(row) for row in rows], np.int64)
        return cls(offsets_of(lengths), np.array([value for row in rows for value in row], np.int32))

    @classmethod
    def group(cls, row_of: Ids, values: Ids, n_rows: int) -> "Ragged":
        """Gather each value into the row that `row_of` names, keeping their order."""
        grouped = cls(np.zeros(n_rows + 2, np.int64), np.empty(len(values), np.int32))
        _group(row_of, values, grouped)
        return cls(grouped.offsets[:-1], grouped.values)

    def to_arrow(self) -> pa.LargeListArray:
        return list_array(self.offsets, to_arrow(self.values))

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    def lengths(self) -> Counts:
        return np.diff(self.offsets)

    def owners(self) -> Ids:
        """The row of each value."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.lengths())

    def row_sums(self, per_value: Array) -> Counts:
        """Sum a whole number, or a flag, for each value over its row."""
        return np.diff(offsets_of(per_value)[self.offsets])

    def take(self, rows: Array) -> "Ragged":
        """The rows at these positions, or where this mask is true."""
        positions = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        starts = self.offsets[:-1][positions]
        offsets = offsets_of(self.offsets[1:][positions] - starts)
        taken = Ragged(offsets, np.empty(offsets[-1], np.int32))
        _copy_rows(self.values, starts, taken)
        return taken

    def transpose(self, n_ids: int) -> "Ragged":
        """For each id, the rows that hold it, rising."""
        holders = Ragged(np.zeros(n_ids + 2, np.int64), np.empty(len(self.values), np.int32))
        _transpose(self, holders)
        return Ragged(holders.offsets[:-1], holders.values)

    def value_counts(self, n_ids: int, weights: Counts | None = None) -> Counts:
        """How often each id occurs; with weights, the summed weight of its rows."""
        counts = np.zeros(n_ids, np.int64)
        _count_values(self, np.empty(0, np.int64) if weights is None else weights, counts)
        return counts

    def recode(self, new_ids: Ids, work: Work | None = None) -> "Ragged":
        """Replace each id by new_ids[id], leaving out DROPPED and repeats. Every row comes out rising."""
        n_runs = 1 if work is None else min(work.threads, len(self.values) // _VALUES_A_THREAD + 1)
        cuts = [
            0,
            *np.searchsorted(self.offsets, np.arange(1, n_runs) * len(self.values) // n_runs),
            self.n_rows,
        ]
        # Each run of rows is written where it has room for all its values, and the gaps are closed after.
        starts = self.offsets[cuts] + np.arange(n_runs + 1) * IDS_A_BLOCK
        offsets, values = np.zeros_like(self.offsets), np.empty(starts[-1], np.int32)

        def recode_run(run: int) -> int:
            rows = Ragged(self.offsets[cuts[run] : cuts[run + 1] + 1], self.values)
            ends, room = offsets[cuts[run] + 1 : cuts[run + 1] + 1], values[starts[run] : starts[run + 1]]
            return _recode(rows, new_ids, np.empty(_SHORT_ROW, np.int32), ends, room)

        if work and n_runs > 1:
            sizes = work.map(recode_run, range(n_runs))
        else:
            sizes = [interruptibly(lambda: recode_run(0), len(self.values))]
        end = 0
        for run, size in enumerate(sizes):
            if run:
                values[end : end + size] = values[starts[run] : starts[run] + size]
                offsets[cuts[run] + 1 : cuts[run + 1] + 1] += end
            end += size
        return Ragged(offsets, values[:end])


@kernel
def _group(row_of: Ids, values: Ids, grouped: Ragged) -> None:
    _reserve(row_of, grouped)
    for position in range(len(values)):
        _append(grouped, row_of[position], values[position])


@kernel
def _transpose(rows: Ragged, holders: Ragged) -> None:
    _reserve(rows.values, holders)
    for row in range(len(rows.offsets) - 1):
        for value in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            _append(holders, value, row)


@inline
def _reserve(row_of: Ids, grouped: Ragged) -> None:
    """Begin a counting sort. offsets[r + 1] is row r's write cursor, which ends where row r + 1 starts."""
    for row in row_of:
        grouped.offsets[np.uint64(row + 2)] += 1
    for row in range(2, len(grouped.offsets)):
        grouped.offsets[row] += grouped.offsets[row - 1]


@inline
def _append(grouped: Ragged, row: int, value: int) -> None:
    position = grouped.offsets[np.uint64(row + 1)]
    grouped.offsets[np.uint64(row + 1)] = position + 1
    grouped.values[np.uint64(position)] = value
    prefetch(grouped.values, position + IDS_A_BLOCK)  # too many rows fill at once for the hardware to follow


@kernel
def _copy_rows(values: Ids, starts: Counts, taken: Ragged) -> None:
    for row in range(len(starts)):
        prefetch(values, starts[min(row + 16, len(starts) - 1)])
        start, target, length = starts[row], taken.offsets[row], taken.offsets[row + 1] - taken.offsets[row]
        if length + IDS_A_BLOCK <= min(len(values) - start, len(taken.values) - target):
            copy_ids(values, start, length, taken.values, target)
        else:  # too near an end for whole blocks
            for step in range(length):
                taken.values[target + step] = values[start + step]


@kernel
def _count_values(rows: Ragged, weights: Counts, counts: Counts) -> None:
    if len(weights) == 0:
        for value in rows.values:
            counts[np.uint32(value)] += 1
    for row in range(len(weights)):
        for value in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            counts[np.uint32(value)] += weights[row]


@kernel
def _recode(rows: Ragged, new_ids: Ids, spare: Ids, ends: Counts, values: Ids) -> int:
    first = _recode_in_order(rows, new_ids, ends, values)
    end = rows.offsets[first] - rows.offsets[0]
    for row in range(first, len(ends)):
        start, greatest, rising = end, DROPPED, True
        for value in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            new_id = values[np.uint64(end)] = new_ids[np.uint32(value)]
            end += new_id != DROPPED
            rising &= (new_id > greatest) | (new_id == DROPPED)
            greatest = max(greatest, new_id)
        if not rising:
            end = start + _sort_distinct(values[start:], end - start, spare)
        ends[row] = end
    return int(end)


@inline
def _recode_in_order(rows: Ragged, new_ids: Ids, ends: Counts, values: Ids) -> int:
    """Take runs of rows in flat loops while they come out whole and rising. Returns how many rows."""
    base = rows.offsets[0]
    for first in range(0, len(ends), _ROWS_A_RUN):
        last = min(first + _ROWS_A_RUN, len(ends))
        old = rows.values[rows.offsets[first] : rows.offsets[last]]
        new = values[rows.offsets[first] - base : rows.offsets[last] - base]
        faults, previous = 0, DROPPED
        for position in range(len(old)):
            new_id = new[position] = new_ids[np.uint32(old[position])]
            faults += int(new_id <= previous) + int(new_id == DROPPED)
            previous = new_id
        for row in range(first, last):  # a fall from one row to the next is no fault
            start = rows.offsets[row] - rows.offsets[first]
            ends[row] = rows.offsets[row + 1] - base
            if 0 < start < rows.offsets[row + 1] - rows.offsets[first]:
                faults -= new[np.uint64(start)] <= new[np.uint64(start - 1)]
        if faults:
            return first
    return len(ends)


@inline
def _sort_distinct(ids: Ids, length: int, spare: Ids) -> int:
    """Sort ids[:length], drop repeats, and return how many are left."""
    if length <= _SHORT_ROW:  # an id's place is the number of smaller ones, which takes no branch to find
        copy_ids(ids, 0, length, spare, 0)
        places = 0
        for moving in spare[:length]:
            place = count_below(spare, length, moving)
            ids[np.uint64(place)] = moving
            places += place
        if places == length * (length - 1) // 2:
            return length
        for position in range(length):  # repeats shared a place
            ids[position] = spare[position]
    sort_ids(ids[:length])
    kept = 1
    for position in range(1, length):
        ids[kept] = ids[position]
        kept += ids[kept] != ids[kept - 1]
    return kept


@helper
def sort_ids(ids: Array) -> None:
    """Shell sort: insertion sort on the short rows that are usual, and far from quadratic on long ones."""
    gap = 1
    while gap * 24 < len(ids):
        gap = gap * 9 // 4 + 2
    while gap > 0:
        for position in range(gap, len(ids)):
            moving = ids[np.uint64(position)]
            hole = position
            while hole >= gap and ids[np.uint64(hole - gap)] > moving:
                ids[np.uint64(hole)] = ids[np.uint64(hole - gap)]
                hole -= gap
            ids[np.uint64(hole)] = moving
        gap = 0 if gap == 1 else max((gap - 1) * 4 // 9, 1)
