"""Sending code and data through a SparkSession to its tasks."""

import functools
import hashlib
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from patternmill.runtime.shipping import pack, package_zip
from patternmill.runtime.spark import start
from patternmill.runtime.spark.actions import TOKEN, explained, is_connect

# Connect sends a closure again with every plan that descends from it.
_MOST_INLINE_BYTES = 64 << 10


class Link:
    """What is known of one session, and what has been sent through it."""

    _known: ClassVar[weakref.WeakKeyDictionary[Any, "Link"]] = weakref.WeakKeyDictionary()

    def __init__(self, session: Any) -> None:
        from pyspark import cloudpickle

        cloudpickle.register_pickle_by_value(start)  # type: ignore[no-untyped-call]
        self._session = weakref.proxy(session)
        self._connect = is_connect(session)
        self._artifacts: set[str] = set()
        self._version = hashlib.sha256(package_zip()).hexdigest()[:16]
        self._package = self._sent(package_zip())

    @classmethod
    def to(cls, session: Any) -> "Link":
        if session not in cls._known:
            with explained():
                cls._known[session] = cls(session)
        return cls._known[session]

    @property
    def slots(self) -> int:
        return self._connect_slots if self._connect else int(self._session.sparkContext.defaultParallelism)

    @functools.cached_property
    def _connect_slots(self) -> int:
        """Connect does not tell, but it cuts a range into that many partitions."""
        partitions = self._session.range(1 << 16).selectExpr("spark_partition_id() as number")
        return int(partitions.selectExpr("max(number) + 1").first()[0])

    def map_in_arrow(self, frame: Any, work: Callable[[Iterator[Any]], Iterator[Any]], schema: Any) -> Any:
        task = functools.partial(start.run_task, TOKEN, self._version, self._package, self._sent(pack(work)))
        # Spark answers a plan that equals a cached one from the cache, though the files may have changed.
        return frame.mapInArrow(_unique(task, uuid.uuid4().hex), schema)

    def _sent(self, content: bytes) -> start.Fetch:
        """A small function that gives this content in a task. Each executor fetches it once."""
        if len(content) <= _MOST_INLINE_BYTES:
            return functools.partial(bytes, content)
        if not self._connect:
            return functools.partial(start.read_broadcast, self._session.sparkContext.broadcast(content))
        name = f"patternmill-{hashlib.sha256(content).hexdigest()[:32]}.bin"
        if name not in self._artifacts:
            with tempfile.TemporaryDirectory(prefix="patternmill-") as folder:
                Path(folder, name).write_bytes(content)
                self._session.addArtifact(str(Path(folder, name)), file=True)
            self._artifacts.add(name)
        return functools.partial(start.read_artifact, name)


def _unique(task: Any, mark: str) -> Any:
    def patternmill_task(batches: Any, _mark: str = mark) -> Any:
        return task(batches)

    return patternmill_task
