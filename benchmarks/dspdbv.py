"""DSPDBV against SPAMC on the embedded engine, as distinct items, sequences and depth grow.

The data is IBM Quest-style. Each case takes the threshold that leaves about 300 patterns of several items,
so that the answer stays the same size while the input changes. `auto` runs beside them for scale.
"""

import os
from typing import NamedTuple

import patternmill as pm
from benchmarks.harness import Entry, check_agreement, chosen, measure, print_header, print_row
from patternmill.data.generators import QuestSequences

CUT_OFF = float(os.environ.get("SPAMC_SECONDS", 120))
PARTITIONS = 4
PATTERNS_WANTED = 300


class Case(NamedTuple):
    items: int = 1000
    count: int = 5000
    depth: int = 1

    def sequences(self):
        quest = QuestSequences(
            self.count, items=self.items, patterns=self.items // 2, length=8, event_length=2
        )
        return quest.to_sequences()


SERIES = {
    "items": [Case(items=items) for items in (300, 1000, 3000, 10_000, 30_000, 100_000)],
    "sequences": [Case(count=count) for count in (1250, 2500, 5000, 10_000, 20_000)],
    "depth": [Case(items=300, count=1000, depth=depth) for depth in (1, 2, 3)],
}


def contender(case, algorithm, min_count):
    def mine(data, min_count):
        engine = pm.LocalEngine(splits=PARTITIONS, reducers=PARTITIONS, force_shuffle=True)
        return pm.mine_sequences(data, min_count=min_count, algorithm=algorithm, engine=engine)

    data = case.sequences()
    mine([[[1, 2], 3, 4]] * PARTITIONS, 1)  # loads the kernels
    return Entry(lambda: mine(data, min_count), _answer)


def _answer(found):
    rounds = found.run.rounds
    blocks = sum(step.counters.get("block bytes", 0) for step in rounds)
    return (len(found), sum(row.count for row in found)), sum(step.bytes_shuffled for step in rounds), blocks


def _megabytes(timing):
    return "" if timing.cut_off else "{:,.1f} ({:,.1f})".format(*(size / 1e6 for size in timing.answer[1:]))


def race(case):
    data = case.sequences()
    min_count = min(row.count for row in pm.mine_sequences(data, top_k=PATTERNS_WANTED, min_length=2))
    algorithms = {"auto": "auto", "dspdbv": pm.DSPDBV(depth=case.depth), "spamc": pm.SPAMC(depth=case.depth)}
    timings = {
        name: measure(contender, case, algorithm, min_count, cut_off=CUT_OFF)
        for name, algorithm in algorithms.items()
    }
    check_agreement(case, {name: t._replace(answer=t.answer and t.answer[0]) for name, t in timings.items()})
    auto, dspdbv, spamc = timings.values()
    print_row(
        data.n_items, case.count, case.depth, min_count, int((data.item_counts() >= min_count).sum()),
        auto, dspdbv, spamc, _megabytes(dspdbv), _megabytes(spamc),
    )  # fmt: skip


def main():
    for name in chosen(SERIES, __doc__):
        print_header(
            "Distinct items", "Sequences", "Depth", "Count", "Frequent items", "auto (s)", "dspdbv (s)",
            "spamc (s)", "dspdbv MB shuffled (blocks)", "spamc MB shuffled (blocks)",
        )  # fmt: skip
        for case in SERIES[name]:
            race(case)


if __name__ == "__main__":
    main()
