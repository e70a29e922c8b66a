"""`apriori` against efficient-apriori, from Python lists to the finished result."""

import patternmill as pm
from benchmarks import harness
from benchmarks.harness import Entry

RACES = {"chess": ("chess.dat", 2557), "T10I4D100K": ("T10I4D100K.dat", 500)}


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


if __name__ == "__main__":
    race(harness.chosen(RACES, __doc__))
