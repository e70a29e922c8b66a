"""A scan as the input of jobs: its mappers see clean rows, and what its readers tally becomes counters."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pyarrow as pa

from patternmill.errors import OptionError
from patternmill.formats.scan import Scan, Split
from patternmill.mapreduce.engines.base import Engine, Outcome
from patternmill.mapreduce.job import Batches, Emitted, Job, Stage, Task

AnyScan = TypeVar("AnyScan", bound=Scan)
Cleaner = Callable[[Batches, Task], Batches]

_TALLY = pa.schema([("<counter>", pa.string()), ("<amount>", pa.int64())])


@dataclass(frozen=True, eq=False)
class Feed:
    """Anything that `engine` reads, and the step that cleans it at the start of each mapper."""

    engine: Engine
    data: Any
    cleaner: Cleaner | None = None

    def run(self, job: Job, *, fetch: bool = False) -> Outcome:
        if self.cleaner is not None:
            job = replace(job, map=functools.partial(_map_clean_rows, self.cleaner, job.map))
        return self.engine.run(job, self.data, fetch=fetch)


def feed_scan(scan: AnyScan, engine: Engine) -> tuple[Feed, AnyScan]:
    """Also returns the scan as settled on this engine: go by its `grouped` and `schema`."""
    if not scan.needs_spark:
        return Feed(engine, _TallyingSource(scan), _count_tallies), scan
    if (session := getattr(engine, "session", None)) is None:
        raise OptionError(f"Only Spark reads this source: use engine='spark', not the {engine.name} engine.")
    frame, settled = scan.on_spark(session)
    return Feed(engine, frame, functools.partial(_clean_raw_rows, settled.clean)), settled


def _map_clean_rows(
    cleaner: Cleaner, mapper: Stage | None, batches: Batches, task: Task
) -> Iterable[Emitted]:
    clean = cleaner(batches, task)
    return clean if mapper is None else mapper(clean, task)


def _clean_raw_rows(clean: Callable[..., pa.RecordBatch], batches: Batches, task: Task) -> Batches:
    tally: Counter[str] = Counter()
    for raw in batches:
        for batch in raw.to_batches():
            if len(rows := clean(batch, tally)):
                yield pa.Table.from_batches([rows])
    for counter, amount in tally.items():
        task.count(counter, amount)


def _count_tallies(batches: Batches, task: Task) -> Batches:
    for rows in batches:
        if rows.schema != _TALLY:
            yield rows
            continue
        for counter, amount in zip(*rows.to_pydict().values(), strict=True):
            task.count(counter, amount)


@dataclass(frozen=True)
class _TallyingSplit:
    """A split has no access to its task, so its tally follows its rows as one more batch."""

    split: Split

    def read(self) -> Iterator[pa.RecordBatch]:
        tally: Counter[str] = Counter()
        yield from self.split.read(tally)
        if tally := +tally:
            yield pa.record_batch([list(tally), list(tally.values())], schema=_TALLY)


@dataclass(frozen=True, eq=False)
class _TallyingSource:
    scan: Scan

    @property
    def nbytes(self) -> int | None:
        return self.scan.size or None

    def splits(self, count: int) -> list[_TallyingSplit]:
        return list(map(_TallyingSplit, self.scan.splits(count)))
