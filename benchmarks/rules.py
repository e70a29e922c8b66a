"""Association rules against pyfim, the rule toolkit, and the drop-in against mlxtend."""

import functools
import importlib
import warnings

from benchmarks.harness import (
    Entry,
    check_agreement,
    chosen,
    fimi_lists,
    measure,
    print_header,
    print_row,
    print_verdict,
    shared_file,
)

# name: (data, min_count, min_confidence). The first four have known answers; the others were not tuned on.
RULES = {
    "chess-2557": ("chess", 2557, 0.95),
    "retail-18": ("retail", 18, 0.5),
    "T10-100": ("T10I4D100K", 100, 0.8),
    "online_retail-104": ("online_retail", 104, 0.6),
    "chess-1900": ("chess", 1900, 0.9),
    "retail-6": ("retail", 6, 0.5),
    "T10-10": ("T10I4D100K", 10, 0.8),
    "mushroom-1200": ("mushroom", 1200, 0.8),
    "connect-56000": ("connect", 56_000, 0.95),
    "quest-million": ("quest", 500, 0.7),
}
# About a million rules each.
PRUNING = {"chess": ("chess", 1980, 0.9), "T10": ("T10I4D100K", 6, 0.8), "retail": ("retail", 7, 0.3)}
# name: (data, top_k, min_confidence)
TOP_K = {
    f"{data}-{top_k}": (data, top_k, confidence)
    for data, confidence in (("chess", 0.95), ("retail", 0.5), ("T10I4D100K", 0.8), ("online_retail", 0.6))
    for top_k in (100, 10_000)
}
RECOMMEND = {"T10": ("T10I4D100K", 100, 0.8), "connect": ("connect", 60_000, 0.95)}
# name: (data, min_support, min_confidence, miner)
DROP_IN = {
    "chess-fpgrowth": ("chess", 0.75, 0.9501, "fpgrowth"),
    "connect-apriori": ("connect", 0.93, 0.9501, "apriori"),
    "T10-fpgrowth": ("T10I4D100K", 0.005, 0.5001, "fpgrowth"),
    "online_retail-fpgrowth": ("online_retail", 0.01, 0.5001, "fpgrowth"),
}


def lists(data):
    if data == "quest":
        from patternmill.data.generators import QuestBaskets

        return QuestBaskets(count=1_000_000, seed=7).to_lists()
    return fimi_lists(shared_file("itemsets", f"{data}.dat"))


def size_and_counts(table):
    return len(table), sum(table["count"].to_pylist())


def ours(data, options, loaded=False):
    import patternmill as pm

    rows = lists(data)
    rows = pm.Baskets.from_lists(rows) if loaded else rows
    pm.mine_rules(rows, **options).to_arrow()  # loads the kernels
    return Entry(lambda: pm.mine_rules(rows, **options).to_arrow(), size_and_counts)


def pyfim(algorithm, data, min_count, confidence):
    import fim

    # A hair under the threshold: pyfim loses rules that meet it exactly.
    options = {"supp": -min_count, "conf": 100 * confidence - 1e-9, "zmin": 2, "report": "a", "mode": "o"}
    mine = functools.partial(getattr(fim, algorithm), lists(data), "r", **options)
    return Entry(mine, lambda rules: (len(rules), sum(rule[2] for rule in rules)))


def one_item_options(min_count, confidence):
    return {"min_count": min_count, "min_confidence": confidence, "max_consequent": 1}


def best_of_pyfim(*case):
    timings = [measure(pyfim, algorithm, *case, enough_seconds=0.4) for algorithm in ("fpgrowth", "eclat")]
    return min(timings, key=lambda timing: timing.seconds)


