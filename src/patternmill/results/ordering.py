"""Sort keys: bytes that order as their patterns do, so that any engine can sort a result."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Array, Words, list_parts, single, to_numpy

_SIGN = np.uint64(1 << 63)


def number_key(numbers: Array, descending: bool = False) -> pa.Array:
    """Eight bytes for each number. NaN goes last in either direction."""
    if numbers.dtype.kind == "f":
        bits = (numbers + 0.0).view(np.uint64)  # adding 0.0 turns -0.0 into 0.0
        rising: Words = np.where(bits & _SIGN, ~bits, bits | _SIGN)
    else:
        rising = numbers.astype(np.int64).view(np.uint64) ^ _SIGN
    ordered = ~rising if descending else rising
    if numbers.dtype.kind == "f":
        ordered[np.isnan(numbers)] = ~np.uint64(0)
    return _binary(np.arange(len(numbers) + 1) * 8, ordered.astype(">u8"))


def ids_key(lists: pa.Array | pa.ChunkedArray, n_labels: int) -> pa.Array:
    """Bytes that order lists of ids, or lists of such lists, as Python orders lists.

    Each id is written plus one, and a 0 closes each list, so a list goes before those that it begins.
    """
    token = np.min_scalar_type(n_labels).newbyteorder(">")
    offsets, tokens = _tokens(single(lists))
    return _binary(offsets * token.itemsize, tokens.astype(token))


def _tokens(lists: pa.Array) -> tuple[Array, Array]:
    offsets, values = list_parts(lists)
    if pa.types.is_integer(values.type):
        tokens = to_numpy(values) + 1
    else:
        inner, tokens = _tokens(values)
        offsets = inner[offsets]
    return offsets + np.arange(len(offsets)), np.insert(tokens, offsets[1:], 0)


def _binary(offsets: Array, data: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def join_keys(keys: Sequence[pa.Array]) -> pa.Array:
    """One key that orders by the first of these, then by the second, and so on."""
    nothing = _binary(np.zeros(2, np.int64), np.empty(0, np.uint8))[0]
    return pc.binary_join_element_wise(*keys, nothing)


def sort_positions(keys: Sequence[pa.Array]) -> pa.Array:
    return pc.sort_indices(pa.concat_arrays(keys))
