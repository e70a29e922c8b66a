"""Keeping a stage's output on the executors for as long as it is needed.

A cached frame is computed again if its executor dies, so its plan holds all that went before it.
"""

import contextlib
import functools
import queue
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from patternmill.runtime.spark.actions import awaited

_ADAPTIVE = "spark.sql.adaptive.enabled"
#: Spark plans each job in time that grows with this. Past it, the plan is cut.
_MOST_STAGES = 64

_planning = threading.Lock()


class Held:
    """A DataFrame of chunks. `stages` counts those in its plan, each as often as it is read."""

    def __init__(self, frame: Any, stages: int) -> None:
        self.frame = frame
        self.stages = stages
        self._finalizer: Any = None

    def cache(self, *, on_cached_input: bool) -> None:
        """Keep the rows, once computed, for as long as this object lives."""
        if self.stages > _MOST_STAGES and (cut := _checkpointed(self.frame)) is not None:
            self.frame, self.stages = cut, 0
            return
        with _not_adaptive(self.frame.sparkSession) if on_cached_input else contextlib.nullcontext():
            self.frame = self.frame.persist()
        self._finalizer = weakref.finalize(self, _released().put, self.frame)

    def release(self) -> None:
        if self.keep():
            _unpersist(self.frame)

    def keep(self) -> bool:
        """Leave the frame cached from now on. Returns whether it was this object's to release."""
        return bool(self._finalizer and self._finalizer.detach())


@contextlib.contextmanager
def _not_adaptive(session: Any) -> Iterator[None]:
    """Spark prints each adaptive plan twice, so a chain of cached ones doubles its cost with every round."""
    with _planning:
        before = session.conf.get(_ADAPTIVE)
        session.conf.set(_ADAPTIVE, "false")
        try:
            yield
        finally:
            session.conf.set(_ADAPTIVE, before)


def _checkpointed(frame: Any) -> Any:
    """The rows without their plan. Only a checkpoint folder lets them outlast their executor."""
    reliable = frame.sparkSession.conf.get("spark.checkpoint.dir", None) is not None
    with contextlib.suppress(NotImplementedError):  # Connect 3.5 has neither
        return awaited(frame.sparkSession, frame.checkpoint if reliable else frame.localCheckpoint)
    return None


@functools.cache
def _released() -> queue.SimpleQueue[Any]:
    """Frames for a thread to unpersist: a finalizer may strike in the midst of another call to Spark."""
    frames: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            _unpersist(frames.get())

    threading.Thread(target=serve, name="patternmill-unpersist", daemon=True).start()
    return frames


def _unpersist(frame: Any) -> None:
    with contextlib.suppress(Exception):  # the session may have ended, and its cache with it
        frame.unpersist()
