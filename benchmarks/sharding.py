"""`auto` in shards on the embedded engine: their balance, the cost model, and a file larger than memory."""

import statistics

import numpy as np

import patternmill as pm
from benchmarks import harness
from benchmarks.harness import Entry
from patternmill.data.generators import QuestBaskets
from patternmill.formats.generated import write_text
from patternmill.formats.output import atomic_output
from patternmill.runtime.work import Work

BALANCE = {"retail": ("retail.dat", 9), "online_retail": ("online_retail.dat", 62)}
SHARDS = 64
FILES = {"400MB": 10_400_000, "4GB": 104_000_000}
LIMIT, MOST_PEAK = 1_000_000_000, 1_250_000_000


class Watched(pm.LocalEngine):
    """Keeps the seconds of each reducer of each job."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.seconds = {}

    def run(self, job, data, **options):
        done = super().run(job, data, **options)
        self.seconds[job.name] = [task.seconds for task in done.tasks if task.stage == "reduce"]
        return done


def balance():
    """On one thread, so that no shard waits for another. Each shard's time is its best of five runs."""
    harness.print_header("Case", "Count", "Shards", "Mean (ms)", "Costliest (ms)", "Ratio", "At most 2x")
    for name, (file, min_count) in BALANCE.items():
        baskets, runs = pm.read_baskets(harness.shared_file("itemsets", file)), []
        for _ in range(5):
            engine = Watched(threads=1)
            pm.mine_itemsets(baskets, min_count=min_count, algorithm=pm.Auto(shards=SHARDS), engine=engine)
            runs.append(engine.seconds["mine shards"])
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
    harness.print_header("Shards", "Suffixes, model", "measured", "Shuffled MB, model", "measured")
    for shards in (4, 16, 64, 256):
        suffixes = nbytes = 0
        for length, rows in enumerate(lengths):
            sent = rows * (1 - 1 / shards) ** np.arange(length)
            suffixes, nbytes = (
                suffixes + sent.sum(),
                nbytes + (sent * (3 + 2 * np.arange(length, 0, -1))).sum(),
            )
        engine = pm.LocalEngine(memory_limit="8GB", splits=2)
        step = pm.mine_itemsets(baskets, 0.001, algorithm=pm.Auto(shards=shards), engine=engine).run.rounds[
            -1
        ]
        megabytes = (f"{size / 1e6:.0f}" for size in (nbytes, step.bytes_shuffled))
        harness.print_row(step.counters["shards"], int(suffixes), step.records_shuffled, *megabytes)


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
        rounds = ", ".join(f"{step.name} {step.seconds:.1f} s" for step in run.rounds)
        last = run.rounds[-1]
        harness.print_row(
            FILES[name],
            f"{path.stat().st_size / 1e9:.2f}",
            itemsets,
            timing,
            f"{timing.peak_bytes / 1e9:.2f}",
            "met" if timing.peak_bytes <= MOST_PEAK else "SHORT",
            f"{rounds} ({last.counters['shards']} shards, {last.bytes_shuffled / 1e6:.0f} MB shuffled)",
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
    if files := [name for name in cases if name in FILES]:
        larger_than_memory(files)
