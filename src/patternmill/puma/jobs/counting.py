"""What the counting jobs share: mappers send `key SEPARATOR count`, and reducers add up."""

from collections.abc import Iterable, Iterator

import numpy as np

from patternmill.data.arrays import Bytes, Counts
from patternmill.data.strings.printing import as_text, decimal, whole_numbers
from patternmill.data.strings.spans import Spans
from patternmill.data.strings.tally import tally
from patternmill.mapreduce import Task
from patternmill.puma.shuffle import SEPARATOR, Mapper, Reducer, SortedShuffle

_TABLE_BYTES = 256 << 20
_KEYS_A_TEXT = 1 << 16


def tallied(keys: Iterable[Spans], task: Task) -> Iterator[tuple[Spans, Counts]]:
    """Combine in the mapper, within its memory."""
    for distinct, counts in tally(keys, min(task.work.memory_limit // 2, _TABLE_BYTES)):
        for first in range(0, len(counts), _KEYS_A_TEXT):
            rows = slice(first, first + _KEYS_A_TEXT)
            yield distinct.take(rows), counts[rows]


def count_lines(keys: Iterable[Spans], task: Task, suffix: bytes = b"") -> Iterator[Bytes]:
    for distinct, counts in tallied(keys, task):
        yield as_text(distinct, suffix + SEPARATOR, decimal(counts))


def totals(lines: Spans) -> tuple[Spans, Counts]:
    keys, digits = lines.partition(SEPARATOR)
    firsts = np.flatnonzero(keys.changes())
    return keys.take(firsts), np.add.reduceat(whole_numbers(digits), firsts)


def print_totals(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    for keys, counts in map(totals, windows):
        yield as_text(keys, b"\t", decimal(counts))


def summing(mapper: Mapper, reducers: int, reducer: Reducer = print_totals) -> SortedShuffle:
    return SortedShuffle(mapper, reducer, reducers, whole_keys=True)
