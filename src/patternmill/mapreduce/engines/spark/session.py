"""The driver's side of a SparkSession: finding one, and sending code and data through it."""

import contextlib
import functools
import hashlib
import os
import shutil
import sys
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from patternmill.errors import EngineError
from patternmill.mapreduce.engines.spark import start
from patternmill.mapreduce.engines.spark.actions import TOKEN, explained, gist, is_connect
from patternmill.mapreduce.shipping import package_zip
from patternmill.mapreduce.tasks import pack
from patternmill.runtime.work import Work

# Any of these means that the user's own configuration says where Spark runs.
_CONFIGURED = ("SPARK_REMOTE", "SPARK_HOME", "SPARK_CONF_DIR", "PYSPARK_GATEWAY_PORT", "PYSPARK_SUBMIT_ARGS")
_LEAST_HEAP, _MOST_HEAP = 1 << 30, 8 << 30
# Connect sends a closure again with every plan that descends from it.
_MOST_INLINE_BYTES = 64 << 10


def find_session(work: Work) -> Any:
    """The caller's session or, failing that, a new one: on this machine, unless configured otherwise."""
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise EngineError("The Spark engine needs pyspark: pip install 'patternmill[spark]'.") from None
    with contextlib.suppress(PySparkException):
        return SparkSession.active()
    if not ("SPARK_REMOTE" in os.environ or "JAVA_HOME" in os.environ or shutil.which("java")):
        raise EngineError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    settings: dict[str, Any] = {"spark.app.name": "patternmill"}
    if not any(name in os.environ for name in _CONFIGURED):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings |= {
            "spark.master": f"local[{work.threads},2]",  # a task that fails is tried once more
            "spark.driver.memory": f"{min(max(work.memory_limit // 2, _LEAST_HEAP), _MOST_HEAP) >> 20}m",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": str(work.progress).lower(),
            "spark.log.level": "OFF",  # errors are raised; Spark would also print each with its Java stack
        }
    try:
        return SparkSession.builder.config(map=settings).getOrCreate()
    except Exception as error:
        raise EngineError(f"Spark did not start: {gist(error)}") from error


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
        return int(self._session.range(1 << 16).selectExpr("max(spark_partition_id()) + 1").first()[0])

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
