"""AprioriS and AprioriPMR: one job emits the subsets of every basket, and sums them.

The mapper spreads packed subsets over buckets, so small that summing one stays in the processor's cache.
A row of the shuffle is a block of one bucket's records.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, to_arrow
from patternmill.data.labels import Labels
from patternmill.data.query import Search
from patternmill.errors import OptionError
from patternmill.itemsets.algorithms import AprioriS, Published
from patternmill.itemsets.jobs.outputs import from_blocks, selected, to_blocks
from patternmill.itemsets.jobs.preparation import BASKETS, Census, as_table, measure_lengths, ranked_baskets
from patternmill.itemsets.jobs.subset_keys import Buckets, Packing, Walk, list_subsets, number_of_subsets
from patternmill.itemsets.jobs.tally import Tally, drain_buckets
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Batches, Emitted, Job, Outcome, Task, key_starts
from patternmill.results.quota import Found, Log, Quota
from patternmill.runtime.memory import format_size

#: The most bytes of packed subsets for each task that runs at once: about a minute's work.
HOPELESS_BYTES = 1 << 33

_RECORDS = "records"
_BUCKET_KEYS = 1 << 18
_USUAL_MOST_BUCKETS = 4096
_MOST_BUFFER_BYTES = 1 << 27
_WORTH_MEASURING = 1 << 24
_ROWS_AT_ONCE = 1 << 16
_BEYOND_HOPE = 1 << 64


@dataclass(frozen=True)
class Subsets:
    """Which subsets to count. An item's code is its position in `wanted`, and comes out as `ids[code]`."""

    wanted: Labels
    ids: Ids
    search: Search
    combine: bool
    quota: Quota
    #: For a level of Apriori: baskets with at least this many wanted items are kept, as the output "baskets".
    keep_from: int | None = None


def mine_powerset(census: Census, search: Search, algorithm: Published, quota: Quota, log: Log) -> Found:
    kept = census.counts >= (1 if isinstance(algorithm, AprioriS) else search.min_count)
    kept[search.exclude] = False
    ids = np.flatnonzero(kept).astype(np.int32)
    lengths = basket_lengths(census, ids, search, log)
    refuse_if_hopeless(algorithm.name, lengths, len(ids), search, HOPELESS_BYTES * census.engine.slots)
    subsets = Subsets(census.values_of(ids), ids, search, algorithm.combine, quota)
    done = count_in_one_round("count subsets", census, subsets, lengths)
    log.rounds.append(done.round)
    return [done.output]


def basket_lengths(census: Census, ids: Ids, search: Search, log: Log) -> Counts:
    """The lengths of the baskets cut down to these items; where the job is small anyway, a bound."""
    bound = number_of_subsets(census.lengths, search.min_length, search.max_length, _WORTH_MEASURING)
    if bound <= _WORTH_MEASURING or len(ids) == np.count_nonzero(census.counts):
        return census.lengths
    return measure_lengths(census, ids, log)


def refuse_if_hopeless(name: str, lengths: Counts, n_items: int, search: Search, most_bytes: int) -> None:
    """`lengths[m]` baskets have m items."""
    total = number_of_subsets(lengths, 1, search.max_length, _BEYOND_HOPE)
    if total * Packing.of(n_items, min(len(lengths) - 1, search.max_length)).key_bytes > most_bytes:
        amount = "more than 10^19" if total > _BEYOND_HOPE else f"{total:,}"
        raise OptionError(
            f"{name} would emit {amount} subsets, past the {format_size(most_bytes)} that this engine can "
            f"sum in good time: a basket of m items has 2^m, and the longest has {len(lengths) - 1:,}. "
            "Use algorithm='auto', or a lower max_length."
        )


