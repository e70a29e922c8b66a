"""Itemsets against pyfim and rusket, from the same Python lists to the finished result."""

from typing import NamedTuple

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

QUEST = {
    "quest-million": {"count": 1_000_000},
    "quest-long": {"count": 20_000, "length": 100, "pattern_length": 4, "items": 100_000, "patterns": 20_000},
    "quest-text": {"count": 200_000, "length": 15, "items": 5000, "seed": 3},
}


class Case(NamedTuple):
    group: str
    data: str
    min_count: int
    kind: str = "all"

    @property
    def name(self):
        return f"{self.group}/{self.data}@{self.min_count}"


def cases(group, kind="all", **counts):
    return [Case(group, data.replace("__", "-"), count, kind) for data, count in counts.items()]


CONDENSED = {
    "chess": 1279,
    "connect": 27023,
    "mushroom": 41,
    "retail": 9,
    "T10I4D100K": 10,
    "online_retail": 62,
}
RACES = [
    *cases("reference", chess=1279, mushroom=407, connect=47290, retail=9, T10I4D100K=10, online_retail=62),
    *cases("reference", BMS__WebView__1=36, kosarak_first70k=70),
    *cases("other", chess=1600, mushroom=800, connect=52000, retail=5, T10I4D100K=5, online_retail=45),
    *cases(
        "other", BMS__WebView__1=35, kosarak_first70k=80, quest__million=100, quest__long=12, quest__text=30
    ),
    *cases("closed", "closed", **CONDENSED),
    *cases("maximal", "maximal", **CONDENSED),
]
#: The geometric mean and the least ratio that each group must reach.
TARGETS = {"reference": (8, 3), "other": (8, 3), "closed": (4, 1.5), "maximal": (4, 1.5)}
REPEATS = {"repeats": 7, "enough_seconds": 2}  # runs of milliseconds vary by a third
SCALING = [Case("threads", "chess", 640, "closed"), Case("threads", "quest-million", 20, "closed")]
TOP = [("retail", 100), ("retail", 100_000), ("chess", 1000), ("chess", 1_000_000), ("quest-million", 10_000)]


def lists(data):
    if data not in QUEST:
        return fimi_lists(shared_file("itemsets", f"{data}.dat"))
    from patternmill.data.generators import QuestBaskets

    rows = QuestBaskets(**QUEST[data]).to_lists()
    return [[f"item {item}" for item in row] for row in rows] if data == "quest-text" else rows


def ours(data, *how):
    return our_entry(lists(data), *how)


def our_entry(rows, options, in_order=False):
    import pyarrow.compute as pc

    import patternmill as pm

    pm.mine_itemsets([[1, 2]] * 5000, top_k=2).to_arrow()  # loads the kernels

    def run():
        itemsets = pm.mine_itemsets(rows, **options)
        return (itemsets.sort() if in_order else itemsets).to_arrow()

    return Entry(
        run,
        lambda table: (len(table), pc.sum(table["count"]).as_py(), pc.min(table["count"]).as_py()),
    )


def pyfim(case, algorithm):
    return pyfim_entry(lists(case.data), case.min_count, case.kind, algorithm)


def pyfim_entry(rows, min_count, kind, algorithm):
    import fim

    def answer(found):
        counts = [count for _, count in found]
        # pyfim leaves out the sets made only of items that are in every row.
        universal = len(set(rows[0]).intersection(*rows))
        counts += [len(rows)] * {"all": 2**universal - 1, "closed": min(universal, 1)}.get(kind, 0)
        return len(counts), sum(counts), min(counts)

    target = {"all": "s", "closed": "c", "maximal": "m"}[kind]
    return Entry(lambda: getattr(fim, algorithm)(rows, target, supp=-min_count, report="a"), answer)


def rusket(case):
    from rusket import FPGrowth

    rows = lists(case.data)

    def answer(frame):
        counts = (frame["support"].to_numpy(float) * len(rows)).round().astype(int)
        return len(counts), int(counts.sum()), int(counts.min())

    support = (case.min_count - 0.5) / len(rows)
    return Entry(lambda: FPGrowth.from_transactions(rows, min_support=support).mine(), answer)


def race(races):
    print_header(
        "Case", "Itemsets", "Ours, s", "fpgrowth", "eclat", "rusket", "Ratio", "Ours, MB", "pyfim, MB"
    )
    ratios, memory_ratios = {group: [] for group in TARGETS}, []
    for case in races:
        mine = measure(ours, case.data, {"min_count": case.min_count, "kind": case.kind}, **REPEATS)
        peers = {name: measure(pyfim, case, name, cut_off=60, **REPEATS) for name in ("fpgrowth", "eclat")}
        peak = min(peer.peak_bytes for peer in peers.values() if not peer.cut_off)
        if case.kind == "all":  # rusket's closed miner repeats rows, and it has no maximal one
            peers["rusket"] = measure(
                rusket, case, cut_off=1.5 * min(peer.seconds for peer in peers.values())
            )
        check_agreement(case.name, {"ours": mine, **peers})
        ratios[case.group].append(min(peer.seconds for peer in peers.values()) / mine.seconds)
        if case.kind == "all" and mine.answer[0] > 1_000_000:
            memory_ratios.append(peak / mine.peak_bytes)
        times = [peers.get(name, "") for name in ("fpgrowth", "eclat", "rusket")]
        megabytes = mine.peak_bytes // 10**6, peak // 10**6
        print_row(case.name, mine.answer[0], mine, *times, f"{ratios[case.group][-1]:.1f}x", *megabytes)
    for group, targets in TARGETS.items():
        print_verdict(f"Speed, {group}", ratios[group], *targets)
    print_verdict("pyfim's peak memory over ours, past a million itemsets", memory_ratios, least_target=2)


def scale(races):
    print_header("Case", "Kind", "Itemsets", "One thread, s", "Two, s", "Ratio")
    ratios = []
    for case in races:
        options = {"min_count": case.min_count, "kind": case.kind}
        one, two = (measure(ours, case.data, options | {"threads": n}, enough_seconds=12) for n in (1, 2))
        check_agreement(case.name, {"one": one, "two": two})
        ratios.append(one.seconds / two.seconds)
        print_row(case.name, case.kind, one.answer[0], one, two, f"{ratios[-1]:.2f}x")
    print_verdict("Two threads over one", ratios, least_target=1.7)


def rank(tops):
    """A top k comes sorted, which a run at its threshold does not, so both are timed."""
    print_header(
        "Data", "top_k", "Its count", "top_k, s", "At that count, s", "Cost", "And sorted, s", "Cost"
    )
    for data, k in tops:
        top = measure(ours, data, {"top_k": k})
        runs = [measure(ours, data, {"min_count": top.answer[2]}, in_order) for in_order in (False, True)]
        print_row(
            data,
            k,
            top.answer[2],
            top,
            *(cell for run in runs for cell in (run, f"{top.seconds / run.seconds:.1f}x")),
        )
    print("\nTarget: a cost of at most 2x.")


def main():
    parts = [
        (race, {case.name: case for case in RACES}),
        (scale, {case.name: case for case in SCALING}),
        (rank, {f"top/{data}@{k}": (data, k) for data, k in TOP}),
    ]
    names = chosen([name for _, named in parts for name in named], __doc__)
    for run, named in parts:
        if selected := [case for name, case in named.items() if name in names]:
            run(selected)


if __name__ == "__main__":
    main()
