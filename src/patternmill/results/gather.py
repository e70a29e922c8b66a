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
_TRIAL_SECONDS, _TRIAL_BYTES = 1.5, 500_000_000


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
    started = time.monotonic()
    try:
        return gather(plan(min_count, work), schema, work, noun)
    except TooManyPatterns as overflow:
        if overflow.min_count is not None:
            raise
        reason = str(overflow)
    # Out here the traceback, and with it the rows gathered so far, has been let go.
    raise advice(reason, plan, min_count, n, work, time.monotonic() - started)


def advice(reason: str, plan: Plan, min_count: int, n: int, work: Work, spent: float = 0) -> TooManyPatterns:
    """The refusal of a search at `min_count`. A trial of another count gets the time that it `spent`."""

    def rows_at(count: int) -> int:
        budget = Budget(min(work.memory_limit // 2, _TRIAL_BYTES))
        with work.trial(max(spent, _TRIAL_SECONDS)) as trial:
            trial.map(lambda task: sum(len(budget.admit(batch)) for batch in task()), plan(count, trial))
        return budget.rows

    return refusal(reason, rows_at, min_count, n, 3 * max(spent, _TRIAL_SECONDS))


def refusal(
    reason: str, rows_at: Callable[[int], int], too_low: int, n: int, patience: float = math.inf
) -> TooManyPatterns:
    """Bisect, on a log scale, for a low count at which `rows_at` is not refused, and name it.

    That goes on for a moment, but for `patience` seconds while no count is known that leaves a pattern.
    """
    count, rows, started = n + 1, 0, time.monotonic()
    while count - too_low > 1 and time.monotonic() - started < (_ADVICE_SECONDS if rows else patience):
        middle = max(math.isqrt(too_low * count), too_low + 1)
        try:
            count, rows = middle, rows_at(middle)
        except (TooManyPatterns, Stopped):
            too_low = middle
    threshold = f"min_count={count} (support {count / n:.3g}) gives {rows:,}, which fit. " if rows else ""
    return TooManyPatterns(
        f"{reason} {threshold}To get fewer{' at this threshold' if rows else ''}, use kind='closed' or "
        "kind='maximal', max_length or top_k.",
        count if rows else None,
    )
