"""AprioriS and AprioriPMR inside MongoDB. Only counts leave the server, and nothing is written to it."""

import functools
import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, list_parts
from patternmill.data.labels import Labels, translate, vocabulary
from patternmill.data.query import Query, Search
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.errors import InputError, OptionError, TooManyPatterns
from patternmill.formats.layouts import LEFT_OUT, Lists, Long
from patternmill.formats.mongodb import MongoSource
from patternmill.formats.mongodb.connection import Document, Pipeline
from patternmill.formats.scan import BasketScan
from patternmill.itemsets.algorithms import Algorithm, AprioriPMR, AprioriS, Auto
from patternmill.itemsets.jobs import pipelines
from patternmill.itemsets.jobs.subset_keys import number_of_subsets
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Engine
from patternmill.mapreduce.engines.mongodb import MongoEngine
from patternmill.results.gather import Budget
from patternmill.results.quota import Log
from patternmill.results.store import LocalStore
from patternmill.runtime.record import Round, RunRecord

Made = TypeVar("Made")
DocumentBatches = Iterator[list[Document]]

#: About an hour's work for a server.
MOST_SUBSETS = 10**9

_ROWS_AT_ONCE = 1 << 10
_INSTEAD = "Leave out the engine, and the collection is read and mined here."


class Census(NamedTuple):
    n: int
    labels: Labels
    counts: Counts


def mine_in_mongodb(data: Any, query: Query, algorithm: Algorithm, engine: Engine) -> Itemsets:
    """For `auto` the algorithm is AprioriPMR, which never counts more subsets than AprioriS."""
    algorithm = AprioriPMR() if isinstance(algorithm, Auto) else algorithm
    if not isinstance(algorithm, AprioriS | AprioriPMR):
        raise OptionError(
            f"The mongodb engine runs apriori-s and apriori-pmr, not {algorithm.name}. {_INSTEAD}"
        )
    if query.kind != "all" or query.top_k:
        raise OptionError(f"The mongodb engine has no option for kind or top_k. {_INSTEAD}")
    assert isinstance(engine, MongoEngine)
    baskets, log = ServerBaskets(data, engine), Log()
    prunes = isinstance(algorithm, AprioriPMR)

    census = baskets.census(*(("count items", log.rounds) if prunes else ("number labels", log.preparation)))
    search = query.on(census.n, census.labels)
    stages = _selection(census, search, prunes) + (
        pipelines.merge_equal_baskets() if algorithm.combine else []
    )

    lengths = baskets.run("measure baskets", log.preparation, stages + pipelines.count_lengths(), _histogram)
    subsets = number_of_subsets(lengths, 1, search.max_length, MOST_SUBSETS)
    if subsets > MOST_SUBSETS:
        raise OptionError(
            f"{algorithm.name} would count over {MOST_SUBSETS:,} subsets: a basket of m items has 2^m, and "
            f"the longest has {len(lengths) - 1:,}. Lower max_length, or use algorithm='auto' on another "
            "engine."
        )

    stages += pipelines.count_subsets(len(lengths) - 1, search.max_length)
    stages += pipelines.keep_frequent(search.min_count, search.min_length, _named(census, search.include))
    collect = functools.partial(_collect, census.labels, engine.work.memory_limit)
    table = baskets.run("count subsets", log.rounds, stages, collect)
    log.rounds[-1] = replace(log.rounds[-1], records_shuffled=subsets)
    options = query.describe(search) | algorithm.settings()
    record = RunRecord(algorithm.name, engine.name, options, tuple(log.rounds), tuple(log.preparation))
    # The server leaves itemsets of equal count in an order that differs from run to run.
    return Itemsets(LocalStore(table), census.labels, census.n, record, data).sort()


