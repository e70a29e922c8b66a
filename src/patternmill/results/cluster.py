"""Results that stay on the engine that mined them."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from patternmill.errors import TooManyPatterns
from patternmill.formats.output import room_for
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine
from patternmill.mapreduce.job import Batches, Job, Task
from patternmill.mapreduce.partitioners import Range
from patternmill.mapreduce.parts import PartFiles
from patternmill.mapreduce.tables import rebatched
from patternmill.results.base import Result
from patternmill.results.store import LocalStore, Store, Transform
from patternmill.runtime.memory import format_size

_SORT_KEY = "sort key"


def store_of(datasets: Sequence[Dataset]) -> Store:
    """The rows of these datasets, one after the other: in memory if they are in this process and fit."""
    store = ClusterStore(datasets)
    engine = datasets[0].engine
    if engine.remote or store.nbytes > engine.work.memory_limit // 4:
        return store
    return LocalStore(store.collect())


class ClusterStore:
    """Each verb is a job. Only `collect` and `parts` bring rows to this process."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.datasets = [dataset for dataset in datasets if dataset.count()] or list(datasets[:1])
        self.schema = datasets[0].schema

    @property
    def engine(self) -> Engine:
        return self.datasets[0].engine.renewed()

    @property
    def nbytes(self) -> int:
        return sum(dataset.nbytes for dataset in self.datasets)

    def count(self) -> int:
        return sum(dataset.count() for dataset in self.datasets)

    def collect(self) -> pa.Table:
        if self.nbytes > (limit := self.engine.work.memory_limit):
            raise TooManyPatterns(
                f"The {self.count():,} rows take {format_size(self.nbytes)}, more than the memory limit of "
                f"{format_size(limit)}. Narrow them with filter or head, iterate over them, or write them."
            )
        return pa.concat_tables(dataset.collect() for dataset in self.datasets)

    def parts(self) -> Iterator[pa.Table]:
        return rebatched(itertools.chain.from_iterable(dataset.batches() for dataset in self.datasets))

    def transform(self, function: Transform) -> Store:
        return self._after(Job("filter", self.schema, functools.partial(_apply, function)))

    def sort(self, keys: Callable[[pa.Table], pa.Array]) -> Store:
        mapper = functools.partial(_apply, functools.partial(_with_keys, keys))
        job = Job("sort", self.schema, mapper, key=(_SORT_KEY,), sort=(_SORT_KEY,), partitioner=Range())
        return self._after(replace(job, reduce=_without_keys, shuffle_bytes=2 * self.nbytes))

    def head(self, count: int) -> Store:
        if count >= self.count():
            return self
        sizes = [size.rows for dataset in self.datasets for size in dataset.sizes]
        wanted = [count - before for before in itertools.accumulate(sizes, initial=0)]
        return self._after(Job("head", self.schema, _first_rows, side=wanted))

    def write_parts(
        self, folder: str, function: Transform, schema: pa.Schema, extras: Mapping[str, bytes] | None = None
    ) -> None:
        """Write what `function` makes of the rows as Parquet files, whose names sort in their order."""
        job = Job("write", schema, _while_room, side=(function, _local_folder(folder)))
        self.engine.run(job, self.datasets, into=PartFiles(folder, "parquet", extras or {}))

    def _after(self, job: Job) -> Store:
        return store_of([self.engine.run(job, self.datasets).output]) if self.count() else self


def to_spark(result: Result) -> Any:
    """A Spark DataFrame with the columns of `to_arrow()`. Rows that are on Spark stay there."""
    from patternmill.mapreduce.engines.spark import SparkEngine

    blank, store = result.blank(), result.store
    present = functools.partial(blank.present, dictionary=False)
    schema = present(blank.store.collect()).schema
    job = Job("to_spark", schema, functools.partial(_apply, present))
    if isinstance(store, ClusterStore) and isinstance(engine := store.engine, SparkEngine):
        return engine.to_frame(job, store.datasets)
    return SparkEngine().to_frame(job, store.collect())


def _apply(function: Transform, batches: Batches, task: Task) -> Batches:
    return map(function, rebatched(batches))


def _local_folder(folder: str) -> str | None:
    return None if ":/" in folder else str(Path(folder).expanduser().absolute())


def _while_room(batches: Batches, task: Task) -> Batches:
    function, folder = task.side
    for part in _apply(function, batches, task):
        if folder and Path(folder).exists() and (room := room_for(folder)) is not None and part.nbytes > room:
            raise TooManyPatterns(
                f"{folder} would fill its disk. Nothing was written. Narrow the result with filter or head, "
                "or write to another disk."
            )
        yield part


def _with_keys(keys: Callable[[pa.Table], pa.Array], part: pa.Table) -> pa.Table:
    return part.append_column(_SORT_KEY, keys(part))


def _without_keys(batches: Batches, task: Task) -> Batches:
    return (rows.drop_columns([_SORT_KEY]) for rows in batches)


def _first_rows(batches: Batches, task: Task) -> Batches:
    wanted = task.side[task.number]
    while wanted > 0 and (rows := next(batches, None)) is not None:
        yield rows.slice(0, wanted)
        wanted -= len(rows)
