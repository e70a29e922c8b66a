"""The forms in which jobs hand on itemsets: stored rows, and binary blocks."""

import math

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Ids, single, to_arrow
from patternmill.data.query import Search
from patternmill.data.ragged import Ragged
from patternmill.data.strings.spans import Spans
from patternmill.itemsets.result import Itemsets


def itemset_table(itemsets: Ragged, counts: Counts) -> pa.Table:
    return pa.Table.from_arrays([itemsets.to_arrow(), to_arrow(counts)], schema=Itemsets.schema)


def selected(itemsets: Ragged, counts: Counts, search: Search) -> pa.Table:
    """The itemsets, of ids, that meet `include` and `min_length`, as stored rows."""
    keep = itemsets.lengths() >= search.min_length
    if len(search.include):
        keep &= itemsets.row_sums(np.isin(itemsets.values, search.include)) == len(search.include)
    return itemset_table(itemsets, counts) if keep.all() else itemset_table(itemsets.take(keep), counts[keep])


def as_ragged(level: Ids) -> Ragged:
    """The rows of a matrix."""
    return Ragged(np.arange(len(level) + 1) * level.shape[1], level.reshape(-1))


def to_blocks(values: Array, ends: Counts) -> pa.Array:
    """Cut an array into binary cells: an engine moves one cell far faster than its many values."""
    width = values.itemsize * math.prod(values.shape[1:])
    return Spans.packed(values.reshape(-1).view(np.uint8), ends * width).to_arrow()


def from_blocks(cells: pa.ChunkedArray, dtype: type[np.generic]) -> tuple[Array, Counts]:
    """The values of all cells, end to end, and where each cell starts."""
    blocks = Spans.from_arrow(single(cells))
    values = blocks.data.view(dtype)
    return values if values.flags.aligned else values.copy(), blocks.offsets() // values.itemsize
