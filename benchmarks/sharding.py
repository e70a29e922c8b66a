"""`auto` in shards on the embedded engine: their balance, the cost model, and a file larger than memory."""

import statistics
from collections import Counter
from dataclasses import replace

import numpy as np

import patternmill as pm
from benchmarks import harness
from benchmarks.harness import Entry
from patternmill.data.generators import QuestBaskets
from patternmill.data.query import Search
from patternmill.formats.generated import write_text
from patternmill.formats.output import atomic_output
from patternmill.itemsets.database import Ranking
from patternmill.itemsets.jobs.preparation import take_census
from patternmill.itemsets.jobs.sharding import ShardPlan
from patternmill.itemsets.jobs.shards import Routing, survey
from patternmill.results.quota import Log
from patternmill.runtime.work import Work

BALANCE = {"retail": ("retail.dat", 9), "online_retail": ("online_retail.dat", 62)}
SHARDS = 64
FILES = {"400MB": 10_400_000, "4GB": 104_000_000}
LIMIT, MOST_PEAK = 1_000_000_000, 1_250_000_000


class Watched(pm.LocalEngine):
    """Keeps the seconds that each shard took, and the bytes that it was sent."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.seconds, self.received = [], Counter()

    def run(self, job, data, **options):
        if job.name != "mine shards":
            return super().run(job, data, **options)

        def weighed(batches, task):
            for rows in batches:
                self.received[task.number] += rows.nbytes
                yield rows

        done = super().run(
            replace(job, reduce=lambda batches, task: job.reduce(weighed(batches, task), task)),
            data,
            **options,
        )
        self.seconds += [task.seconds for task in done.tasks if task.stage == "reduce"]
        return done


def balance():
    """On one thread, so that no shard waits for another. Each shard's time is its best of five runs."""
    harness.print_header("Case", "Count", "Shards", "Mean (ms)", "Costliest (ms)", "Ratio", "At most 2x")
    for name, (file, min_count) in BALANCE.items():
        baskets, runs = pm.read_baskets(harness.shared_file("itemsets", file)), []
        for _ in range(5):
            engine = Watched(threads=1)
            pm.mine_itemsets(baskets, min_count=min_count, algorithm=pm.Auto(shards=SHARDS), engine=engine)
            runs.append(engine.seconds)
        shards = 1000 * np.min(runs, axis=0)
        mean, most = statistics.fmean(shards), max(shards)
        verdict = "met" if most <= 2 * mean else "SHORT"
        harness.print_row(
            name, min_count, len(shards), f"{mean:.2f}", f"{most:.2f}", f"{most / mean:.2f}x", verdict
        )


def cost_model():
    """The model of docs/cluster.md beside measured runs, on a million Quest T10I4 baskets at 0.1%."""
    baskets = QuestBaskets(count=1_000_000).to_baskets()
    frequent = baskets.item_counts() >= len(baskets) // 1000
    lengths = np.bincount(baskets.rows.row_sums(frequent[baskets.rows.values]))
    columns = ("Suffixes", "Shuffle (MB)", "Largest shard (MB)")
    harness.print_header("Shards", *(name for column in columns for name in (f"{column}, model", "measured")))
    for shards in (4, 16, 64, 256):
        suffixes = nbytes = 0
        for length, rows in enumerate(lengths):
            sent = rows * (1 - 1 / shards) ** np.arange(length)
            suffixes += sent.sum()
            nbytes += (sent * (3 + 2 * np.arange(length, 0, -1))).sum()
        engine = Watched(memory_limit="8GB", splits=2)
        found = pm.mine_itemsets(baskets, 0.001, algorithm=pm.Auto(shards=shards), engine=engine)
        _, step = found.run.rounds
        sizes = (nbytes, step.bytes_shuffled, nbytes / shards, max(engine.received.values()))
        megabytes = (f"{size / 1e6:.3g}" for size in sizes)
        harness.print_row(step.counters["shards"], int(suffixes), step.records_shuffled, *megabytes)


def plan_for_a_billion():
    """What the planner makes of a million baskets' counts times 1,000, for tasks of Spark's default size."""
    scale, engine = 1000, pm.LocalEngine()
    census = take_census(QuestBaskets(count=1_000_000).to_baskets(), engine, Log(), is_round=True)
    ids = Ranking.of(census.counts, Search(1000)).ids
    plan, surveys = ShardPlan(len(ids), ids[:0], Search(1000 * scale), 768_000_000), []
    while nodes := plan.unsurveyed():
        totals, step = survey(census, Routing(census.values_of(ids), ids[:0], plan.routes_to_survey(nodes)))
        surveys.append(step.candidates)
        for node, (counts, sizes) in zip(nodes, scale * totals.transpose(0, 2, 1), strict=True):
            plan.settle(node, counts, sizes)
    harness.print_header("Frequent items", "Cells of each survey", "Prefixes", "Shards")
    # The first survey stands in for the count of items.
    harness.print_row(len(ids), surveys[1:], len(plan.nodes) - 1, len(plan.routes_to_shards(1600)[1]))


def quest_file(count):
    path = harness.INPUTS / f"quest-{count}.dat"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(path) as sink:
            write_text(QuestBaskets(count=count), sink, Work())
    return path


def mine_file(path):
    pm.mine_itemsets(pm.scan_baskets(quest_file(20_000)), 0.01, memory_limit="4MB")  # loads the kernels
    return Entry(
        lambda: pm.mine_itemsets(pm.scan_baskets(path), 0.001, memory_limit=LIMIT),
        lambda found: (len(found), found.run),
    )


def larger_than_memory(names):
    harness.print_header(
        "Baskets", "File (GB)", "Itemsets", "Seconds", "Peak (GB)", "Within 1.25 GB", "Rounds"
    )
    seconds = []
    for name in names:
        path = quest_file(FILES[name])
        timing = harness.measure(mine_file, path, repeats=1)
        seconds.append(timing.seconds)
        itemsets, run = timing.answer
        rounds = (
            f"{step.name} {step.seconds:.1f} s, {step.bytes_shuffled / 1e6:.0f} MB" for step in run.rounds
        )
        harness.print_row(
            FILES[name],
            f"{path.stat().st_size / 1e9:.2f}",
            itemsets,
            timing,
            f"{timing.peak_bytes / 1e9:.2f}",
            "met" if timing.peak_bytes <= MOST_PEAK else "SHORT",
            f"{'; '.join(rounds)}; {run.rounds[-1].counters['shards']} shards",
        )
    if len(seconds) == 2:
        growth = seconds[1] / seconds[0]
        print(
            f"\nTen times the rows: {growth:.1f}x the time (target 12x: {'met' if growth <= 12 else 'SHORT'})"
        )


if __name__ == "__main__":
    cases = harness.chosen(["balance", "model", *FILES], __doc__)
    if "balance" in cases:
        balance()
    if "model" in cases:
        cost_model()
        plan_for_a_billion()
    if files := [name for name in cases if name in FILES]:
        larger_than_memory(files)
