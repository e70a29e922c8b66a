"""Results larger than memory: mined a batch at a time, as they are used."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pyarrow as pa

from patternmill.results.base import Result
from patternmill.results.gather import Task
from patternmill.runtime.work import Work

Kind = TypeVar("Kind", bound=Result)

_MOST_BYTES_AHEAD = 128_000_000
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ResultStream(Generic[Kind]):
    """Iterating gives the whole result as a run of small results. Each pass mines it anew.

    `blank` is the result without its rows, and `plan` gives the tasks that yield them.
    """

    blank: Kind
    plan: Callable[[Work], Sequence[Task]]
    work: Work

    def parts(self) -> Iterator[pa.Table]:
        """The stored rows, in the order that the result in memory would have."""
        work = self.work.renewed()
        for batch in _Conveyor(self.plan(work), work, f"Mining {self.blank.noun}"):
            if len(batch):
                yield pa.Table.from_batches([batch])

    def __iter__(self) -> Iterator[Kind]:
        return map(self.blank.holding, self.parts())

    def write(self, target: Any, **options: Any) -> None:
        """Write all rows, as `Result.write` does, holding only a few batches at a time."""
        from patternmill.results.storage import write_result

        write_result(self, target, **options)


class _Conveyor:
    """Hands on the tasks' batches in order, while later tasks work ahead as far as memory allows."""

    def __init__(self, tasks: Sequence[Task], work: Work, label: str) -> None:
        self._tasks = tasks
        self._work = work
        self._label = label
        self._lanes: list[deque[pa.RecordBatch | None]] = [deque() for _ in tasks]  # None ends a lane
        self._room = min(work.memory_limit // 2, _MOST_BYTES_AHEAD)
        self._current = 0
        self._failure: BaseException | None = None
        self._changed = threading.Condition()

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        producer = threading.Thread(target=self._produce, daemon=True)
        producer.start()
        try:
            while self._current < len(self._lanes):
                if (batch := self._take()) is not None:
                    yield batch
        finally:
            self._work.stop[0] = 1
            producer.join(4 * _POLL_SECONDS)  # lets it take down its progress bar

    def _take(self) -> pa.RecordBatch | None:
        with self._changed:
            while not self._lanes[self._current]:
                if self._failure is not None:
                    raise self._failure
                self._changed.wait(_POLL_SECONDS)
            batch = self._lanes[self._current].popleft()
            if batch is None:
                self._current += 1
            else:
                self._room += batch.get_total_buffer_size()
            self._changed.notify_all()
        return batch

    def _produce(self) -> None:
        try:
            self._work.map(self._fill_lane, range(len(self._tasks)), self._label)
        except BaseException as failure:
            self._failure = failure

    def _fill_lane(self, number: int) -> None:
        lane = self._lanes[number]
        for batch in self._tasks[number]():
            with self._changed:
                while self._room <= 0 and (number != self._current or lane):
                    self._changed.wait(_POLL_SECONDS)
                    self._work.check()
                self._room -= batch.get_total_buffer_size()
                lane.append(batch)
                self._changed.notify_all()
        with self._changed:
            lane.append(None)
            self._changed.notify_all()
