"""Joining questions about sets to the itemsets that answer them, when no task can hold them all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, to_arrow, to_numpy
from patternmill.data.ragged import Ragged
from patternmill.mapreduce import Batches
from patternmill.rules.subset_table import SubsetTable, sets_and_counts

#: Shuffle with this as key and sort, so that a question and its answer come in one table.
KEY = ("items",)
_IS_FACT = -1


class Answers(NamedTuple):
    """Questions as they were asked, and each set's count among the facts, or UNKNOWN."""

    sets: Ragged
    counts: Counts
    tags: Counts
    found: Counts


def facts(itemsets: pa.Table) -> pa.Table:
    return questions(*sets_and_counts(itemsets), np.full(len(itemsets), _IS_FACT))


def questions(sets: Ragged, counts: Counts, tags: Array) -> pa.Table:
    """Ask for the count of each set. `counts` and `tags` (0 and up) come back with the answer."""
    columns = [sets.to_arrow(), to_arrow(counts), to_arrow(tags.astype(np.int64, copy=False))]
    return pa.Table.from_arrays(columns, names=["items", "count", "tag"])


def answers(batches: Batches) -> Iterator[Answers]:
    for rows in batches:
        is_fact = to_numpy(rows["tag"]) == _IS_FACT
        table, asked = SubsetTable.of([rows.filter(to_arrow(is_fact))]), rows.filter(to_arrow(~is_fact))
        sets, counts = sets_and_counts(asked)
        yield Answers(sets, counts, to_numpy(asked["tag"]), table.find(sets))
