"""Sequences as kernels take them: only the items that matter, and times turned into event numbers."""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Ids, offsets_of
from patternmill.data.query import Search
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.data.sequences import Sequences
from patternmill.data.times import first_beyond
from patternmill.sequences.patterns import Patterns
from patternmill.sequences.repeats import Tiers, merge_repeats
from patternmill.sequences.timing import Timing


class Ranking(NamedTuple):
    """The frequent items as the search numbers them: `ids[rank]`, `counts[rank]`, `ranks[id]` or DROPPED."""

    ids: Ids
    counts: Counts
    ranks: Ids

    @classmethod
    def of(cls, item_counts: Counts, search: Search) -> "Ranking":
        """The commonest first, so that deep in the search all candidates share a machine word.

        For `top_k` the order is that of the labels, so that of tied patterns the winners are found first.
        """
        frequent = item_counts >= search.min_count
        frequent[search.exclude] = False
        ids = np.flatnonzero(frequent & frequent[search.include].all()).astype(np.int32)
        if search.top_k is None:
            ids = ids[np.argsort(-item_counts[ids], kind="stable")]
        ranks = np.full(len(item_counts), DROPPED, np.int32)
        ranks[ids] = np.arange(len(ids))
        return cls(ids, item_counts[ids], ranks)


class Timeline(NamedTuple):
    """The non-empty events of all sequences, numbered through. Sequence s is bounds[s]:bounds[s + 1].

    A match at event e may go on at the events opens[e]:closes[e]. One that began at e must end before
    deadlines[e]; without `max_span` that array is empty. All three rise with e.
    """

    bounds: Counts
    items: Ragged
    event_of: Ids  # for each value of `items`
    sequence_of: Ids
    occurrences: Ragged  # for each item, the events that hold it
    tiers: Tiers
    opens: Ids
    closes: Ids
    deadlines: Ids
    timed: bool
    contiguous: bool  # under max_gap
    single: bool  # no event has two items
    first_only: bool  # a sequence's first match leads to every longer pattern that any match does

    @classmethod
    def of(
        cls,
        data: Sequences,
        ranks: Ids,
        timing: Timing,
        n_items: int,
        *,
        merge: bool = False,
        weights: Counts | None = None,
    ) -> "Timeline":
        """Of the items that have a rank.

        With `merge`, equal sequences become one, of their summed `weights`, and all lose their numbers.
        """
        sequences, reaches = _ranked_events(data, ranks, timing)
        tiers = Tiers.unweighted(sequences.events.n_rows)
        if merge and (merged := merge_repeats(sequences, reaches, weights)):
            sequences, reaches, tiers = merged
        bounds, items = sequences
        n_events, lengths = items.n_rows, np.diff(bounds)
        single = n_events == len(items.values)
        event_of = np.arange(n_events, dtype=np.int32) if single else items.owners()
        beyond = {gap.option: reach for gap, reach in zip(timing.gaps, reaches, strict=True)}
        return cls(
            bounds,
            items,
            event_of,
            np.repeat(np.arange(len(lengths), dtype=np.int32), lengths),
            Ragged.group(items.values, event_of, n_items),
            tiers,
            opens=beyond["min_gap"] if timing.min_gap else np.arange(1, n_events + 1, dtype=np.int32),
            closes=beyond["max_gap"] if timing.max_gap else np.repeat(bounds[1:].astype(np.int32), lengths),
            deadlines=beyond.get("max_span", np.empty(0, np.int32)),
            timed=bool(timing),
            contiguous=timing.max_gap is not None,
            single=single,
            first_only=single and not timing.has_upper_bound,
        )

    @property
    def n_items(self) -> int:
        return self.occurrences.n_rows

    def sizes(self) -> Counts:
        """The number of items in each sequence."""
        return np.diff(self.items.offsets[self.bounds])

    def typical_size(self) -> float:
        """The size of an item's sequence, on average, times the items of an event."""
        return float(np.square(self.sizes(), dtype=np.float64).sum()) / max(len(self.sequence_of), 1)


def _ranked_events(data: Sequences, ranks: Ids, timing: Timing) -> tuple[Patterns, list[Ids]]:
    """The events that keep an item and, for each gap, the first of them beyond it from each."""
    ranked = data.events.recode(ranks)
    filled = ranked.offsets[1:] > ranked.offsets[:-1]
    kept, renumbered = np.flatnonzero(filled), offsets_of(filled)
    items = Ragged(np.append(ranked.offsets[kept], len(ranked.values)), ranked.values)
    beyond = (first_beyond(data.offsets, data.times, gap, or_at=gap is timing.min_gap) for gap in timing.gaps)
    reaches = [renumbered[events[kept]].astype(np.int32) for events in beyond]
    return Patterns(renumbered[data.offsets], items), reaches
