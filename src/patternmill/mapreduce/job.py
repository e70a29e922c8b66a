"""The job contract: what a job is, and what its functions see."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from patternmill.errors import OptionError
from patternmill.mapreduce.partitioners import Partitioner, Range
from patternmill.runtime.work import Work

Batches: TypeAlias = Iterator[pa.Table]
#: Rows for the main output, or the name of another output and rows for it.
Emitted: TypeAlias = pa.Table | pa.RecordBatch | tuple[str, pa.Table | pa.RecordBatch]
#: A mapper or a reducer. It is called once for each split or partition that has rows.
Stage: TypeAlias = Callable[[Batches, "Task"], Iterable[Emitted]]
#: Takes rows and the key columns, and returns one row for each key. It may be applied to its own output.
Combiner: TypeAlias = Callable[[pa.Table, tuple[str, ...]], pa.Table]

MAIN = "<main>"
SHUFFLE = "<shuffle>"


@dataclass(frozen=True, eq=False)
class Job:
    """A map over each split and, given a `key` or a `partitioner`, a reduce over each partition.

    Its functions must be deterministic and free of side effects, since a cluster may run a task twice.
    """

    name: str
    #: The columns of the main output.
    output: pa.Schema
    map: Stage | None = None
    _: KW_ONLY
    #: Rows that are equal in these columns meet in one partition.
    key: tuple[str, ...] = ()
    #: The order within a partition; "-count" is falling. If it starts with the key, no key straddles two
    #: of a reducer's tables. Without it rows arrive in the order of the map tasks.
    sort: tuple[str, ...] = ()
    #: Applied before the reducer, which then sees each key once.
    combine: Combiner | None = None
    combine_in_mapper: bool = True
    partitioner: Partitioner | None = None
    reduce: Stage | None = None
    #: Read-only data that every task finds in `task.side`.
    side: Any = None
    #: The columns of each named output. A map output keeps the partitions of the input.
    map_outputs: Mapping[str, pa.Schema] = field(default_factory=dict)
    reduce_outputs: Mapping[str, pa.Schema] = field(default_factory=dict)
    #: An estimate that helps to choose the number of reducers. By default, the size of the input.
    shuffle_bytes: int | None = None

    def __post_init__(self) -> None:
        for option in ("key", "sort"):
            given = getattr(self, option)
            object.__setattr__(self, option, (given,) if isinstance(given, str) else tuple(given))
        if not isinstance(self.output, pa.Schema):
            raise OptionError(f"The output of job {self.name!r} must be an Arrow schema.")
        if not self.shuffles and (self.sort or self.reduce or self.reduce_outputs):
            raise OptionError(f"Job {self.name!r} needs a key or a partitioner to sort or reduce.")
        if not self.key and (self.combine or (self.partitioner and self.partitioner.needs_key)):
            raise OptionError(f"Job {self.name!r} needs a key to combine or partition by.")
        if isinstance(self.partitioner, Range) and not self.sorts_by_key:
            raise OptionError(f"Job {self.name!r} partitions by range, so its sort must start with its key.")
        if shared := self.map_outputs.keys() & self.reduce_outputs.keys():
            raise OptionError(f"Job {self.name!r} has {min(shared)!r} as a map and as a reduce output.")

    @property
    def shuffles(self) -> bool:
        return bool(self.key) or self.partitioner is not None

    @property
    def sorts_by_key(self) -> bool:
        leading = {column.removeprefix("-") for column in self.sort[: len(self.key)]}
        return bool(self.key) and leading == set(self.key)

    @property
    def schemas(self) -> dict[str, pa.Schema]:
        return {MAIN: self.output, **self.map_outputs, **self.reduce_outputs}


class Size(NamedTuple):
    rows: int = 0
    nbytes: int = 0


class TaskReport(NamedTuple):
    """What one task did. `stage` is "map" or "reduce", and `emitted` has an entry for each output it used.

    On Spark, `seconds` is NaN for a mapper that feeds a shuffle.
    """

    stage: str
    number: int
    seconds: float
    counters: dict[str, int]
    emitted: dict[str, Size]


class Task:
    """What a mapper or reducer knows of its surroundings.

    `number` is that of its split or partition, `work` holds its share of memory and the stop flag, and
    `beside` the same partition of each dataset that was passed beside the input.
    """

    def __init__(
        self,
        number: int,
        work: Work,
        side: Any = None,
        beside: Mapping[str, Batches] | None = None,
        temp_dir: str | None = None,
    ) -> None:
        self.number = number
        self.work = work
        self.side = side
        self.beside = dict(beside or {})
        self.temp_dir = temp_dir
        self._started = time.perf_counter()
        self.counters: Counter[str] = Counter()
        self._emitted: dict[str, Size] = {}

    def count(self, counter: str, amount: int = 1) -> None:
        """Add to a counter. A task that is run twice counts once."""
        self.counters[counter] += int(amount)

    def note_output(self, output: str, rows: pa.Table) -> None:
        before = self._emitted.get(output, Size())
        self._emitted[output] = Size(before.rows + len(rows), before.nbytes + rows.nbytes)

    def report(self, stage: str) -> TaskReport:
        seconds = time.perf_counter() - self._started
        return TaskReport(stage, self.number, seconds, dict(self.counters), self._emitted)
