"""Rows that an engine holds from one job to the next."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from patternmill.mapreduce.job import Batches, Job, Size
from patternmill.mapreduce.parts import PartFiles
from patternmill.mapreduce.tables import empty_table
from patternmill.runtime.record import Round

if TYPE_CHECKING:
    from patternmill.mapreduce.engines.base import Engine


class Dataset(ABC):
    """An output of a job, in partitions. It is freed when nothing refers to it any more."""

    def __init__(self, engine: "Engine", schema: pa.Schema, sizes: Sequence[Size]) -> None:
        self.engine = engine
        self.schema = schema
        self.sizes = tuple(sizes)

    @property
    def partitions(self) -> int:
        return len(self.sizes)

    @property
    def nbytes(self) -> int:
        return sum(size.nbytes for size in self.sizes)

    def count(self) -> int:
        return sum(size.rows for size in self.sizes)

    def batches(self) -> Batches:
        """Bring the rows to this process a table at a time, partition after partition."""
        for partition, size in enumerate(self.sizes):
            if size.rows:
                yield from self._read(partition)

    def collect(self) -> pa.Table:
        """Bring all rows to this process. `nbytes` tells beforehand how much that is."""
        return pa.concat_tables(self.batches()) if self.count() else empty_table(self.schema)

    def write(self, folder: str | os.PathLike[str], format: str = "parquet") -> Round:
        """Write a file for each partition into a new folder."""
        into = PartFiles(folder, format)
        return self.engine.renewed().run(Job("write", self.schema), self, into=into).round

    @abstractmethod
    def drop(self) -> None:
        """Free the rows now."""

    @abstractmethod
    def _read(self, partition: int) -> Batches: ...
