"""Sort keys: bytes that order as their patterns do, so that any engine can sort a result."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, list_array, list_parts, single, to_arrow, to_numpy
from patternmill.data.strings.sorting import sort_order
from patternmill.data.strings.spans import Spans
from patternmill.mapreduce.keys import order_keys


def joined_key(columns: Sequence[pa.Array]) -> pa.Array:
    """One key that orders by the first of these columns, then by the second, and so on."""
    names = list(map(str, range(len(columns))))
    return order_keys(pa.Table.from_arrays(columns, names), names).to_arrow()


def narrowed(numbers: Array, most: int) -> pa.Array:
    """Numbers from 0 to `most` in as few bytes as hold them: a short key sorts in fewer passes."""
    return to_arrow(numbers.astype(np.min_scalar_type(most)))


def ids_key(lists: pa.Array | pa.ChunkedArray, n_labels: int) -> pa.Array:
    """Bytes that order lists of ids, or lists of such lists, as Python orders lists.

    Each id is written plus one, and a 0 closes each inner list, which so goes before those that it begins.
    """
    offsets, values = list_parts(lists)
    if pa.types.is_integer(values.type):
        tokens = to_numpy(values) + 1
    else:
        inner, ids = list_parts(values)
        tokens, offsets = np.insert(to_numpy(ids) + 1, inner[1:], 0), inner[offsets] + offsets
    return joined_key([list_array(offsets, narrowed(tokens, n_labels))])


def sort_positions(keys: Sequence[pa.Array]) -> pa.Array:
    """The rows of these runs of keys, taken end to end, in rising order."""
    return to_arrow(sort_order(Spans.from_arrow(single(pa.chunked_array(keys)))))
