"""Making rules from sequential patterns: split each, and find the counts of its two sides."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, single, to_arrow, to_numpy
from patternmill.data.labels import translate
from patternmill.data.ragged import DROPPED
from patternmill.errors import OptionError
from patternmill.results.ordering import ids_key
from patternmill.results.store import LocalStore, Store
from patternmill.rules.query import RuleQuery
from patternmill.runtime.work import Work
from patternmill.sequences.held import sequences_in_memory
from patternmill.sequences.matching import count_patterns
from patternmill.sequences.patterns import Patterns
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.rules import SequentialRules

#: The count of a side that is not among the patterns.
UNKNOWN = -1


def rules_from(patterns: SequentialPatterns, query: RuleQuery, data: Any, work: Work) -> SequentialRules:
    data = patterns.data if data is None else data
    if isinstance(patterns.store, LocalStore):
        store: Store = LocalStore(_rules_in_memory(patterns, data, work))
    else:
        from patternmill.sequences.jobs.side_counts import rules_on_engine

        store = rules_on_engine(patterns, data, work)
    run = replace(patterns.run, options=patterns.run.options | query.describe())
    rules = SequentialRules(store, patterns.labels, patterns.n, run, data, unlisted=patterns.unlisted)
    return rules.filter(min_confidence=query.min_confidence, min_lift=query.min_lift or 0)


def split(rows: pa.Table) -> pa.Table:
    """The rules of these stored patterns, with the counts of their sides UNKNOWN."""
    rows = rows.filter(to_arrow(np.diff(Patterns.from_arrow(rows["pattern"]).offsets) > 1))
    prefixes, lasts = Patterns.from_arrow(rows["pattern"]).split_last()
    unknown = to_arrow(np.full(len(rows), UNKNOWN))
    columns = [prefixes.to_arrow(), lasts.to_arrow(), single(rows["count"]), unknown, unknown]
    return pa.Table.from_arrays(columns, schema=SequentialRules.schema)


def pattern_keys(column: pa.Array | pa.ChunkedArray, n_labels: int) -> pa.Array:
    """Equal bytes for equal patterns. An event stands for the pattern of that one event."""
    return ids_key(Patterns.from_arrow(column).to_arrow(), n_labels)


def look_up(keys: pa.Array, known: pa.Array, counts: Counts) -> Counts:
    """The count of each key among those known, or UNKNOWN."""
    positions = translate(keys, known)
    return np.where(positions == DROPPED, UNKNOWN, np.append(counts, UNKNOWN)[positions])


def check_source(patterns: SequentialPatterns, data: Any, n: int | None = None) -> None:
    if data is None:
        raise OptionError(
            "These rules need counts that are not among the patterns, and the result no longer has its "
            "sequences. Pass them: rules(data=...)."
        )
    if n not in (None, patterns.n):
        raise OptionError(
            f"The patterns were mined from {patterns.n:,} sequences, but data has {n:,}. "
            "To measure rules on other sequences, use score(data)."
        )


def with_counts(rules: pa.Table, side: str, counts: Counts) -> pa.Table:
    return rules.set_column(rules.schema.get_field_index(f"{side}_count"), f"{side}_count", to_arrow(counts))


def _rules_in_memory(patterns: SequentialPatterns, data: Any, work: Work) -> pa.Table:
    rows = patterns.store.collect()
    rules = work.run(lambda: split(rows))
    keys_of = functools.partial(pattern_keys, n_labels=len(patterns.labels))
    columns = [rows["pattern"], *(rules[side] for side in SequentialRules.sides)]
    known, *wanted = work.map(keys_of, columns)
    found = work.map(functools.partial(look_up, known=known, counts=to_numpy(rows["count"])), wanted)
    for side, counts in zip(SequentialRules.sides, found, strict=True):
        if len(missing := np.flatnonzero(counts == UNKNOWN)):
            check_source(patterns, data)
            data = sequences_in_memory(data, work)
            check_source(patterns, data, len(data))
            sides = Patterns.from_arrow(rules[side]).take(missing)
            counts[missing] = count_patterns(sides, patterns.labels, data, patterns.timing, work)
        rules = with_counts(rules, side, counts)
    return rules
