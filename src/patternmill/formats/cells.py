"""Cells as labels and ids: the same text is the same label, however a file spelt it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import to_arrow, to_numpy, view_buffer
from patternmill.errors import InputError
from patternmill.formats.columns import (
    change_some,
    concatenate,
    decoded,
    is_text,
    leaf_type,
    per_distinct,
    texts,
)

#: Joins the parts of a basket id that has several columns.
KEY_JOINT = "\x1f"

_INVISIBLE = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"
_MAY_COMPOSE = r"[^\x00-\x{2ff}]"


def tidy(text: pa.Array) -> pa.StringArray:
    """Trimmed and NFC-normalised, with plain spaces and line breaks, and without invisible characters."""
    text = text.cast(pa.string())
    data = text.buffers()[2]
    letters = view_buffer(data, np.uint8, data.size if data else 0)
    if not len(letters) or (letters.min() >= ord(" ") and letters.max() <= ord("~")):
        return pc.ascii_trim_whitespace(text)
    for pattern, replacement in ((_INVISIBLE, ""), (r"\r\n?", "\n"), (r"[\x{a0}\x{202f}]", " ")):
        text = pc.replace_substring_regex(text, pattern, replacement)
    # Up to pyarrow 25 at least, pc.utf8_normalize only decomposes.
    return change_some(
        pc.utf8_trim_whitespace(text), _MAY_COMPOSE, lambda cell: unicodedata.normalize("NFC", cell)
    )


def folded(name: object) -> str:
    """A column's name, as it is matched."""
    text = str(name).encode(errors="replace").decode()
    plain = text.isascii() and text.isprintable()
    return (text.strip() if plain else str(tidy(texts([text]))[0].as_py())).casefold()


def blank_as_null(values: pa.Array) -> pa.Array:
    """Empty text and NaN become null."""
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_nan(values), pa.nulls(len(values), values.type), values)
    if is_text(values.type) and not (filled := to_numpy(pc.binary_length(values)) > 0).all():
        return pc.if_else(to_arrow(filled), values, pa.nulls(len(values), values.type))
    return values


def label_type(kind: pa.DataType) -> pa.DataType:
    """The type of the labels in a column of this type."""
    leaf = leaf_type(kind)
    if pa.types.is_nested(leaf):
        raise InputError(f"An item must be text, a number or a date, not {leaf}.")
    return pa.string() if is_text(leaf) or pa.types.is_null(leaf) else leaf


def key_type(kinds: Sequence[pa.DataType]) -> pa.DataType:
    for kind in kinds:
        if pa.types.is_nested(getattr(kind, "storage_type", kind)):
            raise InputError(f"An id must be text, a number or a date, not {kind}.")
    whole = len(kinds) == 1 and pa.types.is_integer(kinds[0]) and kinds[0] != pa.uint64()
    return pa.int64() if whole else pa.string()


@dataclass(frozen=True)
class Cells:
    """Text comes out as a dictionary, so that each distinct cell is cleaned once. Blank is null."""

    from_file: bool
    ignore_case: bool = False

    def text(self, values: pa.Array) -> pa.StringArray:
        return blank_as_null(tidy(values) if self.from_file else values.cast(pa.string()))

    def labels(self, values: pa.Array) -> pa.Array:
        if label_type(values.type) != pa.string():
            return blank_as_null(decoded(values))
        return per_distinct(values, self.text_labels)

    def text_labels(self, values: pa.Array) -> pa.StringArray:
        return pc.utf8_lower(self.text(values)) if self.ignore_case else self.text(values)

    def keys(self, columns: Sequence[pa.Array]) -> pa.Array:
        """An id for each row, which is null if any part of it is."""
        if key_type([leaf_type(column.type) for column in columns]) == pa.int64():
            return decoded(columns[0]).cast(pa.int64())
        parts = [per_distinct(column, self._key_text) for column in columns]
        if len(parts) == 1:
            return parts[0]
        joined = concatenate(*(piece for part in parts for piece in (KEY_JOINT, decoded(part))))
        return per_distinct(joined, lambda keys: pc.utf8_slice_codeunits(keys, 1).cast(pa.string()))

    def _key_text(self, values: pa.Array) -> pa.StringArray:
        if pa.types.is_binary(values.type) or pa.types.is_fixed_size_binary(values.type):
            return blank_as_null(texts((value or b"").hex() for value in values.to_pylist()))
        return self.text(blank_as_null(values).cast(pa.string()))
