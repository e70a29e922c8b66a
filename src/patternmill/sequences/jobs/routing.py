"""Sending each shard what its branches need of each sequence.

A sequence travels as `Patterns.steps`. Under time constraints each item carries its event's time or
position. Without them, equal sequences travel as one, with a weight.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, list_array, list_parts, offsets_of, to_arrow, to_numpy
from patternmill.data.labels import Labels
from patternmill.data.merging import merge_equal_rows
from patternmill.data.ragged import Ragged
from patternmill.data.sequences import Sequences
from patternmill.runtime.compiler import inline, kernel
from patternmill.sequences.branches import DEEPEST_CUT, Branch
from patternmill.sequences.patterns import Patterns

_ITEMS_PER_TABLE = 1 << 21


class Routes(NamedTuple):
    """The branches that start with item i are firsts[i]:lasts[i]. Branch b goes to shard b % n_shards.

    A sequence matters to a branch only if it goes on with a step in each of steps[b]: pairs of low and high.
    """

    firsts: Counts
    lasts: Counts
    steps: Ids
    n_shards: int
    whole: bool  # whether a shard needs what comes before a match

    @classmethod
    def of(cls, branches: Sequence[Branch], n_items: int, n_shards: int, kind: str) -> "Routes":
        lows, highs = np.array([branch.ranges[0] for branch in branches]).T
        items = np.arange(n_items)
        steps = np.zeros((len(branches), DEEPEST_CUT - 1, 2), np.int32)
        for number, branch in enumerate(branches):
            # To report a prefix takes all its sequences, except that the count of one item is known.
            needed = branch.ranges[1 : max(branch.first_reported, 2 if kind == "all" else 1)]
            steps[number, : len(needed)] = np.reshape(needed, (-1, 2))
        firsts, lasts = np.searchsorted(highs, items, "right"), np.searchsorted(lows, items, "right")
        return cls(firsts, lasts, steps, n_shards, kind != "all")


class _Cargo(NamedTuple):
    """Sequences as they travel: with a time for each item, or else with a weight for each sequence."""

    items: Ragged
    times: pa.Array | None
    weights: Counts | None

    def packed(self, shards: Counts, starts: Counts, stops: Counts) -> pa.Table:
        """A row for each parcel: items starts[p]:stops[p], which are the end of a sequence or empty."""
        offsets = offsets_of(stops - starts)
        positions = np.repeat(starts - offsets[:-1], stops - starts) + np.arange(offsets[-1])
        columns = {
            "shard": to_arrow(shards.astype(np.int32)),
            "items": list_array(offsets, to_arrow(self.items.values[positions])),
        }
        if self.times is not None:
            columns["times"] = list_array(offsets, self.times.take(to_arrow(positions)))
        if self.weights is not None:
            weights = np.append(1, self.weights)[np.searchsorted(self.items.offsets, stops)]
            columns["weight"] = to_arrow(weights.astype(np.int32))
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))


def routed(data: Sequences, routes: Routes, timed: bool) -> Iterator[pa.Table]:
    """Rows of `shard`, `items`, and `times` or `weight`. Each shard gets one, so that its reducer runs."""
    items = Patterns(data.offsets, data.events).steps()
    if timed:
        owners = data.events.owners()
        times = to_arrow(owners.astype(np.int64)) if data.times is None else data.times.take(to_arrow(owners))
        cargo = _Cargo(items, times, None)
    else:
        items, weights = merge_equal_rows(items)
        cargo = _Cargo(items, None, weights)
    last_seen, last_sent = np.full(data.n_items, -1), np.full(routes.n_shards, -1)
    parcels = np.zeros((3, _ITEMS_PER_TABLE // 8 + 2 * routes.n_shards), np.int64)
    parcels[0, : routes.n_shards] = np.arange(routes.n_shards)
    sequence, n_parcels = 0, routes.n_shards
    while n_parcels or sequence < items.n_rows:
        sequence, n_parcels = _route(items, routes, sequence, last_seen, last_sent, parcels, n_parcels)
        by_shard = parcels[:, np.argsort(parcels[0, :n_parcels], kind="stable")]
        ends = np.cumsum(by_shard[2] - by_shard[1]) // _ITEMS_PER_TABLE
        for start, stop in itertools.pairwise([0, *(np.flatnonzero(np.diff(ends)) + 1), n_parcels]):
            yield cargo.packed(*by_shard[:, start:stop])
        n_parcels = 0


def unpacked(rows: pa.Table, labels: Labels) -> tuple[Sequences, Counts | None]:
    """The sequences of a shard, and their weights if they have any."""
    offsets, events = Patterns.from_steps(Ragged.from_arrow(rows["items"]))
    if "times" in rows.column_names:
        times = list_parts(rows["times"])[1].take(to_arrow(events.offsets[:-1]))
        return Sequences(offsets, events, labels, times), None
    return Sequences(offsets, events, labels), to_numpy(rows["weight"]).astype(np.int64)


@kernel
def _route(
    items: Ragged,
    routes: Routes,
    first: int,
    last_seen: Counts,
    last_sent: Counts,
    parcels: Counts,
    n_parcels: int,
) -> tuple[int, int]:
    """Add a column of shard, start and stop for each parcel while there is room. Returns how far it got."""
    for sequence in range(first, len(items.offsets) - 1):
        if n_parcels + routes.n_shards > parcels.shape[1]:
            return sequence, n_parcels
        start, stop = items.offsets[sequence], items.offsets[sequence + 1]
        event_start = start
        for at in range(start, stop):
            step = items.values[at]
            event_start = at if step >= 0 else event_start
            item = max(step, ~step)
            if last_seen[item] == sequence:
                continue
            last_seen[item] = sequence
            for branch in range(routes.firsts[item], routes.lasts[item]):
                shard = branch % routes.n_shards
                if last_sent[shard] != sequence and _goes_on(items.values[at + 1 : stop], routes, branch):
                    last_sent[shard] = sequence
                    parcels[0, n_parcels], parcels[2, n_parcels] = shard, stop
                    parcels[1, n_parcels] = start if routes.whole else event_start
                    n_parcels += 1
    return len(items.offsets) - 1, n_parcels


@inline
def _goes_on(rest: Ids, routes: Routes, branch: int) -> bool:
    """Whether the items of the branch's steps follow in order. That is necessary for a match, and cheap."""
    at = 0
    for level in range(routes.steps.shape[1]):
        low, high = routes.steps[branch, level, 0], routes.steps[branch, level, 1]
        if low == high:
            break
        joining = len(routes.firsts) * (low >= len(routes.firsts))
        while at < len(rest) and not low <= max(rest[at], ~rest[at]) + joining < high:
            at += 1
        if at == len(rest):
            return False
        at += 1
    return True
