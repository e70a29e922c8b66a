"""Merging sequences that a search cannot tell apart into one with a weight."""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Ids
from patternmill.data.merging import merge_equal_rows
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline
from patternmill.sequences.kernel.bisection import first_from
from patternmill.sequences.patterns import Patterns

_WORTH_MERGING = 0.8  # of the items are left, at most


class Tiers(NamedTuple):
    """Sequences lie in order of weight. Those of weight weights[t] end before the event ends[t]."""

    ends: Counts
    weights: Counts

    @classmethod
    def unweighted(cls, n_events: int) -> "Tiers":
        return cls(np.array([n_events]), np.ones(1, np.int64))


@inline
def tier_at(tiers: Tiers, event: int) -> int:
    return 0 if event < tiers.ends[0] else first_from(tiers.ends, 1, len(tiers.ends), event + 1)


@inline
def weight_at(tiers: Tiers, event: int) -> int:
    """How many sequences the one with this event stands for."""
    return int(tiers.weights[np.uint64(tier_at(tiers, event))])


def merge_repeats(
    sequences: Patterns, reaches: list[Ids], weights: Counts | None
) -> tuple[Patterns, list[Ids], Tiers] | None:
    """None if too few repeat. Each of `reaches` names a later event for every event, and must agree too."""
    events, width = sequences.events, 1 + len(reaches)
    rows = sequences.items() if events.n_rows == len(events.values) else sequences.steps()
    if reaches:
        owners = events.owners()
        columns = [rows.values, *(reach[owners] - owners for reach in reaches)]
        rows = Ragged(rows.offsets * width, np.column_stack(columns).ravel())
    unweighted = weights is None or bool((weights == 1).all())
    distinct, weights = merge_equal_rows(rows, weights)
    if unweighted and len(distinct.values) >= _WORTH_MERGING * len(rows.values):
        return None

    order = np.argsort(weights, kind="stable")
    distinct, weights = distinct.take(order), weights[order]
    steps, *distances = distinct.values.reshape(-1, width).T
    merged = Patterns.from_steps(Ragged(distinct.offsets // width, steps))
    numbers = np.arange(merged.events.n_rows, dtype=np.int32)
    lasts = np.flatnonzero(np.diff(weights, append=0))
    return (
        merged,
        [numbers + distance[merged.events.offsets[:-1]] for distance in distances],
        Tiers(merged.offsets[lasts + 1], weights[lasts]),
    )
