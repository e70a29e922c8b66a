"""JSON Lines: an object, or a list of items, on each line."""

import functools
import json
import re
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.json

from patternmill.errors import InputError
from patternmill.formats.columns import is_list
from patternmill.formats.source import ITEMS, BadRow, Piece, Source, locating
from patternmill.formats.text import Block, TextFile

_FILLED_LINE = re.compile(rb"\S[^\r\n]*")
_ONE_DOCUMENT = re.compile(rb"\s*(\[\s*\{|[\[{][ \t]*[\r\n])")
_ARROW_ROW = re.compile(r"\.? in row (\d+)")


class JsonLinesFile(Source):
    """The first lines settle the columns and their types."""

    from_file = True

    def __init__(self, text: TextFile, head: Block) -> None:
        self.name, self.size, self.files = text.file.name, text.file.size, text.file.protected
        if _ONE_DOCUMENT.match(head.text):
            raise InputError(
                f"{self.name} is one JSON document. Save it as JSON Lines, a record on each line."
            )
        self._text, self._start = text, head.position
        self._bare_lists = head.text.lstrip().startswith(b"[")
        with locating(functools.partial(self._place, head)):
            inferred = self._parse(head, None).schema
        self.schema = pa.schema([(field.name, _as_written(field.type)) for field in inferred])

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        schema = pa.schema(map(self.schema.field, columns))
        spans = self._text.ranges(self._start, n)
        return [
            Piece(functools.partial(self._read, schema, *span), self._text.share(*span)) for span in spans
        ]

    def _read(self, schema: pa.Schema, start: int, stop: int | None) -> Iterator[pa.RecordBatch]:
        for block in self._text.rows_in(self._start, start, stop):
            if not block.text.isspace():
                with locating(functools.partial(self._place, block)):
                    yield from self._parse(block, schema).combine_chunks().to_batches()

    def _parse(self, block: Block, schema: pa.Schema | None) -> pa.Table:
        text = block.text.replace(b"\x1a", b" ")
        if self._bare_lists:
            key = b'{"%b":' % ITEMS.encode()
            text = key + (b"}\n" + key).join(filter(bytes.strip, text.splitlines())) + b"}"
        others = "infer" if schema is None else "ignore"
        try:
            return pyarrow.json.read_json(
                pa.BufferReader(text),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=others),
            )
        except pa.ArrowException as error:
            _check_syntax(block.text)  # for a record that is cut short, Arrow names a later row or none
            if row := _ARROW_ROW.search(str(error)):
                raise BadRow(f"{_ARROW_ROW.sub('', str(error))}.", int(row[1])) from None
            raise InputError(f"{self._text.place(block)} or later: {error}.") from None

    def _place(self, block: Block, row: int) -> str:
        starts = [line.start() for line in _FILLED_LINE.finditer(block.text)]
        return self._text.place(block, starts[min(row, len(starts) - 1)])


def _check_syntax(text: bytes) -> None:
    for row, line in enumerate(_FILLED_LINE.finditer(text)):
        try:
            json.loads(line[0].replace(b"\x1a", b"") or b"{}")
        except (ValueError, RecursionError) as error:
            raise BadRow(f"this is not one whole JSON record: {getattr(error, 'msg', error)}.", row) from None


def _as_written(kind: pa.DataType) -> pa.DataType:
    """Arrow takes text that looks like a date for one. Labels stay text, and times have their own parser."""
    if is_list(kind):
        return pa.list_(_as_written(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) or pa.types.is_null(kind) else kind
