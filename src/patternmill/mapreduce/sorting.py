"""Sorting keys in memory, with NumPy's vectorised sort of 64-bit words."""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Words
from patternmill.mapreduce.keys import Keys, compare_keys, key_span, leading_word
from patternmill.runtime.compiler import helper, inline, kernel

_SHORT_RUN = 32
_LENGTH_BITS = 3


class _Sorter(NamedTuple):
    """A word holds, from the top, `step` bytes of a key, how many of them it has, and its row."""

    keys: Keys
    words: Words
    row_bits: int
    step: int


def sort_order(keys: Keys) -> Counts:
    """The rows in rising order of their keys. Equal keys keep their order.

    A run is a range of `words` whose keys agree in their first `depth` bytes. Each pass sorts the open runs
    by their next few bytes, and then closes the short ones that still tie by comparing whole keys.
    """
    row_bits = max(keys.n_rows.bit_length(), 1)
    words = np.arange(keys.n_rows, dtype=np.uint64)
    sorter = _Sorter(keys, words, row_bits, (64 - _LENGTH_BITS - row_bits) // 8)
    runs = np.array([[0, keys.n_rows, 0]] * bool(keys.n_rows), np.int64)
    while len(runs):
        _fill_words(sorter, runs)
        for start, end, _ in runs.tolist():
            words[start:end].sort()
        still_open = np.empty((keys.n_rows // _SHORT_RUN + 1, 3), np.int64)
        runs = still_open[: _split_runs(sorter, runs, still_open)]
    words &= np.uint64((1 << row_bits) - 1)
    return words.view(np.int64)


@inline
def _row_at(sorter: _Sorter, position: int) -> int:
    return int(np.int64(sorter.words[np.uint64(position)]) & ((1 << sorter.row_bits) - 1))


@helper
def _shared_depth(sorter: _Sorter, start: int, end: int, depth: int) -> int:
    """How many leading bytes all keys of a run share."""
    data = sorter.keys.data
    first, shared = key_span(sorter.keys, _row_at(sorter, start))
    for position in range(start + 1, end):
        other, length = key_span(sorter.keys, _row_at(sorter, position))
        same, limit = depth, min(shared, length)
        while same < limit and data[np.uint64(first + same)] == data[np.uint64(other + same)]:
            same += 1
        shared = same
        if shared == depth:
            break
    return shared


@kernel
def _fill_words(sorter: _Sorter, runs: Counts) -> None:
    for run in range(len(runs)):
        depth = runs[run, 2] = _shared_depth(sorter, runs[run, 0], runs[run, 1], runs[run, 2])
        for position in range(runs[run, 0], runs[run, 1]):
            row = _row_at(sorter, position)
            start, length = key_span(sorter.keys, row)
            taken = min(length - depth, sorter.step)
            word = leading_word(sorter.keys.data, start + depth, taken)
            sorter.words[np.uint64(position)] = word | np.uint64(taken << sorter.row_bits | row)


@kernel
def _split_runs(sorter: _Sorter, runs: Counts, still_open: Counts) -> int:
    words, row_bits, n_open = sorter.words, np.uint64(sorter.row_bits), 0
    for run in range(len(runs)):
        start = runs[run, 0]
        while start < runs[run, 1]:
            lead, end = words[np.uint64(start)] >> row_bits, start + 1
            while end < runs[run, 1] and words[np.uint64(end)] >> row_bits == lead:
                end += 1
            keys_go_on = np.int64(lead) & ((1 << _LENGTH_BITS) - 1) == sorter.step
            if keys_go_on and end - start > _SHORT_RUN:
                still_open[n_open, 0], still_open[n_open, 1] = start, end
                still_open[n_open, 2] = runs[run, 2] + sorter.step
                n_open += 1
            elif keys_go_on and end - start > 1:
                _insertion_sort(sorter, start, end)
            start = end
    return n_open


@helper
def _insertion_sort(sorter: _Sorter, start: int, end: int) -> None:
    for position in range(start + 1, end):
        word, row, hole = sorter.words[position], _row_at(sorter, position), position
        while hole > start and compare_keys(sorter.keys, _row_at(sorter, hole - 1), sorter.keys, row) > 0:
            sorter.words[hole] = sorter.words[hole - 1]
            hole -= 1
        sorter.words[hole] = word
