"""The line formats of the inputs. Braces, spaces and tabs around a field are padding."""

import codecs
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Mask
from patternmill.data.strings.printing import NOT_A_NUMBER, whole_numbers
from patternmill.data.strings.scan import ByteSet, find
from patternmill.data.strings.spans import LINE_ENDS, WHITE_SPACE, Spans, split
from patternmill.errors import InputError
from patternmill.mapreduce import Block, TextFiles, text_blocks
from patternmill.runtime.compiler import inline, kernel

_TAB, _SPACE, _OPEN, _CLOSE, _QUOTE, _COMMA, _COLON, _UNDERSCORE, _HASH, _ZERO = b'\t {}",:_#0'
_PUNCTUATION: ByteSet = ((_OPEN, _OPEN), (_CLOSE, _CLOSE), (_QUOTE, _QUOTE), (_COMMA, _COMMA))
_AFTER_FIELD: ByteSet = ((0, _SPACE - 1), *_PUNCTUATION)
_AFTER_VERTEX: ByteSet = ((0, _SPACE), *_PUNCTUATION)
_AFTER_MOVIE: ByteSet = (*_AFTER_VERTEX, (_COLON, _COLON))
_AFTER_USER: ByteSet = (*_AFTER_MOVIE, (_UNDERSCORE, _UNDERSCORE))
_ALL_WELL = -1
_QUOTED_BYTES = 80
# A message gives the line's number too, unless that means reading more than this again.
_MOST_BYTES_TO_RECOUNT = 2**30


class Lists(NamedTuple):
    """List r has the fields from offsets[r] to offsets[r + 1]."""

    fields: Spans
    offsets: Counts


class Movies(NamedTuple):
    """Movie r has the reviews from offsets[r] to offsets[r + 1], each a user and a rating from 1 to 5."""

    lines: Spans
    names: Spans
    offsets: Counts
    users: Spans
    ratings: Bytes


def base_name(block: Block) -> bytes:
    name = PurePosixPath(block.file).name.encode(errors="surrogateescape")
    if b"\n" in name or b"\r" in name:
        raise InputError(
            f"The name of {block.file!r} holds a line break, which would split a line of output."
        )
    return name


def words_of(block: Block) -> Spans:
    return _past_byte_order_mark(split(block.data, WHITE_SPACE), block)


def lines_of(block: Block) -> Spans:
    """The lines that are not empty. As in Hadoop, CR, LF and CRLF all end a line."""
    return _past_byte_order_mark(split(block.data, LINE_ENDS), block)


def filled_lines_of(block: Block) -> Spans:
    """The lines that hold more than padding and commas, as a spreadsheet's empty rows do not."""
    lines = lines_of(block)
    filled = np.empty(lines.size, np.bool_)
    _mark_filled(lines, filled)
    return lines.take(filled)


def lists_of(block: Block) -> Lists:
    lines = filled_lines_of(block)
    lists, broken = _lists(lines, _AFTER_FIELD, most=len(block.data))
    _refuse(block, lines, broken, "two or more fields between commas, such as a,b,c")
    return lists


def edges_of(block: Block) -> tuple[Spans, Spans]:
    """Sources and targets. A # that stands alone starts a comment, as in SNAP's files."""
    lines = filled_lines_of(block)
    lines = lines.take((lines.data[lines.starts] != _HASH) | (lines.data[lines.starts + 1] > _SPACE))
    edges, broken = _lists(lines, _AFTER_VERTEX, most=2)
    _refuse(block, lines, broken, "an edge: two vertices with a comma or white space between them")
    starts, ends = (np.ascontiguousarray(places.reshape(-1, 2).T) for places in edges.fields[1:])
    return Spans(block.data, starts[0], ends[0]), Spans(block.data, starts[1], ends[1])


def sequence_counts_of(block: Block) -> tuple[Spans, Spans, Counts]:
    """Sequences, files and counts."""
    lines = filled_lines_of(block)
    keys, digits = lines.strip().rpartition(b"\t")
    sequences, files = keys.rpartition(b"|")
    counts = whole_numbers(digits.strip())
    broken = (counts == NOT_A_NUMBER) | (sequences.lengths() == 0) | (files.lengths() == 0)
    _refuse(block, lines, int(broken.argmax()) if broken.any() else _ALL_WELL, "w1|w2|w3|file TAB count")
    return sequences, files, counts


def movies_of(block: Block) -> Movies:
    lines = filled_lines_of(block)
    movies, broken = parse_movies(lines)
    _refuse(block, lines, broken, "movie:user_rating,user_rating,... with whole ratings from 1 to 5")
    return movies


def parse_movies(lines: Spans) -> tuple[Movies, int]:
    """The movies, and the row of the first malformed line or -1. They are of use only with -1."""
    most = int(lines.lengths().sum()) // len("u_1,") + 1
    offsets, ratings = np.zeros(lines.size + 1, np.int64), np.empty(most, np.uint8)
    movies = Movies(lines, _room(lines, lines.size), offsets, _room(lines, most), ratings)
    broken = _parse_movies(movies)
    reviews = slice(offsets[-1])
    return movies._replace(users=movies.users.take(reviews), ratings=ratings[reviews]), broken


