"""Numbers written as text, with a decimal point or a decimal comma."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Floats, Mask, to_arrow, to_numpy
from patternmill.errors import InputError
from patternmill.formats.columns import matches

MARKS = (".", ",")


def _grouping(mark: str) -> str:
    return f"[{',' if mark == '.' else '.'} '’]"  # noqa: RUF001


def is_numeral(text: pa.Array, mark: str) -> Mask:
    point = re.escape(mark)
    whole = rf"(?:[1-9]\d{{0,2}}(?:{_grouping(mark)}\d{{3}})+|\d+)"
    return matches(text, rf"^[-+\x{{2212}}]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d{{1,2}})?$")


def plain_numerals(text: pa.Array, mark: str) -> pa.Array:
    """Numerals as Python writes them."""
    bare = pc.replace_substring_regex(text, rf"{_grouping(mark)}|^\+", "")
    return pc.replace_substring(pc.replace_substring(bare, ",", "."), "\u2212", "-")


def numbers_in(text: pa.Array, mark: str) -> Floats:
    """NaN where the text is no numeral."""
    numbers, fitting = np.full(len(text), np.nan), is_numeral(text, mark)
    numbers[fitting] = to_numpy(plain_numerals(text.filter(to_arrow(fitting)), mark).cast(pa.float64()))
    return numbers


def choose_mark(fitting: Collection[str], seen: Collection[str], separator: str | None, column: str) -> str:
    """Of the marks with which a whole column reads as numbers. `seen` are those that occur in it."""
    if len(fitting) == 1:
        return next(iter(fitting))
    if "," in seen or ("." in seen and separator == ";"):
        example = f"1{',' if ',' in seen else '.'}234"
        raise InputError(
            f"In column {column!r}, a number like {example} may be a fraction or over a thousand. "
            'Give the decimal mark: decimal="." or decimal=",".'
        )
    return "."


def marks_in(text: pa.Array) -> set[str]:
    return {mark for mark in MARKS if pc.any(pc.match_substring(text, mark)).as_py()}
