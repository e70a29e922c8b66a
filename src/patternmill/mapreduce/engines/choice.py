"""From the `engine` keyword to an engine."""

import importlib
from typing import Any

from patternmill.errors import OptionError, check_choice
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine
from patternmill.runtime.work import Work

_CLASSES = {
    "local": "LocalEngine",
    "spark": "SparkEngine",
    "hadoop": "HadoopEngine",
    "mongodb": "MongoEngine",
}


def resolve_engine(engine: str | Engine | None, data: Any = None, work: Work | None = None) -> Engine:
    """The engine for one call. Given none, it is that of the data: Spark for a Spark DataFrame."""
    frame = spark_frame_in(data)
    if engine is None:
        engine = data.engine if isinstance(data, Dataset) else "local" if frame is None else "spark"
    if not isinstance(engine, Engine):
        check_choice("engine", engine, _CLASSES)
        kind = getattr(importlib.import_module(f"{__package__}.{engine}"), _CLASSES[engine])
        engine = kind(frame.sparkSession) if engine == "spark" and frame is not None else kind()
        assert isinstance(engine, Engine)
    if frame is not None and engine.name != "spark":
        raise OptionError(f"A Spark DataFrame needs the spark engine, not the {engine.name} engine.")
    return engine if work is None else engine.using(work)


def spark_frame_in(data: Any) -> Any:
    """The Spark DataFrame that this is, or that this scan describes; otherwise None."""
    if is_spark_frame(data):
        return data
    frame = getattr(data, "frame", None) if hasattr(type(data), "splits") else None
    return frame if is_spark_frame(frame) else None


def is_spark_frame(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql") and type(data).__name__ == "DataFrame"