def malformed(block: Block, lines: Spans, row: int, expected: str) -> InputError:
    position = block.position + int(lines.starts[row])
    line = f"line {_line_number(block.file, position)}, " if position <= _MOST_BYTES_TO_RECOUNT else ""
    text = lines.item(row)
    quoted = repr(text[:_QUOTED_BYTES].decode(errors="replace")) + "..." * (len(text) > _QUOTED_BYTES)
    return InputError(f"{block.file}, {line}byte {position}: expected {expected}, but found {quoted}.")


def _refuse(block: Block, lines: Spans, row: int, expected: str) -> None:
    if row != _ALL_WELL:
        raise malformed(block, lines, row, expected)


def _line_number(file: str, position: int) -> int:
    number = 1
    for block in text_blocks(TextFiles(file).splits(1)[0].read()):
        if block.position >= position:
            break
        before = block.data[: position - block.position].tobytes()
        number += before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
    return number


def _past_byte_order_mark(spans: Spans, block: Block) -> Spans:
    if block.position or block.data[:3].tobytes() != codecs.BOM_UTF8:
        return spans
    spans.starts[0] = 3
    return spans if spans.ends[0] > 3 else spans.take(slice(1, None))


def _room(lines: Spans, size: int) -> Spans:
    return Spans(lines.data, np.empty(size, np.int64), np.empty(size, np.int64))


def _lists(lines: Spans, after_field: ByteSet, most: int) -> tuple[Lists, int]:
    room = min(most * lines.size, len(lines.data) // len("a,") + 1)
    lists = Lists(_room(lines, room), np.zeros(lines.size + 1, np.int64))
    broken = _parse_lists(lines, after_field, after_field == _AFTER_VERTEX, most, lists)
    return lists._replace(fields=lists.fields.take(slice(lists.offsets[-1]))), broken


@inline
def _holds(data: Bytes, at: int, end: int, byte: int) -> bool:
    return bool(at < end and data[np.uint64(at)] == byte)


@inline
def _past_padding(data: Bytes, at: int, end: int) -> int:
    while at < end:
        byte = data[np.uint64(at)]
        if (byte != _SPACE) & (byte != _TAB) & (byte != _OPEN) & (byte != _CLOSE):
            break
        at += 1
    return at


@inline
def _only_filler(data: Bytes, at: int, end: int) -> bool:
    at = _past_padding(data, at, end)
    while _holds(data, at, end, _COMMA):
        at = _past_padding(data, at + 1, end)
    return at == end


@inline
def _spaced_apart(data: Bytes, at: int, end: int) -> bool:
    """Whether white space parts the fields. With a comma later on it is a title, as in "Web graph,"."""
    return bool(data[np.uint64(at)] <= _SPACE and find(data, at, end, ((_COMMA, _COMMA),)) == end)


@kernel
def _mark_filled(lines: Spans, filled: Mask) -> None:
    for row in range(len(filled)):
        filled[row] = not _only_filler(lines.data, lines.starts[row], lines.ends[row])


@kernel
def _parse_lists(lines: Spans, after_field: ByteSet, commas_optional: bool, most: int, lists: Lists) -> int:
    """Lists of 2 to `most` fields, each of which may stand in quotes. Returns the first row that is none."""
    data = lines.data
    found = 0
    for row in range(len(lines.starts)):
        at, end = lines.starts[row], lines.ends[row]
        while not _only_filler(data, at, end):
            start = _past_padding(data, at, end)
            if found > lists.offsets[row]:
                if _holds(data, start, end, _COMMA):
                    start = _past_padding(data, start + 1, end)
                elif not commas_optional or not _spaced_apart(data, at, end):
                    return row
            quoted = _holds(data, start, end, _QUOTE)
            start += quoted
            stop = find(data, start, end, after_field)
            if (
                stop == start
                or quoted != _holds(data, stop, end, _QUOTE)
                or found - lists.offsets[row] == most
            ):
                return row
            at = stop + quoted
            while not quoted and data[np.uint64(stop - 1)] == _SPACE:
                stop -= 1
            lists.fields.starts[np.uint64(found)], lists.fields.ends[np.uint64(found)] = start, stop
            found += 1
        if found - lists.offsets[row] < 2:
            return row
        lists.offsets[row + 1] = found
    return _ALL_WELL


@kernel
def _parse_movies(movies: Movies) -> int:
    """Returns the first row that is malformed."""
    lines, names, offsets, users, ratings = movies
    data = lines.data
    found = 0
    for row in range(len(lines.starts)):
        end = lines.ends[row]
        start = names.starts[row] = _past_padding(data, lines.starts[row], end)
        stop = names.ends[row] = find(data, start, end, _AFTER_MOVIE)
        at = _past_padding(data, stop, end)
        if stop == start or not _holds(data, at, end, _COLON):
            return row
        start = _past_padding(data, at + 1, end)
        while start < end:
            stop = find(data, start, end, _AFTER_USER)
            if stop == start or not _holds(data, stop, end - 1, _UNDERSCORE):
                return row
            rating = data[np.uint64(stop + 1)] - _ZERO
            at = _past_padding(data, stop + 2, end)
            if not 1 <= rating <= 5 or (at < end and data[np.uint64(at)] != _COMMA):
                return row
            review = np.uint64(found)
            users.starts[review], users.ends[review], ratings[review] = start, stop, rating
            found += 1
            start = _past_padding(data, at + 1, end)
        offsets[row + 1] = found
    return _ALL_WELL
