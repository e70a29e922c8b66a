"""Finding the caller's SparkSession, or starting one."""

import contextlib
import os
import shutil
import sys
from typing import Any

from patternmill.errors import EngineError
from patternmill.runtime.spark.actions import gist
from patternmill.runtime.work import Work

# Any of these means that the user's own configuration says where Spark runs.
_CONFIGURED = ("SPARK_REMOTE", "SPARK_HOME", "SPARK_CONF_DIR", "PYSPARK_GATEWAY_PORT", "PYSPARK_SUBMIT_ARGS")
_LEAST_HEAP, _MOST_HEAP = 1 << 30, 8 << 30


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
