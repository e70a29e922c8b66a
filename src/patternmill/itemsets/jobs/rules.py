"""Rules made where the itemsets are.

Each reducer splits its share of the itemsets, and needs the counts of their sides. If a task can hold all
itemsets, every reducer gets them all, and one round is enough. Otherwise, and for sides that are not among
the itemsets, reducers name the counts that they miss. Those are looked up or counted on the data, and the
round is repeated: at most once for each size of consequent.
"""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, to_arrow, to_numpy
from patternmill.data.ragged import ID_LIST, Ragged
from patternmill.errors import OptionError, check_keywords
from patternmill.formats.baskets import as_baskets
from patternmill.itemsets.jobs import lookup
from patternmill.itemsets.jobs.recount import Recounter
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Batches, ByColumn, Dataset, Emitted, Engine, Job, Task, resolve_engine
from patternmill.mapreduce.tables import empty_table
from patternmill.results.base import Result
from patternmill.results.cluster import ClusterStore
from patternmill.results.leaders import Leaders
from patternmill.results.quota import Found, Log, Quota, as_found, collected, stored, within_limit
from patternmill.results.store import LocalStore
from patternmill.rules.generate import rules_from
from patternmill.rules.query import RuleQuery, RuleSearch
from patternmill.rules.result import Rules
from patternmill.rules.splitting import Splitter, unknown_sides
from patternmill.rules.subset_table import BYTES_PER_SET, UNKNOWN, SubsetTable, distinct, sets_and_counts
from patternmill.runtime.options import check_whole
from patternmill.runtime.work import Work

#: A set, and the reducer that asks for its count or gets it.
_SIDES = pa.schema([("items", ID_LIST), ("count", pa.int64()), ("reducer", pa.int64())])
_RESOURCES = ("threads", "memory_limit", "progress")
_SIDES_AN_ITEMSET = 16
_ITEMSETS_AT_ONCE = 1 << 13
_MOST_REDUCERS = 4096
_ITEMSETS_VERIFIED = 1000


def rules_on_engine(itemsets: Result, *, top_k: int | None = None, data: Any = None, **options: Any) -> Rules:
    """Like `rules_from`, for itemsets that are on a cluster or whose data is a scan."""
    check_keywords(options, [*(option.name for option in fields(RuleQuery)), "top_k", "data", *_RESOURCES])
    if not isinstance(itemsets.store, ClusterStore):
        with contextlib.suppress(OptionError):  # sides are missing, or an option is refused again below
            rules = rules_from(replace(itemsets, data=None), top_k=top_k, **options)
            return replace(rules, data=itemsets.data if data is None else data)
    resources = {name: options.pop(name, None) for name in _RESOURCES}
    query, top_k = RuleQuery(**options), None if top_k is None else check_whole("top_k", top_k)
    if isinstance(itemsets.store, ClusterStore):
        engine = itemsets.store.engine
        engine = engine.using(Work(**resources)) if any(resources.values()) else engine
    else:
        engine = resolve_engine("local", None, Work(**resources))

    mined = itemsets.run
    record = replace(mined, options=mined.options | query.describe() | ({"top_k": top_k} if top_k else {}))
    blank = Rules(LocalStore(empty_table(Rules.schema)), itemsets.labels, itemsets.n, record)
    log = Log(list(mined.preparation), list(mined.rounds))
    run = _RuleRun(itemsets, data, query.on(itemsets.n, itemsets.labels), top_k, blank, engine, log)
    found = within_limit(run.rules, mined.options.get("min_count", 1), itemsets.n, engine.work.memory_limit)
    record = replace(record, rounds=tuple(log.rounds), preparation=tuple(log.preparation))
    store = stored(found, Rules.schema, engine)
    return replace(blank, store=store, run=record, data=itemsets.data if data is None else data)


@dataclass(frozen=True)
class _Splitting:
    """What the tasks of the rules round need. For a top k, `blank` is a result without rows to rank by."""

    search: RuleSearch
    min_count: int
    reducers: int
    run_length: int
    to_all: bool
    quota: Quota
    top_k: int | None
    blank: Rules | None


