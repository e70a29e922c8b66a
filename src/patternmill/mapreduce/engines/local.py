"""The embedded engine: tasks on threads, and a shuffle that spills to disk."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import pyarrow as pa

from patternmill.errors import EngineError
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine, Plan
from patternmill.mapreduce.job import MAIN, SHUFFLE, Batches, Size, Task, TaskReport
from patternmill.mapreduce.spill import Ledger, Shelf
from patternmill.mapreduce.tasks import Packet, run_map, run_reduce, sizes_of, writing
from patternmill.runtime.memory import parse_size
from patternmill.runtime.options import check_whole, refuses_unknown_keywords
from patternmill.runtime.work import Work

Reader = Callable[[], Iterable[pa.Table | pa.RecordBatch]]

# Of the memory limit, running tasks share a half and the rows that wait between them a quarter. The rest
# is for the interpreter, its libraries and what the allocator has yet to return.
_TASKS_PART = 2
_WAITING_PART = 4


class LocalDataset(Dataset):
    def __init__(self, engine: Engine, schema: pa.Schema, sizes: Sequence[Size], shelf: Shelf) -> None:
        super().__init__(engine, schema, sizes)
        self._shelf: Shelf | None = shelf

    def drop(self) -> None:
        self._shelf = None

    def _read(self, partition: int) -> Batches:
        if self._shelf is None:
            raise EngineError("This dataset was dropped.")
        return self._shelf.read(partition)


class LocalEngine(Engine):
    """Runs jobs in this process. `threads` and `memory_limit`, if given, replace those of the call."""

    name = "local"
    remote = False

    @refuses_unknown_keywords
    def __init__(
        self,
        *,
        splits: int | None = None,
        reducers: int | None = None,
        force_shuffle: bool = False,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(splits=splits, reducers=reducers, force_shuffle=force_shuffle)
        self.threads = None if threads is None else check_whole("threads", threads)
        self.memory_limit = None if memory_limit is None else parse_size(memory_limit)
        self.temp_dir = None if temp_dir is None else os.fspath(temp_dir)
        if self.temp_dir is not None and not os.access(self.temp_dir, os.W_OK):
            raise EngineError(f"temp_dir must be a folder that can be written to, not {self.temp_dir}.")
        self._ledger = Ledger()

    @property
    def work(self) -> Work:
        return self._work or Work(self.threads, self.memory_limit)

    def using(self, work: Work) -> Self:
        if self.threads is None and self.memory_limit is None:
            return super().using(work)
        own = Work(self.threads or work.threads, self.memory_limit or work.memory_limit, work.progress)
        own.stop = work.stop
        return super().using(own)

    @property
    def slots(self) -> int:
        return self.work.threads

    @property
    def task_memory(self) -> int:
        return max(self.work.memory_limit // (_TASKS_PART * self.slots), 1)

    def _execute(self, plan: Plan) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        readers = [reader for source in plan.inputs for reader in self._readers(source)]
        room = self.work.memory_limit // _WAITING_PART
        shelves = {name: Shelf(self._ledger, room, self.temp_dir) for name in (SHUFFLE, *plan.job.schemas)}
        try:
            reports = self._run_tasks(plan, readers, shelves)
        except BaseException:
            for shelf in shelves.values():  # a traceback would keep them
                shelf.close()
            raise
        shelves[SHUFFLE].close()
        datasets: dict[str, Dataset] = {}
        for name, schema in plan.job.schemas.items():
            kept = [] if plan.into and name == MAIN else reports
            sizes = sizes_of(kept, name, plan.partitions_of(name, len(readers)))
            datasets[name] = LocalDataset(self, schema, sizes, shelves[name])
        return datasets, reports

    def _run_tasks(self, plan: Plan, readers: list[Reader], shelves: dict[str, Shelf]) -> list[TaskReport]:
        job, work = plan.job, self.work

        def new_task(number: int, beside: dict[str, Batches]) -> Task:
            return Task(number, work.share(_TASKS_PART * self.slots), job.side, beside, self.temp_dir)

        def deliver(packets: Iterable[Packet], task: Task) -> None:
            for output, partition, rows in writing(packets, into, job, task):
                shelves[output].put(partition, rows, task.number)

        def map_task(number: int) -> TaskReport:
            task = new_task(number, {name: dataset._read(number) for name, dataset in plan.beside.items()})
            deliver(run_map(job, readers[number](), task), task)
            return task.report("map")

        def reduce_task(number: int) -> TaskReport:
            task = new_task(number, {})
            with contextlib.closing(run_reduce(job, shelves[SHUFFLE].take(number), task)) as packets:
                deliver(packets, task)
            return task.report("reduce")

        parts = plan.partitions_of(MAIN, len(readers))
        with plan.into.creating(parts, job.output) if plan.into else contextlib.nullcontext() as into:
            reports = work.map(map_task, range(len(readers)), job.name)
            # The largest first, so that none of them is left to run alone at the end.
            order = sorted(range(plan.reducers), key=lambda number: -shelves[SHUFFLE].nbytes[number])
            return reports + sorted(work.map(reduce_task, order, job.name), key=lambda done: done.number)

    def _readers(self, source: Any) -> list[Reader]:
        if isinstance(source, Dataset):
            return [functools.partial(source._read, n) for n in range(source.partitions)]
        return [split.read for split in self._splits_of(source)]
