"""`auto` against MLlib's FPGrowth, on one warm SparkSession, from a cached DataFrame to a count.

MLlib is cut off after MLLIB_SECONDS (600 unless set), and its time is then a lower bound.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq

import patternmill as pm
from benchmarks import harness
from benchmarks.harness import Timing
from patternmill.data.generators import QuestBaskets

CASES = {
    "chess": ("chess.dat", 1279),
    "belgian-retail": ("retail.dat", 9),
    "online": ("online_retail.dat", 62),
    "quest": (None, 1000),
}
BASKET = pa.list_(pa.int32())
CUT_OFF = float(os.environ.get("MLLIB_SECONDS", 600))
SETTINGS = {
    "spark.driver.memory": "8g",
    "spark.driver.extraJavaOptions": "-Xss64m",  # MLlib recurses once for each item of a basket
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def start_spark():
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    spark = SparkSession.builder.master("local[*]").config(map=SETTINGS).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def cached_frame(spark, data, kind=BASKET):
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table({"items": data.to_arrow().cast(kind)}), f"{folder}/b.parquet")
        frame = spark.read.parquet(folder).repartition(spark.sparkContext.defaultParallelism).cache()
        frame.count()
    return frame


def ours(frame, min_count, force_shuffle, repeats=2):
    timings = []
    for _ in range(repeats):
        started = time.perf_counter()
        engine = pm.SparkEngine(frame.sparkSession, force_shuffle=force_shuffle)
        count = len(
            pm.mine_itemsets(pm.scan_baskets(frame, item="items"), min_count=min_count, engine=engine)
        )
        timings.append(Timing(time.perf_counter() - started, answer=count))
    return min(timings)


def mllib(frame, min_count):
    from pyspark.ml.fpm import FPGrowth

    miner = FPGrowth(itemsCol="items", minSupport=(min_count - 0.5) / frame.count())
    return cut_short(frame.sparkSession, lambda: miner.fit(frame).freqItemsets.count())


def cut_short(spark, run):
    """Time `run`, which returns a count, for at most CUT_OFF seconds."""
    timer = threading.Timer(CUT_OFF, spark.sparkContext.cancelAllJobs)
    started = time.perf_counter()
    timer.start()
    try:
        count = run()
    except Exception:
        if time.perf_counter() - started < CUT_OFF:
            raise
        return Timing(CUT_OFF, cut_off=True)
    finally:
        timer.cancel()
    return Timing(time.perf_counter() - started, answer=count)


def race(name):
    spark = start_spark()
    warm_up = cached_frame(spark, QuestBaskets(count=5000).to_baskets())
    ours(warm_up, 25, force_shuffle=True)
    mllib(warm_up, 25)
    file, min_count = CASES[name]
    baskets = (
        pm.read_baskets(harness.shared_file("itemsets", file)) if file else QuestBaskets(10**6).to_baskets()
    )
    frame = cached_frame(spark, baskets)
    in_memory = Timing(0, answer=pm.count_itemsets(baskets, min_count=min_count))
    timings = {"auto": ours(frame, min_count, False), "forced": ours(frame, min_count, True)}
    timings["MLlib"] = mllib(frame, min_count)
    harness.check_agreement(name, timings | {"in memory": in_memory})
    return timings


def main():
    names = harness.chosen(CASES, __doc__)
    harness.print_header(
        "Case", "Count", "Itemsets", "auto (s)", "shuffle forced (s)", "MLlib (s)", "Ratio", "forced"
    )
    ratios = {"auto": [], "forced": []}
    for name in names:
        # Each case has a JVM of its own, since tasks that were cut off may run on.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            timings = process.submit(race, name).result()
        peer, (file, min_count) = timings["MLlib"], CASES[name]
        for way, found in ratios.items():
            found.append(peer.seconds / timings[way].seconds)
        shown = [f"{'over ' if peer.cut_off else ''}{found[-1]:.1f}x" for found in ratios.values()]
        itemsets = timings["auto"].answer
        harness.print_row(file or "Quest T10I4, a million", min_count, itemsets, *timings.values(), *shown)
    harness.print_verdict("auto over MLlib", ratios["auto"], 10, 3)
    harness.print_verdict("With the shuffle forced", ratios["forced"])


if __name__ == "__main__":
    main()
