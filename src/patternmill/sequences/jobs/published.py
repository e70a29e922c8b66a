"""The rounds of SPAMC and DSPDBV. They differ in their blocks, and in DSPDBV's frequent 2-sequences.

In each round mappers send patterns with their counts in one partition, and the longest with their blocks.
Reducers add up the counts and keep what is frequent. A second shuffle returns the blocks that they keep
to their partitions, as the next round's roots.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, to_arrow, to_numpy
from patternmill.data.labels import Labels
from patternmill.data.query import Search
from patternmill.data.ragged import DROPPED, ID_LIST, Ragged
from patternmill.mapreduce import Batches, ByColumn, Dataset, Emitted, Engine, Job, Outcome, Task, key_starts
from patternmill.mapreduce.job import Stage
from patternmill.mapreduce.tables import in_one_piece, rebatched, unless_empty
from patternmill.results.quota import Found, Log, Quota
from patternmill.sequences.algorithms import DSPDBV, Published
from patternmill.sequences.jobs.blocks import Blocks, Layout
from patternmill.sequences.jobs.preparation import Census, ranked_sequences, whole_partition
from patternmill.sequences.jobs.subtrees import Extender, Family, item_blocks
from patternmill.sequences.miner import Miner
from patternmill.sequences.patterns import Patterns
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.timeline import Ranking, Timeline
from patternmill.sequences.timing import Timing

_BLOCKS = pa.schema(
    [
        ("steps", ID_LIST),
        ("count", pa.int64()),
        ("partition", pa.int32()),
        ("block", pa.large_list(pa.uint64())),
    ]
)
_PAIRS = pa.schema([("steps", ID_LIST)])
_LENGTHS = pa.schema([("events", pa.int64())])
_CANDIDATES = "candidates"
_MORE_SPLITS = "Give the engine more splits."


@dataclass(frozen=True, eq=False)
class _Round:
    """The side data. Items are numbered by their place in `ids`; `values` stands for them in the feed."""

    search: Search
    ids: Ids
    values: Labels | None
    dynamic: bool
    joins: bool
    quota: Quota
    #: The length of the longest patterns of this round, and by how much they outgrow its roots.
    length: int = 1
    depth: int = 0
    pairs: Ragged | None = None


def mine_published(census: Census, search: Search, algorithm: Published, quota: Quota, log: Log) -> Found:
    engine = census.feed.engine
    ids = np.delete(np.arange(len(census.labels), dtype=np.int32), search.exclude)
    side = _Round(search, ids, census.values_of(ids), isinstance(algorithm, DSPDBV), census.joins, quota)
    done = census.feed.run(replace(_counting("convert", _convert, side), map_outputs={"lengths": _LENGTHS}))
    found, lengths = [_logged(done, log)], done.named["lengths"]
    pairs = Ragged.from_arrow(done.named["pairs"].collect()["steps"]) if side.dynamic else None
    items = None
    while done.named["blocks"].count():
        roots = _returned(engine, done.named["blocks"], lengths.partitions, log)
        items = items or roots
        depth = min(algorithm.depth, search.max_length - side.length)
        side = replace(side, values=None, length=side.length + depth, depth=depth, pairs=pairs)
        job = _counting(f"extend to {side.length} items", _extend, side)
        done = engine.run(job, items, beside={"roots": roots, "lengths": lengths})
        found.append(_logged(done, log))
    return found


def _counting(name: str, mapper: Stage, side: _Round) -> Job:
    outputs = {"blocks": _BLOCKS} | ({} if side.depth else {"pairs": _PAIRS})
    return Job(
        name, SequentialPatterns.schema, mapper, key=("steps",), sort=("steps",), reduce=_keep_frequent,
        reduce_outputs=outputs, side=side,
    )  # fmt: skip


def _logged(done: Outcome, log: Log) -> Dataset:
    log.rounds.append(replace(done.round, candidates=done.counters[_CANDIDATES]))
    return done.output


def _returned(engine: Engine, blocks: Dataset, partitions: int, log: Log) -> Dataset:
    done = engine.run(Job("return blocks", _BLOCKS, partitioner=ByColumn("partition", partitions)), blocks)
    log.rounds.append(done.round)
    return done.output


def _convert(batches: Batches, task: Task) -> Iterator[Emitted]:
    """The paper's DistributedDBVConversion: every item's block and, for DSPDBV, every 2-sequence."""
    side: _Round = task.side
    data = ranked_sequences(
        whole_partition(batches, task, "The sequences of one split", _MORE_SPLITS), side.values
    )
    counts = data.item_counts()
    present = np.flatnonzero(counts).astype(np.int32)
    if not len(present):
        return
    ranking = Ranking(
        present, counts[present], np.where(counts, np.cumsum(counts > 0) - 1, DROPPED).astype(np.int32)
    )
    timeline = Timeline.of(data, ranking.ranks, Timing(), len(present))
    lengths: Counts = np.diff(timeline.bounds)
    lengths = lengths[lengths > 0]
    yield "lengths", pa.Table.from_arrays([to_arrow(lengths)], schema=_LENGTHS)
    sequence_of, done = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), 0
    for blocks in item_blocks(Layout.of(lengths), timeline.occurrences, sequence_of, side.dynamic):
        items = present[done : (done := done + len(blocks.offsets) - 1)]
        yield _rows(Ragged(np.arange(len(items) + 1), items), counts[items], blocks, task)
    if side.dynamic and side.search.max_length > 1:
        for search in Miner(timeline, ranking, Search(1, min_length=2, max_length=2), task.work).tasks():
            for pairs in search():
                yield _rows(
                    Patterns.from_arrow(pairs["pattern"]).steps(), to_numpy(pairs["count"]), None, task
                )


def _extend(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """The paper's DistributedPatMining: all that the partition holds of the subtrees below its roots."""
    side: _Round = task.side
    if (all_roots := unless_empty(task.beside["roots"])) is None:
        return
    items = whole_partition(batches, task, "The blocks of one partition's items", _MORE_SPLITS)
    items = items.take(to_arrow(np.argsort(Ragged.from_arrow(items["steps"]).values)))
    layout = Layout.of(to_numpy(pa.concat_tables(task.beside["lengths"])["events"]))
    extender = Extender(layout, _family(items), side.pairs, side.joins, task.work)
    for roots in rebatched(all_roots):
        for family, is_leaf in extender.descendants(_family(roots), side.depth):
            yield _rows(family.steps, family.counts, family.blocks if is_leaf else None, task)


