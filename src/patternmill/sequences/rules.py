"""Sequential rules: after these events, that one."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Mask, to_arrow, to_numpy
from patternmill.data.labels import translate
from patternmill.data.ragged import DROPPED, ID_LIST, Ragged
from patternmill.data.sequences import Sequences
from patternmill.results.ordering import ids_key
from patternmill.rules.measures import Cells, measure
from patternmill.runtime.options import check_whole
from patternmill.runtime.work import Work
from patternmill.sequences.held import SequenceResult, sequences_in_memory
from patternmill.sequences.matching import Matcher, count_patterns
from patternmill.sequences.patterns import PATTERN, Patterns
from patternmill.sequences.timing import IN_POSITIONS, Timing

#: The stored counts, and the side that each is of.
COUNTED_SIDES = {"count": None, "antecedent_count": "antecedent", "consequent_count": "consequent"}
_MEASURES = ("confidence", "lift", "antecedent_support", "consequent_support")


@dataclass(frozen=True, eq=False, repr=False)
class SequentialRules(SequenceResult):
    """The columns are `antecedent` (a list of events), `consequent` (the event that follows), `count`,
    `support`, `confidence` and `lift`.
    """

    schema = pa.schema(
        [("antecedent", PATTERN), ("consequent", ID_LIST), *((name, pa.int64()) for name in COUNTED_SIDES)]
    )
    sides = ("antecedent", "consequent")
    noun = "sequential rules"

    @property
    def shown_measures(self) -> tuple[str, ...]:
        return ("count", "support", "confidence", "lift")

    @property
    def known_measures(self) -> tuple[str, ...]:
        return (*super().known_measures, *_MEASURES)

    def measure(self, name: str, part: pa.Table) -> Array:
        if name not in _MEASURES:
            return super().measure(name, part)
        both, antecedent, consequent = (to_numpy(part[column]).astype(np.float64) for column in COUNTED_SIDES)
        return measure(name, Cells(both, antecedent, consequent, float(self.n)))

    def patterns(self, rows: pa.Table, side: str | None = None) -> Patterns:
        patterns = super().patterns(rows, side)
        return patterns if side else patterns.followed_by(Ragged.from_arrow(rows["consequent"]))

    def score(self, data: Any) -> Self:
        """The same rules, measured on other sequences."""
        work, rows = Work(), self.store.collect()
        sequences = sequences_in_memory(data, work)
        counts = [
            to_arrow(count_patterns(self.patterns(rows, side), self.labels, sequences, self.timing, work))
            for side in COUNTED_SIDES.values()
        ]
        scored = self.holding(pa.Table.from_arrays([*rows.columns[:2], *counts], schema=self.schema))
        return replace(scored, n=len(sequences), data=sequences)

    def predict(self, history: Iterable[Any], top: int = 5) -> Self:
        """The likely next events after this list of events: the best rule for each, the surest first.

        A rule applies if the history holds its antecedent, and the consequent has not followed since.
        A history has no times, so time constraints apply only if they were in positions.
        """
        top, work, past = check_whole("top", top), Work(), Sequences.from_lists([history])
        unseen = translate(self.labels, past.labels) == DROPPED
        rows = self.store.transform(functools.partial(_possible, unseen)).collect()
        timing = self.timing if IN_POSITIONS.items() <= self.run.options.items() else Timing()
        pending = rows.filter(to_arrow(self._pending(rows, past, timing, work)))
        ranked = self.holding(pending).sort("confidence", "lift").store.collect()
        if len(ranked):
            events = to_numpy(ids_key(ranked["consequent"], len(self.labels)).dictionary_encode().indices)
            ranked = ranked.take(to_arrow(np.unique(events, return_index=True)[1][:top]))
        return self.holding(ranked)

    def _pending(self, rows: pa.Table, past: Sequences, timing: Timing, work: Work) -> Array:
        # A last event with an item that is in no rule stands for the event to come.
        coming = len(self.labels)
        events = past.events.recode(translate(past.labels, self.labels))
        events = Ragged(
            np.append(events.offsets, len(events.values) + 1), np.append(events.values, np.int32(coming))
        )
        numbers = to_arrow(np.arange(coming + 1))
        data = Sequences(past.offsets + np.arange(2), events, numbers)
        lone = Ragged.from_lists([[coming]]).to_arrow()
        sides = [self.patterns(rows, side).to_arrow() for side in self.sides]
        patterns = Patterns.from_arrow(pa.chunked_array([*sides, Patterns.from_arrow(lone).to_arrow()]))
        found = Matcher(patterns, numbers, data, timing, work).matches(every_end=True)
        antecedent_end, consequent_end = np.split(found.last_end[:-1], 2)
        applies: Array = (found.open_until[: len(rows)] > found.last_end[-1]) & (
            consequent_end <= antecedent_end
        )
        return applies


def _possible(unseen: Mask, rules: pa.Table) -> pa.Table:
    """The rules whose antecedents hold no unseen item."""
    items = Patterns.from_arrow(rules["antecedent"]).items()
    return rules.filter(to_arrow(items.row_sums(unseen[items.values]) == 0))
