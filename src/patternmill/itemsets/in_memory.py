"""Mining baskets that are in memory, on this machine's threads."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from patternmill.data.baskets import Baskets
from patternmill.data.query import Search
from patternmill.itemsets.counting import count_families
from patternmill.itemsets.miner import plan_itemsets
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce.tables import empty_table
from patternmill.results.gather import Task, gather_or_advise
from patternmill.results.leaders import Leaders
from patternmill.results.store import LocalStore
from patternmill.runtime.record import Round, RunRecord
from patternmill.runtime.work import Work, interruptibly

_THRESHOLD_STEP = 4


def blank_itemsets(baskets: Baskets, options: dict[str, Any]) -> Itemsets:
    store = LocalStore(empty_table(Itemsets.schema))
    return Itemsets(store, baskets.labels, len(baskets), RunRecord("auto", "local", options), baskets)


def plan(baskets: Baskets, search: Search, work: Work, **how: Any) -> list[Task]:
    rows = baskets.rows
    return interruptibly(lambda: plan_itemsets(rows, baskets.n_items, search, work, **how), len(rows.values))


def mine_in_memory(
    baskets: Baskets, search: Search, work: Work, options: dict[str, Any] | None = None
) -> Itemsets:
    """`options` go into the run record."""
    started = time.perf_counter()
    blank = blank_itemsets(baskets, options or {})
    if search.top_k is None:
        table = gather_or_advise(
            lambda min_count, work: plan(baskets, replace(search, min_count=min_count), work),
            search.min_count,
            len(baskets),
            Itemsets.schema,
            work,
            Itemsets.noun,
        )
        found = blank.holding(table)
    else:
        found = _top(baskets, search, search.top_k, blank, work)
    return replace(found, run=replace(blank.run, rounds=(Round("search", time.perf_counter() - started),)))


def _top(baskets: Baskets, search: Search, k: int, blank: Itemsets, work: Work) -> Itemsets:
    """Start at the k-th item's count, which spares preparing rarer items, and lower it if need be."""
    counts = baskets.item_counts()
    counts[search.exclude] = 0
    guess = int(np.partition(counts, -k)[-k]) if k <= len(counts) and search.kind != "maximal" else 0
    while True:
        attempt = replace(search, min_count=max(guess, search.min_count))
        leaders = Leaders(blank, k, attempt.min_count)
        found = leaders.gather(plan(baskets, attempt, work, leaders=leaders), work)
        if len(found) == k or guess <= search.min_count:
            return found
        guess //= _THRESHOLD_STEP


def count_in_memory(baskets: Baskets, search: Search, work: Work) -> int:
    return count_families(plan(baskets, search, work, families=True), search, work)