@dataclass(frozen=True)
class _RuleRun:
    itemsets: Result
    given_data: Any
    search: RuleSearch
    top_k: int | None
    blank: Rules
    engine: Engine
    log: Log

    def rules(self, min_count: int, limit: int) -> Found:
        engine, itemsets, sides = self.engine, list(as_found(self.itemsets.store)), list[Dataset | pa.Table]()
        while True:
            splitting = self._splitting(min_count, limit)
            job = Job(
                "rules",
                Rules.schema,
                _deal,
                partitioner=ByColumn("reducer", splitting.reducers),
                reduce=_split,
                side=splitting,
                reduce_outputs={"missing": _SIDES},
            )
            done = engine.run(job, itemsets + sides)
            self.log.rounds.append(done.round)
            if not (missing := done.named["missing"]).count():
                break
            if not splitting.to_all:
                answered, missing = self._look_up(itemsets, missing)
                sides.append(answered)
            if missing.count():
                sides.append(self._recount(missing.collect()))
        if self.top_k is None:
            return [done.output]
        return [self.blank.holding(done.output.collect()).sort().head(self.top_k).store.collect()]

    def _splitting(self, min_count: int, limit: int) -> _Splitting:
        engine, count = self.engine, len(self.itemsets)
        tables = 2 * count * BYTES_PER_SET / engine.task_memory
        reducers = engine.reducers or min(engine.slots, count // _ITEMSETS_AT_ONCE + 1)
        if tables > 1:
            reducers = max(reducers, min(int(tables * _SIDES_AN_ITEMSET), _MOST_REDUCERS))
        run_length = min(count // (4 * reducers) + 1, _ITEMSETS_AT_ONCE)
        quota, blank = Quota(engine, limit, Rules.noun), self.blank if self.top_k else None
        return _Splitting(self.search, min_count, reducers, run_length, tables <= 1, quota, self.top_k, blank)

    def _look_up(self, itemsets: Found, missing: Dataset) -> tuple[Dataset, Dataset]:
        """The missing sides that are among the itemsets, with their counts; and the others."""
        job = Job(
            "look up sides",
            _SIDES,
            _ask,
            key=lookup.KEY,
            sort=lookup.KEY,
            reduce=_answer,
            reduce_outputs={"missing": _SIDES},
        )
        done = self.engine.run(job, [*itemsets, missing])
        self.log.rounds.append(done.round)
        return done.output, done.named["missing"]

    def _recount(self, missing: pa.Table) -> pa.Table:
        sets = Ragged.from_arrow(missing["items"])
        is_first, numbers = distinct(sets)
        counts = self._recounter.count(sets.take(is_first))
        return _sides(sets, counts[numbers], to_numpy(missing["reducer"]))

    @functools.cached_property
    def _recounter(self) -> Recounter:
        itemsets = self.itemsets
        if (data := itemsets.data if self.given_data is None else self.given_data) is None:
            raise OptionError(
                "Some sides of these rules are not among the itemsets, and the result no longer has its "
                "data to count them on. Pass the baskets that were mined: rules(data=...)."
            )
        baskets = as_baskets(data, self.engine.work.renewed(), lazy=self.engine.remote)
        recounter = Recounter(baskets, itemsets.labels, itemsets.n, self.engine, self.log)
        if data is not itemsets.data:
            sets, counts = sets_and_counts(itemsets.store.head(_ITEMSETS_VERIFIED).collect())
            if (recounter.count(sets) != counts).any():
                raise recounter.mismatch(itemsets.n)
        return recounter


def _sides(sets: Ragged, counts: Counts, reducers: Counts) -> pa.Table:
    return pa.Table.from_arrays([sets.to_arrow(), to_arrow(counts), to_arrow(reducers)], schema=_SIDES)


def _deal(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """Runs of itemsets go to the reducers in turn: neighbours have most of their sides in common."""
    splitting: _Splitting = task.side
    dealt = 0
    for rows in batches:
        if "reducer" in rows.column_names:
            yield rows.append_column("own", to_arrow(np.zeros(len(rows), np.bool_)))
            continue
        sets, counts = sets_and_counts(rows)
        homes = (
            task.number + np.arange(dealt, dealt + len(rows)) // splitting.run_length
        ) % splitting.reducers
        dealt += len(rows)
        for reducer in range(splitting.reducers if splitting.to_all else 1):
            targets = np.full(len(rows), reducer) if splitting.to_all else homes
            own = (targets == homes) & (counts >= splitting.min_count)
            yield _sides(sets, counts, targets).append_column("own", to_arrow(own))


def _split(batches: Batches, task: Task) -> Iterator[Emitted]:
    splitting: _Splitting = task.side
    table, parts = SubsetTable(), []
    for rows in batches:
        table.add(*sets_and_counts(rows))
        parts.append(rows.select(["items", "count"]).filter(rows["own"]))
    own, asked, budget = collected(parts, Itemsets.schema), SubsetTable(), splitting.quota.budget()
    leaders = None
    if splitting.blank is not None and splitting.top_k is not None:
        leaders = Leaders(splitting.blank, splitting.top_k, splitting.min_count)
        own = own.take(to_arrow(np.argsort(-to_numpy(own["count"]), kind="stable")))
    for start in range(0, len(own), _ITEMSETS_AT_ONCE):
        part = own.slice(start, _ITEMSETS_AT_ONCE)
        if leaders is not None:
            part = part.filter(to_arrow(to_numpy(part["count"]) >= leaders.floor.min_count))
        for rules in Splitter(part, table, splitting.search, task.work):
            for sets in unknown_sides([rules]):
                sets = sets.take(asked.add(sets, np.zeros(sets.n_rows, np.int64)))
                yield (
                    "missing",
                    _sides(sets, np.full(sets.n_rows, UNKNOWN), np.full(sets.n_rows, task.number)),
                )
            if leaders is None or len(asked):
                budget.admit(rules)
            if leaders is None and not len(asked):
                yield rules
            elif leaders is not None and not len(asked):
                leaders.offer(rules, task.work)
    if leaders is not None:
        yield leaders.gather([], task.work).store.collect()


def _ask(batches: Batches, task: Task) -> Iterator[pa.Table]:
    for rows in batches:
        if "reducer" in rows.column_names:
            yield lookup.questions(*sets_and_counts(rows), to_numpy(rows["reducer"]))
        else:
            yield lookup.facts(rows)


def _answer(batches: Batches, task: Task) -> Iterator[Emitted]:
    for sets, _, reducers, found in lookup.answers(batches):
        sides = _sides(sets, found, reducers)
        yield sides.filter(to_arrow(found != UNKNOWN))
        yield "missing", sides.filter(to_arrow(found == UNKNOWN))
