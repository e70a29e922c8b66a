"""`auto` on an engine: shard the sequences by prefix, and mine each shard with the tuned kernel.

A shard gets every sequence that can hold one of its patterns, so it needs no other shard: not for a count,
nor to judge a pattern closed or maximal.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from patternmill.data.labels import Labels
from patternmill.data.query import Search
from patternmill.errors import InputError
from patternmill.mapreduce import Batches, ByColumn, Dataset, Engine, Job, Task
from patternmill.results.quota import Found, Log, Quota
from patternmill.sequences.branches import Branch, cut_branches
from patternmill.sequences.jobs.preparation import Census, ranked_sequences, whole_partition
from patternmill.sequences.jobs.routing import Routes, routed, unpacked
from patternmill.sequences.miner import Miner, descend_to_top
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.timeline import Ranking, Timeline
from patternmill.sequences.timing import Timing

_BRANCHES_PER_SHARD = 16
_MOST_SHARDS = 4096
_MOST_COUNTED = 2**31 - 1
_BYTES_PER_ITEM = 100  # of a shard, while it is mined


@dataclass(frozen=True, eq=False)
class _Plan:
    """The side data, which leaves out the infrequent items: a vocabulary can hold millions.

    `search.include` holds ranks, and `values` stands for the items of `ranking` in the feed.
    """

    search: Search
    timing: Timing
    ranking: Ranking
    values: Labels
    branches: list[Branch]
    routes: Routes
    blank: SequentialPatterns | None  # for top_k
    quota: Quota


def mine_auto(
    census: Census, search: Search, timing: Timing, blank: SequentialPatterns, quota: Quota, log: Log
) -> Found:
    if (commonest := int(census.counts.max(initial=0))) > _MOST_COUNTED:
        raise InputError(
            f"An item is in {commonest:,} sequences, but auto counts up to {_MOST_COUNTED:,}. "
            "Use algorithm='dspdbv'."
        )
    mine = functools.partial(_mine_shards, census, timing, blank, quota, log)
    if (k := search.top_k) is None:
        return mine(search)

    def best_at(asked: Search) -> SequentialPatterns:
        rows = [shards.collect() for shards in mine(asked)]
        return blank.holding(rows[0]).sort().head(k) if rows else blank

    counts = np.sort(Ranking.of(census.counts, search).counts)[::-1]
    if search.kind == "all" and search.min_length == 1 and not len(search.include) and len(counts) >= k:
        best = best_at(replace(search, min_count=int(counts[k - 1])))  # the items alone are k patterns
    else:
        best = descend_to_top(search, int(counts.max(initial=0)), 4, best_at)
    return [best.store.collect()]


def _mine_shards(
    census: Census, timing: Timing, blank: SequentialPatterns, quota: Quota, log: Log, search: Search
) -> list[Dataset]:
    ranking = Ranking.of(census.counts, search)
    if not len(ranking.ids):
        return []
    n_shards = _count_shards(census, ranking, search, census.feed.engine)
    branches = cut_branches(ranking.counts, _BRANCHES_PER_SHARD * n_shards, search.max_length, census.joins)
    routes = Routes.of(branches, len(ranking.ids), min(n_shards, len(branches)), search.kind)
    search = replace(search, include=ranking.ranks[search.include], exclude=search.exclude[:0])
    ranking = ranking._replace(ranks=np.arange(len(ranking.ids), dtype=np.int32))
    values, for_top = census.values_of(ranking.ids), blank if search.top_k else None
    plan = _Plan(search, timing, ranking, values, branches, routes, for_top, quota)
    by_shard = ByColumn("shard", routes.n_shards)
    done = census.feed.run(
        Job("mine shards", blank.schema, _project, partitioner=by_shard, reduce=_mine, side=plan)
    )
    log.rounds.append(done.round)
    return [done.output]


def _count_shards(census: Census, ranking: Ranking, search: Search, engine: Engine) -> int:
    """One for each task that runs at once. Data too large for a task is copied once for each of its items."""
    n_items = int(census.occurrences[ranking.ids].sum())
    if n_items * _BYTES_PER_ITEM <= engine.task_memory:
        return engine.reducers or engine.slots
    copies = ranking.counts.sum() / min(census.n, n_items) / (2 if search.kind == "all" else 1)
    needed = n_items * _BYTES_PER_ITEM * max(copies, 1) / engine.task_memory
    return max(engine.reducers or engine.slots, min(int(needed) + 1, _MOST_SHARDS))


def _project(batches: Batches, task: Task) -> Iterator[pa.Table]:
    plan: _Plan = task.side
    for rows in batches:
        data = ranked_sequences(rows, plan.values).holding_all(plan.search.include)
        yield from routed(data, plan.routes, bool(plan.timing))


def _mine(batches: Batches, task: Task) -> Iterator[pa.Table | pa.RecordBatch]:
    plan: _Plan = task.side
    miner, branches = _miner_of(batches, task), plan.branches[task.number :: plan.routes.n_shards]
    if plan.blank is None:
        budget = plan.quota.budget()
        yield from (budget.admit(batch) for branch in branches for batch in miner.batches(branch))
    else:
        yield miner.best(branches, plan.blank).store.collect()


def _miner_of(batches: Batches, task: Task) -> Miner:
    plan: _Plan = task.side
    n_items = len(plan.values)
    advice = "Raise the threshold, exclude the commonest items, or use algorithm='dspdbv'."
    rows = whole_partition(batches, task, "The sequences of one prefix", advice)
    data, weights = unpacked(rows, plan.values)
    timeline = Timeline.of(
        data, np.arange(n_items, dtype=np.int32), plan.timing, n_items, merge=True, weights=weights
    )
    return Miner(timeline, plan.ranking, plan.search, task.work)
