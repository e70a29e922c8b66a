"""Finding the first k patterns in canonical order while the search runs."""

import threading
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Mask, to_numpy
from patternmill.data.query import UNLIMITED
from patternmill.errors import TooManyPatterns
from patternmill.results.base import Result
from patternmill.results.gather import Task
from patternmill.results.store import take
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Work

Kind = TypeVar("Kind", bound=Result)

_LENGTH_BITS = 26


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
        # The lower a row's score, the earlier it is in canonical order.
        self._batches: list[tuple[pa.RecordBatch, Counts]] = []
        self._scores: list[Counts] = []  # the best k, and those that came since
        self._unranked = 0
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
        scores = self._score(batch)
        with self._lock:
            self._batches.append((batch, scores))
            self._held += batch.get_total_buffer_size() + scores.nbytes
            self._scores.append(scores)
            self._unranked += len(scores)
            if self._unranked >= self._k // 8:
                self._raise_floor()
            if self._held > work.memory_limit // 2:
                self._shed(work)

    def _score(self, batch: pa.RecordBatch) -> Counts:
        scores: Counts = -to_numpy(batch["count"]) << _LENGTH_BITS | self._blank.measure("length", batch)
        return scores

    def _raise_floor(self) -> None:
        scores = np.concatenate([np.empty(0, np.int64), *self._scores])
        if len(scores) >= self._k:
            scores.partition(self._k - 1)
            count, length = divmod(int(scores[self._k - 1]), 1 << _LENGTH_BITS)
            self.floor = Floor(-count, length)
        self._scores, self._unranked = [scores[: self._k]], 0

    def _shed(self, work: Work) -> None:
        kept = self._first().store.collect()
        self._batches, self._held = [(batch, self._score(batch)) for batch in kept.to_batches()], kept.nbytes
        if self._held > work.memory_limit // 3:
            raise TooManyPatterns(
                f"The top {self._k:,} {self._blank.noun} cannot be ranked within the memory limit of "
                f"{format_size(work.memory_limit)}. Lower top_k, or use kind='closed'."
            )

    def _first(self) -> Kind:
        self._raise_floor()
        worst = -self.floor.min_count << _LENGTH_BITS | min(self.floor.tie_length, (1 << _LENGTH_BITS) - 1)
        batches = [_rows_where(batch, scores <= worst) for batch, scores in self._batches]
        reaching = pa.Table.from_batches([batch for batch in batches if len(batch)], self._blank.schema)
        return self._blank.holding(reaching).sort().head(self._k)


def _rows_where(batch: pa.RecordBatch, mask: Mask) -> pa.RecordBatch:
    positions = np.flatnonzero(mask)
    if len(positions) in (0, len(batch)):
        return batch.slice(0, len(positions))
    return pa.RecordBatch.from_arrays(
        [take(column, positions) for column in batch.columns], schema=batch.schema
    )
