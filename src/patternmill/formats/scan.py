"""Scans: a source and the way to clean it, which an engine reads split by split."""

import functools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import to_arrow, to_numpy
from patternmill.data.baskets import Baskets, Origin
from patternmill.data.labels import Labels
from patternmill.data.sequences import Sequences
from patternmill.data.times import GapLike
from patternmill.errors import InputError, notify
from patternmill.formats.assembly import assemble_baskets, assemble_sequences
from patternmill.formats.layouts import LEFT_OUT, POSITION, Columns, EventLog, Layout, Tally
from patternmill.formats.source import BATCH_BYTES, Piece, Source, map_batches
from patternmill.formats.spark import SparkFrame, SparkPath
from patternmill.runtime.wording import counted
from patternmill.runtime.work import Work

Clean = TypeVar("Clean")

_POSITION_BITS = 40
_SMALLEST_SPLIT = 1 << 18
_SPLITS_PER_THREAD = 8
_MOST_NAMED = 3


@dataclass(frozen=True)
class Split:
    """A part of a scan, which any process can read."""

    piece: Piece
    layout: Layout
    number: int

    @property
    def size(self) -> int:
        return self.piece.size

    def read(self, tally: Tally | None = None) -> Iterator[pa.RecordBatch]:
        """Clean batches with the scan's schema. Rows that are left out are added to `tally`."""
        return self._cleaned(functools.partial(self.layout, tally=tally))

    def read_encoded(self, tally: Tally | None = None) -> Iterator[Columns]:
        """The same columns, with text still in dictionaries."""
        return self._cleaned(functools.partial(self.layout.encoded, tally=tally))

    def _cleaned(self, clean: Callable[[pa.RecordBatch], Clean]) -> Iterator[Clean]:
        position, is_placed = self.number << _POSITION_BITS, POSITION in self.layout.columns

        def placed_and_cleaned(batch: pa.RecordBatch) -> Clean:
            nonlocal position
            if is_placed:
                batch = batch.append_column(POSITION, to_arrow(np.arange(position, position + len(batch))))
                position += len(batch)
            return clean(batch)

        return map_batches(placed_and_cleaned, self.piece.read())


