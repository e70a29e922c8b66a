"""Finding the rows with equal keys."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Words, to_arrow, to_numpy
from patternmill.data.strings.scan import LOOK_AHEAD
from patternmill.data.strings.spans import Spans, equal
from patternmill.errors import InputError
from patternmill.mapreduce.keys import equality_keys
from patternmill.mapreduce.tables import drain, in_one_piece
from patternmill.runtime.compiler import kernel
from patternmill.runtime.intrinsics import prefetch

_LOW_HALF = np.uint64(2**32 - 1)


def group_rows(rows: pa.Table, key: Sequence[str]) -> tuple[Counts, Counts]:
    """The group of each row, and the first row of each group. Groups are numbered as they first appear."""
    keys = equality_keys(rows, key)
    groups, firsts = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    if len(rows) >= 2**32:
        raise InputError(f"A table to group may have {2**32 - 1:,} rows, not {len(rows):,}.")
    slots = np.zeros(1 << (len(rows) * 3 // 2).bit_length(), np.uint64)
    return groups, firsts[: _group(keys, keys.hashes(), slots, groups, firsts)]


def key_starts(rows: pa.Table, key: Sequence[str]) -> Counts:
    """Where each run of equal keys starts, and last the number of rows."""
    return np.append(np.flatnonzero(equality_keys(rows, key).changes()), len(rows))


def whole_groups(tables: Iterable[pa.Table], key: Sequence[str]) -> Iterator[pa.Table]:
    """Cut sorted rows anew, such that no key straddles two tables."""
    last_group: list[pa.Table] = []
    for rows in tables:
        last_start = int(key_starts(rows, key)[-2])
        if last_start or (last_group and _differ(last_group[-1], rows, key)):
            yield in_one_piece(pa.concat_tables([*drain(last_group), rows.slice(0, last_start)]))
        last_group.append(rows.slice(last_start))
    if last_group:
        yield in_one_piece(pa.concat_tables(drain(last_group)))


def _differ(rows: pa.Table, others: pa.Table, key: Sequence[str]) -> bool:
    """Whether the first rows of two tables have different keys."""
    return len(key_starts(pa.concat_tables([rows.slice(0, 1), others.slice(0, 1)]), key)) > 2


def sum_by_key(rows: pa.Table, key: Sequence[str]) -> pa.Table:
    """The combiner that sums every other column, as int64 or float64. With no other, it drops repeats."""
    rows = in_one_piece(rows)
    groups, firsts = group_rows(rows, key)
    columns = [
        column.take(to_arrow(firsts)) if name in key else _sums(name, column, groups, len(firsts))
        for name, column in zip(rows.column_names, rows.columns, strict=True)
    ]
    return pa.Table.from_arrays(columns, names=rows.column_names)


def _sums(name: str, column: pa.ChunkedArray, groups: Counts, n_groups: int) -> pa.Array:
    whole = pa.types.is_integer(column.type)
    if column.null_count or not (whole or pa.types.is_floating(column.type)):
        raise InputError(f"The column {name!r} cannot be summed: it must hold numbers, and no nulls.")
    values = to_numpy(column.cast(pa.int64() if whole else pa.float64()))
    sums = np.zeros(n_groups, values.dtype)
    _add_up(values, groups, sums)
    return to_arrow(sums)


@kernel
def _add_up(values: Array, groups: Counts, sums: Array) -> None:
    for row in range(len(values)):
        sums[np.uint64(groups[row])] += values[row]


@kernel
def _group(keys: Spans, hashes: Words, slots: Words, groups: Counts, firsts: Counts) -> int:
    """Open addressing. A slot holds the high half of a hash, and below it the key's first row plus one."""
    n_groups, mask = 0, np.uint64(len(slots) - 1)
    for row in range(len(hashes)):
        prefetch(slots, hashes[min(row + LOOK_AHEAD, len(hashes) - 1)] & mask)
        slot, tag = hashes[row] & mask, hashes[row] & ~_LOW_HALF
        while slots[slot]:
            first = np.int64(slots[slot] & _LOW_HALF) - 1
            if slots[slot] & ~_LOW_HALF == tag and equal(keys, row, int(first)):
                groups[row] = groups[np.uint64(first)]
                break
            slot = (slot + np.uint64(1)) & mask
        else:
            slots[slot] = tag | np.uint64(row + 1)
            groups[row], firsts[n_groups] = n_groups, row
            n_groups += 1
    return n_groups
