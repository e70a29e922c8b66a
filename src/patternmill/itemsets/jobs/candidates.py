"""Apriori's two steps on a level: make candidates, and count them.

A level is a matrix with one itemset a row: its ranks rising, the rows in lexicographic order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, Mask, Words
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import popcount, stop_requested
from patternmill.runtime.work import Work

_CANDIDATES_AT_ONCE = 1 << 16
_BLOCK_WORDS = 64
_BLOCK_ROWS = 64 * _BLOCK_WORDS


def in_order(level: Ids) -> Counts:
    """The positions that sort a level."""
    return np.lexsort(level.T[::-1])


def join_and_prune(frequent: Ids, work: Work) -> Iterator[Ids]:
    """The next level's candidates, in order and in pieces: the itemsets whose subsets are all frequent.

    >>> level = np.array([[1, 2, 3], [1, 2, 4], [1, 3, 4], [1, 3, 5], [2, 3, 4]], np.int32)
    >>> np.concatenate(list(join_and_prune(level, Work()))).tolist()  # 1345 goes: 145 is not frequent
    [[1, 2, 3, 4]]
    """
    pair = np.array([0, 1], np.int64)
    while pair[0] < len(frequent):
        piece = np.empty((_CANDIDATES_AT_ONCE, frequent.shape[1] + 1), np.int32)
        made = _join_and_prune(frequent, pair, piece, work.stop)
        work.check()
        yield piece[:made]


@kernel
def _join_and_prune(frequent: Ids, pair: Counts, candidates: Ids, stop: Bytes) -> int:
    """Join rows that differ only in their last item, from `pair` on, until `candidates` is full."""
    length = frequent.shape[1]
    first, second, made = pair[0], pair[1], 0
    while first < len(frequent) and made < len(candidates) and not stop_requested(stop):
        if second == len(frequent) or _shared(frequent[first], frequent[second]) < length - 1:
            first, second = first + 1, first + 2
            continue
        candidate = candidates[made]
        for position in range(length):
            candidate[position] = frequent[first, position]
        candidate[length] = frequent[second, length - 1]
        left_out = 0
        while left_out < length - 1 and _holds_subset(frequent, candidate, left_out):
            left_out += 1
        made += left_out == length - 1
        second += 1
    pair[0], pair[1] = first, second
    return made


@inline
def _shared(one: Ids, other: Ids) -> int:
    """The length of the common prefix."""
    length = 0
    while length < len(one) and one[length] == other[length]:
        length += 1
    return length


@helper
def _holds_subset(level: Ids, candidate: Ids, left_out: int) -> bool:
    low, high = 0, len(level)
    while low < high:
        middle = (low + high) // 2
        difference = 0
        for position in range(level.shape[1]):
            difference = level[middle, position] - candidate[position + (position >= left_out)]
            if difference:
                break
        if difference == 0:
            return True
        low, high = (middle + 1, high) if difference < 0 else (low, middle)
    return False


class _Bitmaps(NamedTuple):
    """A bit for each basket of a block."""

    row_of_rank: Ids
    items: Words  #: for each item of any candidate, the baskets that hold it
    prefixes: Words  #: row d: the baskets that hold the first d items of the current candidate


class CandidateCounter:
    """Counts a level in blocks of baskets, small enough for their bitmaps to stay in the cache."""

    def __init__(self, candidates: Ids, n_ranks: int) -> None:
        used = np.zeros(n_ranks, np.bool_)
        used[candidates] = True
        self._candidates = candidates
        differs = (candidates[1:, :-1] != candidates[:-1, :-1]).any(axis=1)
        self._runs = np.flatnonzero(np.concatenate([[True], differs, [True]]))
        self._bitmaps = _Bitmaps(
            np.where(used, np.cumsum(used) - 1, DROPPED).astype(np.int32),
            np.empty((int(used.sum()), _BLOCK_WORDS), np.uint64),
            np.full((candidates.shape[1], _BLOCK_WORDS), ~np.uint64(0)),
        )

    def count(self, baskets: Ragged, counts: Counts, work: Work) -> Mask:
        """Add each candidate's count to `counts`, and tell which baskets held any."""
        held = np.zeros((-(-baskets.n_rows // _BLOCK_ROWS), _BLOCK_WORDS), np.uint64)
        for block, held_in_block in enumerate(held):
            self._bitmaps.items.fill(0)
            _lay_out(baskets, block * _BLOCK_ROWS, self._bitmaps)
            _count_block(self._candidates, self._runs, self._bitmaps, counts, held_in_block)
            work.check()
        return np.unpackbits(held.view(np.uint8), count=baskets.n_rows, bitorder="little").view(np.bool_)


@kernel
def _lay_out(baskets: Ragged, first: int, bitmaps: _Bitmaps) -> None:
    for bit in range(min(_BLOCK_ROWS, len(baskets.offsets) - 1 - first)):
        for rank in baskets.values[baskets.offsets[first + bit] : baskets.offsets[first + bit + 1]]:
            row = bitmaps.row_of_rank[np.uint32(rank)]
            if row != DROPPED:
                bitmaps.items[np.uint32(row), bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)


@kernel
def _count_block(candidates: Ids, runs: Counts, bitmaps: _Bitmaps, counts: Counts, held: Words) -> None:
    """The candidates of a run differ only in their last item. Neighbouring runs share a shorter prefix.

    The rows of `bitmaps.prefixes` up to `depth` hold for the current run, and end at the first empty one.
    """
    last, depth, is_empty = candidates.shape[1] - 1, 0, False
    for run in range(len(runs) - 1):
        first = candidates[runs[run]]
        shared = _shared(candidates[runs[run] - 1], first) if run else 0
        if shared < depth:
            depth, is_empty = shared, False
        while depth < last and not is_empty:
            before, after = bitmaps.prefixes[depth], bitmaps.prefixes[depth + 1]
            item, any_bits = bitmaps.items[bitmaps.row_of_rank[first[depth]]], np.uint64(0)
            for word in range(len(after)):
                after[word] = before[word] & item[word]
                any_bits |= after[word]
            depth, is_empty = depth + 1, any_bits == 0
        if is_empty:
            continue
        prefix = bitmaps.prefixes[last]
        for number in range(runs[run], runs[run + 1]):
            item, count = bitmaps.items[bitmaps.row_of_rank[candidates[number, last]]], 0
            for word in range(len(held)):
                both = prefix[word] & item[word]
                held[word] |= both
                count += popcount(both)
            counts[number] += count
