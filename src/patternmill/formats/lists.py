"""Cells of text that each hold several items."""

import ast
import contextlib
import re
import warnings
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import list_array
from patternmill.errors import InputError
from patternmill.formats.cells import blank_as_null
from patternmill.formats.columns import change_some, decoded, matches, per_distinct, unpack

_SEPARATORS = (",", ";", "|", "\n")
_CUT = "\x1f"
_BRACKETS = r"(?s)^\s*(?:frozenset\()?[\[({](.*?)[\])}]\)?\s*$"
_CSV_STRING = r'"(?:[^"]|"")*"'
_CODE_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_WHOLE_LIST = r"^\s*(?:set\(\)|(?:frozenset\()?(?:\[.*\]|\{.*\}|\(.*\))\)?)\s*$"


@dataclass(frozen=True)
class Splitter:
    """Cuts `a, "b, c"`. With `bracketed`, cuts lists as Python, JSON and SQL print them: `['a', 'b, c']`."""

    separator: str
    bracketed: bool = False

    @classmethod
    def settle(cls, sample: pa.Array, column: str, separator: str | None) -> "Splitter | None":
        """The splitter that these first cells call for, or None if each is one item."""
        cells = blank_as_null(sample.cast(pa.string())).drop_null()
        if len(cells) and matches(cells, f"(?s){_WHOLE_LIST}").all():
            bare = pc.replace_substring_regex(cells, _CODE_STRING, "")
            spaced = not matches(bare, ",").any() and matches(cells, r"""['"]\s+['"]|^\[\s*\d+\s+\d""").any()
            return cls(separator or (" " if spaced else ","), bracketed=True)
        if separator is not None:
            return cls(separator)
        bare = pc.replace_substring_regex(cells, _CSV_STRING, "")
        found = [each for each in _SEPARATORS if matches(bare, re.escape(each)).any()]
        if len(found) > 1:
            raise InputError(
                f"Both {found[0]!r} and {found[1]!r} occur in column {column!r}. Say which stands between "
                f'items: item_separator="{found[0]}" or item_separator={found[1]!r}.'
            )
        if not found and matches(cells, r"^\s*\d+\s+\d").any() and matches(cells, r"^[\d\s]*$").all():
            return cls(" ")
        return cls(found[0]) if found else None

    def __call__(self, column: pa.Array) -> pa.LargeListArray:
        cells = decoded(column).cast(pa.string())
        if self.bracketed:
            cells = pc.replace_substring_regex(
                pc.replace_substring_regex(cells, r"^set\(\)$", ""), _BRACKETS, r"\1"
            )
        separator = self.separator
        if quoted := self.bracketed or pc.any(pc.match_substring(cells, '"')).as_py():
            string, ending = _CODE_STRING if self.bracketed else _CSV_STRING, re.escape(separator)
            cells = pc.replace_substring_regex(
                pc.replace_substring(cells, _CUT, "") if separator != _CUT else cells,
                rf"(?s)(\s*(?:{string})\s*?|.*?)(?:{ending}|$)",
                rf"\1{_CUT}",
            )
            cells, separator = pc.utf8_rtrim(cells, _CUT), _CUT
        offsets, items = unpack(pc.split_pattern(blank_as_null(cells), separator))
        return list_array(offsets, per_distinct(items, self._unquoted if quoted else pc.utf8_trim_whitespace))

    def _unquoted(self, items: pa.Array) -> pa.Array:
        items = pc.utf8_trim_whitespace(items)
        if not self.bracketed:
            return change_some(items, f"^{_CSV_STRING}$", lambda item: item[1:-1].replace('""', '"'))
        items = pc.replace_substring_regex(items, r"^(?:None|null|nan|NULL)$", "")
        return change_some(items, rf"(?s)^(?:{_CODE_STRING})$", _evaluated)


def _evaluated(string: str) -> str:
    """The text of a quoted string, with its escapes."""
    if "\\" in string:
        with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            text = str(ast.literal_eval(string.replace("\\/", "/")))
            return text.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON spells emoji as pairs
    return string[1:-1]
