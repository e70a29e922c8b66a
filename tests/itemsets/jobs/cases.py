"""Small baskets for the tests of jobs, and results in the oracle's form."""

import random

from patternmill import Itemsets, LocalEngine
from patternmill.mapreduce import Job
from patternmill.results.cluster import ClusterStore


def random_baskets(seed, count=60, items=9, longest=7):
    """Skewed, with repeated baskets, repeated items and empty baskets."""
    chance = random.Random(seed)
    weights = [1 / (item + 2) for item in range(items)]
    baskets = [chance.choices(range(items), weights, k=chance.randint(0, longest)) for _ in range(count)]
    return baskets + baskets[: count // 6]


def as_dict(result):
    found = {row.items: row.count for row in result}
    assert len(found) == len(result), "an itemset is repeated"
    return found


class SmallTasks(LocalEngine):
    """Plans for tasks of `room` bytes, so that small data meets the paths of large data."""

    def __init__(self, room, **settings):
        super().__init__(**settings)
        self.room = room

    @property
    def task_memory(self):
        return self.room


def left_on(engine, itemsets, data):
    """The itemsets as a cluster would hold them."""
    dataset = engine.run(Job("store", itemsets.schema), itemsets.store.collect()).output
    return Itemsets(ClusterStore([dataset]), itemsets.labels, itemsets.n, itemsets.run, data)


def round_names(result):
    return [step.name for step in result.run.rounds]
