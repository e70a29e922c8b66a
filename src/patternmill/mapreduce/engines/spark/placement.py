"""Sending chunks to the Spark partitions that we choose.

Hashing 8 numbers into 8 partitions leaves some empty and doubles up others, and repartitionById needs
Spark 4.1. So each partition is named by a number that Spark's hash sends there.
"""

import functools
from typing import Any

import numpy as np

from patternmill.data.arrays import Array
from patternmill.mapreduce.engines.spark.chunks import ORDER

_SEED = np.uint32(42)


def gathered(frame: Any, partitions: int, tasks: int) -> Any:
    """Chunks in ORDER, in `tasks` Spark partitions that each hold a run of the `partitions`."""
    addresses = ", ".join(map(str, addresses_of(tasks)))
    place = f"int(bigint(partition % {partitions}) * {tasks} div {partitions})"
    addressed = frame.selectExpr("*", f"array({addresses})[{place}] as address")
    return addressed.repartition(tasks, "address").drop("address").sortWithinPartitions(*ORDER)


@functools.cache
def addresses_of(tasks: int) -> list[int]:
    """For each Spark partition, the least number that hashes to it."""
    tried = 16 * tasks
    while len((found := np.unique(spark_hash(np.arange(tried)) % tasks, return_index=True))[0]) < tasks:
        tried *= 2
    return list(found[1].tolist())


def spark_hash(numbers: Array) -> Array:
    """Spark's `hash` of an int column, which is 32-bit Murmur3."""
    state = _SEED ^ _rotated(numbers.astype(np.uint32) * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    state = (_rotated(state, 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    state = (state ^ state >> 16) * np.uint32(0x85EBCA6B)
    state = (state ^ state >> 13) * np.uint32(0xC2B2AE35)
    mixed: Array = state ^ state >> 16
    return mixed.view(np.int32)


def _rotated(words: Array, bits: int) -> Array:
    return words << bits | words >> (32 - bits)
