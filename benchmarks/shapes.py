"""Itemsets of hard shapes of data against pyfim, each at a size and at ten times that; and runaways."""

import resource

import numpy as np

from benchmarks.harness import Entry, check_agreement, chosen, measure, print_header, print_row, shared_file
from benchmarks.itemsets import our_entry, pyfim_entry


def many_items(size):
    """`size` distinct items, of which a few are common."""
    rng = np.random.default_rng(1)
    rows = np.column_stack([np.arange(size), (size ** rng.random((size, 5))).astype(np.int64)])
    return [list(set(row)) for row in rows.tolist()], 10


def long_baskets(size):
    """300 baskets of `size` items each."""
    rng = np.random.default_rng(2)
    return [rng.choice(40 * size, size, replace=False).tolist() for _ in range(300)], 7


def identical_rows(size):
    return [[*range(12)] for _ in range(size)] + [[12]], size // 2


def one_rare_pair_a_row(size):
    """Every item is frequent, and hardly any two meet."""
    return [[row, row + size] for row in range(size)] * 2, 2


SHAPES = {
    "many-items": (many_items, 100_000),
    "long-baskets": (long_baskets, 300),
    "identical-rows": (identical_rows, 100_000),
    "all-frequent": (one_rare_pair_a_row, 50_000),
}
RUNAWAYS = {"chess": 1, "BMS-WebView-1": 20}
CAP = 4 * 10**9


def ours(shape, size, kind):
    rows, min_count = shape(size)
    return our_entry(rows, {"min_count": min_count, "kind": kind})


def pyfim(shape, size, kind, algorithm):
    return pyfim_entry(*shape(size), kind, algorithm)


def race(names):
    print_header("Shape", "Kind", "Size", "Itemsets", "Ours, s", "pyfim, s", "Ratio", "Ours, MB")
    for name in names:
        shape, size = SHAPES[name]
        for case in ((shape, size, "all"), (shape, 10 * size, "all"), (shape, 10 * size, "closed")):
            mine = measure(ours, *case)
            peers = {
                algorithm: measure(pyfim, *case, algorithm, repeats=1, cut_off=max(8 * mine.seconds, 2))
                for algorithm in ("fpgrowth", "eclat")
            }
            check_agreement(name, {"ours": mine, **peers})
            peer = min(peers.values())
            ratio = f"{'over ' * peer.cut_off}{peer.seconds / mine.seconds:.1f}x"
            print_row(name, case[2], case[1], mine.answer[0], mine, peer, ratio, mine.peak_bytes // 10**6)


def runaway(data, cap):
    if cap:
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    import patternmill as pm

    baskets = pm.read_baskets(shared_file("itemsets", f"{data}.dat"))
    pm.mine_itemsets(baskets, 0.9)

    def refused():
        try:
            pm.mine_itemsets(baskets, min_count=RUNAWAYS[data])
        except pm.TooManyPatterns as refusal:
            return refusal.min_count

    return Entry(refused, lambda count: (count, len(pm.mine_itemsets(baskets, min_count=count))))


def time_refusals(names):
    print_header("Runaway", "Count", "Cap", "Refused in, s", "Peak MB", "Count suggested", "Itemsets there")
    for data in names:
        for cap in (None, CAP):
            timing = measure(runaway, data, cap, repeats=1)
            print_row(
                data,
                RUNAWAYS[data],
                "4 GB" if cap else "",
                timing,
                timing.peak_bytes // 10**6,
                *timing.answer,
            )
    print("\nTarget: within 10 s.")


def main():
    wanted = chosen([*SHAPES, *(f"runaway/{data}" for data in RUNAWAYS)], __doc__)
    if names := [name for name in SHAPES if name in wanted]:
        race(names)
    if names := [data for data in RUNAWAYS if f"runaway/{data}" in wanted]:
        time_refusals(names)


if __name__ == "__main__":
    main()
