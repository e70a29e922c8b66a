"""Turning a job into DataFrame calls, which classic Spark and Spark Connect both have."""

import contextlib
import functools
import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from patternmill.errors import EngineError, OptionError
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine, Plan
from patternmill.mapreduce.engines.choice import is_spark_frame
from patternmill.mapreduce.engines.spark import worker
from patternmill.mapreduce.engines.spark.caching import Held
from patternmill.mapreduce.engines.spark.chunks import COLUMNS, RECEIPTS, SHUFFLED, Message, from_rows
from patternmill.mapreduce.engines.spark.dataset import SparkDataset, collected
from patternmill.mapreduce.engines.spark.frames import spark_schemas, write_frame
from patternmill.mapreduce.engines.spark.placement import gathered
from patternmill.mapreduce.engines.spark.session import find_session
from patternmill.mapreduce.job import MAIN, Job, TaskReport
from patternmill.mapreduce.parts import PartFiles
from patternmill.mapreduce.tasks import sizes_of
from patternmill.runtime.memory import parse_size
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.spark.actions import explained
from patternmill.runtime.spark.link import Link

# Some managed services give a task 1 GB, of which Python and its libraries take a quarter.
_TASK_MEMORY = 768_000_000
# Each Spark task costs tens of milliseconds, so beyond this many for a slot, partitions share tasks.
_TASKS_PER_SLOT = 4
_MAIN_CHANNEL = 0
_REPEATS = 3


