"""JSON Lines: an object, or a list of items, on each line."""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.json

from patternmill.errors import InputError
from patternmill.formats.cells import folded
from patternmill.formats.columns import is_list
from patternmill.formats.source import ITEMS, BadRow, Piece, Source, locating
from patternmill.formats.text import Block, TextFile

_FILLED_LINE = re.compile(rb"\S[^\r\n]*")
_ONE_DOCUMENT = re.compile(rb"\s*(\[\s*\{|[\[{][ \t]*[\r\n])")
_STRING_OR_NO_NUMBER = re.compile(rb'("(?:[^"\\\n]++|\\.)*+")|NaN|-?Infinity')
_ARROW_ROW = re.compile(r"\.? in row (\d+)")


class JsonLinesFile(Source):
    """The first lines settle the columns and their types. If some are `wanted`, the rest may be anything."""

    from_file = True

    def __init__(self, text: TextFile, head: Block, wanted: Sequence[object]) -> None:
        self.name, self.size, self.files = text.file.name, text.file.size, text.file.protected
        if _ONE_DOCUMENT.match(head.text):
            raise InputError(
                f"{self.name} is one JSON document. Save it as JSON Lines, a record on each line."
            )
        self._text, self._start = text, head.position
        self._bare_lists = head.text.lstrip().startswith(b"[")
        with locating(functools.partial(self._place, head)):
            sample = self._as_objects(head.text)
            inferred = self._parse(head, _with_only(wanted, sample) if wanted else sample, None).schema
        self.schema = pa.schema([(field.name, _as_written(field.type)) for field in inferred])

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        schema = pa.schema(map(self.schema.field, columns))
        spans = self._text.ranges(self._start, n)
        return [
            Piece(functools.partial(self._read, schema, *span), self._text.share(*span)) for span in spans
        ]

    def _read(self, schema: pa.Schema, start: int, stop: int | None) -> Iterator[pa.RecordBatch]:
        for block in self._text.rows_in(self._start, start, stop):
            if not (text := self._as_objects(block.text)).isspace():
                with locating(functools.partial(self._place, block)):
                    yield from self._parse(block, text, schema).combine_chunks().to_batches()

    def _as_objects(self, text: bytes) -> bytes:
        text = text.replace(b"\x1a", b" ")
        if not self._bare_lists or text.isspace():
            return text
        key = b'{"%b":' % ITEMS.encode()
        return key + (b"}\n" + key).join(line for line in text.splitlines() if line.strip()) + b"}"

    def _parse(self, block: Block, text: bytes, schema: pa.Schema | None) -> pa.Table:
        others = "infer" if schema is None else "ignore"
        try:
            return pyarrow.json.read_json(
                pa.BufferReader(text),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=others),
            )
        except pa.ArrowException as error:
            if (standard := _with_nulls(text)) != text:
                return self._parse(block, standard, schema)
            _records(text)  # for a record that is cut short, Arrow names a later row or none
            if row := _ARROW_ROW.search(str(error)):
                raise BadRow(f"{_ARROW_ROW.sub('', str(error))}.", int(row[1])) from None
            raise InputError(f"{self._text.place(block)} or later: {str(error).rstrip('.')}.") from None

    def _place(self, block: Block, row: int) -> str:
        starts = [line.start() for line in _FILLED_LINE.finditer(block.text)]
        return self._text.place(block, starts[min(row, len(starts) - 1)])


def _with_nulls(text: bytes) -> bytes:
    """Python writes NaN and Infinity, which JSON lacks."""
    return _STRING_OR_NO_NUMBER.sub(lambda found: found[1] or b"null", text)


def _records(text: bytes) -> list[dict[str, Any]]:
    records = []
    for row, line in enumerate(_FILLED_LINE.findall(text)):
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            raise BadRow(f"this is not one whole JSON record: {getattr(error, 'msg', error)}.", row) from None
        if not isinstance(records[-1], dict):
            raise BadRow("this is not a JSON object, as the first line is.", row)
    return records


def _with_only(wanted: Sequence[object], text: bytes) -> bytes:
    """The same records, with null in all other columns."""
    records, names = _records(text), set(map(folded, wanted))
    others = dict.fromkeys(key for key in set().union(*records) if folded(key) not in names)
    blanked = ({key: None if key in others else value for key, value in each.items()} for each in records)
    return "\n".join(map(json.dumps, blanked)).encode()


def _as_written(kind: pa.DataType) -> pa.DataType:
    """Arrow takes text that looks like a date for one. Labels stay text, and times have their own parser."""
    if is_list(kind):
        return pa.list_(_as_written(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) or pa.types.is_null(kind) else kind
