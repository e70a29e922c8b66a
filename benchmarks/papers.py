"""The AprioriS paper's experiments, on five algorithms and three engines.

Each sweep varies one factor. Tables go to standard output, and a figure for each engine to the cache.
"""

import contextlib
import functools
import json
import os
import time
from typing import NamedTuple

import numpy as np

import patternmill as pm
from benchmarks.harness import (
    INPUTS,
    Entry,
    Timing,
    check_agreement,
    chosen,
    measure,
    print_header,
    print_row,
)
from patternmill.itemsets.algorithms import ALGORITHMS, Published
from patternmill.runtime.memory import format_size

OUTPUT = INPUTS / "papers"
N_ITEMS = 30
NAMES = ["apriori-s", "apriori-pmr", "apriori", "apriori-tr", "auto"]


class Case(NamedTuple):
    baskets: int
    longest: int = 10
    support: float = 0.05
    combine: bool = True
    workers: int = 2


#: For each engine and factor: the case that the sweep starts from, and the factor's values.
SWEEPS = {
    "local": {
        "baskets": (Case(0), range(20_000, 120_001, 20_000)),
        "longest": (Case(10_000), [10, 12, 14, 16, 18]),
        "support": (Case(50_000), [0.05, 0.10, 0.15, 0.20, 0.25]),
        "combine": (Case(50_000), [True, False]),
        "workers": (Case(100_000, support=0.25), [1, 2]),
    },
    "spark": {
        "baskets": (Case(0), [20_000, 120_000]),
        "longest": (Case(10_000), [10, 18]),
        "support": (Case(50_000), [0.05, 0.25]),
        "combine": (Case(50_000), [True, False]),
        "workers": (Case(100_000, support=0.25), [2, 1]),
    },
    "mongodb": {
        "baskets": (Case(0), [2_000, 5_000, 12_000]),
        "longest": (Case(500), [10, 12, 14]),
        "support": (Case(5_000), [0.05, 0.15, 0.25]),
        "combine": (Case(5_000), [True, False]),
    },
}
AXES = {
    "baskets": "baskets",
    "longest": "items in the longest basket",
    "support": "minimum support",
    "combine": "combiner",
    "workers": "workers",
}


@functools.cache
def random_baskets(count, longest, skewed=True):
    """Lengths are uniform from 1 to `longest`. If `skewed`, the r-th item is drawn with weight 1 / r."""
    chance = np.random.default_rng(0)
    weights = 1 / np.arange(1, N_ITEMS + 1) if skewed else 1
    draws = np.argsort(chance.exponential(size=(count, N_ITEMS)) / weights, axis=1).tolist()
    lengths = chance.integers(1, longest, count, endpoint=True)
    return pm.Baskets.from_lists([row[:length] for row, length in zip(draws, lengths, strict=True)])


# An engine's set-up yields a function from a case to the data and the engine to mine it with.


@contextlib.contextmanager
def on_local():
    yield lambda case: (random_baskets(*case[:2]), pm.LocalEngine(threads=case.workers, force_shuffle=True))


@contextlib.contextmanager
def on_spark():
    from pyspark.sql import SparkSession

    from tests.engines import LOOPBACK

    settings = {name: value for name, value in LOOPBACK.items() if "extraJavaOptions" not in name}
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    engines = {}

    def prepare(case):
        if case.workers not in engines:
            stop()
            session = SparkSession.builder.master(f"local[{case.workers}]").config(map=settings).getOrCreate()
            session.sparkContext.setLogLevel("ERROR")
            engines[case.workers] = pm.SparkEngine(session, force_shuffle=True)
            warm_up(random_baskets(1_000, 4), engines[case.workers], NAMES)
        return random_baskets(*case[:2]), engines[case.workers]

    def stop():
        if engines:
            engines.clear()
            SparkSession.active().stop()

    yield prepare
    stop()


@contextlib.contextmanager
def on_mongodb():
    import pymongo

    from tests.mongodb import running_mongod

    with running_mongod() as address, pymongo.MongoClient(address) as client:

        @functools.cache
        def collection(count, longest):
            documents = ({"items": basket} for basket in random_baskets(count, longest))
            (stored := client.papers[f"baskets_{count}_{longest}"]).insert_many(documents)
            return pm.scan_baskets(stored, item="items")

        yield lambda case: (collection(*case[:2]), pm.MongoEngine())


def warm_up(data, engine, names):
    for name in names:
        pm.mine_itemsets(data, min_support=0.05, algorithm=name, engine=engine)


def time_case(prepare, case, name):
    """The best of as many runs as fit in 0.3 s."""
    data, engine = prepare(case)
    kind = ALGORITHMS[name]
    algorithm = kind(combine=case.combine) if issubclass(kind, Published) else kind()
    times = []
    while sum(times) < 0.3 and len(times) < 7:
        started = time.perf_counter()
        found = pm.mine_itemsets(data, case.support, algorithm=algorithm, engine=engine, progress=False)
        counts = found.to_arrow()["count"].to_pylist()
        times.append(time.perf_counter() - started)
    shuffled = sum(step.bytes_shuffled for step in found.run.rounds)
    return Timing(min(times), answer=(len(counts), sum(counts))), len(found.run.rounds), shuffled


