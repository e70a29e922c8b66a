"""What every algorithm starts from: one row a sequence on an engine, and a census of their items."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, list_array, list_parts, single, to_arrow
from patternmill.data.labels import Labels
from patternmill.data.ragged import Ragged
from patternmill.data.sequences import Sequences
from patternmill.data.times import GapLike, as_times
from patternmill.errors import EngineError
from patternmill.formats.scan import SequenceScan
from patternmill.mapreduce import Batches, Engine, Job, Task
from patternmill.mapreduce.feeds import Feed, feed_scan
from patternmill.mapreduce.labelling import codes_among, label_totals, number_labels
from patternmill.mapreduce.tables import in_one_piece
from patternmill.results.quota import Log
from patternmill.runtime.memory import format_size

_SEQUENCES, _JOINED = "sequences", "items beyond the first of an event"


class Census(NamedTuple):
    """The feed has a column `events` and, if there is a `time_type`, a column `times`.

    By id: `values` stands for an item in the feed, `counts` its sequences, `occurrences` its events.
    """

    feed: Feed
    n: int
    labels: Labels
    values: Labels
    counts: Counts
    occurrences: Counts
    time_type: pa.DataType | None
    joins: bool  # whether any event has several items

    def values_of(self, ids: Ids) -> Labels:
        """What `ranked_sequences` takes, to keep these items and number them in this order."""
        return self.values.take(to_arrow(ids))


def take_census(data: Sequences | SequenceScan, engine: Engine, log: Log, *, is_round: bool) -> Census:
    """Counting items also numbers them. It is the first round of `auto`, and else preparation."""
    if isinstance(data, Sequences):
        numbers = to_arrow(np.arange(data.n_items, dtype=np.int32))
        feed = Feed(engine, _as_table(replace(data, labels=numbers)))
        occurrences, joins = data.events.value_counts(data.n_items), bool((data.events.lengths() > 1).any())
        return Census(
            feed, len(data), data.labels, numbers, data.item_counts(), occurrences, data.time_type, joins
        )

    feed, scan = feed_scan(data, engine)
    tallies, time_type = Counter[str](), None
    if not scan.grouped:
        time_type = as_times(pa.nulls(0, scan.schema.field("time").type)).type if scan.timed else None
        columns = [("events", pa.large_list(pa.large_list(scan.label_type)))]
        columns += [("times", pa.large_list(time_type))] if time_type else []
        group = functools.partial(_group, scan.timed, scan.split_after)
        done = feed.run(Job("group events", pa.schema(columns), key=("key",), sort=("key",), reduce=group))
        log.preparation.append(done.round)
        feed, tallies = Feed(engine, done.output), done.counters
    labels, totals, done = number_labels(
        feed, "count items", scan.label_type, _count, ("count", "occurrences")
    )
    (log.rounds if is_round else log.preparation).append(done.round)
    tallies.update(done.counters)
    scan.report(labels, tallies)
    counts, occurrences = totals.values()
    return Census(
        feed, tallies[_SEQUENCES], labels, labels, counts, occurrences, time_type, tallies[_JOINED] > 0
    )


def ranked_sequences(rows: pa.Table, wanted: Labels) -> Sequences:
    """Rows of the feed, with only the wanted items, and with their positions in `wanted` as ids."""
    offsets, events = list_parts(rows["events"])
    event_offsets, items = list_parts(events)
    codes, ranks = codes_among(items, wanted)
    times = list_parts(rows["times"])[1] if "times" in rows.column_names else None
    return Sequences(offsets, Ragged(event_offsets, codes).recode(ranks), wanted, times)


def whole_partition(batches: Batches, task: Task, what: str, advice: str) -> pa.Table:
    """All of a task's rows in one piece, unless they pass its memory."""
    tables, nbytes = [], 0
    for rows in batches:
        tables.append(rows)
        if (nbytes := nbytes + rows.nbytes) > task.work.memory_limit:
            raise EngineError(f"{what} do not fit a task's {format_size(task.work.memory_limit)}. {advice}")
    return in_one_piece(pa.concat_tables(tables))


def _as_table(data: Sequences) -> pa.Table:
    columns: dict[str, Any] = {"events": data.to_arrow()}
    if data.times is not None:
        columns["times"] = list_array(data.offsets, data.times)
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))


def _group(timed: bool, split_after: GapLike | None, batches: Batches, task: Task) -> Iterator[pa.Table]:
    """Without a time column, `time` is a row's place in the file, and only its order matters."""
    for rows in batches:
        data = Sequences.from_log(rows["key"], rows["item"], rows["time"])
        data = data if timed else replace(data, times=None)
        yield _as_table(data if split_after is None else data.split_after(split_after))


def _count(batches: Batches, task: Task) -> Iterator[pa.Table]:
    for rows in batches:
        data = Sequences.from_arrow(single(rows["events"]))
        task.count(_SEQUENCES, len(data))
        task.count(_JOINED, len(data.events.values) - int(np.count_nonzero(data.events.lengths())))
        yield label_totals(
            data.labels, count=data.item_counts(), occurrences=data.events.value_counts(data.n_items)
        )
