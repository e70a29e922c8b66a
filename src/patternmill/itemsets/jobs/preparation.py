"""What every algorithm starts from: one row a basket on an engine, and a census of their items."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, list_array, list_parts, single, to_arrow, to_numpy
from patternmill.data.baskets import Baskets
from patternmill.data.labels import Labels
from patternmill.data.ragged import ID_LIST, Ragged
from patternmill.errors import InputError
from patternmill.formats.scan import BasketScan
from patternmill.mapreduce import Batches, Engine, Job, Outcome, Task, key_starts
from patternmill.mapreduce.feeds import Feed, feed_scan
from patternmill.mapreduce.labelling import codes_among, label_totals, number_labels
from patternmill.results.quota import Log
from patternmill.runtime.record import Round

BASKETS = pa.schema([("items", ID_LIST)])
BASKETS_SCANNED = "baskets scanned"
_OF_LENGTH = "baskets of length "


class Census(NamedTuple):
    """By id: each item's label, its count, and the summed length of the baskets that hold it."""

    feed: Feed
    labels: Labels
    #: What stands for each item in the feed's column `items`.
    values: Labels
    counts: Counts
    spans: Counts
    #: How many baskets have each length.
    lengths: Counts

    @property
    def engine(self) -> Engine:
        return self.feed.engine

    @property
    def n(self) -> int:
        return int(self.lengths.sum())

    def scan(self, job: Job, *, fetch: bool = False) -> Outcome:
        """Run a job whose mappers read all baskets again, through `ranked_baskets`."""
        done = self.feed.run(job, fetch=fetch)
        if (n := done.counters[BASKETS_SCANNED]) != self.n:
            raise InputError(
                f"The input changed while it was being mined: it held {self.n:,} baskets, and then {n:,}. "
                "Mine a copy that stays as it is."
            )
        return done

    def values_of(self, ids: Ids) -> Labels:
        """What `ranked_baskets` takes, to keep these items and number them in this order."""
        return self.values.take(to_arrow(ids))


def feed_baskets(data: Baskets | BasketScan, engine: Engine, log: Log) -> tuple[Feed, Baskets | BasketScan]:
    """One row a basket, whose `items` are labels or, for baskets in memory, ids; and the data as settled."""
    if isinstance(data, Baskets):
        return Feed(engine, as_table(data.rows)), data
    feed, scan = feed_scan(data, engine)
    if scan.grouped:
        return feed, scan
    output = pa.schema([("items", pa.large_list(scan.label_type))])
    done = feed.run(Job("group rows", output, _join_runs, key=("key",), sort=("key",), reduce=_group))
    log.preparation.append(done.round)
    return Feed(engine, done.output), scan


def take_census(data: Baskets | BasketScan, engine: Engine, log: Log, *, is_round: bool) -> Census:
    """Counting items also numbers them. It is the first round of most algorithms, and else preparation."""
    feed, data = feed_baskets(data, engine, log)
    name = "count items" if is_round else "number labels"
    value_type = pa.int32() if isinstance(data, Baskets) else data.label_type
    values, totals, done = number_labels(feed, name, value_type, _count_items, ("count", "span"))
    lengths, step = _lengths_in(done)
    (log.rounds if is_round else log.preparation).append(replace(step, candidates=len(values)))
    if isinstance(data, BasketScan):
        data.report(values, sum((Counter(step.counters) for step in log.preparation + log.rounds), Counter()))
        return Census(feed, values, values, totals["count"], totals["span"], lengths)
    counts, spans = np.zeros((2, data.n_items), np.int64)
    counts[to_numpy(values)], spans[to_numpy(values)] = totals["count"], totals["span"]
    return Census(
        feed, data.labels, to_arrow(np.arange(data.n_items, dtype=np.int32)), counts, spans, lengths
    )


def measure_lengths(census: Census, ids: Ids, log: Log) -> Counts:
    """How many baskets have each length once they hold only these items."""
    done = census.scan(
        Job("measure baskets", BASKETS, _count_lengths, side=census.values_of(ids)), fetch=True
    )
    lengths, step = _lengths_in(done)
    log.preparation.append(step)
    return lengths


def ranked_baskets(batches: Batches, wanted: Labels | None, task: Task) -> Iterator[Ragged]:
    """Each basket as the rising positions of its items in `wanted`. None: an earlier job did that."""
    for rows in batches:
        task.count(BASKETS_SCANNED, len(rows))
        if wanted is None:
            yield Ragged.from_arrow(rows["items"])
        else:
            offsets, items = list_parts(rows["items"])
            codes, ranks = codes_among(items, wanted)
            yield Ragged(offsets, codes).recode(ranks)


def as_table(baskets: Ragged) -> pa.Table:
    return pa.Table.from_arrays([baskets.to_arrow()], schema=BASKETS)


def _join_runs(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """A basket's rows mostly follow each other, so few lists travel in place of many rows."""
    for rows in batches:
        starts = key_starts(rows, ["key"])
        keys = rows["key"].take(to_arrow(starts[:-1]))
        yield pa.Table.from_arrays([keys, list_array(starts, single(rows["item"]))], names=["key", "items"])


def _group(batches: Batches, task: Task) -> Iterator[pa.Table]:
    for runs in batches:
        offsets, items = list_parts(runs["items"])
        yield pa.Table.from_arrays([list_array(offsets[key_starts(runs, ["key"])], items)], names=["items"])


def _count_items(batches: Batches, task: Task) -> Iterator[pa.Table]:
    for rows in batches:
        task.count(BASKETS_SCANNED, len(rows))
        baskets = Baskets.from_arrow(rows["items"])
        lengths = baskets.rows.lengths()
        _note_lengths(lengths, task)
        spans = baskets.rows.value_counts(baskets.n_items, lengths)
        yield label_totals(baskets.labels, count=baskets.item_counts(), span=spans)


def _count_lengths(batches: Batches, task: Task) -> list[pa.Table]:
    for baskets in ranked_baskets(batches, task.side, task):
        _note_lengths(baskets.lengths(), task)
    return []


def _note_lengths(lengths: Counts, task: Task) -> None:
    histogram = np.bincount(lengths)
    for length in np.flatnonzero(histogram).tolist():
        task.count(f"{_OF_LENGTH}{length}", histogram[length])


def _lengths_in(done: Outcome) -> tuple[Counts, Round]:
    """The histogram that the tasks counted, and the round without those counters."""
    others: Mapping[str, int] = {
        name: count for name, count in done.counters.items() if not name.startswith(_OF_LENGTH)
    }
    found = {int(name.removeprefix(_OF_LENGTH)): n for name, n in done.counters.items() if name not in others}
    lengths = np.zeros(max(found, default=0) + 1, np.int64)
    lengths[list(found)] = list(found.values())
    return lengths, replace(done.round, counters=dict(others))
