"""What all engines share: settings, planning a job, and the record of its run."""

import copy
import functools
import itertools
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import single, to_arrow
from patternmill.data.strings.sorting import sort_order
from patternmill.data.strings.spans import Spans
from patternmill.errors import OptionError
from patternmill.formats.scan import Scan
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.job import MAIN, SHUFFLE, Batches, Job, Size, Task, TaskReport
from patternmill.mapreduce.keys import order_keys
from patternmill.mapreduce.partitioners import Hash, Range
from patternmill.mapreduce.parts import BYTES_WRITTEN, ROWS_WRITTEN, PartFiles
from patternmill.mapreduce.sources import Source, Split, TableSource
from patternmill.mapreduce.tables import as_table, unless_empty
from patternmill.runtime.options import check_whole
from patternmill.runtime.record import Round
from patternmill.runtime.work import Work

_SPLIT_BYTES = 128 << 20
_PARTITION_BYTES = 64 << 20
_LEAST_TASK_BYTES = 1 << 18
_MOST_REDUCERS = 4096
_SAMPLES_PER_PARTITION = 100
_SAMPLE = pa.schema([("key", pa.large_binary())])


@dataclass(frozen=True)
class Outcome:
    """The main output of a job, its named outputs, and how it went."""

    output: Dataset
    named: dict[str, Dataset]
    round: Round
    tasks: tuple[TaskReport, ...]

    @property
    def counters(self) -> Counter[str]:
        """A counter that no task touched is 0."""
        return Counter(self.round.counters)


class Plan(NamedTuple):
    """A job whose partitioner is settled. An input is a Source, a Dataset or the engine's own kind."""

    job: Job
    inputs: Sequence[Any]
    beside: Mapping[str, Dataset]
    into: PartFiles | None
    fetch: bool = False

    @property
    def reducers(self) -> int:
        return (self.job.partitioner and self.job.partitioner.partitions) or 0

    @property
    def shuffle_bytes(self) -> int | None:
        return self.job.shuffle_bytes or _total_bytes(self.inputs)

    def partitions_of(self, output: str, maps: int) -> int:
        return self.reducers if self.job.shuffles and output not in self.job.map_outputs else maps


