"""Tests that need HDFS and YARN: scripts/with-cluster pytest tests/mapreduce/hadoop/on_cluster.py"""

import gc
import os
import random

import numpy as np
import pyarrow.fs as pafs
import pytest

import patternmill as pm
from patternmill.formats.hdfs import open_hdfs
from patternmill.mapreduce import Job, Numbers, PartFiles
from patternmill.puma import run_suite
from tests.interrupts import interrupted_once
from tests.mapreduce.hadoop import jobs
from tests.oracles import itemsets as oracle

NUMBERS = jobs.table(number=np.arange(1000))


@pytest.fixture(autouse=True)
def hdfs():
    assert "CLUSTER_DATA" in os.environ, "run these through scripts/with-cluster"
    system, _ = open_hdfs("hdfs:///")
    yield system
    gc.collect()
    assert not [name for name in names_in(system, "/tmp") if name.startswith("patternmill")]


def names_in(system, folder):
    return sorted(
        one.base_name for one in system.get_file_info(pafs.FileSelector(folder, allow_not_found=True))
    )


def test_mining_from_hdfs_to_hdfs(hdfs):
    chance = random.Random(0)
    baskets = [chance.sample(range(9), chance.randint(1, 6)) for _ in range(200)]
    hdfs.create_dir("/orders")
    for name, half in (("a #1.dat", baskets[:100]), ("b.dat", baskets[100:])):
        with hdfs.open_output_stream(f"/orders/{name}") as file:
            file.write("".join(" ".join(map(str, basket)) + "\n" for basket in half).encode())

    engine = pm.HadoopEngine(splits=2, reducers=1, force_shuffle=True)
    found = pm.mine_itemsets(pm.scan_baskets("hdfs:///orders/*.dat"), min_count=10, engine=engine)
    found.write("hdfs:///itemsets.parquet")

    assert "_SUCCESS" in names_in(hdfs, "/itemsets.parquet")
    saved = pm.load("hdfs:///itemsets.parquet")
    assert {row.items: row.count for row in saved} == oracle.itemsets(baskets, 10)
    assert (saved.run.engine, len(saved.run.rounds)) == ("hadoop", 2)


def test_the_embedded_engine_runs_puma_jobs_on_hdfs(hdfs):
    assert run_suite(
        "50KB", jobs=["grep", "kmeans", "terasort"], folder="hdfs:///puma", maps=3, reducers=2
    ).valid
    assert "puma" not in names_in(hdfs, "/")


def test_a_task_that_dies_once_counts_once(tmp_path):
    job = jobs.count_digits(jobs.dies_once, side=str(tmp_path / "died"), map_outputs={"copy": jobs.COUNTS})
    done = pm.HadoopEngine(splits=1, reducers=1).run(job, NUMBERS)
    assert (tmp_path / "died").exists()
    assert done.output.collect()["count"].to_pylist() == [100] * 10
    assert done.counters["numbers"] == len(done.named["copy"].collect()) == 1000


def test_a_failed_job_raises_the_error_of_the_task(hdfs):
    engine = pm.HadoopEngine(properties={"mapreduce.map.maxattempts": 1})
    with pytest.raises(ZeroDivisionError, match="in task 0"):
        engine.run(Job("fail", NUMBERS.schema, jobs.fails), Numbers(1), into=PartFiles("hdfs:///failed"))
    assert "failed" not in names_in(hdfs, "/")


def test_ctrl_c_kills_the_job(tmp_path):
    started = tmp_path / "pid"
    with interrupted_once(started.exists):
        pm.HadoopEngine().run(Job("hang", NUMBERS.schema, jobs.hangs, side=str(started)), Numbers(1))
    jobs.wait_for_end(started)


def test_what_hdfs_refuses_is_named(hdfs):
    with hdfs.open_output_stream("/a file") as file:
        file.write(b"1 2\n")
    with pytest.raises(pm.InputError, match=r"absent\.dat"):
        pm.read_baskets("hdfs:///absent.dat")
    with pytest.raises(pm.OutputError, match="not a directory"):
        pm.mine_itemsets([[1]], min_count=1).write("hdfs:///a file/itemsets.csv")
    with pytest.raises(pm.EngineError, match="Name another as work_dir"):
        pm.HadoopEngine(work_dir="hdfs:///a file").run(jobs.count_digits(), NUMBERS)
