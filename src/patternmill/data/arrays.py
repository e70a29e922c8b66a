"""NumPy and Arrow views of the same memory.

`pa.array()` and `.to_numpy()` import pandas when it is installed, which costs a small job more than
its mining. These calls do not.
"""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Array: TypeAlias = npt.NDArray[Any]
Ids: TypeAlias = npt.NDArray[np.int32]
Counts: TypeAlias = npt.NDArray[np.int64]
Words: TypeAlias = npt.NDArray[np.uint64]
Bytes: TypeAlias = npt.NDArray[np.uint8]
Floats: TypeAlias = npt.NDArray[np.float64]
Mask: TypeAlias = npt.NDArray[np.bool_]
#: One element of an array of `record_of`. Kernels use its fields as attributes.
Record: TypeAlias = Any


def record_of(names: str) -> np.dtype[Any]:
    """A type with an int64 field for each of these words."""
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


class _Unlocked:
    """Shows a buffer as writable: Numba would compile every kernel again for a read-only array."""

    def __init__(self, buffer: pa.Buffer) -> None:
        self._keeps_alive = buffer
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (buffer.size,),
            "data": (buffer.address, False),
        }


def view_buffer(buffer: pa.Buffer | None, dtype: npt.DTypeLike, count: int, start: int = 0) -> Array:
    """`count` values of an Arrow buffer from value `start` on. Never write to them."""
    if buffer is None or not count:
        return np.empty(0, dtype)
    width = np.dtype(dtype).itemsize
    view = np.asarray(_Unlocked(buffer))[start * width : (start + count) * width].view(dtype)
    return view if view.flags.aligned else view.copy()


def single(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column in one piece, copied only if it has several."""
    if isinstance(column, pa.Array):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def to_numpy(column: pa.Array | pa.ChunkedArray) -> Array:
    """The numbers or booleans of a column without nulls. Never write to them."""
    array = single(column)
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(np.bool_)
    kind = (
        "f" if pa.types.is_floating(array.type) else "u" if pa.types.is_unsigned_integer(array.type) else "i"
    )
    return view_buffer(array.buffers()[1], f"{kind}{array.type.byte_width}", len(array), array.offset)


def to_arrow(array: Array) -> pa.Array:
    """A NumPy array of numbers or booleans as an Arrow array."""
    data = np.packbits(array, bitorder="little") if array.dtype == np.bool_ else np.ascontiguousarray(array)
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, pa.py_buffer(data)])


def offsets_of(lengths: Array) -> Counts:
    """Where each of a run of pieces starts, and last where they end."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def list_array(offsets: Counts, values: pa.Array) -> pa.LargeListArray:
    buffers = [None, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.large_list(values.type), len(offsets) - 1, buffers, children=[values])


def list_parts(lists: pa.Array | pa.ChunkedArray) -> tuple[Counts, pa.Array]:
    """The offsets, from 0, and the values of a list column without nulls."""
    array = single(lists)
    if not len(array):
        return np.zeros(1, np.int64), array.values.slice(0, 0)
    offsets = to_numpy(array.offsets).astype(np.int64, copy=False)
    first, last = int(offsets[0]), int(offsets[-1])
    return offsets - first if first else offsets, array.values.slice(first, last - first)
