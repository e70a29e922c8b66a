"""The resources of one call: its threads, memory limit, progress bar and stop flag."""

import contextlib
import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from patternmill.runtime.memory import default_memory_limit, parse_size
from patternmill.runtime.options import check_whole
from patternmill.runtime.progress import ProgressBar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_REFRESH_SECONDS = 0.1
# A thread inside the compiler or a library sees no stop flag, and Ctrl-C must not wait for it.
_PATIENCE_SECONDS = 0.25
_VALUES_WORTH_A_THREAD = 8_000_000


class Stopped(Exception):
    """Ends a task whose work was stopped. Callers see the cause of the stop, never this."""


class Work:
    """Kernels that may run for long take `stop`, and return once `stop_requested(stop)`."""

    def __init__(
        self, threads: int | None = None, memory_limit: int | str | None = None, progress: bool | None = None
    ) -> None:
        self.threads = usable_cores() if threads is None else check_whole("threads", threads)
        self.progress = sys.stderr is not None and sys.stderr.isatty() if progress is None else progress
        self.stop = np.zeros(1, np.uint8)
        if memory_limit is not None:
            self.memory_limit = parse_size(memory_limit)

    @functools.cached_property
    def memory_limit(self) -> int:
        return default_memory_limit()

    def share(self, parts: int) -> "Work":
        """The work of one of `parts` tasks that run side by side. It stops when this does."""
        part = Work(max(self.threads // parts, 1), max(self.memory_limit // parts, 1), progress=False)
        part.stop = self.stop
        return part

    def renewed(self) -> "Work":
        """The same resources under a new stop flag: a work that was stopped stays stopped."""
        return Work(self.threads, self.memory_limit, self.progress)

    @contextlib.contextmanager
    def trial(self, seconds: float) -> Iterator["Work"]:
        """A quiet, renewed work that raises Stopped once this time has passed."""
        trial = Work(self.threads, self.memory_limit, progress=False)
        alarm = threading.Timer(seconds, trial.stop.fill, [1])
        alarm.start()
        try:
            yield trial
        finally:
            alarm.cancel()

    def check(self) -> None:
        """Call after a kernel that takes `stop`: what it left behind is incomplete."""
        if self.stop[0]:
            raise Stopped

    def run(self, function: Callable[[], Outcome], label: str | None = None) -> Outcome:
        """Call one long function, such that Ctrl-C need not wait for it."""
        return self.map(lambda _: function(), [None], label)[0]

    def map(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task], label: str | None = None
    ) -> list[Outcome]:
        """Call `function` on each task, on all threads, and return the outcomes in the tasks' order.

        Tasks start in order. Ctrl-C, or a task's error, stops the others and is raised here. Threads
        last for one call, so nothing is left to break after a fork.
        """
        queue = list(tasks)
        outcomes: dict[int, Outcome] = {}
        failures: list[BaseException] = []
        numbers = iter(range(len(queue)))

        def serve(ended: threading.Event) -> None:
            try:
                for number in numbers:
                    self.check()
                    outcomes[number] = function(queue[number])
            except BaseException as failure:
                failures.append(failure)
                self.stop[0] = 1
            finally:
                ended.set()

        bar = ProgressBar(label if self.progress else None, len(queue) if len(queue) > 1 else None)
        self._attend(serve, min(self.threads, len(queue)), bar, outcomes)
        if failures:
            raise next((failure for failure in failures if not isinstance(failure, Stopped)), failures[0])
        self.check()
        return [outcomes[number] for number in range(len(queue))]

    def _attend(
        self, serve: Callable[[threading.Event], None], threads: int, bar: ProgressBar, done: dict[int, Any]
    ) -> None:
        # The long wait is on events: if Ctrl-C strikes a join, Python 3.11 takes the thread for dead.
        endings = [threading.Event() for _ in range(threads)]
        crew = {threading.Thread(target=serve, args=[ended], daemon=True): ended for ended in endings}
        try:
            for thread in crew:
                thread.start()
            for thread, ended in crew.items():
                while not ended.wait(_REFRESH_SECONDS):
                    bar.update(len(done))
                thread.join()
        except BaseException:
            self.stop[0] = 1
            deadline = time.monotonic() + _PATIENCE_SECONDS
            for thread in filter(threading.Thread.is_alive, crew):
                crew[thread].wait(max(deadline - time.monotonic(), 0))
            raise
        finally:
            bar.close()


def interruptibly(function: Callable[[], Outcome], size: int) -> Outcome:
    """Call a function that passes over `size` values a few times, such that Ctrl-C need not wait for it."""
    if size < _VALUES_WORTH_A_THREAD or threading.current_thread() is not threading.main_thread():
        return function()
    return Work(1, progress=False).run(function)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
