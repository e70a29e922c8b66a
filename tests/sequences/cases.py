"""Random sequences and queries, and results in the oracle's terms."""

import random

import pyarrow as pa

from patternmill.data.sequences import Sequences
from tests.oracles.sequences import timed


def rows(result):
    return [(row.pattern, row.count) for row in result.sort()]


def letters(*words):
    return [list(word) for word in words]


def spmf_lists(path):
    lines = (line.partition("-2")[0].split("-1") for line in path.read_text().splitlines() if line.strip())
    return [[list(map(int, event.split())) for event in line if event.strip()] for line in lines]


def random_data(seed):
    """The same small sequences as the oracle and as the miner take them."""
    chance = random.Random(seed)
    items, widest = range(chance.randint(2, 5)), chance.choice([1, 1, 2, 3])
    longest = {1: 8, 2: 5, 3: 4}[widest]
    lists = [
        [set(chance.choices(items, k=chance.randint(1, widest))) for _ in range(chance.randint(1, longest))]
        for _ in range(chance.randint(1, 6))
    ]
    lists += chance.choices(lists, k=chance.choice([0, 1, 2, 8]))
    if chance.random() < 0.5:
        lists[0].insert(chance.randint(0, 1), set())
        lists.insert(chance.randint(0, 1), [])
        return timed(lists), Sequences.from_lists(lists)
    plain = [
        list(zip(sorted(chance.sample(range(12), len(events))), events, strict=True)) for events in lists
    ]
    plain += [[(time + 5, event) for time, event in plain[0]]] * chance.choice([0, 0, 4])
    log = [
        (name, item, time) for name, events in enumerate(plain) for time, event in events for item in event
    ]
    chance.shuffle(log)
    return plain, Sequences.from_log(*map(pa.array, zip(*log, strict=True)))


def random_timing(chance):
    options = {
        "min_gap": chance.randint(0, 3),
        "max_gap": chance.randint(1, 4),
        "max_span": chance.randint(0, 7),
    }
    timing = {name: value for name, value in options.items() if chance.random() < 0.35}
    return timing | ({"min_gap": min(timing.values())} if "min_gap" in timing else {})


def random_query(seed, data):
    chance, items = random.Random(f"query {seed}"), data.labels.to_pylist()
    options = {
        "top_k": chance.choice([1, 3, 8, 30]),
        "min_length": chance.randint(1, 3),
        "max_length": chance.randint(3, 4),
        "include": chance.choices(items, k=chance.randint(1, 2)),
        "exclude": chance.choices(items),
    }
    query = {name: value for name, value in options.items() if chance.random() < 0.2}
    query |= {"min_count": chance.randint(1, 3), "kind": chance.choice(["all", "closed", "maximal"])}
    return query | random_timing(chance)
