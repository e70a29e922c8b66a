"""What mining jobs give back, and keeping it within the memory limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import pyarrow as pa

from patternmill.errors import TooManyPatterns
from patternmill.mapreduce import Dataset, Engine, Job
from patternmill.mapreduce.tables import empty_table
from patternmill.results.cluster import ClusterStore
from patternmill.results.gather import Budget, refusal
from patternmill.results.store import LocalStore, Store
from patternmill.runtime.record import Round

#: Stored rows, on the engine or at the driver.
Found: TypeAlias = Sequence[Dataset | pa.Table]

_TRIAL_BYTES = 250_000_000


@dataclass
class Log:
    """The jobs run so far, for the run record."""

    preparation: list[Round] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)


class Quota:
    """The bytes that a job may give: all its tasks together in one process, and each task on a cluster."""

    def __init__(self, engine: Engine, limit: int, noun: str) -> None:
        self.limit = limit
        self.noun = noun
        self.per_task = engine.remote
        self._shared = None if engine.remote else Budget(limit, noun)

    def budget(self) -> Budget:
        return self._shared or Budget(self.limit, self.noun)


def within_limit(attempt: Callable[[int, int], Found], min_count: int, n: int, limit: int) -> Found:
    """Call `attempt(min_count, limit)`. If it is refused, name a threshold that was tried and fits."""
    try:
        return attempt(min_count, limit)
    except TooManyPatterns as refused:
        if refused.min_count is not None:
            raise
        reason = str(refused)
    raise refusal(reason, lambda count: rows_in(attempt(count, min(limit // 2, _TRIAL_BYTES))), min_count, n)


def rows_in(found: Found) -> int:
    return sum(part.count() if isinstance(part, Dataset) else len(part) for part in found)


def collected(found: Found, schema: pa.Schema) -> pa.Table:
    tables = [part.collect() if isinstance(part, Dataset) else part for part in found]
    return pa.concat_tables([rows for rows in tables if len(rows)] or [empty_table(schema)])


def stored(found: Found, schema: pa.Schema, engine: Engine) -> Store:
    """In memory for the embedded engine. On a cluster, the driver's rows join the others there."""
    if not engine.remote:
        return LocalStore(collected(found, schema))
    datasets = [part for part in found if isinstance(part, Dataset)]
    rows = collected([part for part in found if not isinstance(part, Dataset)], schema)
    if len(rows) or not datasets:
        datasets.append(engine.run(Job("store", schema), rows).output)
    return ClusterStore(datasets)


def as_found(store: Store) -> Found:
    return store.datasets if isinstance(store, ClusterStore) else [store.collect()]
