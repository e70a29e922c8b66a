"""Cutting the tree of patterns into branches of about equal cost, for threads or for reducers."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Floats

DEEPEST_CUT = 3
_HEAVY = 2  # a prefix that costs more branches than this is cut by its next step


class Branch(NamedTuple):
    """The patterns whose step d lies in range(*ranges[d]). Only the last range holds several steps.

    The branches below one prefix all pass through it. The first of them reports it, so a branch reports
    only the patterns of `first_reported` items or more.
    """

    ranges: tuple[tuple[int, int], ...]
    first_reported: int = 1


def cut_branches(counts: Counts, about: int, max_length: int, joins: bool) -> list[Branch]:
    """About this many branches, in depth-first order, over items with these counts.

    `joins` says whether any event has several items, so that steps can join one.
    """
    if not len(counts):
        return []
    shares = counts**1.25  # a common item has both more patterns and more matches for each
    shares /= shares.sum()
    step_shares = np.concatenate([shares, shares]) / 2 if joins else shares

    def cut(parent: Branch, costs: Floats) -> Iterator[Branch]:
        heavy = np.flatnonzero(costs > _HEAVY)
        filled = np.searchsorted(np.cumsum(costs), np.arange(1, costs.sum() - 0.5)) + 1
        cuts = np.unique(np.concatenate([[0, len(counts), len(costs)], filled, heavy, heavy + 1]))
        for low, high in itertools.pairwise(cuts.tolist()):
            ranges = (*parent.ranges, (low, high))
            branch = Branch(ranges, len(ranges) if low else parent.first_reported)
            if costs[low] > _HEAVY and len(ranges) < min(DEEPEST_CUT, max_length):
                yield from cut(branch, costs[low] * step_shares)
            else:
                yield branch

    return list(cut(Branch(()), about * shares))
