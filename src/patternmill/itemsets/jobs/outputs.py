"""What jobs give back, and keeping it within the memory limit."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Ids, single, to_arrow
from patternmill.data.query import Search
from patternmill.data.ragged import Ragged
from patternmill.errors import TooManyPatterns
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Dataset, Engine, Job
from patternmill.mapreduce.keys import Keys, keys_to_arrow, value_bytes
from patternmill.mapreduce.tables import empty_table
from patternmill.results.cluster import ClusterStore
from patternmill.results.gather import Budget, refusal
from patternmill.results.store import LocalStore, Store

#: Stored rows, on the engine or at the driver.
Found: TypeAlias = Sequence[Dataset | pa.Table]

_ADVICE_SECONDS = 3.0
_TRIAL_BYTES = 250_000_000


class Quota:
    """The bytes that a job may give: all its tasks together in one process, and each task on a cluster."""

    def __init__(self, engine: Engine, limit: int, noun: str = Itemsets.noun) -> None:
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
    too_low, fitting, rows = min_count, n + 1, 0
    deadline = time.monotonic() + _ADVICE_SECONDS
    while fitting - too_low > 1 and (not rows or time.monotonic() < deadline):
        middle = max(math.isqrt(too_low * fitting), too_low + 1)
        try:
            fitting, rows = middle, rows_in(attempt(middle, min(limit // 2, _TRIAL_BYTES)))
        except TooManyPatterns:
            too_low = middle
    raise refusal(reason, fitting, rows, n)


def rows_in(found: Found) -> int:
    return sum(part.count() if isinstance(part, Dataset) else len(part) for part in found)


def collected(found: Found, schema: pa.Schema = Itemsets.schema) -> pa.Table:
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


def itemset_table(itemsets: Ragged, counts: Counts) -> pa.Table:
    return pa.Table.from_arrays([itemsets.to_arrow(), to_arrow(counts)], schema=Itemsets.schema)


def selected(itemsets: Ragged, counts: Counts, search: Search) -> pa.Table:
    """The itemsets, of ids, that meet `include` and `min_length`, as stored rows."""
    keep = itemsets.lengths() >= search.min_length
    if len(search.include):
        keep &= itemsets.row_sums(np.isin(itemsets.values, search.include)) == len(search.include)
    return itemset_table(itemsets, counts) if keep.all() else itemset_table(itemsets.take(keep), counts[keep])


def as_ragged(level: Ids) -> Ragged:
    """The rows of a matrix."""
    return Ragged(np.arange(len(level) + 1) * level.shape[1], level.reshape(-1))


def to_blocks(values: Array, ends: Counts) -> pa.Array:
    """Cut an array into binary cells: an engine moves one cell far faster than its many values."""
    width = values.itemsize * math.prod(values.shape[1:])
    return keys_to_arrow(Keys(values.reshape(-1).view(np.uint8), ends * width, 0, len(ends) - 1))


def from_blocks(cells: pa.ChunkedArray, dtype: type[np.generic]) -> tuple[Array, Counts]:
    """The values of all cells, end to end, and where each cell starts."""
    blocks = value_bytes(single(cells))
    values = blocks.data.view(dtype)
    return values if values.flags.aligned else values.copy(), blocks.offsets // values.itemsize
