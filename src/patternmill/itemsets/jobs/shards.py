"""The jobs of `auto` that read baskets: surveying prefixes, and mining shards."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Ids, offsets_of, to_arrow, to_numpy
from patternmill.data.labels import Labels
from patternmill.data.merging import merge_equal_rows
from patternmill.data.query import Search
from patternmill.data.ragged import Ragged
from patternmill.itemsets.database import Database
from patternmill.itemsets.jobs.combiner import Merger
from patternmill.itemsets.jobs.outputs import from_blocks, itemset_table, to_blocks
from patternmill.itemsets.jobs.preparation import Census, ranked_baskets
from patternmill.itemsets.jobs.routing import ITEM_BYTES, ROW_BYTES, Routes, Walk, route
from patternmill.itemsets.jobs.sharding import Shard
from patternmill.itemsets.miner import search_tasks
from patternmill.itemsets.result import Itemsets
from patternmill.itemsets.search.witnesses import Witnesses
from patternmill.mapreduce import Batches, ByColumn, Job, Task, sum_by_key
from patternmill.results.leaders import Leaders
from patternmill.results.quota import Quota
from patternmill.runtime.record import Round

SUFFIXES = "suffixes"

_SURVEY = pa.schema([(name, pa.int64()) for name in ("cell", "count", "size")])
_MOST_MERGED_ROWS = 1 << 21
_ITEMS_A_MERGED_ROW = 8
_MERGER_ROW_BYTES = 256  # with its items, and its copy on the way out
_UNCHECKED_OUTPUT_BYTES = 1 << 29


@dataclass(frozen=True)
class Routing:
    """The frequent items by rank, and the way of the baskets that hold all of `include` (ranks)."""

    wanted: Labels
    include: Ids
    routes: Routes

    @property
    def rank_type(self) -> type[np.generic]:
        """Holds any rank, and the length of any row."""
        return np.min_scalar_type(len(self.wanted)).type

    def baskets(self, batches: Batches, task: Task) -> Iterator[tuple[Ragged, Counts, Walk]]:
        for baskets in ranked_baskets(batches, self.wanted, task):
            if len(self.include):
                baskets = baskets.take(
                    baskets.row_sums(np.isin(baskets.values, self.include)) == len(self.include)
                )
            rows, weights = merge_equal_rows(baskets)
            yield rows, weights, Walk.start(self.routes, rows)


@dataclass(frozen=True)
class Mining:
    """What the tasks of the last round need. For a top k, `blank` is a result without rows to rank by."""

    routing: Routing
    shards: list[Shard]
    ids: Ids
    search: Search
    quota: Quota
    blank: Itemsets | None
    most_suffixes: int


def survey(census: Census, routing: Routing) -> tuple[Counts, Round]:
    """For each node in the survey and each rank, a count and a size, as `route` sums them."""
    totals = _empty_survey(routing)
    job = Job(
        "survey prefixes",
        _SURVEY,
        _survey,
        key=("cell",),
        combine=sum_by_key,
        combine_in_mapper=False,
        side=routing,
        shuffle_bytes=4 * totals.nbytes * census.engine.slots,
    )
    done = census.scan(job, fetch=True)
    found = done.output.collect()
    for place, name in enumerate(("count", "size")):
        totals.reshape(-1, 2)[to_numpy(found["cell"]), place] = to_numpy(found[name])
    return totals, replace(done.round, candidates=len(found))


def _empty_survey(routing: Routing) -> Counts:
    return np.zeros((int(routing.routes.survey_row.max()) + 1, len(routing.wanted) + 1, 2), np.int64)


def _survey(batches: Batches, task: Task) -> Iterator[pa.Table]:
    routing: Routing = task.side
    totals, nothing = _empty_survey(routing), Merger.with_room(0, 0)
    for rows, weights, walk in routing.baskets(batches, task):
        route(rows, weights, routing.routes, walk, nothing, totals, task.work.stop)
    counts, sizes = totals.reshape(-1, 2).T
    cells = np.flatnonzero(counts)
    yield pa.Table.from_arrays(list(map(to_arrow, (cells, counts[cells], sizes[cells]))), schema=_SURVEY)


def mining_job(mining: Mining) -> Job:
    partitioner = ByColumn("shard", len(mining.shards))
    return Job("mine shards", Itemsets.schema, _send, partitioner=partitioner, reduce=_mine, side=mining)


def _send(batches: Batches, task: Task) -> Iterator[pa.Table]:
    mining: Mining = task.side
    routing, no_survey = mining.routing, _empty_survey(mining.routing)
    room = min(task.work.memory_limit // _MERGER_ROW_BYTES, mining.most_suffixes, _MOST_MERGED_ROWS) + 1024
    sent = Merger.with_room(room, _ITEMS_A_MERGED_ROW * room + len(mining.ids))
    for rows, weights, walk in routing.baskets(batches, task):
        while not route(rows, weights, routing.routes, walk, sent, no_survey, task.work.stop):
            yield _blocks(sent, mining, task)
            sent.clear()
    yield _blocks(sent, mining, task)


def _blocks(sent: Merger, mining: Mining, task: Task) -> pa.Table:
    """One row for each shard, with its suffixes in the fewest bytes that hold them."""
    rows, weights, shards = sent.held()
    task.count(SUFFIXES, len(weights))
    members = Ragged.group(shards, np.arange(len(shards), dtype=np.int32), len(mining.shards))
    rows, weights = rows.take(members.values), weights[members.values]
    used = np.flatnonzero(members.lengths())
    ends, rank_type = members.offsets[np.append(used, members.n_rows)], mining.routing.rank_type
    heavy = np.flatnonzero(weights > 1)
    columns = {
        "shard": to_arrow(used),
        "lengths": to_blocks(rows.lengths().astype(rank_type), ends),
        "ranks": to_blocks(rows.values.astype(rank_type), rows.offsets[ends]),
        "is_heavy": to_blocks((weights > 1).view(np.uint8), ends),
        "weights": to_blocks(weights[heavy], np.searchsorted(heavy, ends)),
    }
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))


def _receive(batches: Batches, rank_type: type[np.generic], room: int) -> tuple[Ragged, Counts]:
    """A shard's rows and weights. Many mappers send one suffix, so they are merged when room runs out."""
    pieces: list[tuple[Array, Array, Counts]] = []
    held = 0
    for blocks in batches:
        lengths, ranks = (from_blocks(blocks[name], rank_type)[0] for name in ("lengths", "ranks"))
        weights = np.ones(len(lengths), np.int64)
        weights[from_blocks(blocks["is_heavy"], np.bool_)[0]] = from_blocks(blocks["weights"], np.int64)[0]
        pieces.append((lengths, ranks, weights))
        held += ROW_BYTES * len(lengths) + ITEM_BYTES * len(ranks)
        if held > room:
            rows, weights = merge_equal_rows(*_joined(pieces))
            pieces = [(rows.lengths().astype(rank_type), rows.values.astype(rank_type), weights.copy())]
            held = ROW_BYTES * len(weights) + ITEM_BYTES * len(rows.values)
            room = max(room, held + held // 2)
    return _joined(pieces)


def _joined(pieces: list[tuple[Array, Array, Counts]]) -> tuple[Ragged, Counts]:
    lengths, ranks, weights = zip(*pieces, strict=True)
    rows = Ragged(
        offsets_of(np.concatenate(lengths)), np.concatenate(ranks, dtype=np.int32, casting="unsafe")
    )
    return rows, np.concatenate(weights)


def _mine(batches: Batches, task: Task) -> Iterator[pa.Table]:
    mining: Mining = task.side
    rows, weights = _receive(batches, mining.routing.rank_type, task.work.memory_limit // 2)
    database = Database.ranked(rows, mining.ids, weights if (weights > 1).any() else None)
    shard, budget = mining.shards[task.number], mining.quota.budget()
    if mining.search.top_k is not None:
        yield from _itemsets(database, shard, mining, task)
        return
    given = 0
    for found in _itemsets(database, shard, mining, task):
        yield budget.admit(found)
        before, given = given, given + found.nbytes
        if mining.quota.per_task and before < _UNCHECKED_OUTPUT_BYTES <= given:
            # The kernel runs far faster than a cluster stores rows, so look ahead for a runaway.
            ahead = mining.quota.budget()
            for more in _itemsets(database, shard, mining, task):
                ahead.admit(more)


def _itemsets(database: Database, shard: Shard, mining: Mining, task: Task) -> Iterator[pa.Table]:
    """The shard's itemsets; or its own top k, among which its part of the overall top k must be."""
    search, prefix = mining.search, mining.ids[shard.prefix]
    rest = replace(
        search,
        min_length=max(search.min_length - len(prefix), shard.shortest),
        max_length=search.max_length - len(prefix),
    )
    witnesses = Witnesses.of(database, test_root=False) if search.kind == "generators" else None
    leaders = None
    if mining.blank is not None and search.top_k is not None:
        leaders = Leaders(mining.blank, search.top_k, search.min_count)
    tasks = search_tasks(database, rest, task.work, roots=shard.roots, witnesses=witnesses, leaders=leaders)
    batches: Iterable[pa.RecordBatch | pa.Table] = (batch for search_task in tasks for batch in search_task())
    if leaders is not None:
        batches = [leaders.gather(tasks, task.work).store.collect()]
    for batch in batches:
        itemsets = Ragged.from_arrow(batch["items"])
        yield itemset_table(
            with_items(itemsets, prefix) if len(prefix) else itemsets, to_numpy(batch["count"])
        )


def with_items(itemsets: Ragged, added: Ids) -> Ragged:
    """Each itemset with the same further ids, in rising order."""
    places = np.repeat(itemsets.offsets[1:], len(added))
    values = np.insert(itemsets.values, places, np.tile(added, itemsets.n_rows))
    longer = Ragged(itemsets.offsets + len(added) * np.arange(itemsets.n_rows + 1), values)
    return longer.recode(np.arange(int(values.max(initial=0)) + 1, dtype=np.int32))
