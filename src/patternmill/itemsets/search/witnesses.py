"""The test for generators, which needs no store of earlier results.

An itemset is a generator when each of its items has a witness: a row that holds all the others, but
not that one. Subsets of generators are generators, so a failure prunes its whole branch.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Ids, Words, offsets_of
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.itemsets.database import Database
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import lowest_bit

_ROWS_A_SET_BIT = 128


class Witnesses(NamedTuple):
    """Which rows hold each rank: as a list, and for a common one also as words[starts[rank]:...]."""

    ranks: Ids
    holders: Ragged
    starts: Counts
    words: Words
    n_rows: int
    test_root: bool

    @classmethod
    def of(cls, database: Database, test_root: bool = True) -> "Witnesses":
        """A shard holds only the rows of its roots, so it must leave the root's test to others."""
        n_rows = database.rows.n_rows
        ranks = np.full(int(database.ids.max(initial=0)) + 1, DROPPED, np.int32)
        ranks[database.ids] = np.arange(len(database.ids))
        starts = offsets_of((database.holders.lengths() * _ROWS_A_SET_BIT >= n_rows) * ((n_rows + 63) // 64))
        witnesses = cls(ranks, database.holders, starts, np.zeros(starts[-1], np.uint64), n_rows, test_root)
        _set_bits(witnesses)
        return witnesses

    def accept(self, ids: Ids) -> bool:
        return _accept(self, ids)


@kernel
def _set_bits(witnesses: Witnesses) -> None:
    offsets, rows = witnesses.holders
    for rank in range(len(offsets) - 1):
        if _has_bits(witnesses, rank):
            for row in rows[offsets[rank] : offsets[rank + 1]]:
                witnesses.words[witnesses.starts[rank] + (row >> 6)] |= np.uint64(1) << np.uint64(row & 63)


@kernel
def _accept(witnesses: Witnesses, ids: Ids) -> bool:
    return is_generator(witnesses, ids, DROPPED)


@helper
def is_generator(witnesses: Witnesses, ids: Ids, root: int) -> bool:
    for item in ids:
        if (witnesses.test_root or item != root) and not _has_witness(witnesses, ids, witnesses.ranks[item]):
            return False
    return True


@inline
def _has_witness(witnesses: Witnesses, ids: Ids, left_out: int) -> bool:
    offsets, rows = witnesses.holders
    if len(ids) == 1:
        return bool(offsets[left_out + 1] - offsets[left_out] < witnesses.n_rows)
    rarest, fewest = 0, witnesses.n_rows + 1
    for item in ids:
        rank = witnesses.ranks[item]
        if rank != left_out and offsets[rank + 1] - offsets[rank] < fewest:
            rarest, fewest = rank, offsets[rank + 1] - offsets[rank]
    if _has_bits(witnesses, rarest):
        return _has_witness_in_words(witnesses, ids, left_out)
    for row in rows[offsets[rarest] : offsets[rarest + 1]]:
        for item in ids:
            rank = witnesses.ranks[item]
            if rank != rarest and _holds(witnesses, row, rank) == (rank == left_out):
                break
        else:
            return True
    return False


@inline
def _has_witness_in_words(witnesses: Witnesses, ids: Ids, left_out: int) -> bool:
    for word in range((witnesses.n_rows + 63) >> 6):
        rows = ~np.uint64(0)
        for item in ids:
            rank = witnesses.ranks[item]
            if _has_bits(witnesses, rank):
                holding = witnesses.words[witnesses.starts[rank] + word]
                rows &= ~holding if rank == left_out else holding
        while rows:
            if not _holds(witnesses, word * 64 + lowest_bit(rows), left_out):
                return True
            rows &= rows - np.uint64(1)
    return False


@inline
def _has_bits(witnesses: Witnesses, rank: int) -> bool:
    return bool(witnesses.starts[rank + 1] > witnesses.starts[rank])


@inline
def _holds(witnesses: Witnesses, row: int, rank: int) -> bool:
    if _has_bits(witnesses, rank):
        return bool(
            witnesses.words[witnesses.starts[rank] + (row >> 6)] >> np.uint64(row & 63) & np.uint64(1)
        )
    offsets, rows = witnesses.holders
    low, span = offsets[rank], offsets[rank + 1] - offsets[rank]
    while span > 1:
        low += (span >> 1) * (rows[low + (span >> 1)] <= row)
        span -= span >> 1
    return bool(span and rows[low] == row)