class SparkEngine(Engine):
    """Runs jobs on `session`: by default the active one, or else a new one on this machine.

    `task_memory` is what a task's Python process may take for its rows. Without `cache`, for services that
    forbid it, Spark computes a job's output anew each time that it is used.
    """

    name = "spark"

    @refuses_unknown_keywords
    def __init__(
        self,
        session: Any = None,
        *,
        splits: int | None = None,
        reducers: int | None = None,
        force_shuffle: bool = False,
        task_memory: int | str | None = None,
        cache: bool = True,
    ) -> None:
        super().__init__(splits=splits, reducers=reducers, force_shuffle=force_shuffle)
        if session is not None and not hasattr(session, "createDataFrame"):
            raise OptionError(f"session must be a SparkSession, not {type(session).__name__}.")
        self._session = session
        self._task_memory = None if task_memory is None else parse_size(task_memory, "task_memory")
        self._cache = cache

    @property
    def session(self) -> Any:
        if self._session is None:
            self._session = find_session(self.work)
        return self._session

    @property
    def slots(self) -> int:
        with explained():
            return Link.to(self.session).slots

    @property
    def task_memory(self) -> int:
        return self._task_memory or min(_TASK_MEMORY, self.work.memory_limit)

    def to_frame(self, job: Job, data: Any) -> Any:
        """The output of a map-only job as a DataFrame. The datasets that it reads stay cached."""
        plan = self._planned(job, data)
        for source in plan.inputs:
            if isinstance(source, SparkDataset):
                source.held.keep()
        return self._frame(plan)

    def _as_input(self, data: Any) -> Any:
        return data if is_spark_frame(data) else super()._as_input(data)

    def _execute(self, plan: Plan) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        if plan.into and _is_for_spark_to_write(plan.into):
            return self._execute_and_write(plan, plan.into)
        for _ in range(_REPEATS):
            try:
                return self._attempt(plan)
            except EngineError as error:
                # A lost partition came back in another order, and Spark cannot undo finished reducers.
                if "indeterminate" not in str(error):
                    raise
        return self._attempt(plan)

    def _attempt(self, plan: Plan) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        parts = plan.reducers or sum(map(self._maps_of, plan.inputs))
        creating = plan.into.creating(parts, plan.job.output) if plan.into else contextlib.nullcontext()
        with creating as into, contextlib.ExitStack() as on_failure, explained():
            orders = worker.Orders(plan.job, into, self.task_memory)
            first, last = self._stages(plan, orders, on_failure)
            channels = f"{RECEIPTS}, {_MAIN_CHANNEL}" if plan.fetch else RECEIPTS
            messages = list(from_rows(collected(last.frame.where(f"channel in ({channels})"))))
            on_failure.pop_all()
        return self._datasets(plan, first, last, messages)

    def _stages(
        self, plan: Plan, orders: worker.Orders, on_failure: contextlib.ExitStack
    ) -> tuple[Held, Held]:
        """The outputs of the map stage and of the last stage. Only what will be read again is cached."""
        kept = [data for data in (*plan.inputs, *plan.beside.values()) if isinstance(data, SparkDataset)]

        def hold(frame: Any, stages: int, read_again: object) -> Held:
            held = Held(frame, stages)
            if self._cache and read_again:
                held.cache(on_cached_input=bool(kept))
                on_failure.callback(held.release)
            return held

        job, main_is_read = plan.job, not (plan.into or plan.fetch)
        mapped = self._mapped(plan, lambda read: functools.partial(worker.map_stage, read, orders), COLUMNS)
        stages = 1 + sum(dataset.held.stages for dataset in kept)
        first = hold(mapped, stages, job.map_outputs or (main_is_read and not job.shuffles))
        if not job.shuffles:
            return first, first
        tasks = self._tasks_holding(plan.reducers, plan.shuffle_bytes)
        shuffled = gathered(first.frame.where(f"channel <= {SHUFFLED}"), plan.reducers, tasks)
        reducer = functools.partial(worker.reduce_stage, orders._replace(job=replace(job, map=None)))
        reduced = Link.to(self.session).map_in_arrow(shuffled, reducer, COLUMNS)
        return first, hold(reduced, first.stages + 1, job.reduce_outputs or main_is_read)

    def _mapped(self, plan: Plan, stage_of: Callable[[worker.Reader], Any], schema: Any) -> Any:
        if len(plan.inputs) > 1 and any(map(is_spark_frame, plan.inputs)):
            raise OptionError("A Spark DataFrame must be the only input of a job. Use its own union.")
        frames, first = [], 0
        for source in plan.inputs:
            frame, read, maps = self._input(source, plan, first)
            frames.append(Link.to(self.session).map_in_arrow(frame, stage_of(read), schema))
            first += maps
        return functools.reduce(lambda one, other: one.union(other), frames)

    def _input(self, source: Any, plan: Plan, first: int) -> tuple[Any, worker.Reader, int]:
        """The frame that a source's map tasks run on, how they read it, and their number if known."""
        if is_spark_frame(source):
            plain = source.toDF(*(f"c{place}" for place in range(len(source.columns))))  # names may hold dots
            return plain, functools.partial(worker.read_frame, source.columns), 0
        if not isinstance(source, SparkDataset):
            splits = list(self._splits_of(source))
            numbers = self.session.range(0, len(splits), 1, self._tasks_holding(len(splits), None))
            return numbers, functools.partial(worker.read_splits, splits, first), len(splits)
        datasets = [*map(self._as_input, plan.beside.values()), source]
        frames = [
            dataset.chunks.selectExpr("partition", f"{channel} as channel", "task", "chunk", "last", "data")
            for channel, dataset in enumerate(datasets)
        ]
        frame = functools.reduce(lambda one, other: one.union(other), frames)
        if plan.beside:
            tasks = self._tasks_holding(source.partitions, sum(dataset.nbytes for dataset in datasets))
            frame = gathered(frame, source.partitions, tasks)
        # Within one call a lost partition may come back in another order, and so be combined differently.
        checksums = None if source.engine.work is self.work else source.checksums
        return (
            frame,
            functools.partial(worker.read_dataset, list(plan.beside), checksums, first),
            source.partitions,
        )

    def _maps_of(self, source: Any) -> int:
        if is_spark_frame(source):
            return 0
        return source.partitions if isinstance(source, Dataset) else len(self._splits_of(source))

    def _tasks_holding(self, partitions: int, nbytes: int | None) -> int:
        wanted = max(_TASKS_PER_SLOT * self.slots, (nbytes or 0) // self.task_memory)
        return max(min(partitions, wanted), 1)

    def _datasets(
        self, plan: Plan, first: Held, last: Held, messages: Sequence[Message]
    ) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        receipts = [pickle.loads(message.content) for message in messages if message.channel == RECEIPTS]
        receipts.sort(key=lambda receipt: (receipt.report.stage, receipt.report.number))
        reports = [receipt.report for receipt in receipts]
        maps = max((report.number + 1 for report in reports if report.stage == "map"), default=0)
        maps = max(maps, sum(map(self._maps_of, plan.inputs)))
        fetched = (
            [message for message in messages if message.channel == _MAIN_CHANNEL] if plan.fetch else None
        )
        datasets: dict[str, Dataset] = {}
        for channel, (name, schema) in enumerate(plan.job.schemas.items()):
            sizes = sizes_of(
                [] if plan.into and name == MAIN else reports, name, plan.partitions_of(name, maps)
            )
            sums = {report.number: checksums[name] for report, checksums in receipts if name in checksums}
            checksums = [sums.get(number, 0) for number in range(len(sizes))]
            held = first if name in plan.job.map_outputs else last
            at_hand = fetched if name == MAIN else None
            datasets[name] = SparkDataset(self, schema, sizes, checksums, held, channel, at_hand)
        return datasets, reports

    def _frame(self, plan: Plan) -> Any:
        plain, spark_schema = spark_schemas(plan.job.output)
        orders = worker.Orders(plan.job, None, self.task_memory)
        with explained():
            return self._mapped(
                plan, lambda read: functools.partial(worker.rows_stage, read, plain, orders), spark_schema
            )

    def _execute_and_write(
        self, plan: Plan, into: PartFiles
    ) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        datasets, reports = self._execute(plan._replace(into=None, fetch=False))
        main = datasets[MAIN]
        assert isinstance(main, SparkDataset)
        write_frame(self._frame(self._planned(Job("write", main.schema), main)), into)
        nothing = sizes_of([], MAIN, main.partitions)
        datasets[MAIN] = SparkDataset(
            self, main.schema, nothing, [], Held(main.chunks.limit(0), 0), _MAIN_CHANNEL
        )
        return datasets, reports


def _is_for_spark_to_write(into: PartFiles) -> bool:
    """Spark has the connectors and the credentials for every file system but the local one."""
    scheme, is_uri, _ = os.fspath(into.folder).partition(":/")
    return into.format == "parquet" and bool(is_uri) and len(scheme) > 1 and scheme != "file"
