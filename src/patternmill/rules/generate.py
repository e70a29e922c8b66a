"""From itemsets to rules: finding the counts of the sides, the top rules, and the tasks that make them."""

import collections
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, to_arrow, to_numpy
from patternmill.data.labels import Items
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError, OptionError, TooManyPatterns
from patternmill.results.base import Result
from patternmill.results.gather import Budget, Task, gather_or_advise
from patternmill.results.matching import baskets_in_memory
from patternmill.results.store import LocalStore
from patternmill.rules.query import DEFAULT_CONFIDENCE, EITHER, RuleQuery, RuleSearch
from patternmill.rules.result import Rules
from patternmill.rules.splitting import NO_LIMIT, Allowance, Output, Splitter, rule_batches, unknown_sides
from patternmill.rules.subset_table import BYTES_PER_SET, UNKNOWN, SubsetTable, sets_and_counts
from patternmill.runtime.memory import format_size
from patternmill.runtime.options import check_whole, refuses_unknown_keywords
from patternmill.runtime.record import Round, RunRecord
from patternmill.runtime.work import Work

#: Counts sets of ids on the data.
Counter: TypeAlias = Callable[[Ragged, Work], Counts]

_FEWEST_PER_TASK, _MOST_PER_TASK = 256, 1 << 15
_TASKS_PER_THREAD = 3
_LIGHT_WORK = 16
_PART_ROWS = 1 << 18


@refuses_unknown_keywords
def rules_from(
    itemsets: Result,
    *,
    min_confidence: float = DEFAULT_CONFIDENCE,
    min_lift: float | None = None,
    antecedent: Items = None,
    consequent: Items = None,
    max_consequent: int | None = None,
    top_k: int | None = None,
    data: Any = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
) -> Rules:
    """The rules that split these itemsets. Sides that are not among them are counted on the data."""
    started = time.perf_counter()
    query = RuleQuery(min_confidence, min_lift, antecedent, consequent, max_consequent)
    top_k = None if top_k is None else check_whole("top_k", top_k)
    work = Work(threads, memory_limit, progress)
    search = query.on(itemsets.n, itemsets.labels)
    rows, count = itemsets.store.collect(), Recounter(itemsets, data)

    def plan(min_count: int, work: Work) -> Sequence[Task]:
        frequent = rows if min_count == lowest else rows.filter(to_arrow(counts >= min_count))
        if top_k is not None:
            frequent, _ = leading_itemsets(frequent, search, count, top_k, work)
        return rule_tasks(frequent, search, count, work, work.memory_limit)

    counts = to_numpy(rows["count"])
    lowest = int(counts.min(initial=itemsets.n))
    table = gather_or_advise(plan, lowest, itemsets.n, Rules.schema, work, Rules.noun)
    run = rules_record(itemsets.run, query, top_k, time.perf_counter() - started)
    rules = Rules(LocalStore(table), itemsets.labels, itemsets.n, run, count.data, unlisted=itemsets.unlisted)
    return rules if top_k is None else rules.sort().head(min(top_k, len(rules)))


def rules_record(mined: RunRecord, query: RuleQuery, top_k: int | None, seconds: float) -> RunRecord:
    """The record of the itemsets, with the making of their rules added."""
    options = mined.options | query.describe() | ({} if top_k is None else {"top_k": top_k})
    return replace(mined, options=options, rounds=(*mined.rounds, Round("rules", seconds)))


class Recounter:
    """Counts sets on the data of some itemsets, which is read and indexed only once a count is asked for."""

    def __init__(self, itemsets: Result, data: Any = None) -> None:
        self.data = itemsets.data if data is None else data
        self._itemsets = itemsets
        self._count: Counter | None = None

    def __call__(self, sets: Ragged, work: Work) -> Counts:
        self._count = self._count or self._index(work)
        return self._count(sets, work)

    def _index(self, work: Work) -> Counter:
        from patternmill.results.holders import HolderIndex

        if self.data is None:
            raise OptionError(
                "Some sides of these rules are not among the itemsets, and the result no longer has its "
                "data to count them on. Pass the baskets that were mined: rules(data=...)."
            )
        itemsets, foreign = self._itemsets, self.data is not self._itemsets.data
        self.data = baskets_in_memory(self.data, work)
        sets, counts = sets_and_counts(itemsets.store.collect())
        index = HolderIndex(self.data, itemsets.labels, sets.values, work)
        if len(self.data) != itemsets.n or (foreign and (index.count(sets, work) != counts).any()):
            raise InputError(
                f"These {len(self.data):,} baskets are not the {itemsets.n:,} that the itemsets were mined "
                "from: the counts differ. To measure rules on other data, use score(data)."
            )
        return index.count


