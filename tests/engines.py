"""Fixtures that run a test on every engine, with varied splits and reducers and the shuffle forced."""

import functools
import importlib.util
import os
import shutil
import sys

import pytest

from patternmill.mapreduce import LocalEngine
from tests.needs import need

LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.hadoop.fs.viewfs.mounttable.tests.linkFallback": "file:///",
    # Short runs are over before the optimising compiler pays off.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}
#: Put before an absolute local path, this names it through a file system of Hadoop's that pyarrow lacks.
ONLY_SPARK_REACHES = "viewfs://tests"
LOCAL_SHAPES = [(1, 1), (3, 2), (11, 5)]
REMOTE_KINDS = ["spark", "hadoop"]


def need_spark():
    need(importlib.util.find_spec("pyspark"), "pyspark, for the Spark engine")
    need(shutil.which("java") or os.environ.get("JAVA_HOME"), "Java, for the Spark engine")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable


@functools.cache
def _spark_session():
    from pyspark.sql import SparkSession

    # The second number lets a failed task run again, as it does on a cluster.
    return SparkSession.builder.master("local[2,2]").config(map=LOOPBACK).getOrCreate()


@pytest.fixture
def spark():
    """One session for all tests of a process."""
    need_spark()
    return _spark_session()


def _make(kind, request, **settings):
    settings = {"force_shuffle": True} | settings
    if kind == "local":
        return LocalEngine(**settings)
    if kind == "spark":
        from patternmill.mapreduce.engines.spark import SparkEngine

        need_spark()
        return SparkEngine(_spark_session(), **settings)
    from tests.hadoop import hadoop_engine

    return hadoop_engine(request, **settings)


def _case(kind, *shape):
    marks = [] if kind == "local" else [getattr(pytest.mark, kind)]
    return pytest.param((kind, *shape), marks=marks, id="-".join(map(str, (kind, *shape))))


@pytest.fixture(params=[_case(kind) for kind in ("local", *REMOTE_KINDS)])
def make_engine(request):
    """Makes engines of one kind from their settings."""
    return functools.partial(_make, request.param[0], request)


_LOCAL_CASES = [_case("local", *shape) for shape in LOCAL_SHAPES]


@pytest.fixture(params=_LOCAL_CASES + [_case(kind, 3, 2) for kind in REMOTE_KINDS])
def engine(request):
    kind, splits, reducers = request.param
    return _make(kind, request, splits=splits, reducers=reducers)


@pytest.fixture(params=_LOCAL_CASES)
def local_engine(request):
    _, splits, reducers = request.param
    return _make("local", request, splits=splits, reducers=reducers)
