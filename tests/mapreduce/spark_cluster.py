"""Run by test_spark_cluster.py: a driver with executor processes, first classic and then through Connect.

Its functions travel by value, as those of a user's script do. It prints what it saw as JSON.
"""

import contextlib
import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from pyspark.sql import SparkSession

import patternmill as pm
from patternmill.mapreduce import Job, Numbers, sum_by_key
from tests.engines import LOOPBACK

FOLDER, DRIVER = Path(sys.argv[1]), os.getpid()
KILLED = FOLDER / "killed"
SUMS = pa.schema([("key", pa.int64()), ("sum", pa.int64())])
SHOP = [["milk", "bread"], ["bread", "tea"], ["bread", "milk", "jam"]]
PLACES = pa.schema([("package", pa.string()), ("executor", pa.int64())])


def own_executor():
    """The executor above this task, which must itself descend from this script."""
    above = psutil.Process().parents()
    assert DRIVER in [process.pid for process in above]
    return next(process for process in above if any("ExecutorBackend" in word for word in process.cmdline()))


def look_up(batches, task):
    import patternmill

    for rows in batches:
        ids = rows["id"].to_numpy()
        yield pa.table({"key": ids % 5, "sum": task.side[ids]})
    yield "places", pa.table({"package": [patternmill.__file__], "executor": [own_executor().pid]})


def in_any_order(batches, task):
    """As rows come out of a user's own groupBy."""
    for rows in batches:
        zeros = rows.set_column(1, "sum", [[0] * len(rows)])
        yield from (zeros, rows) if KILLED.exists() else (rows, zeros)


def kill_an_executor_once(batches, task):
    yield from batches
    with contextlib.suppress(FileExistsError):
        KILLED.mkdir()
        own_executor().send_signal(signal.SIGKILL)
        os._exit(1)


def refuse(batches, task):
    raise pm.InputError("Line 3 is broken.")


def sums_on(session, side_size):
    job = Job(
        "sum",
        SUMS,
        look_up,
        key="key",
        combine=sum_by_key,
        map_outputs={"places": PLACES},
        side=np.arange(side_size),
    )
    return pm.SparkEngine(session, reducers=4).run(job, session.range(0, 1000, 1, 4))


def as_dict(dataset):
    return dict(zip(*dataset.collect().to_pydict().values(), strict=True))


def on_classic(session):
    while session.sparkContext._jsc.sc().getExecutorMemoryStatus().size() < 3:  # the driver is one
        time.sleep(0.1)
    first = sums_on(session, 500_000)
    places = first.named["places"].collect().to_pydict()
    job = Job(
        "again",
        SUMS,
        in_any_order,
        key="key",
        combine=sum_by_key,
        combine_in_mapper=False,
        reduce=kill_an_executor_once,
    )
    second = first.output.engine.run(job, first.output)
    return {
        "places": places,
        "killed": KILLED.exists(),
        "sums after the kill": as_dict(second.output),
        "rows shuffled": second.round.records_shuffled,
        "earlier sums after the kill": as_dict(first.output),
    }


def on_connect(session):
    engine = pm.SparkEngine(session)
    seen = {"slots": engine.slots, "sums": as_dict(sums_on(session, 17_000_000).output)}  # 136 MB
    try:
        engine.run(Job("refuse", SUMS, refuse), Numbers(1))
    except pm.InputError as error:
        seen["error"] = str(error)
    rows = session.createDataFrame([(basket,) for basket in SHOP], "items array<string>")
    rules = pm.mine_rules(pm.scan_baskets(rows, item="items"), min_count=2, min_confidence=1)
    seen["rules"] = [row[:3] for row in rules.to_spark().collect()]
    return seen


del os.environ["PYTHONPATH"]  # the executors would inherit it, and find the package there
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
settings = LOOPBACK | {
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.port": port,
    "spark.executor.extraJavaOptions": LOOPBACK["spark.driver.extraJavaOptions"],
    "spark.shuffle.io.maxRetries": 0,  # a dead executor need not be asked again
    "spark.locality.wait": 0,
}
classic = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
with classic:
    report = {"classic": on_classic(classic)}
    # A client that outlives its server keeps retrying at exit.
    with SparkSession.Builder().remote(f"sc://127.0.0.1:{port}").create() as client:
        report["connect"] = on_connect(client)
(FOLDER / "report.json").write_text(json.dumps(report))
