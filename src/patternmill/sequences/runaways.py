"""Refusing a search of very long sequences before it starts.

There each pattern takes a long scan, so a runaway would need hours to fill the memory limit. But a frequent
pattern of d distinct items proves 2^d - 1 frequent patterns, and a greedy walk soon finds one.
"""

import numpy as np

from patternmill.data.arrays import Ids
from patternmill.data.query import Search
from patternmill.data.sequences import Sequences
from patternmill.errors import TooManyPatterns
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Work

_LONG = 10_000
_MOST_WALKED = 100


def refuse_sure_runaway(data: Sequences, search: Search, work: Work) -> None:
    """For a search without time constraints."""
    enough = work.memory_limit.bit_length()
    selects = len(search.include) or search.min_length > enough // 2 or search.max_length < enough
    if search.kind != "all" or selects or search.min_count > _MOST_WALKED:
        return
    long = np.flatnonzero(data.items().lengths() >= _LONG)[: search.min_count].tolist()
    if len(long) == search.min_count and share_a_pattern(data, long, enough, search.exclude):
        raise TooManyPatterns(
            f"The sequential patterns do not fit the memory limit of {format_size(work.memory_limit)}: "
            f"there are at least {2 ** (enough - 1):,}. Long sequences share fewer under max_gap or max_span."
        )


def share_a_pattern(data: Sequences, chosen: list[int], length: int, exclude: Ids) -> bool:
    """Whether taking the item that comes soonest in all chosen sequences gives this many distinct ones."""
    bounds, never = data.events.offsets, len(data.events.values)
    spans = [(bounds[data.offsets[row]], bounds[data.offsets[row + 1]]) for row in chosen]
    barred = exclude.tolist()
    for _ in range(length):
        tails = [data.events.values[start:end] for start, end in spans]
        latest = np.zeros(data.n_items, np.int64)
        latest[barred] = never
        for tail in tails:
            firsts = np.full(data.n_items, never)
            np.minimum.at(firsts, tail, np.arange(len(tail)))
            latest = np.maximum(latest, firsts)
        if latest.min(initial=never) == never:
            return False
        barred.append(item := int(latest.argmin()))
        # Go on from the event after the one that holds it.
        spans = [
            (bounds[bounds.searchsorted(start + (tail == item).argmax(), "right")], end)
            for (start, end), tail in zip(spans, tails, strict=True)
        ]
    return True
