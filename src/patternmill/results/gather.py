"""Running a miner's tasks into one table, within the memory limit.

A miner cuts its search into tasks, whose rows end to end are the same on any number of threads.
A task yields batches of stored
rows, a few megabytes at most, which is where memory is counted and a runaway is ended.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import pyarrow as pa

from patternmill.errors import TooManyPatterns
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Stopped, Work

Task: TypeAlias = Callable[[], Iterable[pa.RecordBatch]]
#: The tasks of one search at any `min_count`. They watch the stop flag of the work that they are given.
Plan: TypeAlias = Callable[[int, Work], Sequence[Task]]

_ADVICE_SECONDS = 2.0
_ADVICE_BYTES = 500_000_000


class Budget:
    """Counts what tasks yield, on any thread, and raises TooManyPatterns once it passes the limit."""

    def __init__(self, limit: int, noun: str = "patterns") -> None:
        self.rows = 0
        self._bytes = 0
        self._limit = limit
        self._noun = noun
        self._lock = threading.Lock()

    def admit(self, batch: pa.RecordBatch | pa.Table) -> pa.RecordBatch | pa.Table:
        size = batch.get_total_buffer_size()
        with self._lock:
            self.rows += batch.num_rows
            self._bytes += size
        if self._bytes > self._limit:
            raise TooManyPatterns(
                f"The {self._noun} do not fit the memory limit of {format_size(self._limit)}: "
                f"there are at least {self.rows:,}."
            )
        return batch


def gather(tasks: Sequence[Task], schema: pa.Schema, work: Work, noun: str) -> pa.Table:
    """The rows of all tasks, in the tasks' order and without a copy."""
    budget = Budget(work.memory_limit, noun)
    yielded = work.map(lambda task: list(map(budget.admit, task())), tasks, f"Mining {noun}")
    return pa.Table.from_batches([batch for batches in yielded for batch in batches if len(batch)], schema)


def gather_or_advise(
    plan: Plan, min_count: int, n: int, schema: pa.Schema, work: Work, noun: str
) -> pa.Table:
    """Like `gather`, but a refusal names a threshold that was tried and fits."""
    try:
        return gather(plan(min_count, work), schema, work, noun)
    except TooManyPatterns as overflow:
        if overflow.min_count is not None:
            raise
        reason = str(overflow)
    # Out here the traceback, and with it the rows gathered so far, has been let go.
    raise advice(reason, plan, min_count, n, work)


def advice(reason: str, plan: Plan, min_count: int, n: int, work: Work) -> TooManyPatterns:
    """The refusal of a search at `min_count`, with what to do instead."""
    return refusal(reason, *_fitting_threshold(plan, min_count, n, work), n)


def refusal(reason: str, count: int, rows: int, n: int) -> TooManyPatterns:
    """`count` is a threshold that fits, and gives `rows`. With no rows it is not worth naming."""
    threshold = f"min_count={count} (support {count / n:.3g}) gives {rows:,}, which fit. " if rows else ""
    return TooManyPatterns(
        f"{reason} {threshold}To get fewer{' at this threshold' if rows else ''}, use kind='closed' or "
        "kind='maximal', max_length or top_k.",
        count if rows else None,
    )


def _fitting_threshold(plan: Plan, too_low: int, n: int, work: Work) -> tuple[int, int]:
    """Bisect, on a log scale and for a bounded time, for a low threshold that fits; and its rows."""
    fitting, rows = n + 1, 0
    deadline = time.monotonic() + _ADVICE_SECONDS
    # Until one threshold with some patterns is known, there is nothing to advise, so look for longer.
    while (
        fitting - too_low > 1 and (left := deadline + (0 if rows else _ADVICE_SECONDS) - time.monotonic()) > 0
    ):
        middle = max(math.isqrt(too_low * fitting), too_low + 1)
        found = _rows_if_fitting(plan, middle, work, min(left, _ADVICE_SECONDS / 2))
        if found is None:
            too_low = middle
        else:
            fitting, rows = middle, found
    return fitting, rows


def _rows_if_fitting(plan: Plan, min_count: int, work: Work, seconds: float) -> int | None:
    budget = Budget(min(work.memory_limit // 2, _ADVICE_BYTES))
    try:
        with work.trial(seconds) as trial:
            trial.map(lambda task: sum(len(budget.admit(batch)) for batch in task()), plan(min_count, trial))
    except (TooManyPatterns, Stopped):
        return None
    return budget.rows
