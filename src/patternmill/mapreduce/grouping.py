"""Finding the rows with equal keys."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Words, to_arrow, to_numpy
from patternmill.errors import InputError
from patternmill.mapreduce.keys import Keys, equality_keys, key_span
from patternmill.mapreduce.tables import in_one_piece
from patternmill.runtime.compiler import inline, kernel

_ODD = np.uint64(0x9E3779B97F4A7C15)


def hash_keys(keys: Keys) -> Words:
    """The same in every process."""
    hashes = np.empty(keys.n_rows, np.uint64)
    _hash_keys(keys, hashes)
    return hashes


def group_rows(rows: pa.Table, key: Sequence[str]) -> tuple[Counts, Counts]:
    """The group of each row, and the first row of each group. Groups are numbered as they first appear."""
    keys = equality_keys(rows, key)
    groups, firsts = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    slots = np.zeros(2 << len(rows).bit_length(), np.int64)
    return groups, firsts[: _group(keys, hash_keys(keys), slots, groups, firsts)]


def key_starts(rows: pa.Table, key: Sequence[str]) -> Counts:
    """Where each run of equal keys starts, and last the number of rows."""
    starts = np.empty(len(rows) + 1, np.int64)
    return starts[: _find_starts(equality_keys(rows, key), starts)]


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
def _hash_keys(keys: Keys, hashes: Words) -> None:
    for row in range(keys.n_rows):
        start, length = key_span(keys, row)
        state = np.uint64(length)
        for byte in keys.data[start : start + length]:
            state = (state ^ np.uint64(byte)) * _ODD
            state ^= state >> np.uint64(32)
        hashes[row] = state * _ODD


@inline
def _same_key(keys: Keys, row: int, other: int) -> bool:
    start, length = key_span(keys, row)
    other_start, other_length = key_span(keys, other)
    same = length == other_length
    for step in range(length if same else 0):
        same &= keys.data[start + step] == keys.data[other_start + step]
    return same


@kernel
def _group(keys: Keys, hashes: Words, slots: Counts, groups: Counts, firsts: Counts) -> int:
    """Open addressing. A slot holds a group's number plus one."""
    n_groups, mask = 0, len(slots) - 1
    for row in range(keys.n_rows):
        slot = np.int64(hashes[row] >> np.uint64(8)) & mask
        while slots[slot] and not _same_key(keys, row, firsts[slots[slot] - 1]):
            slot = (slot + 1) & mask
        if not slots[slot]:
            firsts[n_groups] = row
            n_groups += 1
            slots[slot] = n_groups
        groups[row] = slots[slot] - 1
    return n_groups


@kernel
def _find_starts(keys: Keys, starts: Counts) -> int:
    found = 0
    for row in range(keys.n_rows):
        if row == 0 or not _same_key(keys, row, row - 1):
            starts[found] = row
            found += 1
    starts[found] = keys.n_rows
    return found + 1
