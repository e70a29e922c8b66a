"""Cutting the tree of patterns into branches of about equal cost, for threads or for reducers."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Floats

_DEEPEST_CUT = 3


class Branch(NamedTuple):
    """The patterns whose item d has a rank in range(*ranges[d]). Only the last range holds several ranks.

    The branches below one prefix all pass through it. The first of them reports it, so a branch reports
    only the patterns of `first_reported` items or more.
    """

    ranges: tuple[tuple[int, int], ...]
    first_reported: int = 1


def cut_branches(counts: Counts, about: int, max_length: int) -> list[Branch]:
    """About this many branches over items with these counts. A heavy prefix is cut by its next item."""
    if not len(counts):
        return []
    costs = counts**1.5  # an item's branch has both more patterns and more matches for each
    deepest = min(_DEEPEST_CUT, max_length)
    return list(_cut((), 1, costs * (about / costs.sum()), costs / costs.sum(), deepest))


def _cut(
    prefix: tuple[tuple[int, int], ...], first_reported: int, costs: Floats, shares: Floats, deepest: int
) -> Iterator[Branch]:
    """`costs` are those of the prefix's children, in units of one branch."""
    heavy = np.flatnonzero(costs > 2)
    filled = np.searchsorted(np.cumsum(costs), np.arange(1, costs.sum() - 0.5)) + 1
    cuts = np.unique(np.concatenate([[0, len(costs)], filled, heavy, heavy + 1])).tolist()
    for low, high in itertools.pairwise(cuts):
        ranges = (*prefix, (low, high))
        reported = len(ranges) if low else first_reported
        if costs[low] > 2 and len(ranges) < deepest:
            yield from _cut(ranges, reported, costs[low] * shares, shares, deepest)
        else:
            yield Branch(ranges, reported)