class Engine(ABC):
    """Runs jobs. It chooses the numbers of `splits` and `reducers` from the data unless they are given.

    With `force_shuffle`, algorithms take no shortcut for data that fits one task.
    """

    name: ClassVar[str]
    #: Whether tasks run in other processes, so that datasets live there too.
    remote: ClassVar[bool] = True

    def __init__(
        self, *, splits: int | None = None, reducers: int | None = None, force_shuffle: bool = False
    ) -> None:
        self.splits = None if splits is None else check_whole("splits", splits)
        self.reducers = None if reducers is None else check_whole("reducers", reducers)
        self.force_shuffle = force_shuffle
        self._work: Work | None = None

    @property
    def work(self) -> Work:
        """The resources of the call that this engine serves."""
        return self._work or Work()

    def using(self, work: Work) -> Self:
        """This engine, for one call."""
        bound = copy.copy(self)
        bound._work = work
        return bound

    def renewed(self) -> Self:
        """This engine, for a later call with the same resources."""
        return self.using(self.work.renewed())

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many tasks run at once."""

    @property
    @abstractmethod
    def task_memory(self) -> int:
        """The bytes that one task may take."""

    @abstractmethod
    def _execute(self, plan: Plan) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        """Run all tasks. Returns a dataset for each of `plan.job.schemas`, and each task's report once."""

    def run(
        self,
        job: Job,
        data: Any,
        *,
        beside: Mapping[str, Dataset] | None = None,
        into: PartFiles | None = None,
        fetch: bool = False,
    ) -> Outcome:
        """Run a job on a table, a source, a dataset or a list of them.

        Each map task also gets its partition of the datasets `beside` the input. With `into`, the main
        output goes straight to files. `fetch` says that it is small and will be collected, which can save
        a cluster a step.
        """
        started = time.perf_counter()
        engine = self if self._work and not self._work.stop[0] else self.renewed()
        plan = engine._planned(job, data)._replace(beside=dict(beside or {}), into=into, fetch=fetch)
        _check_beside(plan)
        if into:
            into.check_columns(job.output)
        datasets, reports = engine._execute(engine._settled(plan) if job.shuffles else plan)
        counters: Counter[str] = Counter()
        for report in reports:
            counters.update(report.counters)
        if into:
            counters[ROWS_WRITTEN], counters[BYTES_WRITTEN] = _total(reports, MAIN)
        seconds = time.perf_counter() - started
        record = Round(job.name, seconds, None, *_total(reports, SHUFFLE), dict(counters))
        return Outcome(datasets.pop(MAIN), datasets, record, tuple(reports))

    def reducers_for(self, nbytes: int | None) -> int:
        """The partitions for a shuffle of this size: each one that a task can sort, with room for skew."""
        most_bytes = max(min(self.task_memory // 8, _PARTITION_BYTES), 1)
        return self.reducers or min(self._tasks_for(nbytes, most_bytes), _MOST_REDUCERS)

    def _planned(self, job: Job, data: Any) -> Plan:
        if isinstance(data, list) and not data:
            raise OptionError(f"Job {job.name!r} has no input.")
        return Plan(job, list(map(self._as_input, data if isinstance(data, list) else [data])), {}, None)

    def _as_input(self, data: Any) -> Any:
        if isinstance(data, pa.Table | pa.RecordBatch):
            return TableSource(as_table(data))
        if isinstance(data, Dataset) and data.engine.name != self.name:
            raise OptionError(
                f"The {self.name} engine cannot read a dataset of the {data.engine.name} engine."
            )
        if isinstance(data, Dataset) or callable(getattr(type(data), "splits", None)):
            return data
        raise OptionError(
            f"The {self.name} engine reads an Arrow table, a source or a dataset, not {type(data).__name__}."
        )

    def _splits_of(self, source: Source) -> Sequence[Split]:
        return source.splits(self.splits or self._tasks_for(_bytes_in(source), _SPLIT_BYTES))

    def _tasks_for(self, nbytes: int | None, most_bytes: int) -> int:
        """Enough tasks to keep each within `most_bytes`, in whole waves, but none for a trifle."""
        if nbytes is None:
            return self.slots
        waves = -(-nbytes // (most_bytes * self.slots))
        return max(min(waves * self.slots, nbytes // min(_LEAST_TASK_BYTES, most_bytes)), 1)

    def _settled(self, plan: Plan) -> Plan:
        partitioner = plan.job.partitioner or Hash()
        partitions = partitioner.partitions or self.reducers_for(plan.shuffle_bytes)
        partitioner = replace(partitioner, partitions=check_whole("partitions", partitions))
        if isinstance(partitioner, Range) and partitioner.bounds is None and partitions > 1:
            partitioner = replace(partitioner, bounds=self._sample_bounds(plan, partitions))
        return plan._replace(job=replace(plan.job, partitioner=partitioner))

    def _sample_bounds(self, plan: Plan, partitions: int) -> pa.Array:
        """Keys that cut a sample of the mappers' output into equal parts."""
        wanted = _SAMPLES_PER_PARTITION * partitions
        rows = sum(source.count() for source in plan.inputs if isinstance(source, Dataset))
        maps = self.splits or self._tasks_for(_total_bytes(plan.inputs), _SPLIT_BYTES)
        sampler = functools.partial(
            _sample_keys, replace(plan.job, side=None), rows // wanted, wanted // maps
        )
        job = Job(f"sample for {plan.job.name}", _SAMPLE, sampler, side=plan.job.side)
        datasets, _ = self._execute(plan._replace(job=job, into=None, fetch=True))
        keys = single(datasets[MAIN].collect()["key"])
        cuts = np.arange(1, partitions if len(keys) else 1) * len(keys) // partitions
        return keys.take(to_arrow(sort_order(Spans.from_arrow(keys))[cuts]))


def _sample_keys(job: Job, stride: int, wanted: int, batches: Batches, task: Task) -> Iterator[pa.Table]:
    """Keys of what the mapper makes of one row in `stride` or, where that is unknown, of the first table."""
    chooser = np.random.default_rng(task.number)

    def thinned(rows: pa.Table, stride: int) -> pa.Table:
        return rows.filter(to_arrow(chooser.random(len(rows)) * stride < 1))

    sample = unless_empty(
        (thinned(rows, stride) for rows in batches) if stride else itertools.islice(batches, 1)
    )
    for rows in (sample if job.map is None or sample is None else job.map(sample, task)) or ():
        if not isinstance(rows, tuple):
            chosen = thinned(as_table(rows), len(rows) // max(wanted, _SAMPLES_PER_PARTITION))
            yield pa.Table.from_arrays([order_keys(chosen, job.sort[: len(job.key)]).to_arrow()], ["key"])


def _total_bytes(sources: Sequence[object]) -> int | None:
    sizes = [_bytes_in(source) for source in sources]
    return None if None in sizes else sum(filter(None, sizes))


def _bytes_in(source: object) -> int | None:
    if isinstance(source, Scan):
        return source.size or None
    nbytes = getattr(source, "nbytes", None)
    return nbytes if isinstance(nbytes, int) else None  # a DataFrame would answer with a column of that name


def _total(reports: Sequence[TaskReport], output: str) -> Size:
    sizes = [report.emitted.get(output, Size()) for report in reports]
    return Size(sum(size.rows for size in sizes), sum(size.nbytes for size in sizes))


def _check_beside(plan: Plan) -> None:
    for name, dataset in plan.beside.items():
        main = plan.inputs[0]
        if len(plan.inputs) > 1 or not isinstance(main, Dataset) or main.partitions != dataset.partitions:
            raise OptionError(f"{name!r} can only go beside one dataset of {dataset.partitions} partitions.")
