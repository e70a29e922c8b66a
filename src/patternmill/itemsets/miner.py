"""The tuned itemset miner: cuts a search into tasks, and drives the kernel through each."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Ids, to_arrow
from patternmill.data.query import Search
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError
from patternmill.itemsets.database import Database, Ranking
from patternmill.itemsets.result import Itemsets
from patternmill.itemsets.search.state import KINDS, MAXIMAL, MOST_COUNT, SLOT_BITS, Limits, Scratch
from patternmill.itemsets.search.walk import Output, walk
from patternmill.itemsets.search.witnesses import Witnesses
from patternmill.results.gather import Task
from patternmill.results.leaders import Floor, Leaders
from patternmill.runtime.arena import Arena
from patternmill.runtime.work import Work

_TASKS_A_THREAD = 16
_ITEMS_A_TASK = 4000
_BATCH_ROWS = 1 << 18
_NO_PREFIX = np.empty(0, np.int32)


def plan_itemsets(
    rows: Ragged, n_items: int, search: Search, work: Work, weights: Counts | None = None, **how: Any
) -> list[Task]:
    """The tasks that answer a search on rows of distinct ids. `how` is as for `search_tasks`."""
    ranking = Ranking.of(rows.value_counts(n_items, weights), search)
    if not len(search.include):
        return search_tasks(Database.build(rows, ranking, weights, work), search, work, **how)
    if (ranking.ranks[search.include] < 0).any():
        return []
    if search.kind == "generators":  # a witness may be a row that lacks an included item
        how["witnesses"] = Witnesses.of(Database.build(rows, ranking, weights))
        if not how["witnesses"].accept(search.include):
            return []

    # The included items become the prefix of a search in the rows that hold them all.
    holding = rows.row_sums(np.isin(rows.values, search.include)) == len(search.include)
    rows, weights = rows.take(holding), None if weights is None else weights[holding]
    others = replace(search, exclude=np.union1d(search.exclude, search.include))
    database = Database.build(rows, Ranking.of(rows.value_counts(n_items, weights), others), weights)
    count = rows.n_rows if weights is None else int(weights.sum())
    own = _prefix_row(database, count, search, families=how.get("families", False))
    return [lambda: own, *search_tasks(database, search, work, prefix=search.include, **how)]


def _prefix_row(database: Database, count: int, search: Search, families: bool) -> list[pa.RecordBatch]:
    """The included items alone, if they are an answer."""
    outdone_at = {"closed": count, "maximal": search.min_count}.get(search.kind, count + 1)
    length = len(search.include)
    if count < search.min_count or (database.counts >= outdone_at).any():
        return []
    if not search.min_length <= length <= search.max_length:
        return []
    return [
        _batch(Ragged.from_lists([[length, 0] if families else search.include.tolist()]), np.array([count]))
    ]


def search_tasks(
    database: Database,
    search: Search,
    work: Work,
    *,
    roots: Ids | None = None,
    prefix: Ids = _NO_PREFIX,
    witnesses: Witnesses | None = None,
    leaders: Leaders[Itemsets] | None = None,
    families: bool = False,
) -> list[Task]:
    """Tasks for the itemsets whose lowest rank is one of `roots` (all, by default).

    The rising ids of `prefix` join every itemset; the search's `include`, `exclude` and `top_k` are
    not looked at. `leaders` prunes what cannot make a top k. With `families` a row's items are not ids,
    but the length of an itemset and the number of perfect extensions, any of which may be added to it.
    """
    if len(database.ids) >= 1 << (SLOT_BITS - 1) or database.counts.max(initial=0) > MOST_COUNT:
        raise InputError(
            f"A search takes up to {1 << (SLOT_BITS - 1):,} frequent items in {MOST_COUNT:,} baskets."
        )
    if search.kind == "generators" and witnesses is None:
        witnesses = Witnesses.of(database)
    roots = np.arange(len(database.ids), dtype=np.int32) if roots is None else roots
    roots = roots[database.counts[roots] >= search.min_count]
    if leaders is not None:  # the commonest items raise the floor soonest
        roots = roots[::-1].copy()
    longest = len(prefix) + int(database.rows.lengths().max(initial=0))
    miner = _Miner(database, search, work, prefix, witnesses, leaders, families, longest)
    return [
        functools.partial(miner.batches, group)
        for group in _groups(database, roots, _TASKS_A_THREAD * work.threads)
    ]


def _groups(database: Database, roots: Ids, most: int) -> list[Ids]:
    """Runs of roots that are even both in number and in rows: either may be what the time goes to."""
    if not len(roots):
        return []
    rows = database.holders.lengths()[roots]
    shares = np.cumsum(rows / rows.sum() + 1 / len(roots))
    n_tasks = min(most, int(database.counts.sum()) // _ITEMS_A_TASK + 1)
    cuts = np.unique(np.searchsorted(shares, np.linspace(0, 2, n_tasks + 1)[:-1])).tolist()
    return [roots[start:end] for start, end in itertools.pairwise([*cuts, len(roots)])]


@dataclass
class _Bench:
    """What one thread needs. Tasks pass it on, so that their batches lie side by side in memory."""

    scratch: Scratch
    offsets: Arena
    values: Arena
    counts: Arena


@dataclass(frozen=True)
class _Miner:
    database: Database
    search: Search
    work: Work
    prefix: Ids
    witnesses: Witnesses | None
    leaders: Leaders[Itemsets] | None
    families: bool
    longest: int
    idle: list[_Bench] = field(default_factory=list)

    def batches(self, roots: Ids) -> Iterator[pa.RecordBatch]:
        if self.leaders is not None and self.database.counts[roots].max() < self.leaders.floor.min_count:
            return
        bench = self._take_bench()
        cursor = bench.scratch.cursor
        cursor["next_root"] = 0
        rows = _BATCH_ROWS if self.leaders is None else min(self.leaders.batch_rows, _BATCH_ROWS)
        done = False
        while not done:
            offsets, counts = bench.offsets.room(2, rows + 1), bench.counts.room(1, rows)
            values = bench.values.room(self.longest + 32, 16 * _BATCH_ROWS)
            output = Output(offsets, values, counts[: len(offsets) - 1])
            done = walk(
                self.database, roots, self._limits(), self.witnesses, bench.scratch, output, self.work.stop
            )
            self.work.check()
            if not done:
                bench.scratch = bench.scratch.grown()
            if written := int(cursor["n_written"][0]):
                items = Ragged(bench.offsets.take(written + 1), bench.values.take(int(offsets[written])))
                yield _batch(items, bench.counts.take(written))
        self.idle.append(bench)

    def _take_bench(self) -> _Bench:
        try:
            return self.idle.pop()
        except IndexError:
            scratch = Scratch.allocate(len(self.database.ids), self.longest)
        scratch.trail[: len(self.prefix)] = self.prefix
        scratch.nodes["length"][0] = len(self.prefix)
        scratch.nodes["rows_top"][0] = 1
        return _Bench(scratch, *(Arena(dtype, self.work) for dtype in (np.int64, np.int32, np.int64)))

    def _limits(self) -> Limits:
        search = self.search
        floor = Floor(search.min_count) if self.leaders is None else self.leaders.floor
        kind = KINDS[search.kind]
        min_count = search.min_count if kind == MAXIMAL else floor.min_count
        return Limits(kind, min_count, search.min_length, search.max_length, *floor, self.families)


def _batch(items: Ragged, counts: Array) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([items.to_arrow(), to_arrow(counts)], schema=Itemsets.schema)
