"""Opens whatever a user gives as a source, with the reader that fits it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from patternmill.errors import InputError
from patternmill.formats.delimited import DelimitedFile
from patternmill.formats.files import File, find_files, names_files
from patternmill.formats.frames import is_frame, library_of, open_frame
from patternmill.formats.numbered import NumberedFile, looks_numbered
from patternmill.formats.options import Reading
from patternmill.formats.paths import NeedsSpark, is_mongodb, is_path, naming, shown
from patternmill.formats.source import Source
from patternmill.formats.spark import SparkFrame, SparkPath
from patternmill.formats.text import Block, TextFile
from patternmill.formats.union import Union, folder_columns

_NOUNS = {
    "Baskets": "baskets",
    "BasketScan": "baskets",
    "Sequences": "sequences",
    "SequenceScan": "sequences",
}
_BINARY_FORMATS = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_MOST_BYTES_PER_NUL = 5


def open_source(
    source: Any, reading: Reading, layout: str | None = None, columns: Sequence[object] = ()
) -> Source:
    """`layout` and `columns` say how to take a matrix."""
    if isinstance(source, Source):
        return source
    if is_mongodb(source):
        from patternmill.formats import mongodb

        return mongodb.open_source(source, [str(name) for name in reading.wanted])
    if library_of(source) == "pyspark":
        return SparkFrame(source)
    if not names_files(source):
        return open_frame(source, reading, layout, columns)
    path = os.fspath(source) if is_path(source) else None
    try:
        files = find_files(source)
    except NeedsSpark as reason:
        if path is None:
            raise
        return SparkPath(path, reading, str(reason))
    return _open_files(files, path and shown(path), reading)


def is_plain_rows(data: object, noun: str) -> bool:
    """Whether `mine_*` was given the baskets or sequences themselves, as Python objects."""
    if isinstance(data, list | tuple):
        return True
    if (given := _NOUNS.get(type(data).__name__, noun)) != noun:
        raise InputError(f"This needs {noun}, but was given {given}. Read the data with read_{noun}.")
    elsewhere = names_files(data) or is_mongodb(data) or library_of(data) == "pyspark"
    return isinstance(data, Iterable) and not (elsewhere or is_frame(data))


def stays_where_it_is(data: object, source: Source, lazy: bool) -> bool:
    """Whether to mine a source as a scan."""
    return is_mongodb(data) or isinstance(source, SparkFrame | SparkPath) or (lazy and source.from_file)


def _open_files(files: list[File], name: str | None, reading: Reading) -> Source:
    formats = {naming(file.name, reading.format).format for file in files} - {None}
    if len(formats) > 1 and formats != {"csv", "tsv"}:
        kinds = " and ".join(sorted(map(str, formats)))
        raise InputError(f"{name or 'The list'} has both {kinds} files. Choose one kind with a glob.")
    members: list[tuple[File, Source]] = []
    for file in files:
        in_folders = {name.casefold() for name in folder_columns(file)}
        own = tuple(column for column in reading.wanted if str(column).casefold() not in in_folders)
        if (member := _open_file(file.examined(), replace(reading, wanted=own))) is None:
            continue
        if not members:  # the first file settles the layout
            lines = member.layout == "lines"
            reading = replace(
                reading, lines=lines, separator=member.separator if lines else reading.separator
            )
        members.append((file, member))
    if not members:
        raise InputError(f"{files[0].name if len(files) == 1 else name or 'Every file'} is empty.")
    if len(files) == 1 and not folder_columns(files[0]):
        return members[0][1]
    union = Union(name or f"{files[0].name} and the other files", members, reading.all_columns)
    union.files = tuple(path for file in files for path in file.protected)
    return union


def _open_file(file: File, reading: Reading) -> Source | None:
    """None for a file with nothing in it."""
    if not file.stored_size:
        return None
    format = reading.format or _BINARY_FORMATS.get(file.read(0, 4)) or naming(file.name).format
    if format == "parquet":
        from patternmill.formats.parquet import ParquetSource

        return ParquetSource(file)
    if format == "xlsx":
        from patternmill.formats.excel import open_workbook

        return open_workbook(file, reading)
    text = TextFile.open(file, reading.encoding)
    head = text.head(reading.skip_rows)
    if not head.text:
        return None
    if head.text.count(0) * _MOST_BYTES_PER_NUL > len(head.text):
        raise InputError(
            f"{file.name} is full of NUL bytes, so it is neither text nor a known format. If it is "
            'UTF-16 with no byte order mark, set encoding="utf-16-le".'
        )
    if format is None or (format == "csv" and not reading.format and ".csv" not in file.name.lower()):
        format = _text_format(head)
    if format == "jsonl":
        from patternmill.formats.jsonl import JsonLinesFile

        return JsonLinesFile(text, head, () if reading.all_columns else reading.wanted)
    if format in ("dat", "spmf") and not (reading.wanted or reading.separator):
        return NumberedFile(text, head.position, reading.sequences)
    if format == "tsv" and reading.separator is None:
        reading = replace(reading, separator="\t")
    return DelimitedFile(text, head, reading)


def _text_format(head: Block) -> str:
    """For standard input and for names, such as .txt, that do not tell."""
    first_line = head.text.strip().partition(b"\n")[0].strip()
    if first_line[:1] + first_line[-1:] in (b"{}", b"[]"):
        return "jsonl"
    return "dat" if looks_numbered(head.text) else "csv"
