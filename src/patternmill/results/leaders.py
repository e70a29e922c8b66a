"""Finding the first k patterns in canonical order while the search runs."""

import threading
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import to_arrow, to_numpy
from patternmill.data.query import UNLIMITED
from patternmill.errors import TooManyPatterns
from patternmill.results.base import Result, empty_table
from patternmill.results.gather import Task
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Work

Kind = TypeVar("Kind", bound=Result)


class Floor(NamedTuple):
    """What a pattern must reach: a count above `min_count`, or that count and at most `tie_length` items."""

    min_count: int
    tie_length: int = UNLIMITED


class Leaders(Generic[Kind]):
    """Keeps the best rows offered so far. Tasks read `floor`, which only rises, to prune their search.

    Tasks should try likely leaders first, and yield about `batch_rows` rows at a time.
    """

    def __init__(self, blank: Kind, k: int, min_count: int) -> None:
        self.floor = Floor(min_count)
        self.batch_rows = max(k // 4, 256)
        self._blank = blank
        self._k = k
        self._batches: list[pa.RecordBatch] = []
        self._scores = np.empty(0, np.complex128)
        self._held = 0
        self._lock = threading.Lock()

    def gather(self, tasks: Sequence[Task], work: Work) -> Kind:
        """Run the tasks, and return the first k of their rows in canonical order."""

        def drain(task: Task) -> None:
            for batch in task():
                self.offer(batch, work)

        work.map(drain, tasks, f"Mining {self._blank.noun}")
        return self._first()

    def offer(self, batch: pa.RecordBatch, work: Work) -> None:
        # NumPy orders complex numbers by real part, then imaginary: count falling, then length rising.
        scores = -to_numpy(batch["count"]) + 1j * self._blank.measure("length", batch)
        with self._lock:
            self._batches.append(batch)
            self._held += batch.get_total_buffer_size()
            self._scores = np.concatenate([self._scores, scores])
            if len(self._scores) >= self._k:
                self._scores = np.partition(self._scores, self._k - 1)[: self._k]
                self.floor = Floor(int(-self._scores[-1].real), int(self._scores[-1].imag))
            if self._held > work.memory_limit // 2:
                self._shed(work)

    def _shed(self, work: Work) -> None:
        kept = self._first().store.collect()
        self._batches, self._held = kept.to_batches(), kept.nbytes
        if self._held > work.memory_limit // 3:
            raise TooManyPatterns(
                f"The top {self._k:,} {self._blank.noun} cannot be ranked within the memory limit of "
                f"{format_size(work.memory_limit)}. Lower top_k, or use kind='closed'."
            )

    def _first(self) -> Kind:
        table = pa.Table.from_batches(self._batches) if self._batches else empty_table(self._blank.schema)
        counts, lengths = to_numpy(table["count"]), self._blank.measure("length", table)
        reaching = counts >= self.floor.min_count + (lengths > self.floor.tie_length)
        return self._blank.holding(table.filter(to_arrow(reaching))).sort().head(self._k)
