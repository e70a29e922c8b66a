"""Rules from baskets in memory: which itemsets to mine for them, and how far down for a top k."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, to_arrow, to_numpy
from patternmill.data.baskets import Baskets
from patternmill.data.query import UNLIMITED, Query, Search
from patternmill.data.ragged import Ragged
from patternmill.errors import TooManyPatterns
from patternmill.itemsets.in_memory import blank_itemsets, plan
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce.tables import empty_table
from patternmill.results.gather import Task, gather
from patternmill.results.leaders import Leaders
from patternmill.results.store import LocalStore
from patternmill.rules.generate import Recounter, leading_itemsets, no_room, rule_tasks
from patternmill.rules.query import ANTECEDENT, CONSEQUENT, RuleQuery
from patternmill.rules.result import Rules
from patternmill.rules.splitting import NO_LIMIT
from patternmill.runtime.record import RunRecord
from patternmill.runtime.work import Work

#: The kinds that keep every subset of a member, and that removing other items from the data does not change.
_HEREDITARY = ("all", "generators")
# Searching from each item of a side pays, against the recounting that follows, if they are few and rare.
_MOST_ANCHORS, _MOST_ANCHORED_SHARE = 16, 0.25
_FEWEST_LEADERS = 4096


class RuleMiner:
    """One query on one data set. `blank` is its result without the rows."""

    def __init__(self, baskets: Baskets, query: Query, rule_query: RuleQuery) -> None:
        search = query.on(len(baskets), baskets.labels)
        run = RunRecord("auto", "local", query.describe(search) | rule_query.describe())
        self.blank = Rules(LocalStore(empty_table(Rules.schema)), baskets.labels, len(baskets), run, baskets)
        self.min_count, self.top_k = search.min_count, search.top_k
        self._baskets = baskets
        self._rule_search = rule_query.on(len(baskets), baskets.labels)
        self._searches = self._anchored(self._narrowed(search))

    def plan(self, min_count: int, work: Work, room: int | None = None) -> list[Task]:
        """Mine the itemsets, and return the tasks that split them; for a top k, into those and their ties."""
        if self.top_k is None:
            itemsets = self._itemsets(min_count, work)
            recounter = self._recounter(itemsets)
        else:
            itemsets, recounter = self._leading(min_count, self.top_k, work)
        whole = all(
            search.kind in _HEREDITARY and search.min_length == 1 and not len(search.include)
            for search in self._searches
        )
        room = room or work.memory_limit - itemsets.get_total_buffer_size()
        return rule_tasks(itemsets, self._rule_search, None if whole else recounter, work, room)

    @functools.cached_property
    def _item_counts(self) -> Counts:
        return self._baskets.item_counts()

    def _narrowed(self, search: Search) -> Search:
        """Leave out the items that may stand on no side, and the lengths that the sides cannot reach."""
        roles = self._rule_search.roles
        leading, following = (int(np.count_nonzero(roles & side)) for side in (ANTECEDENT, CONSEQUENT))
        longest = leading + min(following, self._rule_search.max_consequent)
        unused = np.flatnonzero(roles == 0) if search.kind in _HEREDITARY else search.exclude
        return replace(
            search,
            top_k=None,
            min_length=1 if search.min_length <= 2 else search.min_length,  # single items are sides
            max_length=min(search.max_length, longest if longest < len(roles) else UNLIMITED),
            exclude=np.union1d(search.exclude, unused).astype(np.int32),
        )

    def _anchored(self, search: Search) -> list[Search]:
        """Every rule holds an item from each side's list: search from each, leaving out those before it."""
        roles = self._rule_search.roles
        sides = [np.flatnonzero(roles & side).astype(np.int32) for side in (ANTECEDENT, CONSEQUENT)]
        most = _MOST_ANCHORS if search.kind in _HEREDITARY else 1
        short = [ids for ids in sides if len(ids) <= most and len(ids) < len(roles)]
        if len(search.include) or not short:
            return [search]
        anchors = min(short, key=lambda ids: int(self._item_counts[ids].sum()))
        if (
            search.kind in _HEREDITARY
            and self._item_counts[anchors].sum() > _MOST_ANCHORED_SHARE * self.blank.n
        ):
            return [search]
        return [
            replace(search, include=anchors[at : at + 1], exclude=np.union1d(search.exclude, anchors[:at]))
            for at in range(len(anchors))
        ]

    def _itemsets(self, min_count: int, work: Work, leaders: Leaders[Itemsets] | None = None) -> pa.Table:
        tasks: Sequence[Task] = [
            task
            for search in self._searches
            for task in plan(self._baskets, replace(search, min_count=min_count), work, leaders=leaders)
        ]
        if leaders is not None:
            tasks = [functools.partial(_offered, task, leaders) for task in tasks]
        half = work.renewed()  # the table of their counts takes as much again
        half.memory_limit, half.stop = work.memory_limit // 2, work.stop
        try:
            return gather(tasks, Itemsets.schema, half, Itemsets.noun)
        except TooManyPatterns:
            raise no_room(work) from None

    def _recounter(self, itemsets: pa.Table) -> Recounter:
        return Recounter(blank_itemsets(self._baskets, {}).holding(itemsets))

    def _leading(self, min_count: int, top_k: int, work: Work) -> tuple[pa.Table, Recounter]:
        """Go down until the itemsets give `top_k` rules. Each attempt is sized by the yield of the last.

        A threshold spares preparing the rarer items. A cap on the itemsets guards dense data, where a
        small step down can multiply them.
        """
        counts = np.sort(self._item_counts)
        guess = int(counts[-top_k]) // 2 if top_k <= len(counts) else 0
        if self._searches[0].kind == "maximal":  # which sets are maximal depends on the threshold
            guess = 0
        cap = max(top_k // 2, _FEWEST_LEADERS)
        while True:
            guess = max(guess, min_count)
            leaders = Leaders(blank_itemsets(self._baskets, {}), cap, guess)
            itemsets = self._itemsets(guess, work, leaders)
            floor, capped = leaders.floor, len(itemsets) >= cap
            overlong = Ragged.from_arrow(itemsets["items"]).lengths() > floor.tie_length
            itemsets = itemsets.filter(to_arrow(to_numpy(itemsets["count"]) >= floor.min_count + overlong))
            recounter = self._recounter(itemsets)
            leading, found = leading_itemsets(itemsets, self._rule_search, recounter, top_k, work)
            if found == top_k or (guess == min_count and not capped):
                return leading, recounter
            shortfall = min(1.3 * top_k / max(found, 1), 16) if found else 16
            cap = max(cap, int(len(itemsets) * max(shortfall, 1.5)))
            if not capped:  # on sparse data, rules grow about as the inverse square of the threshold
                guess = min(int(guess / shortfall**0.5), guess - 1)


def _offered(task: Task, leaders: Leaders[Itemsets]) -> Iterator[pa.RecordBatch]:
    """Let a task's rows raise the floor. They are all kept, and counted, by the caller: ties matter too."""
    for batch in task():
        leaders.offer(batch, Work(memory_limit=NO_LIMIT))
        yield batch
