"""Joins clean batches into baskets or sequences in memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import (
    Array,
    Counts,
    Ids,
    Mask,
    list_array,
    list_parts,
    offsets_of,
    single,
    to_arrow,
    to_numpy,
)
from patternmill.data.baskets import Baskets
from patternmill.data.labels import encode
from patternmill.data.ragged import Ragged
from patternmill.data.sequences import Sequences
from patternmill.data.strings.spans import Spans
from patternmill.errors import InputError
from patternmill.formats.cells import KEY_JOINT
from patternmill.formats.columns import decoded, is_list, leaf_type, per_distinct, texts
from patternmill.formats.distinct import number_strings
from patternmill.formats.layouts import Columns
from patternmill.runtime.compiler import kernel
from patternmill.runtime.work import Work


def assemble_baskets(batches: Sequence[Columns], work: Work) -> Baskets:
    if "items" in batches[0]:
        columns = _joined_columns(batches, work)
        ids = _shown_ids(decoded(columns["id"])) if "id" in columns else None
        offsets, items = list_parts(columns["items"])
        codes, ids_of_codes, labels = encode(items)
        return Baskets(Ragged(offsets, codes).recode(ids_of_codes, work), labels, ids)
    runs = work.map(_runs, [batch["key"] for batch in batches])
    columns = _joined_columns(
        [{"key": keys, "item": batch["item"]} for batch, (keys, _) in zip(batches, runs, strict=True)], work
    )
    keys = pc.dictionary_encode(columns["key"])
    codes, ids_of_codes, labels = encode(columns["item"])
    rows = _grouped(to_numpy(keys.indices), np.concatenate([lengths for _, lengths in runs]), codes)
    return Baskets(rows.recode(ids_of_codes, work), labels, _shown_ids(keys.dictionary))


def _runs(keys: pa.Array) -> tuple[pa.Array, Counts]:
    """The key and the length of each run of rows with one key. A basket's rows mostly stand together."""
    values = (
        to_numpy(keys.indices if pa.types.is_dictionary(keys.type) else keys) if len(keys) else np.empty(0)
    )
    starts = np.flatnonzero(_changes(values))
    return keys.take(to_arrow(starts)), np.diff(starts, append=len(values))


def _changes(values: Array) -> Mask:
    changes = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def _grouped(owners: Ids, lengths: Counts, values: Ids) -> Ragged:
    """Gather runs of values into rows. Owners count from 0 as they first appear."""
    if (owners[1:] < owners[:-1]).any():
        return Ragged.group(np.repeat(owners, lengths), values, int(owners.max()) + 1)
    return Ragged(offsets_of(lengths)[np.append(_changes(owners), True)], values)


def assemble_sequences(batches: Sequence[Columns], work: Work) -> Sequences:
    columns = _joined_columns(batches, work)
    if "events" in columns:
        return Sequences.from_arrow(columns["events"])
    sequences = Sequences.from_log(columns["key"], columns["item"], columns["time"])
    return replace(sequences, ids=_shown_ids(sequences.ids))


def _shown_ids(keys: pa.Array) -> pa.Array:
    is_compound = keys.type == pa.string() and ord(KEY_JOINT) in Spans.from_arrow(keys).data
    return pc.replace_substring(keys, KEY_JOINT, ", ") if is_compound else keys


def _joined_columns(batches: Sequence[Columns], work: Work) -> Columns:
    columns = work.map(lambda name: joined([batch[name] for batch in batches]), batches[0])
    return dict(zip(batches[0], columns, strict=True))


def joined(chunks: Sequence[pa.Array]) -> pa.Array:
    """One array. Text gets one dictionary, of the distinct values in use, in the order of their first use."""
    if is_list(chunks[0].type):
        offsets, values = zip(*map(list_parts, chunks), strict=True)
        starts = np.cumsum([0, *map(len, values)])
        shifted = [each[1:] + start for each, start in zip(offsets, starts, strict=False)]
        return list_array(np.concatenate([starts[:1], *shifted]), joined(values))
    if leaf_type(chunks[0].type) != pa.string():
        return single(pa.chunked_array(list(map(decoded, chunks))))
    encoded = [per_distinct(chunk, lambda values: values) for chunk in chunks]
    try:
        values = pa.concat_arrays([chunk.dictionary for chunk in encoded])
    except (pa.ArrowInvalid, pa.ArrowCapacityError) as error:
        raise InputError(
            "The distinct labels or ids take more than 2 GiB. Use a scan, or shorter ones."
        ) from error
    # Clean text is never empty, so that can stand for null.
    value_of, firsts = number_strings(Spans.from_arrow(pc.coalesce(values, texts([""])[0])))
    code_of = np.full(len(firsts), -1, np.int32)
    codes = np.empty(sum(map(len, encoded)), np.int32)
    used = row = entry = 0
    for chunk in encoded:
        used = _renumber(to_numpy(chunk.indices), value_of[entry:], code_of, used, codes[row:])
        row, entry = row + len(chunk), entry + len(chunk.dictionary)
    in_use = np.flatnonzero(code_of >= 0)
    order = np.empty(used, np.int64)
    order[code_of[in_use]] = in_use
    return pa.DictionaryArray.from_arrays(to_arrow(codes), values.take(to_arrow(firsts[order])), safe=False)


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