def count_in_one_round(name: str, census: Census, subsets: Subsets, lengths: Counts) -> Outcome:
    """The round's record counts the subsets that were shuffled, not the blocks that carried them."""
    search, engine = subsets.search, census.engine
    packing = Packing.of(len(subsets.ids), min(len(lengths) - 1, len(subsets.ids), search.max_length))
    total = number_of_subsets(lengths, search.min_length, packing.longest, _BEYOND_HOPE)
    summable = engine.task_memory // (64 * (packing.words + 1)) + 1
    n_buckets = max(min(total // _BUCKET_KEYS, _USUAL_MOST_BUCKETS), total // summable, 4 * engine.slots)
    n_buckets = max(n_buckets, 4 * (engine.reducers or 0))
    buffered = min(total, min(engine.task_memory // 4, _MOST_BUFFER_BYTES) // (8 * packing.words))
    job = Job(
        name,
        Itemsets.schema,
        _emit_subsets,
        key=("bucket",),
        sort=("bucket",),
        reduce=_sum_subsets,
        side=(subsets, packing, (n_buckets, (buffered // n_buckets + 64) | 1, packing.words)),
        map_outputs={} if subsets.keep_from is None else {"baskets": BASKETS},
        shuffle_bytes=total * (packing.key_bytes + 1) + 1,
    )
    done = census.scan(job, fetch=subsets.keep_from is not None)
    counters = dict(done.counters)
    records, distinct = counters.pop(_RECORDS, 0), counters.pop("distinct", 0)
    step = replace(done.round, candidates=distinct, records_shuffled=records, counters=counters)
    return replace(done, round=step)


def _emit_subsets(batches: Batches, task: Task) -> Iterator[Emitted]:
    subsets, packing, shape = task.side
    walk, buckets = Walk.start(packing), Buckets(np.empty(shape, np.uint64), np.zeros(shape[0], np.int64))
    for baskets in ranked_baskets(batches, subsets.wanted, task):
        while not list_subsets(baskets, packing, subsets.search.min_length, walk, buckets, task.work.stop):
            task.work.check()
            yield _blocks(buckets, packing, subsets.combine, task)
        if subsets.keep_from is not None:
            yield "baskets", as_table(baskets.take(baskets.lengths() >= subsets.keep_from))
    yield _blocks(buckets, packing, subsets.combine, task)


def _blocks(buckets: Buckets, packing: Packing, combine: bool, task: Task) -> pa.Table:
    used = np.flatnonzero(buckets.filled)
    records = drain_buckets(buckets, combine)
    task.count(_RECORDS, len(records.keys))
    bounds = np.append(used, len(buckets.filled))
    keys = to_blocks(records.keys.astype(packing.wire_type), records.key_ends[bounds])
    counts = to_blocks(records.varints.copy(), records.varint_ends[bounds])
    return pa.Table.from_arrays([to_arrow(used), keys, counts], names=["bucket", "keys", "counts"])


def _sum_subsets(batches: Batches, task: Task) -> Iterator[pa.Table]:
    subsets, packing, _ = task.side
    tally, budget = Tally(packing.words), subsets.quota.budget()
    for blocks in batches:
        keys, key_starts_at = from_blocks(blocks["keys"], packing.wire_type)
        varints, varint_starts_at = from_blocks(blocks["counts"], np.uint8)
        for first, last in itertools.pairwise(key_starts(blocks, ["bucket"]).tolist()):
            task.work.check()
            own = keys[key_starts_at[first] : key_starts_at[last]].astype(np.uint64, copy=False)
            tally.add(
                own.reshape(-1, packing.words), varints[varint_starts_at[first] : varint_starts_at[last]]
            )
            task.count("distinct", len(tally))
            frequent, counts = tally.drain(subsets.search.min_count)
            for start in range(0, len(counts), _ROWS_AT_ONCE):
                piece = slice(start, start + _ROWS_AT_ONCE)
                itemsets = packing.unpack(frequent[piece])
                itemsets = itemsets._replace(values=subsets.ids[itemsets.values])
                yield budget.admit(selected(itemsets, counts[piece], subsets.search))
