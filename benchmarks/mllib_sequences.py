"""`auto` against MLlib's PrefixSpan, on one warm SparkSession, from a cached DataFrame to a count.

MLlib is cut off after MLLIB_SECONDS (600 unless set), and its time is then a lower bound.
"""

import time

import pyarrow as pa

import patternmill as pm
from benchmarks import harness
from benchmarks.mllib import cached_frame, cut_short, start_spark
from patternmill.data.generators import QuestSequences

CASES = {"Kosarak70k": 140, "LEVIATHAN": 59}
SEQUENCE = pa.list_(pa.list_(pa.int32()))
TARGET = 10


def ours(frame, min_count, repeats=3):
    timings = []
    for _ in range(repeats):
        started = time.perf_counter()
        count = len(pm.mine_sequences(pm.scan_sequences(frame, item="items"), min_count=min_count))
        timings.append(harness.Timing(time.perf_counter() - started, answer=count))
    return min(timings)


def mllib(frame, min_count):
    from pyspark.ml.fpm import PrefixSpan

    miner = PrefixSpan(
        sequenceCol="items", minSupport=(min_count - 0.5) / frame.count(), maxPatternLength=1000
    )
    return cut_short(frame.sparkSession, lambda: miner.findFrequentSequentialPatterns(frame).count())


def main():
    names = harness.chosen(CASES, __doc__)
    spark = start_spark()
    warm_up = cached_frame(
        spark, QuestSequences(count=5000, items=500, patterns=200).to_sequences(), SEQUENCE
    )
    ours(warm_up, 250)
    mllib(warm_up, 250)
    harness.print_header("Case", "Count", "Patterns", "auto (s)", "MLlib (s)", "Ratio")
    ratios = []
    for name in names:
        data, min_count = pm.read_sequences(harness.shared_file("sequences", f"{name}.spmf")), CASES[name]
        frame = cached_frame(spark, data, SEQUENCE)
        auto, peer = ours(frame, min_count), mllib(frame, min_count)
        in_memory = harness.Timing(0, answer=len(pm.mine_sequences(data, min_count=min_count)))
        harness.check_agreement(name, {"auto": auto, "MLlib": peer, "in memory": in_memory})
        ratios.append(peer.seconds / auto.seconds)
        harness.print_row(
            name, min_count, auto.answer, auto, peer, f"{'over ' * peer.cut_off}{ratios[-1]:.1f}x"
        )
        frame.unpersist()
    harness.print_verdict("auto over MLlib's PrefixSpan", ratios, least_target=TARGET)


if __name__ == "__main__":
    main()