class ServerBaskets:
    """The baskets of a collection, as the first stages of every pipeline."""

    def __init__(self, scan: Any, engine: MongoEngine) -> None:
        if not isinstance(scan, BasketScan) or not isinstance(source := scan.source, MongoSource):
            raise OptionError(
                "The mongodb engine mines a collection in its server. "
                "Give it scan_baskets('mongodb://host/database.collection', item=...)."
            )
        self._scan, self._engine, self._connection = scan, engine, source.connection
        layout = scan.clean
        if not isinstance(layout, Long | Lists) or layout.cells.ignore_case:
            raise OptionError(
                f"The mongodb engine needs `item`, and has no option for ignore_case. {_INSTEAD}"
            )
        item = source.fields[layout.item]
        plain = (pa.large_list(scan.label_type), *([scan.label_type] if layout.basket else []))
        if item.type not in plain or layout.splitter is not None:
            raise OptionError(
                f"The mongodb engine needs {layout.item!r} to be an array of items, or `basket` to group by. "
                f"It does not split text. {_INSTEAD}"
            )
        self._keys = [source.fields[name].value for name in layout.basket]
        if self._keys:
            self._stages = pipelines.baskets_from_rows(self._keys, item.value)
        else:
            self._stages = pipelines.baskets_from_lists(item.value)

    def run(
        self, name: str, record: list[Round], stages: Pipeline, consume: Callable[[DocumentBatches], Made]
    ) -> Made:
        started = time.perf_counter()
        made = self._engine.aggregate(name, self._connection, self._stages + stages, consume)
        record.append(Round(name, time.perf_counter() - started))
        return made

    def census(self, name: str, record: list[Round]) -> Census:
        counts = self.run(name, record, pipelines.count_items(), _counts)
        n = counts.pop(None, 0)
        ids, labels = vocabulary(pa.array(counts.keys(), self._scan.label_type))
        by_id = np.zeros(len(labels), np.int64)
        by_id[ids] = list(counts.values())
        record[-1] = replace(record[-1], candidates=len(labels), records_shuffled=int(by_id.sum()))
        self._scan.report(labels, Counter({LEFT_OUT: self._rows_left_out()}))
        return Census(n, labels, by_id)

    def _rows_left_out(self) -> int:
        if not self._keys:
            return 0
        lacking = pipelines.count_rows_lacking(self._keys)
        return sum(self._engine.aggregate("count rows", self._connection, lacking, _counts).values())


def _counts(batches: DocumentBatches) -> dict[Any, int]:
    return {group.get("_id"): group["count"] for group in itertools.chain.from_iterable(batches)}


def _histogram(batches: DocumentBatches) -> Counts:
    counts = _counts(batches)
    lengths = np.zeros(max(counts, default=0) + 1, np.int64)
    lengths[list(counts)] = list(counts.values())
    return lengths


def _named(census: Census, ids: Any) -> list[Any]:
    return list(census.labels.take(ids).to_pylist())


def _selection(census: Census, search: Search, prunes: bool) -> Pipeline:
    """Names the items to keep or those to drop, whichever are fewer."""
    kept = census.counts >= (search.min_count if prunes else 1)
    kept[search.exclude] = False
    keep = bool(2 * kept.sum() < len(kept))
    return pipelines.select_items(_named(census, np.flatnonzero(kept == keep)), keep=keep)


def _collect(labels: Labels, memory_limit: int, batches: DocumentBatches) -> pa.Table:
    """Itemsets arrive by falling count, so where the memory ends gives a threshold that fits."""
    budget, kept = Budget(memory_limit, Itemsets.noun), []
    for documents in batches:
        for rows in _stored(documents, labels).to_batches(_ROWS_AT_ONCE):
            try:
                kept.append(budget.admit(pa.concat_batches([rows])))
            except TooManyPatterns as refusal:
                fitting = rows["count"][0].as_py() + 1
                raise TooManyPatterns(
                    f"{refusal} Those at min_count={fitting} fit. For fewer, also try max_length.",
                    fitting,
                ) from None
    return pa.Table.from_batches(kept, Itemsets.schema)


def _stored(documents: list[Document], labels: Labels) -> pa.Table:
    row = pa.struct([("_id", pa.large_list(labels.type)), ("count", pa.int64())])
    itemsets, counts = pa.array(documents, row).flatten()
    offsets, items = list_parts(itemsets)
    ids = translate(items, labels)
    if (ids == DROPPED).any():
        raise InputError("The collection changed while it was being mined.")
    # The server sorts labels as the vocabulary does, so ids already rise within an itemset.
    return pa.Table.from_arrays([Ragged(offsets, ids).to_arrow(), counts], schema=Itemsets.schema)
