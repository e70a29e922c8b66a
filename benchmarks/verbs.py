"""Every verb of itemsets and rules, on a small result, a large one and one of ten times the large."""

import collections
import time

import patternmill as pm
from benchmarks.harness import chosen, print_header, print_row

SIZES = (1000, 100_000, 1_000_000)


def verbs(baskets, itemsets, rules):
    item, count = baskets.labels[int(baskets.item_counts().argmax())].as_py(), len(rules)
    return {
        "itemsets.sort": itemsets.sort,
        "itemsets.filter": lambda: itemsets.filter(include=item, min_length=3),
        "itemsets.to_pandas": itemsets.to_pandas,
        "itemsets.to_polars": itemsets.to_polars,
        "itemsets, iterated": lambda: collections.deque(itemsets, 0),
        "itemsets.holders": itemsets.holders,
        "itemsets.features": itemsets.features,
        "rules.sort by lift": lambda: rules.sort("lift"),
        "rules.filter": lambda: rules.filter(antecedent_has=item, min_lift=2),
        "rules.to_pandas": rules.to_pandas,
        "rules, all measures": lambda: rules.with_measures().to_arrow(),
        "rules.non_redundant": rules.non_redundant,
        "rules.significant": rules.significant,
        "rules.score": lambda: rules.score(baskets),
        "rules.recommend": lambda: rules.head(count).recommend(baskets),  # a new result, so indexing is timed
    }


def seconds(call):
    times = []
    while len(times) < 3 and sum(times) < 0.5:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def main():
    rows = pm.QuestBaskets(count=50_000, length=14, items=3000, seed=11).to_lists()
    baskets = pm.Baskets.from_lists([[f"item {item}" for item in row] for row in rows])
    itemsets, rules = pm.mine_itemsets(baskets, min_count=3), pm.mine_rules(baskets, min_count=8)
    assert min(len(itemsets), len(rules)) >= SIZES[-1], (len(itemsets), len(rules))
    by_size = [verbs(baskets, itemsets.head(size), rules.head(size)) for size in SIZES]
    print_header("Verb", *(f"{size:,} rows, ms" for size in SIZES), "Growth over the last ten times")
    for name in chosen(list(by_size[0]), __doc__):
        by_size[0][name]()  # loads the kernels
        times = [seconds(calls[name]) for calls in by_size]
        print_row(name, *(f"{1000 * each:,.1f}" for each in times), f"{times[2] / times[1]:.1f}x")


if __name__ == "__main__":
    main()