def _family(rows: pa.Table) -> Family:
    return Family(Ragged.from_arrow(rows["steps"]), to_numpy(rows["count"]), Blocks.from_arrow(rows["block"]))


def _rows(steps: Ragged, counts: Counts, blocks: Blocks | None, task: Task) -> pa.Table:
    if blocks is None or task.side.length == task.side.search.max_length:
        blocks = Blocks(np.zeros(len(counts) + 1, np.int64), np.empty(0, np.uint64))
    task.count("block bytes", blocks.words.nbytes)
    partition = to_arrow(np.full(len(counts), task.number, np.int32))
    return pa.Table.from_arrays(
        [steps.to_arrow(), to_arrow(counts), partition, blocks.to_arrow()], schema=_BLOCKS
    )


def _keep_frequent(batches: Batches, task: Task) -> Iterator[Emitted]:
    side: _Round = task.side
    search, budget = side.search, side.quota.budget()
    for rows in map(in_one_piece, batches):
        starts = key_starts(rows, ("steps",))
        task.count(_CANDIDATES, len(starts) - 1)
        counts = np.add.reduceat(to_numpy(rows["count"]), starts[:-1])
        frequent = counts >= search.min_count
        has_block = np.diff(Blocks.from_arrow(rows["block"]).offsets) > 0
        yield "blocks", rows.filter(to_arrow(np.repeat(frequent, np.diff(starts)) & has_block))

        steps, counts = Ragged.from_arrow(rows["steps"]).take(starts[:-1][frequent]), counts[frequent]
        wanted = steps.lengths() <= side.length  # the conversion's 2-sequences only make up the CMAP
        if not side.depth:
            yield "pairs", pa.Table.from_arrays([steps.take(~wanted).to_arrow()], schema=_PAIRS)
        offsets, events = Patterns.from_steps(steps)
        patterns = Patterns(offsets, Ragged(events.offsets, side.ids[events.values]))
        items = patterns.items()
        wanted &= items.lengths() >= search.min_length
        for needed in search.include:
            wanted &= items.row_sums(items.values == needed) > 0
        batch = pa.RecordBatch.from_arrays(
            [patterns.to_arrow(), to_arrow(counts)], schema=SequentialPatterns.schema
        )
        yield budget.admit(batch.filter(to_arrow(wanted)))
