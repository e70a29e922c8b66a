"""The embedded engine: tasks on threads, and a shuffle that spills to disk."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

import pyarrow as pa

from patternmill.errors import EngineError
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine, Plan
from patternmill.mapreduce.job import MAIN, SHUFFLE, Batches, Size, Task, TaskReport
from patternmill.mapreduce.tasks import Packet, run_map, run_reduce, sizes_of
from patternmill.runtime.memory import parse_size
from patternmill.runtime.options import check_whole, refuses_unknown_keywords
from patternmill.runtime.work import Work

Reader = Callable[[], Iterable[pa.Table | pa.RecordBatch]]


class LocalDataset(Dataset):
    def __init__(
        self, engine: Engine, schema: pa.Schema, sizes: Sequence[Size], pieces: list[list[pa.Table]]
    ):
        super().__init__(engine, schema, sizes)
        self._pieces: list[list[pa.Table]] | None = pieces

    def drop(self) -> None:
        self._pieces = None

    def _read(self, partition: int) -> Batches:
        if self._pieces is None:
            raise EngineError("This dataset was dropped.")
        return iter(self._pieces[partition])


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
        """Tasks share half of the limit. The rest is for the rows that wait between them."""
        return max(self.work.memory_limit // (2 * self.slots), 1)

    def _execute(self, plan: Plan) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        job, work, into = plan.job, self.work, plan.into
        readers = [reader for source in plan.inputs for reader in self._readers(source)]
        held: dict[tuple[str, int], list[tuple[int, pa.Table]]] = defaultdict(list)

        def finish(stage: str, task: Task, packets: Iterator[Packet]) -> TaskReport:
            def main_rows() -> Batches:
                for output, partition, rows in packets:
                    if into and output == MAIN:
                        yield rows
                    else:
                        held[output, partition].append((task.number, rows))

            if into and (stage == "reduce" or not job.shuffles):
                into.write(task.number, main_rows(), job.output)
            else:
                list(main_rows())
            return task.report(stage)

        def take(output: str, partition: int) -> list[pa.Table]:
            return [rows for _, rows in sorted(held.pop((output, partition), []), key=lambda one: one[0])]

        def map_task(number: int) -> TaskReport:
            beside = {name: dataset._read(number) for name, dataset in plan.beside.items()}
            task = Task(number, work.share(2 * self.slots), job.side, beside, self.temp_dir)
            return finish("map", task, run_map(job, readers[number](), task))

        def reduce_task(number: int) -> TaskReport:
            task = Task(number, work.share(2 * self.slots), job.side, None, self.temp_dir)
            return finish("reduce", task, run_reduce(job, take(SHUFFLE, number), task))

        with (
            into.creating(plan.partitions_of(MAIN, len(readers)), job.output)
            if into
            else contextlib.nullcontext()
        ):
            reports = work.map(map_task, range(len(readers)), job.name)
            reports += work.map(reduce_task, range(plan.reducers), job.name)
        datasets: dict[str, Dataset] = {}
        for output, schema in job.schemas.items():
            count = plan.partitions_of(output, len(readers))
            sizes = sizes_of([] if into and output == MAIN else reports, output, count)
            datasets[output] = LocalDataset(self, schema, sizes, [take(output, n) for n in range(count)])
        return datasets, reports

    def _readers(self, source: object) -> list[Reader]:
        import functools

        if isinstance(source, Dataset):
            return [functools.partial(source._read, number) for number in range(source.partitions)]
        return [split.read for split in self._splits_of(source)]  # type: ignore[arg-type]
