"""A job's output on Spark: one channel of a cached DataFrame of chunks."""

import contextlib
import functools
import itertools
import operator
import queue
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from patternmill.errors import EngineError
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine
from patternmill.mapreduce.engines.spark.chunks import CHUNK_BYTES, Message, from_rows
from patternmill.mapreduce.engines.spark.session import explained
from patternmill.mapreduce.engines.spark.worker import verified
from patternmill.mapreduce.job import Batches, Size
from patternmill.mapreduce.tables import from_bytes

_FETCH_BYTES = 64 << 20


class Held:
    """A DataFrame of chunks that, if `cache`, stays cached for as long as this object lives."""

    def __init__(self, frame: Any, cache: bool) -> None:
        self.frame = frame.persist() if cache else frame
        self._finalizer = weakref.finalize(self, _released().put, self.frame) if cache else None

    def release(self) -> None:
        if self.keep():
            _unpersist(self.frame)

    def keep(self) -> bool:
        """Leave the frame cached from now on. Returns whether it was this object's to release."""
        return bool(self._finalizer and self._finalizer.detach())


@functools.cache
def _released() -> queue.SimpleQueue[Any]:
    """Frames for a thread to unpersist: a finalizer may strike in the midst of another call to Spark."""
    frames: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            _unpersist(frames.get())

    threading.Thread(target=serve, name="patternmill-unpersist", daemon=True).start()
    return frames


def _unpersist(frame: Any) -> None:
    with contextlib.suppress(Exception):  # the session may have ended, and its cache with it
        frame.unpersist()


def collected(frame: Any) -> list[Any]:
    """The chunks of a frame, in order."""
    with explained():
        return sorted(frame.collect(), key=lambda row: row[:4])


class SparkDataset(Dataset):
    """`fetched` holds the rows too, if they came to the driver with the job's receipts."""

    def __init__(
        self,
        engine: Engine,
        schema: pa.Schema,
        sizes: Sequence[Size],
        checksums: Sequence[int],
        held: Held,
        channel: int,
        fetched: Sequence[Message] | None = None,
    ) -> None:
        super().__init__(engine, schema, sizes)
        self.checksums = checksums
        self._held: Held | None = held
        self._channel = channel
        self._fetched = fetched

    @property
    def held(self) -> Held:
        if self._held is None:
            raise EngineError("This dataset was dropped.")
        return self._held

    @property
    def chunks(self) -> Any:
        return self.held.frame.where(f"channel = {self._channel}")

    def drop(self) -> None:
        self._held = self._fetched = None

    def batches(self) -> Batches:
        """Small partitions are fetched together, as each fetch is a Spark job."""
        ends = itertools.accumulate(size.nbytes for size in self.sizes)
        filled = [(end // _FETCH_BYTES, number) for number, end in enumerate(ends) if self.sizes[number].rows]
        for _, together in itertools.groupby(filled, operator.itemgetter(0)):
            first, *rest = (number for _, number in together)
            if self.sizes[first].nbytes > _FETCH_BYTES or not rest:
                yield from self._read(first)
                first = rest[0] if rest else -1
            if rest:
                yield from self._between(first, rest[-1])

    def _read(self, partition: int) -> Batches:
        return self._between(partition, partition)

    def _between(self, first: int, last: int) -> Batches:
        messages: Iterator[Message]
        if self._fetched is None:
            messages = from_rows(self._fetch(first, last))
        else:
            messages = (message for message in self._fetched if first <= message.partition <= last)
        tables = (from_bytes(message.content) for message in messages)
        return verified(tables, sum(self.checksums[first : last + 1]))

    def _fetch(self, first: int, last: int) -> Iterator[Any]:
        chunks = self.chunks.where(f"partition between {first} and {last}")
        if self.sizes[first].nbytes <= _FETCH_BYTES:
            yield from collected(chunks)
            return
        window = _FETCH_BYTES // CHUNK_BYTES
        for start in itertools.count(0, window):
            yield from (rows := collected(chunks.where(f"chunk between {start} and {start + window - 1}")))
            if len(rows) < window:
                return
