"""What is particular to Spark, on the session of the test process."""

import contextlib
import functools
import itertools
import os
import signal
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import patternmill as pm
from patternmill.mapreduce import (
    ByColumn,
    Hash,
    Job,
    Numbers,
    PartFiles,
    TextFiles,
    resolve_engine,
    sum_by_key,
    text_blocks,
)
from patternmill.mapreduce.engines.spark import dataset as spark_dataset
from patternmill.mapreduce.engines.spark import worker
from patternmill.mapreduce.engines.spark.placement import gathered
from patternmill.mapreduce.parts import read_extra
from tests.engines import ONLY_SPARK_REACHES

pytestmark = pytest.mark.spark

NUMBERS = pa.schema([("number", pa.int64())])


def soon(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def cached(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


def test_a_data_frame_implies_spark_and_its_output_is_cached_while_in_use(spark):
    frame = spark.range(0, 30_000, 1, 3).selectExpr("id % 2 as `a.key`", "id as nbytes")
    schema = pa.schema([("a.key", pa.int64()), ("nbytes", pa.int64())])
    with pytest.raises(pm.OptionError, match="needs the spark engine"):
        resolve_engine("local", frame)
    before = cached(spark)

    done = resolve_engine(None, frame).run(Job("sum", schema, key="a.key", combine=sum_by_key), frame)

    sums = done.output.collect().sort_by([("nbytes", "ascending")])["nbytes"].to_pylist()
    assert sums == [sum(range(0, 30_000, 2)), sum(range(1, 30_000, 2))]
    assert done.round.records_shuffled == 6
    [added] = cached(spark) - before
    del done
    assert soon(lambda: added not in cached(spark))


@pytest.mark.parametrize(("partitions", "tasks"), [(8, 8), (10, 3)])
def test_each_spark_task_gets_a_run_of_partitions(spark, partitions, tasks):
    chunks = spark.range(partitions).selectExpr("int(id) as partition", "0 channel", "0 task", "0 chunk")
    placed = gathered(chunks, partitions, tasks).selectExpr("partition", "spark_partition_id()").collect()
    assert list(map(tuple, placed)) == [
        (number, number * tasks // partitions) for number in range(partitions)
    ]


def test_wide_rows_and_large_partitions_come_back_whole(spark, monkeypatch):
    monkeypatch.setattr(spark_dataset, "_FETCH_BYTES", 9 << 20)
    cells = [np.random.default_rng(size).bytes(size) for size in (5, 17 << 20, 0, 40_000)]
    table = pa.table({"home": [0, 1, 3, 4], "cell": cells})
    job = Job("wide", table.schema, partitioner=ByColumn("home", 5))
    assert pm.SparkEngine(spark, splits=2).run(job, table).output.collect().equals(table)


def fail_once(batches, task):
    task.count("runs")
    yield from batches
    with contextlib.suppress(FileExistsError):
        task.side.mkdir()
        raise OSError("a passing fault")


def test_a_task_that_fails_once_counts_once(spark, tmp_path):
    job = Job("flaky", NUMBERS, key="number", reduce=fail_once, side=tmp_path / "failed")
    done = pm.SparkEngine(spark, reducers=1).run(job, Numbers(3), into=PartFiles(tmp_path / "out"))
    assert (tmp_path / "failed").exists()
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["_SUCCESS", "part-00000.parquet"]
    assert pq.read_table(tmp_path / "out")["number"].to_pylist() == [0, 1, 2]
    assert done.counters["runs"] == 1


def test_a_mapper_that_is_run_again_sends_the_same_bytes():
    orders = worker.Orders(Job("sum", NUMBERS, key="number", partitioner=Hash(2)), None, 10**8)
    read = functools.partial(worker.read_splits, Numbers(3).splits(3), 0)
    first, again = (list(worker.map_stage(read, orders, [pa.record_batch({"id": [0, 1, 2]})])) for _ in "12")
    assert first == again != []


def test_a_task_stops_before_its_executor_s_disk_is_full(monkeypatch):
    monkeypatch.setattr(worker, "disk_room", lambda folder: 10**6)
    job = Job("endless", NUMBERS, lambda *_: itertools.repeat(pa.table({"number": np.arange(10**6)})))
    read = functools.partial(worker.read_splits, Numbers(1).splits(1), 0)
    with pytest.raises(pm.EngineError, match="would fill an executor's disk"):
        list(worker.map_stage(read, worker.Orders(job, None, 10**8), [pa.record_batch({"id": [0]})]))


def import_what_is_missing(batches, task):
    import some_library_of_the_job  # noqa: F401


def test_what_executors_lack_is_named_and_a_failed_job_caches_nothing(spark):
    before = cached(spark)
    job = Job("lack", NUMBERS, key="number", reduce=import_what_is_missing, map_outputs={"kept": NUMBERS})
    with pytest.raises(pm.EngineError, match="executors lack some_library_of_the_job"):
        pm.SparkEngine(spark, reducers=1).run(job, Numbers(1))
    assert soon(lambda: cached(spark) <= before)


def parse_numbers(batches, task):
    for block in text_blocks(batches):
        yield pa.table({"number": list(map(int, block.data.tobytes().split()))})


def test_rows_that_are_lost_never_come_back_different(spark, tmp_path):
    (tmp_path / "numbers").write_text("1\n2\n")
    engine, job, source = pm.SparkEngine(spark), Job("parse", NUMBERS, parse_numbers), TextFiles(tmp_path)
    first = engine.run(job, source).output
    (tmp_path / "numbers").write_text("1\n3\n")
    assert engine.run(job, source, fetch=True).output.collect()["number"].to_pylist() == [1, 3]
    assert first.collect()["number"].to_pylist() == [1, 2]

    spark.catalog.clearCache()
    for use in (first.collect, lambda: first.write(tmp_path / "out")):
        with pytest.raises(pm.EngineError, match="came out differently"):
            use()


def test_a_file_system_that_only_spark_reaches_is_written(spark, tmp_path):
    into = PartFiles(f"{ONLY_SPARK_REACHES}{tmp_path}/out", extras={"_about": b"this"})
    engine, job = pm.SparkEngine(spark, cache=False), Job("copy", NUMBERS)
    assert engine.run(job, Numbers(3), into=into).counters["rows written"] == 3
    assert pq.read_table(tmp_path / "out")["number"].to_pylist() == [0, 1, 2]
    assert (tmp_path / "out" / "_SUCCESS").exists()
    assert read_extra(tmp_path / "out", "_about") == b"this"
    with pytest.raises(pm.OutputError, match="already exists"):
        engine.run(job, Numbers(1), into=into)


def test_a_plan_that_doubles_with_each_round_is_cut(spark):
    engine, job = pm.SparkEngine(spark, reducers=1), Job("sum", NUMBERS, key="number", combine=sum_by_key)
    dataset = engine.run(job, Numbers(1)).output
    stages = []
    for _ in range(3):
        dataset = engine.run(job, [dataset] * 3).output
        stages.append(dataset.held.stages)
    assert stages == [8, 26, 0]
    assert dataset.collect()["number"].to_pylist() == [0]
    assert spark.conf.get("spark.sql.adaptive.enabled") == "true"


def never_end(batches, task):
    task.side.touch()
    time.sleep(600)


def test_ctrl_c_cancels_the_job_and_leaves_no_output(spark, tmp_path):
    def press_ctrl_c():
        if soon((tmp_path / "started").exists):
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press_ctrl_c).start()
    job = Job("endless", NUMBERS, never_end, side=tmp_path / "started")
    with pytest.raises(KeyboardInterrupt):
        pm.SparkEngine(spark).run(job, Numbers(1), into=PartFiles(tmp_path / "out"))
    assert not (tmp_path / "out").exists()
    assert soon(lambda: not spark.sparkContext.statusTracker().getActiveJobsIds())
