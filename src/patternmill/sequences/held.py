"""What sequential patterns and rules share: they can be held against sequences."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from patternmill.data.ragged import Ragged
from patternmill.data.sequences import Sequences
from patternmill.results.matching import MatchedResult, check_room
from patternmill.runtime.work import Work
from patternmill.sequences.matching import Matcher
from patternmill.sequences.patterns import Patterns
from patternmill.sequences.timing import Timing


@dataclass(frozen=True, eq=False, repr=False)
class SequenceResult(MatchedResult):
    """A sequence holds a row under the time constraints that the result was mined with."""

    @property
    def timing(self) -> Timing:
        return Timing.parse(self.run.options)

    def patterns(self, rows: pa.Table, side: str | None = None) -> Patterns:
        """One side of these stored rows, or their whole patterns."""
        return Patterns.from_arrow(rows[side or self.sides[0]])

    def _holders(self, data: Any, side: str | None, work: Work) -> tuple[Sequences, Ragged]:
        sequences = sequences_in_memory(data, work)
        matcher = Matcher(
            self.patterns(self.store.collect(), side), self.labels, sequences, self.timing, work
        )
        counts = matcher.matches().counts
        check_room(counts, work)
        return sequences, matcher.holders(counts)


def sequences_in_memory(data: Any, work: Work) -> Sequences:
    """Anything that `mine_sequences` takes."""
    sequences = sequences_or_scan(data, work)
    return sequences if isinstance(sequences, Sequences) else sequences.read(work)


def sequences_or_scan(data: Any, work: Work, lazy: bool = False) -> Any:
    if isinstance(data, Sequences):
        return data
    if isinstance(data, list):
        return Sequences.from_lists(data)
    from patternmill.formats.sequences import as_sequences

    return as_sequences(data, work, lazy=lazy)
