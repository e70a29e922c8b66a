"""A job's output on Spark: one channel of a cached DataFrame of chunks."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from patternmill.errors import EngineError
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine
from patternmill.mapreduce.engines.spark.caching import Held
from patternmill.mapreduce.engines.spark.chunks import CHUNK_BYTES, Message, from_rows
from patternmill.mapreduce.engines.spark.worker import verified
from patternmill.mapreduce.job import Batches, Size
from patternmill.mapreduce.tables import from_bytes
from patternmill.runtime.spark.actions import awaited

_FETCH_BYTES = 64 << 20


def collected(frame: Any) -> list[Any]:
    """The chunks of a frame, in order."""
    return sorted(awaited(frame.sparkSession, frame.collect), key=lambda row: row[:4])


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
        first, nbytes = 0, 0
        for number, size in enumerate(self.sizes):
            if nbytes and nbytes + size.nbytes > _FETCH_BYTES:
                yield from self._between(first, number - 1)
                nbytes = 0
            first = first if nbytes else number
            nbytes += size.nbytes + size.rows
        if nbytes:
            yield from self._between(first, self.partitions - 1)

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