@dataclass(frozen=True, eq=False, repr=False)
class Scan(ABC):
    """`settle` works out the layout: at once, or for a path that only Spark reads, once Spark has it."""

    source: Source
    settle: Callable[[Source], Layout]

    noun: ClassVar[str]

    def __post_init__(self) -> None:
        if not isinstance(self.source, SparkPath):
            self.layout  # noqa: B018

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.source.name}>"

    @functools.cached_property
    def layout(self) -> Layout:
        if isinstance(self.source, SparkPath):
            raise self.source.refusal()
        return self.settle(self.source)

    @property
    def clean(self) -> Callable[..., pa.RecordBatch]:
        """Makes a clean batch of a raw one. It can be pickled, and also takes a tally."""
        return self.source.reading_with(self.layout) if isinstance(self.source, SparkFrame) else self.layout

    @property
    def grouped(self) -> bool:
        """Whether a row of a clean batch is a whole basket or sequence. If not, rows are grouped by `key`."""
        return not self.layout.basket

    @property
    def schema(self) -> pa.Schema:
        return self.layout.schema

    @property
    def label_type(self) -> pa.DataType:
        return self.layout.label_type

    @property
    def size(self) -> int:
        return self.source.size

    @property
    def files(self) -> tuple[str, ...]:
        return self.source.files

    @property
    def needs_spark(self) -> bool:
        return isinstance(self.source, SparkFrame | SparkPath)

    @property
    def spark_session(self) -> Any:
        return self.source.frame.sparkSession if isinstance(self.source, SparkFrame) else None

    def on_spark(self, session: Any) -> tuple[Any, Self]:
        """The DataFrame of raw columns, and the scan whose `clean` takes its batches."""
        if isinstance(self.source, SparkPath):
            return replace(self, source=self.source.open(session)).on_spark(session)
        if not isinstance(self.source, SparkFrame):
            raise InputError(f"{self.source.name} is read in splits, not as a DataFrame.")
        return self.source.select(self.layout.columns), self

    def splits(self, n: int) -> list[Split]:
        """About `n` splits, in file order."""
        pieces = self.source.pieces(n, [name for name in self.layout.columns if name != POSITION])
        return [Split(piece, self.layout, number) for number, piece in enumerate(pieces)]

    @abstractmethod
    def read(self, work: Work | None = None) -> Baskets | Sequences:
        """Load the data into memory."""

    def report(self, labels: Labels, tally: Mapping[str, int]) -> Origin:
        """Give the notices about what was read."""
        if left_out := tally.get(LEFT_OUT, 0):
            were = "was" if left_out == 1 else "were"
            notify(f"{counted(left_out, 'rows')} with no {self.noun} id {were} left out.")
        if twins := _case_twins(labels):
            notify(
                f"Some labels differ only in case, and are kept apart: {twins}. ignore_case=True merges them."
            )
        return Origin(self.layout.name, self.files, left_out)

    def _read_all(self, work: Work) -> tuple[list[Columns], Counter[str]]:
        """All clean batches, and at least one. Of several faults, the first in the file is raised."""
        n = max(work.threads, min(self.size // (4 * BATCH_BYTES), work.threads * _SPLITS_PER_THREAD))
        splits = self.splits(min(n - n % work.threads, self.size // _SMALLEST_SPLIT + 1))
        faults: dict[int, InputError] = {}

        def read(split: Split) -> tuple[list[Columns], Counter[str]]:
            batches: list[Columns] = []
            tally: Counter[str] = Counter()
            try:
                for batch in split.read_encoded(tally):
                    work.check()
                    if min(faults.copy(), default=split.number) < split.number:
                        break
                    batches.append(batch)
            except InputError as fault:
                faults[split.number] = fault
            return batches, tally

        outcomes = work.map(read, splits, f"Reading {self.source.name}")
        if faults:
            raise faults[min(faults)]
        batches = [batch for some, _ in outcomes for batch in some]
        nothing = {field.name: pa.nulls(0, field.type) for field in self.schema}
        return batches or [nothing], sum((tally for _, tally in outcomes), Counter())


class BasketScan(Scan):
    """Baskets that are described, but not loaded."""

    noun = "basket"

    def read(self, work: Work | None = None) -> Baskets:
        """Load the baskets into memory."""
        work = work or Work()
        batches, tally = self._read_all(work)
        baskets = work.run(lambda: assemble_baskets(batches, work))
        return replace(baskets, origin=self.report(baskets.labels, tally))


@dataclass(frozen=True, eq=False, repr=False)
class SequenceScan(Scan):
    """Sequences that are described, but not loaded."""

    split_after: GapLike | None = None

    noun = "sequence"

    @property
    def timed(self) -> bool:
        """Whether the column `time` holds times. If not, it only rises in file order."""
        return isinstance(self.layout, EventLog) and self.layout.clock.column != POSITION

    def read(self, work: Work | None = None) -> Sequences:
        """Load the sequences into memory."""
        work = work or Work()
        batches, tally = self._read_all(work)
        sequences = work.run(lambda: assemble_sequences(batches, work))
        if not self.timed:
            sequences = replace(sequences, times=None)
        if self.split_after is not None:
            sequences = sequences.split_after(self.split_after)
        return replace(sequences, origin=self.report(sequences.labels, tally))


def _case_twins(labels: Labels) -> str:
    """The first few groups of labels that differ only in case."""
    if labels.type != pa.string() or (lowered := pc.utf8_lower(labels)).equals(labels):
        return ""
    groups = to_numpy(pc.dictionary_encode(lowered).indices)
    shared = np.flatnonzero(np.bincount(groups) > 1)
    named = (
        labels.filter(to_arrow(groups == group))[:_MOST_NAMED].to_pylist() for group in shared[:_MOST_NAMED]
    )
    more = f", and {len(shared) - _MOST_NAMED:,} more" if len(shared) > _MOST_NAMED else ""
    return ", ".join(" and ".join(map(repr, twins)) for twins in named) + more
