"""Apriori, with and without transaction reduction: one round for each length of itemset."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, offsets_of, to_arrow, to_numpy
from patternmill.data.query import Search
from patternmill.data.ragged import Ragged
from patternmill.errors import TooManyPatterns
from patternmill.itemsets.algorithms import AprioriTR, Published
from patternmill.itemsets.database import Ranking
from patternmill.itemsets.jobs.candidates import CandidateCounter, in_order, join_and_prune
from patternmill.itemsets.jobs.outputs import as_ragged, selected
from patternmill.itemsets.jobs.powerset import Subsets, basket_lengths, count_in_one_round
from patternmill.itemsets.jobs.preparation import BASKETS, Census, as_table, ranked_baskets
from patternmill.mapreduce import Batches, Dataset, Emitted, Engine, Job, Task, sum_by_key
from patternmill.results.quota import Found, Log, Quota
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Work

_COUNTS = pa.schema([("candidate", pa.int64()), ("count", pa.int64())])
_RECORDS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _Level:
    """What every mapper of a round gets."""

    candidates: Ids
    n_ranks: int
    min_count: int
    combine: bool
    reduces_baskets: bool


def mine_levelwise(census: Census, search: Search, algorithm: Published, quota: Quota, log: Log) -> Found:
    ids, budget = Ranking.of(census.counts, search).ids, quota.budget()
    return [
        budget.admit(selected(as_ragged(level).recode(ids), counts, search))
        for level, counts in _levels(census, ids, search, algorithm, quota, log)
    ]


def _levels(
    census: Census, ids: Ids, search: Search, algorithm: Published, quota: Quota, log: Log
) -> Iterator[tuple[Ids, Counts]]:
    """The frequent itemsets of each length, as ranks, and their counts."""
    engine, reduces = census.engine, isinstance(algorithm, AprioriTR)
    ranks = np.arange(len(ids), dtype=np.int32)
    yield ranks[:, None], census.counts[ids]
    if len(ids) < 2 or search.max_length < 2:
        return

    # Every pair of frequent items is a candidate, so mappers emit the pairs that they meet.
    pairs = Search(search.min_count, min_length=2, max_length=2)
    subsets = Subsets(
        census.values_of(ids),
        ranks,
        pairs,
        algorithm.combine,
        Quota(engine, quota.limit, quota.noun),
        2 if reduces else 0,
    )
    done = count_in_one_round("level 2", census, subsets, basket_lengths(census, ids, pairs, log))
    log.rounds.append(replace(done.round, candidates=len(ids) * (len(ids) - 1) // 2))
    baskets, found = done.named["baskets"], done.output.collect()
    frequent = Ragged.from_arrow(found["items"]).values.reshape(-1, 2)
    order = in_order(frequent)
    frequent = frequent[order]
    yield frequent, to_numpy(found["count"])[order]

    room = min(engine.task_memory // 2, quota.limit)
    while frequent.shape[1] < search.max_length and len(candidates := _candidates(frequent, room, engine)):
        level = _Level(candidates, len(ids), search.min_count, algorithm.combine, reduces)
        frequent, counts, baskets = _count_level(level, baskets, engine, log)
        yield frequent, counts


def _candidates(frequent: Ids, room: int, engine: Engine) -> Ids:
    length = frequent.shape[1] + 1

    def generate(work: Work) -> Ids:
        pieces, total = [np.empty((0, length), np.int32)], 0
        for piece in join_and_prune(frequent, work):
            pieces.append(piece)
            total += len(piece)
            if total * (4 * length + 8) > room:
                raise TooManyPatterns(
                    f"The candidates of {length} items do not fit the {format_size(room)} that a task has "
                    f"for them: there are at least {total:,}. algorithm='auto' needs no candidates."
                )
        return np.concatenate(pieces)

    work = engine.work.renewed()
    return work.run(lambda: generate(work))


def _count_level(level: _Level, baskets: Dataset, engine: Engine, log: Log) -> tuple[Ids, Counts, Dataset]:
    """The frequent candidates, their counts, and the baskets for the next round."""
    job = Job(
        f"level {level.candidates.shape[1]}",
        _COUNTS,
        _count_candidates,
        key=("candidate",),
        combine=sum_by_key,
        combine_in_mapper=False,
        reduce=_keep_frequent,
        side=level,
        map_outputs={"baskets": BASKETS} if level.reduces_baskets else {},
        shuffle_bytes=16 * len(level.candidates) * baskets.partitions,
    )
    done = engine.run(job, baskets, fetch=True)
    log.rounds.append(replace(done.round, candidates=len(level.candidates)))
    found = done.output.collect()
    order = np.argsort(numbers := to_numpy(found["candidate"]))
    return (
        level.candidates[numbers[order]],
        to_numpy(found["count"])[order],
        done.named.get("baskets", baskets),
    )


def _count_candidates(batches: Batches, task: Task) -> Iterator[Emitted]:
    level: _Level = task.side
    counter, counts = (
        CandidateCounter(level.candidates, level.n_ranks),
        np.zeros(len(level.candidates), np.int64),
    )
    for baskets in ranked_baskets(batches, None, task):
        held_any = counter.count(baskets, counts, task.work)
        if level.reduces_baskets:
            yield "baskets", as_table(baskets.take(held_any))
    if level.combine:
        yield _records(np.flatnonzero(counts), counts[counts > 0])
        return
    ends = offsets_of(counts)
    for start in range(0, ends[-1], _RECORDS_AT_ONCE):
        numbers = (
            np.searchsorted(ends, np.arange(start, min(start + _RECORDS_AT_ONCE, ends[-1])), "right") - 1
        )
        yield _records(numbers, np.ones_like(numbers))


def _records(numbers: Counts, counts: Counts) -> pa.Table:
    return pa.Table.from_arrays([to_arrow(numbers), to_arrow(counts)], schema=_COUNTS)


def _keep_frequent(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """Only here is a count complete, so only here may the threshold be applied."""
    for rows in batches:
        yield rows.filter(to_arrow(to_numpy(rows["count"]) >= task.side.min_count))