def sweep(engine, factor, timed):
    base, values = SWEEPS[engine][factor]
    names = NAMES[:2] if engine == "mongodb" else NAMES
    print(
        f"\n{engine}: {', '.join(f'{key} {value}' for key, value in base._asdict().items() if key != factor)}"
    )
    print_header(factor, "itemsets", *(f"{name}: s (rounds, shuffled)" for name in names))
    seconds = {name: [] for name in names}
    for value in values:
        runs = {name: timed(base._replace(**{factor: value}), name) for name in names}
        check_agreement((engine, factor, value), {name: run[0] for name, run in runs.items()})
        cells = [f"{timing} ({rounds}, {format_size(nbytes)})" for timing, rounds, nbytes in runs.values()]
        print_row(str(value), runs[names[0]][0].answer[0], *cells)
        for name in names:
            seconds[name].append(runs[name][0].seconds)
    (OUTPUT / f"{engine}-{factor}.json").write_text(json.dumps({"values": list(values), "seconds": seconds}))


def plot(engine):
    """Of every sweep that has been run, now or before."""
    from matplotlib.figure import Figure

    files = {factor: OUTPUT / f"{engine}-{factor}.json" for factor in SWEEPS[engine]}
    sweeps = {factor: json.loads(file.read_text()) for factor, file in files.items() if file.exists()}
    figure = Figure((2.8 * len(sweeps) + 1.5, 3), layout="constrained")
    panels = figure.subplots(1, len(sweeps), sharey=True, squeeze=False)[0]
    for panel, (factor, saved) in zip(panels, sweeps.items(), strict=True):
        steps = (
            [("on" if on else "off") for on in saved["values"]] if factor == "combine" else saved["values"]
        )
        for (name, seconds), marker in zip(saved["seconds"].items(), "os^vD", strict=False):
            panel.plot(steps, seconds, marker=marker, markersize=4, label=name)
        panel.set(xlabel=AXES[factor], yscale="log", xticks=steps[:: 1 + len(steps) // 6])
        panel.grid(alpha=0.3, which="both", axis="y")
    panels[0].set_ylabel(f"seconds on the {engine} engine")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(OUTPUT / f"papers-{engine}.png", dpi=90)
    print(f"\nFigure: {OUTPUT / f'papers-{engine}.png'}")


class Watched(pm.LocalEngine):
    """Notes the seconds of the tasks of each stage."""

    def run(self, *arguments, **options):
        done = super().run(*arguments, **options)
        for stage in {task.stage for task in done.tasks}:
            self.stages.append([task.seconds for task in done.tasks if task.stage == stage])
        return done


def work_per_task():
    """Tasks run one at a time, so each time is that of a worker with a core to itself."""
    print("\nlocal: 120,000 baskets, longest 10, support 0.05. ms of all tasks / of each stage's slowest")
    print_header("tasks a stage", *NAMES)
    for tasks in (1, 2, 4, 16, 64):
        cells = []
        for name in NAMES:
            engine = Watched(splits=tasks, reducers=tasks, threads=1, force_shuffle=True)
            engine.stages = []
            pm.mine_itemsets(random_baskets(120_000, 10), 0.05, algorithm=name, engine=engine, progress=False)
            cells.append(" / ".join(f"{1000 * sum(map(total, engine.stages)):,.0f}" for total in (sum, max)))
        print_row(tasks, *cells)


def long_baskets(name):
    baskets = random_baskets(10_000, 20, skewed=False)
    warm_up(random_baskets(1_000, 4), "local", [name])
    return Entry(
        lambda: pm.mine_itemsets(baskets, 0.05, algorithm=name, memory_limit="1.6GB", progress=False)
    )


def past_the_papers_limit():
    print(
        "\nlocal: 10,000 baskets, longest 20, items equally likely, support 0.05. Target for apriori-s: 2 GB"
    )
    print_header("algorithm", "seconds", "peak memory", "itemsets")
    timings = {name: measure(long_baskets, name, repeats=1) for name in ("apriori-s", "apriori", "auto")}
    check_agreement("longest 20", timings)
    for name, timing in timings.items():
        print_row(name, timing, format_size(timing.peak_bytes), timing.answer)


def main():
    extras = {"local-tasks": work_per_task, "local-limit": past_the_papers_limit}
    parts = chosen(
        [*(f"{engine}-{factor}" for engine in SWEEPS for factor in SWEEPS[engine]), *extras], __doc__
    )
    OUTPUT.mkdir(parents=True, exist_ok=True)
    warm_up(random_baskets(1_000, 4), pm.LocalEngine(force_shuffle=True), NAMES)
    for engine, set_up in (("local", on_local), ("spark", on_spark), ("mongodb", on_mongodb)):
        if factors := [factor for factor in SWEEPS[engine] if f"{engine}-{factor}" in parts]:
            with set_up() as prepare:
                timed = functools.cache(functools.partial(time_case, prepare))
                for factor in factors:
                    sweep(engine, factor, timed)
            plot(engine)
    for name in filter(parts.__contains__, extras):
        extras[name]()


if __name__ == "__main__":
    main()
