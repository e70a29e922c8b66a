"""Mining sequences that this process holds."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from patternmill.data.arrays import Counts
from patternmill.data.query import Search
from patternmill.data.sequences import Sequences
from patternmill.results.gather import Task, gather_or_advise
from patternmill.runtime.record import Round, RunRecord
from patternmill.runtime.work import Work, interruptibly
from patternmill.sequences.miner import Miner, descend_to_top
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.runaways import refuse_sure_runaway
from patternmill.sequences.timeline import Ranking, Timeline
from patternmill.sequences.timing import Timing


class InMemory:
    """A search of sequences, ready to run at any threshold."""

    def __init__(
        self, data: Sequences, search: Search, timing: Timing, options: dict[str, Any], work: Work
    ) -> None:
        self._search, self._timing = search, timing
        self._data = work.run(lambda: data.holding_all(search.include))
        self._counts: Counts = work.run(self._data.item_counts)
        blank = SequentialPatterns.empty(data.labels, len(data), RunRecord("auto", "local", options))
        self.blank = replace(blank, data=data)

    def mine(self, work: Work) -> SequentialPatterns:
        started, blank = time.perf_counter(), self.blank
        if self._search.top_k is None:
            rows = gather_or_advise(
                self._plan_at, self._search.min_count, blank.n, blank.schema, work, blank.noun
            )
            result = blank.holding(rows)
        else:
            highest = int(np.max(self._counts, initial=0))
            result = descend_to_top(self._search, highest, 2, lambda search: self._best(search, work))
        return replace(
            result, run=replace(blank.run, rounds=(Round("search", time.perf_counter() - started),))
        )

    def plan(self, work: Work) -> list[Task]:
        """Tasks that yield the result."""
        if self._search.top_k is not None:
            return [self.mine(work).store.collect().to_batches]
        return self._miner(self._search, work).tasks()

    def _plan_at(self, min_count: int, work: Work) -> list[Task]:
        search = replace(self._search, min_count=min_count)
        if not self._timing:
            size = len(self._data.events.values)
            interruptibly(lambda: refuse_sure_runaway(self._data, search, work), size)
        return self._miner(search, work).tasks()

    def _best(self, search: Search, work: Work) -> SequentialPatterns:
        miner = self._miner(search, work)
        return miner.best(miner.branches(), self.blank)

    def _miner(self, search: Search, work: Work) -> Miner:
        ranking = Ranking.of(self._counts, search)
        timeline = work.run(
            lambda: Timeline.of(self._data, ranking.ranks, self._timing, len(ranking.ids), merge=True)
        )
        return Miner(timeline, ranking, search, work)


def count_sequences(data: Sequences, search: Search, timing: Timing, work: Work) -> int:
    """The number of patterns, of which only a batch is held at a time."""
    tasks = InMemory(data, search, timing, {}, work).plan(work)
    return sum(work.map(lambda task: sum(map(len, task())), tasks))
