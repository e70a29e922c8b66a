"""The result of mining sequences."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from patternmill.data.arrays import to_arrow
from patternmill.data.labels import Labels
from patternmill.mapreduce.tables import empty_table
from patternmill.results.store import LocalStore
from patternmill.rules.query import DEFAULT_CONFIDENCE, RuleQuery
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.record import RunRecord
from patternmill.runtime.work import Work
from patternmill.sequences.held import SequenceResult, sequences_in_memory
from patternmill.sequences.matching import count_patterns
from patternmill.sequences.patterns import PATTERN

if TYPE_CHECKING:
    from patternmill.sequences.rules import SequentialRules


@dataclass(frozen=True, eq=False, repr=False)
class SequentialPatterns(SequenceResult):
    """The columns are `pattern` (a list of events, each a list of labels), `count` and `support`."""

    schema = pa.schema([("pattern", PATTERN), ("count", pa.int64())])
    sides = ("pattern",)
    noun = "sequential patterns"

    @classmethod
    def empty(cls, labels: Labels, n: int, run: RunRecord) -> Self:
        return cls(LocalStore(empty_table(cls.schema)), labels, n, run)

    @refuses_unknown_keywords
    def rules(
        self, min_confidence: float = DEFAULT_CONFIDENCE, *, min_lift: float | None = None, data: Any = None
    ) -> "SequentialRules":
        """A rule for each pattern of several events, split before its last one.

        Sides that are not among these patterns are counted in the sequences that were mined. A result
        that no longer has them needs `data`.
        """
        from patternmill.sequences.sides import rules_from

        return rules_from(self, RuleQuery(min_confidence, min_lift), data, Work())

    def score(self, data: Any) -> Self:
        """The same patterns, counted in other sequences. Those that no sequence holds stay, with count 0."""
        work, rows = Work(), self.store.collect()
        sequences = sequences_in_memory(data, work)
        counts = count_patterns(self.patterns(rows), self.labels, sequences, self.timing, work)
        scored = self.holding(rows.set_column(1, "count", to_arrow(counts)))
        return replace(scored, n=len(sequences), data=sequences)