def rule_tasks(
    itemsets: pa.Table, search: RuleSearch, count: Counter | None, work: Work, room: int
) -> list[Task]:
    """Tasks that yield the rules of these itemsets. With no `count`, every side is known to be among them.

    The rules and the table of their sides may take `room` bytes. The table never exceeds the memory limit.
    """
    if len(itemsets) * BYTES_PER_SET > min(room, work.memory_limit):
        raise no_room(work)
    table = SubsetTable.of(_slices(itemsets, _PART_ROWS, work), len(itemsets))
    parts = list(_slices(itemsets, _task_size(len(itemsets), search, work), work))
    if count is not None and not _holds_all_subsets(parts, table, search, work):
        left = Allowance(bytes=room)
        for part in parts:
            left = _settle(part, table, search, count, left, work).left
            if left.bytes < 0:
                raise no_room(work)
    budget, idle = Budget(room - table.slots.nbytes), collections.deque[Output]()

    def batches(part: pa.Table) -> Iterator[pa.RecordBatch]:
        try:
            output = idle.pop()
        except IndexError:
            output = Output(work)
        try:
            yield from map(budget.admit, rule_batches(part, table, search, work, output))
        except TooManyPatterns:
            raise no_room(work) from None
        idle.append(output)

    return [functools.partial(batches, part) for part in parts]


def leading_itemsets(
    itemsets: pa.Table, search: RuleSearch, count: Counter, top_k: int, work: Work
) -> tuple[pa.Table, int]:
    """The first itemsets, by falling count and rising length, that give `top_k` rules, with their ties.

    Also returns how many of the `top_k` they give. A set's subsets come before it in this order.
    """
    itemsets = itemsets.combine_chunks()
    sets, counts = sets_and_counts(itemsets)
    lengths = sets.lengths()
    ranks = lengths - counts * (int(lengths.max(initial=0)) + 1)
    order = np.argsort(ranks)
    table, left = SubsetTable(), Allowance(rules=min(top_k, NO_LIMIT) - 1)
    start, size = 0, min(max(top_k, _FEWEST_PER_TASK), _PART_ROWS)
    while start < len(order):
        part = itemsets.take(to_arrow(order[start : start + size]))
        table.add(*sets_and_counts(part))
        survey = _settle(part, table, search, count, left, work)
        if survey.spent:
            return itemsets.filter(to_arrow(ranks <= ranks[order[start + survey.row]])), top_k
        start, size, left = start + size, min(2 * size, _PART_ROWS), survey.left
    return itemsets, min(top_k, NO_LIMIT) - 1 - left.rules


def _task_size(n_itemsets: int, search: RuleSearch, work: Work) -> int:
    """With one-item consequents an itemset is little work, and a small task would be mostly overhead."""
    fewest = _FEWEST_PER_TASK * (_LIGHT_WORK if search.max_consequent == 1 else 1)
    n_tasks = min(max(n_itemsets // fewest, 1), _TASKS_PER_THREAD * work.threads)
    return min(n_itemsets // n_tasks + 1, _MOST_PER_TASK)


def _slices(itemsets: pa.Table, size: int, work: Work) -> Iterator[pa.Table]:
    for start in range(0, len(itemsets), size):
        work.check()
        yield itemsets.slice(start, size)


def _holds_all_subsets(parts: list[pa.Table], table: SubsetTable, search: RuleSearch, work: Work) -> bool:
    """If each set is there without each one of its items, then all subsets are, by induction."""
    anything = RuleSearch(search.n, 0.0, 0.0, 1, np.full_like(search.roles, EITHER))
    return all(work.map(lambda part: not any(map(len, Splitter(part, table, anything, work, True))), parts))


def _settle(
    part: pa.Table, table: SubsetTable, search: RuleSearch, count: Counter, allowance: Allowance, work: Work
) -> Splitter:
    """Count into the table the sides that a walk of this part misses, until one misses none. Returns that."""
    while True:
        survey, size = Splitter(part, table, search, work, True, allowance), len(table)
        for sides in unknown_sides(survey):
            fresh = sides.take(table.add(sides, np.full(sides.n_rows, UNKNOWN)))
            if fresh.n_rows:
                table.add(fresh, count(fresh, work))
            if table.slots.nbytes > work.memory_limit:
                raise no_room(work)
        if len(table) == size:
            return survey


def no_room(work: Work) -> TooManyPatterns:
    return TooManyPatterns(f"The rules do not fit the memory limit of {format_size(work.memory_limit)}.")
