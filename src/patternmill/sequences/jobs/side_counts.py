"""The counts of rules' sides, for patterns that stay on an engine."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, single, to_arrow, to_numpy
from patternmill.data.labels import translate
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.mapreduce import Batches, Emitted, Engine, Job, Task, key_starts, sum_by_key
from patternmill.mapreduce.tables import rebatched
from patternmill.results.cluster import ClusterStore, store_of
from patternmill.results.quota import Log
from patternmill.results.store import Store
from patternmill.runtime.work import Work
from patternmill.sequences.held import sequences_or_scan
from patternmill.sequences.jobs.preparation import ranked_sequences, take_census
from patternmill.sequences.matching import count_patterns
from patternmill.sequences.patterns import PATTERN, Patterns
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.rules import SequentialRules
from patternmill.sequences.sides import UNKNOWN, check_source, look_up, pattern_keys, split, with_counts

_MISSING = pa.schema([("pattern", PATTERN)])
_COUNTS = pa.schema([("number", pa.int64()), ("count", pa.int64())])


def rules_on_engine(patterns: SequentialPatterns, data: Any, work: Work) -> Store:
    """Join the rules with the patterns once for each side. Only sides that are missing come to the driver."""
    store = patterns.store
    assert isinstance(store, ClusterStore)
    engine, n_labels = store.engine, len(patterns.labels)
    inputs, missing = store.datasets, []
    for side in SequentialRules.sides:
        job = Job(
            f"count {side}s", SequentialRules.schema, _keyed, key=("key",), sort=("key",), reduce=_joined,
            reduce_outputs={"missing": _MISSING}, side=(side, n_labels), shuffle_bytes=4 * store.nbytes,
        )  # fmt: skip
        done = engine.run(job, inputs)
        inputs = [*store.datasets, done.output]
        missing.append(done.named["missing"])
    rules = done.output
    if any(dataset.count() for dataset in missing):
        sides = ClusterStore(missing).collect()["pattern"]
        counts = _recounted(patterns, Patterns.from_arrow(sides), data, engine, work)
        known = (pattern_keys(sides, n_labels), counts, n_labels)
        rules = engine.run(Job("fill in counts", SequentialRules.schema, _filled, side=known), rules).output
    return store_of([rules])


def _keyed(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """Rules by their side. A pattern travels as a rule of no items whose `count` is the answer."""
    side, n_labels = task.side
    for rows in rebatched(batches):
        if "pattern" in rows.column_names:
            answers = rows
            if side == "consequent":
                answers = rows.filter(to_arrow(np.diff(Patterns.from_arrow(rows["pattern"]).offsets) == 1))
            yield _as_answers(answers).append_column("key", pattern_keys(answers["pattern"], n_labels))
            if side == "consequent":
                continue
            rows = split(rows)
        yield rows.append_column("key", pattern_keys(rows[side], n_labels))


def _as_answers(patterns: pa.Table) -> pa.Table:
    nothing = np.zeros(len(patterns) + 1, np.int64)
    no_events = Ragged(nothing[:1], np.empty(0, np.int32))
    sides = [Patterns(nothing, no_events).to_arrow(), no_events._replace(offsets=nothing).to_arrow()]
    return pa.Table.from_arrays([*sides, *[single(patterns["count"])] * 3], schema=SequentialRules.schema)


def _joined(batches: Batches, task: Task) -> Iterator[Emitted]:
    side, _ = task.side
    for rows in batches:
        is_rule = Ragged.from_arrow(rows["consequent"]).lengths() > 0
        answers, rules = rows.filter(to_arrow(~is_rule)), rows.filter(to_arrow(is_rule))
        counts = look_up(single(rules["key"]), single(answers["key"]), to_numpy(answers["count"]))
        yield with_counts(rules.drop_columns(["key"]), side, counts)
        if len(rules):
            distinct = key_starts(rules, ("key",))[:-1]
            missing = Patterns.from_arrow(rules[side]).take(distinct[counts[distinct] == UNKNOWN])
            yield "missing", pa.Table.from_arrays([missing.to_arrow()], schema=_MISSING)


def _recounted(
    patterns: SequentialPatterns, sides: Patterns, data: Any, engine: Engine, work: Work
) -> Counts:
    check_source(patterns, data)
    census = take_census(sequences_or_scan(data, work, lazy=True), engine, Log(), is_round=False)
    check_source(patterns, data, census.n)
    ids = translate(census.labels, patterns.labels)
    shared = np.flatnonzero(ids != DROPPED).astype(np.int32)
    side = (sides, patterns.blank(), census.values_of(shared), census.labels.take(to_arrow(shared)))
    done = census.feed.run(Job("recount", _COUNTS, _count, key=("number",), combine=sum_by_key, side=side))
    found, counts = done.output.collect(), np.zeros(len(sides.offsets) - 1, np.int64)
    counts[to_numpy(found["number"])] = to_numpy(found["count"])
    return counts


def _count(batches: Batches, task: Task) -> Iterator[pa.Table]:
    sides, blank, values, labels = task.side
    for rows in rebatched(batches):
        data = replace(ranked_sequences(rows, values), labels=labels)
        counts = count_patterns(sides, blank.labels, data, blank.timing, task.work)
        held = np.flatnonzero(counts)
        yield pa.Table.from_arrays([to_arrow(held), to_arrow(counts[held])], schema=_COUNTS)


def _filled(batches: Batches, task: Task) -> Iterator[pa.Table]:
    known, counts, n_labels = task.side
    for rules in rebatched(batches):
        for side in SequentialRules.sides:
            recounted = look_up(pattern_keys(rules[side], n_labels), known, counts)
            rules = with_counts(rules, side, np.maximum(recounted, to_numpy(rules[f"{side}_count"])))
        yield rules
