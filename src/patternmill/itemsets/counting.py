"""Counting itemsets without listing them."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from patternmill.data.query import Search
from patternmill.data.ragged import Ragged
from patternmill.results.gather import Task
from patternmill.runtime.work import Work


def count_families(tasks: Sequence[Task], search: Search, work: Work) -> int:
    """The number of itemsets that tasks planned with `families=True` stand for. It may pass 2^64."""
    shapes = sum(work.map(_shapes, tasks, "Counting itemsets"), Counter[int]())
    return sum(
        nodes * _family_size(shape & 0xFFFFFFFF, shape >> 32, search) for shape, nodes in shapes.items()
    )


def _shapes(task: Task) -> Counter[int]:
    """How many nodes have each length and number of perfect extensions, packed in one integer."""
    shapes = Counter[int]()
    for batch in task():
        pairs = Ragged.from_arrow(batch["items"]).values.astype(np.int64)
        packed, nodes = np.unique(pairs[0::2] | pairs[1::2] << 32, return_counts=True)
        shapes.update(dict(zip(packed.tolist(), nodes.tolist(), strict=True)))
    return shapes


def _family_size(length: int, n_optional: int, search: Search) -> int:
    fewest, most = max(search.min_length - length, 0), min(search.max_length - length, n_optional)
    if (fewest, most) == (0, n_optional):
        return 1 << n_optional
    return sum(math.comb(n_optional, added) for added in range(fewest, most + 1))
