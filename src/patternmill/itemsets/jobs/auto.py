"""`auto` on an engine: count items, send each shard the baskets that it needs, and run the tuned kernel."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Ids
from patternmill.data.baskets import MOST_ROWS, Baskets
from patternmill.data.query import Search
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.itemsets.algorithms import Auto
from patternmill.itemsets.database import Ranking
from patternmill.itemsets.in_memory import mine_in_memory
from patternmill.itemsets.jobs.generator_check import keep_generators
from patternmill.itemsets.jobs.outputs import as_ragged, selected
from patternmill.itemsets.jobs.preparation import BASKETS, Census, as_table, ranked_baskets
from patternmill.itemsets.jobs.routing import ITEM_BYTES, ROW_BYTES
from patternmill.itemsets.jobs.sharding import ShardPlan
from patternmill.itemsets.jobs.shards import SUFFIXES, Mining, Routing, mining_job, survey
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Batches, Job, Task
from patternmill.results.quota import Found, Log, Quota, collected, rows_in

_THRESHOLD_STEP = 4
_SHARDS_A_SLOT = 2
#: How many times the memory of all tasks the shards may take before it pays to count pairs first.
_SPARE_WAVES = 4


@dataclass(frozen=True)
class AutoRun:
    census: Census
    settings: Auto
    quota: Quota
    blank: Itemsets
    log: Log

    def mine(self, search: Search) -> Found:
        if search.top_k is None or self._fits_this_process(search):
            return self._at_threshold(search)[0]
        return [self._top(search, search.top_k)]

    def _top(self, search: Search, k: int) -> pa.Table:
        """Try the k-th item's count, and then lower ones, so that no more is shuffled than the top k need."""
        counts = np.sort(self.census.counts[Ranking.of(self.census.counts, search).ids])[-k:]
        guess = int(counts[0]) if len(counts) and search.kind != "maximal" else 0
        candidates, step, before = k, _THRESHOLD_STEP, 0
        while True:
            attempt = replace(search, min_count=max(guess, search.min_count), top_k=candidates)
            found, was_cut = self._at_threshold(attempt)
            if rows_in(found) >= k or (guess <= search.min_count and not was_cut):
                return self._first(found, k)
            if was_cut:
                candidates *= _THRESHOLD_STEP
            else:
                # Each attempt costs a job, so hurry past thresholds that add nothing.
                step = step**2 if rows_in(found) == before else _THRESHOLD_STEP
                guess, before = guess // step, rows_in(found)

    def _first(self, found: Found, k: int) -> pa.Table:
        return self.blank.holding(collected(found, Itemsets.schema)).sort().head(k).store.collect()

    def _at_threshold(self, search: Search) -> tuple[Found, bool]:
        """The itemsets, and whether `top_k` may have cut off generators that belong among them."""
        if self._fits_this_process(search):
            return [self._without_shuffle(search)], False
        ranking = Ranking.of(self.census.counts, search)
        if not len(ranking.ids) or (ranking.ranks[search.include] == DROPPED).any():
            return [], False
        if search.kind != "generators":
            return self._in_shards(ranking, search)[0], False

        # Every subset of a generator is needed to judge it. In canonical order they come before it.
        found, depth = self._in_shards(ranking, replace(search, min_length=1, include=search.include[:0]))
        found = found if search.top_k is None else [self._first(found, search.top_k)]
        generators = keep_generators(found, self.census, ranking.ids, depth + 1, search, self.log)
        return generators, rows_in(found) == search.top_k

    def _filtered_bytes(self, search: Search) -> int:
        counts = self.census.counts[Ranking.of(self.census.counts, search).ids]
        return ROW_BYTES * self.census.n + ITEM_BYTES * int(counts.sum())

    @property
    def _must_shuffle(self) -> bool:
        return self.census.engine.force_shuffle or self.settings.shards is not None

    def _fits_this_process(self, search: Search) -> bool:
        engine = self.census.engine
        if engine.remote or self._must_shuffle or self.census.n > MOST_ROWS:
            return False
        return self._filtered_bytes(search) <= engine.slots * engine.task_memory

    def _without_shuffle(self, search: Search) -> pa.Table:
        census, started = self.census, time.perf_counter()
        ids = np.sort(Ranking.of(census.counts, search).ids)
        done = census.scan(Job("filter and mine", BASKETS, _filter, side=census.values_of(ids)))
        rows = Ragged.from_arrow(done.output.collect()["items"])
        done.output.drop()
        rows = rows._replace(values=ids[rows.values])
        found = mine_in_memory(Baskets(rows, census.labels), search, census.engine.work.renewed())
        self.log.rounds.append(replace(done.round, seconds=time.perf_counter() - started))
        return found.store.collect()

    def _in_shards(self, ranking: Ranking, search: Search) -> tuple[Found, int]:
        """The itemsets, and the most items by which a heavy root was split."""
        census, engine, ids = self.census, self.census.engine, ranking.ids
        include = ranking.ranks[search.include]
        plan = self._plan(ids, include, search)
        found: list[pa.Table] = [
            self.quota.budget().admit(selected(as_ragged(ranks).recode(ids), counts, search))
            for ranks, counts in plan.counted()
        ]
        least = self.settings.shards or engine.reducers or _SHARDS_A_SLOT * engine.slots
        fits_one_task = not self._must_shuffle and plan.nodes[0].size <= engine.task_memory
        routes, shards = plan.routes_to_shards(1 if fits_one_task else least)
        if not shards:
            return found, routes.depth
        most_suffixes = min(int(census.counts[ids].sum()), census.n * len(shards))
        routing = Routing(census.values_of(ids), include, routes)
        blank = self.blank if search.top_k else None
        done = census.scan(mining_job(Mining(routing, shards, ids, search, self.quota, blank, most_suffixes)))
        counters = dict(done.counters) | {"shards": len(shards)}
        self.log.rounds.append(
            replace(done.round, records_shuffled=counters.pop(SUFFIXES, 0), counters=counters)
        )
        return [done.output, *found], routes.depth

    def _plan(self, ids: Ids, include: Ids, search: Search) -> ShardPlan:
        census, engine = self.census, self.census.engine
        plan = ShardPlan(len(ids), include, search, engine.task_memory)
        top, spare = plan.nodes[0], _SPARE_WAVES * engine.slots * engine.task_memory
        if not len(include):  # the census has surveyed the top
            counts = np.append(census.counts[ids], census.n)
            spans = np.append(census.spans[ids], census.counts.sum())
            plan.settle(top, counts, ROW_BYTES * counts + ITEM_BYTES * spans, spare)
        while nodes := plan.unsurveyed():
            totals, step = survey(
                census, Routing(census.values_of(ids), include, plan.routes_to_survey(nodes))
            )
            self.log.rounds.append(step)
            for node, (counts, sizes) in zip(nodes, totals.transpose(0, 2, 1), strict=True):
                plan.settle(node, counts, sizes, spare if node is top else None)
        return plan


def _filter(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """A copy, since the filtered ids lie in a buffer as large as all of them."""
    for baskets in ranked_baskets(batches, task.side, task):
        yield as_table(baskets._replace(values=baskets.values.copy()))