def race_rules(names):
    print_header("Rules", "rules", "patternmill, s", "pyfim, s", "ratio", "peak MB", "pyfim's MB")
    ratios = []
    for name in names:
        data, *thresholds = RULES[name]
        mine = measure(ours, data, one_item_options(*thresholds), repeats=7, enough_seconds=0.4)
        peer = best_of_pyfim(data, *thresholds)
        check_agreement(name, {"patternmill": mine, "pyfim": peer})
        ratios.append(peer.seconds / mine.seconds)
        peaks = (timing.peak_bytes // 10**6 for timing in (mine, peer))
        print_row(name, mine.answer[0], mine, peer, f"{ratios[-1]:.1f}x", *peaks)
    print_verdict("Rules against pyfim", ratios, 5, 2)


def pruning(verb, data, min_count, confidence):
    import patternmill as pm

    rules = pm.mine_rules(lists(data), **one_item_options(min_count, confidence))
    getattr(rules.head(1000), verb)()
    return Entry(getattr(rules, verb))


def race_pruning(names):
    print_header(
        "Pruning", "rules", "pyfim lists them, s", "non_redundant, s", "kept", "significant, s", "kept"
    )
    ratios = []
    for name in names:
        peer = best_of_pyfim(*PRUNING[name])
        timings = [
            measure(pruning, verb, *PRUNING[name], enough_seconds=0.4)
            for verb in ("non_redundant", "significant")
        ]
        ratios += [peer.seconds / timing.seconds for timing in timings]
        print_row(
            name, peer.answer[0], peer, *(cell for timing in timings for cell in (timing, timing.answer))
        )
    print_verdict("Pruning against pyfim's listing", ratios, least_target=1)


def race_top_k(names):
    import patternmill as pm

    print_header("Top k", "arrives at", "from lists, s", "threshold run, s", "cost", "cost from Baskets")
    ratios = []
    for name in names:
        data, top_k, confidence = TOP_K[name]
        by_rank = {"top_k": top_k, "min_confidence": confidence}
        count = pm.mine_rules(lists(data), **by_rank).to_arrow()["count"][-1].as_py()
        top, plain, top_loaded, plain_loaded = (
            measure(ours, data, options, loaded, repeats=7, enough_seconds=0.15)
            for loaded in (False, True)
            for options in (by_rank, {"min_count": count, "min_confidence": confidence})
        )
        ratios.append(plain.seconds / top.seconds)
        print_row(
            name,
            count,
            top,
            plain,
            f"{1 / ratios[-1]:.2f}x",
            f"{top_loaded.seconds / plain_loaded.seconds:.2f}x",
        )
    print_verdict("Speed of top_k against a run at its threshold", ratios, least_target=0.5)


def recommending(data, min_count, confidence):
    import patternmill as pm

    rows = lists(data)
    rules = pm.mine_rules(rows, min_count=min_count, min_confidence=confidence).head(100_000)
    assert len(rules) == 100_000
    shoppers = [row[::2] for row in (rows * 2)[:100_000]]
    rules.head(10).recommend(shoppers[:10])
    return Entry(lambda: rules.head(len(rules)).recommend(shoppers))  # a new result, so indexing is timed


def time_recommend(names):
    print_header("100,000 baskets, 100,000 rules", "recommendations", "s")
    for name in names:
        timing = measure(recommending, *RECOMMEND[name], enough_seconds=0.4)
        print_row(name, timing.answer, timing)


def script(modules, data, min_support, confidence, miner):
    import pandas as pd

    warnings.simplefilter("ignore", RuntimeWarning)  # mlxtend's own 0/0
    preprocessing, patterns = map(importlib.import_module, modules)

    def run(rows, min_support):
        encoder = preprocessing.TransactionEncoder()
        df = pd.DataFrame(encoder.fit(rows).transform(rows), columns=encoder.columns_)
        itemsets = getattr(patterns, miner)(df, min_support=min_support, use_colnames=True)
        return patterns.association_rules(itemsets, metric="confidence", min_threshold=confidence)

    run([[1, 2]] * 3000, 0.5)
    rows = lists(data)
    return Entry(lambda: run(rows, min_support), lambda rules: (len(rules), round(rules["support"].sum(), 4)))


def race_drop_in(names):
    print_header("mlxtend script", "rules", "drop-in, s", "mlxtend, s", "ratio")
    ratios = []
    for name in names:
        mine = measure(script, ["patternmill.compat.mlxtend"] * 2, *DROP_IN[name])
        peer = measure(
            script, ["mlxtend.preprocessing", "mlxtend.frequent_patterns"], *DROP_IN[name], repeats=1
        )
        check_agreement(name, {"patternmill": mine, "mlxtend": peer})
        ratios.append(peer.seconds / mine.seconds)
        print_row(name, mine.answer[0], mine, peer, f"{ratios[-1]:.1f}x")
    print_verdict("The drop-in against mlxtend", ratios, least_target=20)


def main():
    groups = {
        "mine": (RULES, race_rules),
        "prune": (PRUNING, race_pruning),
        "top": (TOP_K, race_top_k),
        "recommend": (RECOMMEND, time_recommend),
        "mlxtend": (DROP_IN, race_drop_in),
    }
    wanted = chosen([f"{group}/{name}" for group, (cases, _) in groups.items() for name in cases], __doc__)
    for group, (cases, race) in groups.items():
        if names := [name for name in cases if f"{group}/{name}" in wanted]:
            race(names)


if __name__ == "__main__":
    main()
