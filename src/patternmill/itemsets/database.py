"""Baskets as the search reads them: frequent items only, numbered from the rarest."""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Ids
from patternmill.data.merging import merge_equal_rows
from patternmill.data.query import Search
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.runtime.vectors import IDS_A_BLOCK
from patternmill.runtime.work import Work

# Rows repeat when they hold a good share of the items, and merging pays when it drops enough of them.
_DENSE_SHARE = 1 / 8
_WORTH_MERGING = 0.7
_FEW_ROWS = 2048


class Ranking(NamedTuple):
    """`ids[rank]` is an item's id, and `ranks[id]` its rank or DROPPED."""

    ids: Ids
    ranks: Ids

    @classmethod
    def of(cls, counts: Counts, search: Search) -> "Ranking":
        """Rank the items that are frequent and not excluded, by rising count."""
        kept = counts >= search.min_count
        kept[search.exclude] = False
        frequent = np.flatnonzero(kept)
        ids = frequent[np.argsort(counts[frequent], kind="stable")].astype(np.int32)
        ranks = np.full(len(counts), DROPPED, np.int32)
        ranks[ids] = np.arange(len(ids))
        return cls(ids, ranks)


class Database(NamedTuple):
    """Rows of rising ranks, and for each rank its `holders` (rows) and its count.

    `weights` is empty when every row counts once. Any ranking gives the right answer; one by rising
    count gives it soonest.
    """

    rows: Ragged
    weights: Counts
    holders: Ragged
    counts: Counts
    ids: Ids
    #: rows.values after a spare block, for reading them backwards by whole vectors.
    padded_values: Ids
    #: The bits of the greatest weight.
    n_classes: int

    @classmethod
    def build(
        cls, rows: Ragged, ranking: Ranking, weights: Counts | None = None, work: Work | None = None
    ) -> "Database":
        """From rows of ids."""
        return cls.ranked(rows.recode(ranking.ranks, work), ranking.ids, weights)

    @classmethod
    def ranked(cls, rows: Ragged, ids: Ids, weights: Counts | None = None) -> "Database":
        """From rows of rising ranks, and the id of each rank."""
        if rows.n_rows > _FEW_ROWS and len(rows.values) > _DENSE_SHARE * rows.n_rows * len(ids):
            merged, sums = merge_equal_rows(rows, weights)
            if merged.n_rows < _WORTH_MERGING * rows.n_rows:
                rows, weights = merged, sums
        holders = rows.transpose(len(ids))
        padded = np.concatenate([np.zeros(IDS_A_BLOCK, np.int32), rows.values])
        rows = Ragged(rows.offsets, padded[IDS_A_BLOCK:])
        if weights is None:
            return cls(rows, np.empty(0, np.int64), holders, holders.lengths(), ids, padded, 1)
        n_classes = int(weights.max(initial=1)).bit_length()
        return cls(rows, weights, holders, rows.value_counts(len(ids), weights), ids, padded, n_classes)
