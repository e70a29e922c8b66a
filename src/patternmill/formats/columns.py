"""Small steps on Arrow columns, none of which imports pandas as `pa.array` and `pa.scalar` do."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Counts, Mask, list_array, list_parts, offsets_of, to_arrow, to_numpy

Change: TypeAlias = Callable[[pa.Array], pa.Array]


def texts(values: Iterable[str]) -> pa.StringArray:
    encoded = [value.encode() for value in values]
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded))).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def concatenate(*pieces: str | pa.Array) -> pa.LargeStringArray:
    """Row by row, these texts and columns of text one after another."""
    columns = [texts([piece])[0] if isinstance(piece, str) else piece for piece in (*pieces, "")]
    return pc.binary_join_element_wise(*(pc.cast(column, pa.large_string()) for column in columns))


def join_lists(lists: pa.Array, separator: str) -> pa.LargeStringArray:
    return pc.binary_join(lists, texts([separator]).cast(pa.large_string())[0])


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field")


def leaf_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values inside any lists, dictionaries and extension types."""
    kind = getattr(kind, "storage_type", kind)
    return leaf_type(kind.value_type) if hasattr(kind, "value_type") else kind


def true_rows(flags: pa.Array) -> Mask:
    """Where a column of booleans is true, and not null."""
    return to_numpy(pc.and_kleene(flags.is_valid(), flags) if flags.null_count else flags)


def matches(column: pa.Array, pattern: str, *, ignore_case: bool = False) -> Mask:
    return true_rows(pc.match_substring_regex(column, pattern, ignore_case=ignore_case))


def change_some(column: pa.Array, pattern: str, change: Callable[[str], str]) -> pa.Array:
    """Change in Python the few texts that match a pattern."""
    chosen = to_arrow(matches(column, pattern))
    changed = texts(map(change, column.filter(chosen).to_pylist())).cast(column.type)
    return pc.replace_with_mask(column, chosen, changed) if len(changed) else column


def unpack(lists: pa.Array) -> tuple[Counts, pa.Array]:
    """The offsets and values of any kind of list column. A null list is an empty one."""
    if not lists.null_count and (pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)):
        return list_parts(lists)
    lengths = np.where(to_numpy(lists.is_valid()), to_numpy(pc.list_value_length(lists)), 0)
    return offsets_of(lengths), pc.list_flatten(lists)


def map_leaves(column: pa.Array, change: Change) -> pa.Array:
    """Change the values inside any lists."""
    if not is_list(column.type):
        return change(column)
    offsets, values = unpack(column)
    return list_array(offsets, map_leaves(values, change))


def decoded(column: pa.Array) -> pa.Array:
    """The same values, with no dictionary."""
    return map_leaves(column, _decoded_leaf)


def _decoded_leaf(leaf: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(leaf.type):
        return _plain(leaf)
    return _plain(leaf.dictionary).take(leaf.indices)


def _plain(values: pa.Array) -> pa.Array:
    """Few of Arrow's functions take an extension type, such as UUID, or the views that Polars hands over."""
    values = getattr(values, "storage", values)
    return values.cast(pa.string()) if values.type == pa.string_view() else values


def per_distinct(column: pa.Array, change: Change) -> pa.DictionaryArray:
    """Change each distinct value once. The dictionary may then hold repeats and nulls; the indices none."""
    if pa.types.is_dictionary(column.type) and (column.null_count or len(column.dictionary) > len(column)):
        column = decoded(column)
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    if not pa.types.is_dictionary(column.type):
        column = pc.dictionary_encode(_plain(column), null_encoding="encode")
    return pa.DictionaryArray.from_arrays(
        column.indices.cast(pa.int32()), change(_plain(column.dictionary)), safe=False
    )


def present(column: pa.Array) -> Mask:
    """Where a column, as `per_distinct` may give it, is not null."""
    if not pa.types.is_dictionary(column.type):
        return to_numpy(column.is_valid())
    if not column.dictionary.null_count:
        return np.ones(len(column), np.bool_)
    return present(column.dictionary)[to_numpy(column.indices)]


def entries_in_use(column: pa.DictionaryArray) -> Mask:
    used = np.zeros(len(column.dictionary), np.bool_)
    used[to_numpy(column.indices.drop_null())] = True
    return used


def row_lists(columns: Sequence[pa.Array]) -> pa.LargeListArray:
    """For each row, the list of its values in these columns of one type."""
    n_rows = len(columns[0])
    by_row = np.arange(n_rows)[:, None] + np.arange(len(columns)) * n_rows
    values = pa.concat_arrays(columns).take(to_arrow(by_row.ravel()))
    return list_array(np.arange(n_rows + 1) * len(columns), values)
