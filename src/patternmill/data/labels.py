"""The vocabulary: distinct labels in rising order, where a label's position is its id.

Ids therefore compare as their labels do, and no kernel or sort ever needs a label.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Ids, Mask, single, to_arrow, to_numpy
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.errors import InputError, OptionError, suggestion

Labels: TypeAlias = pa.Array
#: One item, or several, as a user names them.
Items: TypeAlias = Any

_MOST_SUGGESTED_FROM = 50_000


def encode(items: pa.Array | pa.ChunkedArray) -> tuple[Ids, Ids, Labels]:
    """Number a column of items. Returns a code for each value, the id of each code, and the labels.

    Null, NaN and empty text are no item: their id is DROPPED.
    """
    if small := _small_numbers(items):
        codes, used = small
        labels = to_arrow(np.flatnonzero(used)).cast(items.type)
        return codes, np.where(used, np.cumsum(used) - 1, DROPPED).astype(np.int32), labels
    codes, distinct = number_values(items)
    ids, labels = vocabulary(distinct)
    return codes, ids, labels


def number_values(values: pa.Array | pa.ChunkedArray) -> tuple[Ids, pa.Array]:
    """A code for each value of a column, and the value of each code. A value may have several codes."""
    if pa.types.is_nested(values.type):
        raise InputError(f"An item must be text, a number or a date, not {values.type}.")
    if pa.types.is_null(values.type):
        values = values.cast(pa.string())
    if small := _small_numbers(values):
        codes, used = small
        own = to_arrow(np.arange(len(used))).cast(values.type)
        return codes, pc.if_else(to_arrow(used), own, pa.nulls(len(own), own.type))
    encoded = single(pc.dictionary_encode(values, null_encoding="encode"))
    if encoded.null_count:  # it came dictionary-encoded, with its nulls among the indices
        return number_values(encoded.dictionary_decode())
    return to_numpy(encoded.indices).astype(np.int32, copy=False), encoded.dictionary


def _small_numbers(values: pa.Array | pa.ChunkedArray) -> tuple[Ids, Mask] | None:
    """Whole numbers that are small enough to be their own codes, and which of those codes are used."""
    if not pa.types.is_integer(values.type) or not len(values) or values.null_count:
        return None
    numbers = to_numpy(values)
    low, high = int(numbers.min()), int(numbers.max())
    if low < 0 or high >= min(len(numbers), 2**31):
        return None
    codes = numbers.astype(np.int32, copy=False)
    return codes, Ragged(np.array([0, len(codes)]), codes).value_counts(high + 1) > 0


def vocabulary(values: pa.Array) -> tuple[Ids, Labels]:
    """The id of each of these values, which may repeat, and the labels."""
    if pa.types.is_large_string(values.type) or pa.types.is_string_view(values.type):
        try:
            values = values.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowCapacityError):
            raise InputError(
                "The distinct items may hold at most 2 GiB of text. Is this the item column?"
            ) from None
    present = pc.invert(pc.is_null(values, nan_is_null=True))
    if pa.types.is_string(values.type):
        present = pc.and_kleene(present, pc.binary_length(values).cast(pa.bool_()))
    kept = values.filter(present)
    ranks = to_numpy(pc.rank(kept, tiebreaker="dense")).astype(np.int32) - 1
    ids = np.full(len(values), DROPPED, np.int32)
    ids[to_numpy(present)] = ranks
    holder = np.empty(int(ranks.max(initial=-1)) + 1, np.int64)
    holder[ranks] = np.arange(len(kept))
    return ids, kept.take(to_arrow(holder))


def translate(source: pa.Array, target: Labels) -> Ids:
    """The id in `target` of each label of `source`, or DROPPED. The label 7 matches the text "7"."""
    numeric = [pa.types.is_integer(side.type) or pa.types.is_floating(side.type) for side in (source, target)]
    if source.type != target.type and not all(numeric):
        source, target = source.cast(pa.string()), target.cast(pa.string())
    positions = pc.index_in(source, value_set=target)
    return np.where(to_numpy(positions.is_valid()), to_numpy(positions), DROPPED).astype(np.int32)


def as_items(items: Items) -> list[Any]:
    """A user's items as a list, whether one was given or several."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str | bytes) else [items]


def find_ids(labels: Labels, items: Items, option: str, whose: str = "the data") -> Ids:
    """The distinct ids, rising, of the items that an option names. An unknown item is an error."""
    if items is None:
        return np.empty(0, np.int32)
    wanted = as_items(items)
    try:
        ids = translate(pa.array(wanted), labels) if wanted else np.empty(0, np.int32)
    except (pa.ArrowException, OverflowError) as error:
        raise OptionError(f"{option} must name items of one type, not {items!r}.") from error
    if (ids == DROPPED).any():
        unknown = wanted[int(ids.argmin())]
        hint = suggestion(unknown, labels[:_MOST_SUGGESTED_FROM].to_pylist())
        raise OptionError(f"{option} names {unknown!r}, which is not an item of {whose}.{hint}")
    return np.unique(ids)
