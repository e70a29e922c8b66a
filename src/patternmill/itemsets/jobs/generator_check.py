"""The further round that generators need.

A shard holds only the baskets of its prefix and root, so it cannot tell whether an itemset is as common
without one of them. Subsets of a generator are generators, so the other candidates can: an itemset stays
if it is a candidate without that item too, with a higher count.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Ids, offsets_of
from patternmill.data.query import Search
from patternmill.data.ragged import Ragged
from patternmill.itemsets.jobs import lookup
from patternmill.itemsets.jobs.outputs import selected
from patternmill.itemsets.jobs.preparation import Census
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Batches, Job, Task
from patternmill.results.quota import Found, Log
from patternmill.rules.subset_table import sets_and_counts


@dataclass(frozen=True)
class _Check:
    """Try each itemset without the item that is at `place` when its items are ordered by rank."""

    place: int
    ids: Ids
    ranks: Ids
    n: int
    search: Search


def keep_generators(
    candidates: Found, census: Census, ids: Ids, places: int, search: Search, log: Log
) -> Found:
    """Test the lowest `places` ranks of each candidate, and then select by `include` and `min_length`."""
    ranks = np.zeros(len(census.labels), np.int32)
    ranks[ids] = np.arange(len(ids))
    for place in range(places):
        check = _Check(place, ids, ranks, census.n, search if place == places - 1 else Search(1))
        job = Job(
            "check generators",
            Itemsets.schema,
            _ask,
            key=lookup.KEY,
            sort=lookup.KEY,
            reduce=_judge,
            side=check,
        )
        done = census.engine.run(job, list(candidates))
        log.rounds.append(done.round)
        candidates = [done.output]
    return candidates


def _ask(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """The tag is the id that was left out. A short itemset has had all its tests, and repeats its last."""
    check: _Check = task.side
    for rows in batches:
        yield lookup.facts(rows)
        itemsets, counts = sets_and_counts(rows)
        ranked, lengths = itemsets.recode(check.ranks), itemsets.lengths()
        left_out = check.ids[ranked.values[ranked.offsets[:-1] + np.minimum(check.place, lengths - 1)]]
        rest = Ragged(
            offsets_of(lengths - 1), itemsets.values[itemsets.values != np.repeat(left_out, lengths)]
        )
        yield lookup.questions(rest, counts, left_out)


def _judge(batches: Batches, task: Task) -> Iterator[pa.Table]:
    check: _Check = task.side
    for rest, counts, left_out, found in lookup.answers(batches):
        stays = np.where(rest.lengths() == 0, check.n, found) > counts
        rest = rest.take(stays)
        values = np.insert(rest.values, rest.offsets[1:], left_out[stays])
        itemsets = Ragged(rest.offsets + np.arange(rest.n_rows + 1), values)
        yield selected(
            itemsets.recode(np.arange(len(check.ranks), dtype=np.int32)), counts[stays], check.search
        )
