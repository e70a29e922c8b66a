"""From the `engine` keyword to an engine."""

import importlib
from typing import Any

from patternmill.errors import OptionError, check_choice
from patternmill.formats.scan import Scan
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine
from patternmill.runtime.work import Work

_CLASSES = {
    "local": "LocalEngine",
    "spark": "SparkEngine",
    "hadoop": "HadoopEngine",
    "mongodb": "MongoEngine",
}


def resolve_engine(
    engine: str | Engine | None, data: Any = None, work: Work | None = None, **settings: Any
) -> Engine:
    """The engine for one call. Given none, it is that of the data: Spark for a Spark DataFrame.

    `settings` go to an engine that is given by name.
    """
    session = data.sparkSession if is_spark_frame(data) else None
    session = data.spark_session if isinstance(data, Scan) else session
    if engine is None:
        engine = data.engine if isinstance(data, Dataset) else "local" if session is None else "spark"
    if not isinstance(engine, Engine):
        check_choice("engine", engine, _CLASSES)
        kind = getattr(importlib.import_module(f"{__package__}.{engine}"), _CLASSES[engine])
        engine = kind(session, **settings) if engine == "spark" else kind(**settings)
        assert isinstance(engine, Engine)
    if session is not None and engine.name != "spark":
        raise OptionError(f"A Spark DataFrame needs the spark engine, not the {engine.name} engine.")
    return engine if work is None else engine.using(work)


def is_spark_frame(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql") and type(data).__name__ == "DataFrame"
