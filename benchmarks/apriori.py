"""The published algorithms: `apriori` against efficient-apriori, and `apriori-s` where its paper ran out."""

import numpy as np

import patternmill as pm
from benchmarks import harness
from benchmarks.harness import Entry

RACES = {"chess": ("chess.dat", 2557), "T10I4D100K": ("T10I4D100K.dat", 500)}
POWER_SET_MEMORY = 2_000_000_000


def ours(file, min_count):
    rows = harness.fimi_lists(harness.shared_file("itemsets", file))
    pm.mine_itemsets(rows, min_count=min_count, algorithm="apriori").to_arrow()  # loads the kernels
    return Entry(
        lambda: pm.mine_itemsets(rows, min_count=min_count, algorithm="apriori").to_arrow(),
        lambda table: (len(table), sum(table["count"].to_pylist())),
    )


def efficient_apriori(file, min_count):
    from efficient_apriori.itemsets import itemsets_from_transactions

    rows = harness.fimi_lists(harness.shared_file("itemsets", file))
    return Entry(
        lambda: itemsets_from_transactions(rows, (min_count - 0.5) / len(rows), max_length=100)[0],
        lambda levels: (
            sum(map(len, levels.values())),
            sum(sum(level.values()) for level in levels.values()),
        ),
    )


def power_set(algorithm):
    """10,000 baskets of 1 to 20 of 30 items, at 5%."""
    chance = np.random.default_rng(0)
    rows = [chance.choice(30, length, replace=False).tolist() for length in chance.integers(1, 21, 10_000)]
    pm.mine_itemsets([list(range(9))], min_count=1, algorithm=algorithm)
    return Entry(
        lambda: pm.mine_itemsets(rows, 0.05, algorithm=algorithm, memory_limit=POWER_SET_MEMORY * 3 // 4),
        lambda found: ((len(found), sum(row.count for row in found)), found.run.rounds[-1]),
    )


def race(names):
    harness.print_header("Case", "Count", "Itemsets", "apriori (s)", "efficient-apriori (s)", "Ratio")
    ratios = []
    for name in names:
        mine = harness.measure(ours, *RACES[name], repeats=5)
        peer = harness.measure(efficient_apriori, *RACES[name])
        harness.check_agreement(name, {"ours": mine, "peer": peer})
        ratios.append(peer.seconds / mine.seconds)
        harness.print_row(name, RACES[name][1], mine.answer[0], mine, peer, f"{ratios[-1]:.0f}x")
    harness.print_verdict("apriori over efficient-apriori", ratios, least_target=20)


def longest_baskets():
    timings = {name: harness.measure(power_set, name, repeats=1) for name in ("apriori-s", "auto")}
    harness.check_agreement(
        "power set", {name: t._replace(answer=t.answer[0]) for name, t in timings.items()}
    )
    timing = timings["apriori-s"]
    (itemsets, _), step = timing.answer
    verdict = "met" if timing.peak_bytes <= POWER_SET_MEMORY else "SHORT"
    harness.print_header("Itemsets", "Distinct subsets", "Records shuffled", "Seconds", "Peak (GB)", "2 GB")
    harness.print_row(
        itemsets, step.candidates, step.records_shuffled, timing, f"{timing.peak_bytes / 1e9:.2f}", verdict
    )


if __name__ == "__main__":
    cases = harness.chosen([*RACES, "power-set"], __doc__)
    if races := [name for name in cases if name in RACES]:
        race(races)
    if "power-set" in cases:
        longest_baskets()
