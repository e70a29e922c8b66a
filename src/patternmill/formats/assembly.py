"""Joins clean batches into baskets or sequences in memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Ids, list_array, list_parts, to_arrow, to_numpy
from patternmill.data.baskets import Baskets
from patternmill.data.labels import encode
from patternmill.data.ragged import Ragged
from patternmill.data.sequences import Sequences
from patternmill.errors import InputError
from patternmill.formats.cells import KEY_JOINT
from patternmill.formats.columns import decoded, is_list, per_distinct
from patternmill.formats.layouts import Columns
from patternmill.runtime.compiler import kernel


def assemble_baskets(batches: Sequence[Columns]) -> Baskets:
    columns = _joined_columns(batches)
    if "items" in columns:
        ids = _shown_ids(decoded(columns["id"])) if "id" in columns else None
        return replace(Baskets.from_arrow(columns["items"]), ids=ids)
    keys = (
        columns["key"]
        if pa.types.is_dictionary(columns["key"].type)
        else pc.dictionary_encode(columns["key"])
    )
    codes, ids_of_codes, labels = encode(columns["item"])
    rows = Ragged.group(to_numpy(keys.indices), codes, len(keys.dictionary))
    return Baskets(rows.recode(ids_of_codes), labels, _shown_ids(keys.dictionary))


def assemble_sequences(batches: Sequence[Columns]) -> Sequences:
    columns = _joined_columns(batches)
    if "events" in columns:
        return Sequences.from_arrow(columns["events"])
    sequences = Sequences.from_log(columns["key"], columns["item"], columns["time"])
    return replace(sequences, ids=_shown_ids(sequences.ids))


def _shown_ids(keys: pa.Array) -> pa.Array:
    return pc.replace_substring(keys, KEY_JOINT, ", ") if keys.type == pa.string() else keys


def _joined_columns(batches: Sequence[Columns]) -> Columns:
    return {name: joined([batch[name] for batch in batches]) for name in batches[0]}


def joined(chunks: Sequence[pa.Array]) -> pa.Array:
    """One array. Dictionaries become one, of the distinct values in use, in the order of their first use."""
    if is_list(chunks[0].type):
        offsets, values = zip(*map(list_parts, chunks), strict=True)
        starts = np.cumsum([0, *map(len, values)])
        shifted = [each[1:] + start for each, start in zip(offsets, starts, strict=False)]
        return list_array(np.concatenate([starts[:1], *shifted]), joined(values))
    if not any(pa.types.is_dictionary(chunk.type) for chunk in chunks):
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
    encoded = [per_distinct(chunk, lambda values: values) for chunk in chunks]
    try:
        values = pc.dictionary_encode(
            pa.concat_arrays([chunk.dictionary for chunk in encoded]), null_encoding="encode"
        )
    except (pa.ArrowInvalid, pa.ArrowCapacityError) as error:
        raise InputError(
            "The distinct labels or ids take more than 2 GiB. Use a scan, or shorter ones."
        ) from error
    value_of = to_numpy(values.indices)
    code_of = np.full(len(values.dictionary), -1, np.int32)
    codes = np.empty(sum(map(len, encoded)), np.int32)
    used = row = entry = 0
    for chunk in encoded:
        used = _renumber(to_numpy(chunk.indices), value_of[entry:], code_of, used, codes[row:])
        row, entry = row + len(chunk), entry + len(chunk.dictionary)
    in_use = np.flatnonzero(code_of >= 0)
    order = np.empty(used, np.int64)
    order[code_of[in_use]] = in_use
    return pa.DictionaryArray.from_arrays(
        to_arrow(codes), values.dictionary.take(to_arrow(order)), safe=False
    )


@kernel
def _renumber(entries: Ids, value_of: Ids, code_of: Ids, used: int, codes: Ids) -> int:
    """Give each entry its value's code. A value gets the next code when it is first met."""
    for row in range(len(entries)):
        value = np.uint32(value_of[np.uint32(entries[row])])
        if code_of[value] < 0:
            code_of[value] = used
            used += 1
        codes[row] = code_of[value]
    return used
