"""Text files as blocks of whole lines in UTF-8, from any range of a file."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.errors import InputError, OptionError, notify
from patternmill.formats.files import File
from patternmill.formats.source import BATCH_BYTES, even_ranges

LONGEST_LINE = 64 << 20
HEAD_BYTES = 1 << 18
#: How much of a file settles its encoding.
SAMPLE_BYTES = 4 << 20

_USUAL_LINE = 4096
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_ADVICE = 'Give its encoding, such as encoding="cp1252" or encoding="shift_jis".'

#: Where the last whole row ends in text that starts after a line break, or None if that text cannot tell.
#: The flag says that the text is known to start a row.
RowEnd = Callable[[bytes, bool], int | None]


class Block(NamedTuple):
    """Whole lines, which start `position` bytes into their file."""

    text: bytes
    position: int


def _is_utf_8(text: bytes) -> bool:
    """Arrow checks this several times faster than Python decodes it, and lets other threads run."""
    buffers = [None, pa.py_buffer(np.array([0, len(text)])), pa.py_buffer(text)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def after_last_line(text: bytes, starts_row: bool = True) -> int:
    end = text.rfind(b"\n") + 1
    return max(end, text.rfind(b"\r", end, -1) + 1)  # a last \r may have its \n still to come


def count_lines(text: bytes) -> int:
    return text.count(b"\n") or text.count(b"\r")


def _sample(file: File) -> bytes:
    """The start of a file, cut between letters: after an even number of bytes, the last of them ASCII."""
    start = file.read(0, SAMPLE_BYTES)
    if len(start) < SAMPLE_BYTES:
        return start
    return start[: next((end for end in range(len(start), 0, -2) if start[end - 1] < 0x80), 0)]


def _encoding_of(file: File) -> str:
    from charset_normalizer import from_bytes

    # With no chunk to judge, it goes by what decodes. Product codes are no prose, and would mislead it.
    match = from_bytes(
        _sample(file), steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{file.name} is not text in UTF-8, UTF-16 or Windows-1252. {_ADVICE}")
    if match.encoding == "cp1252":
        notify(f'{file.name} was read as Windows-1252. If its labels look wrong, set encoding="...".')
    return match.encoding


@dataclass(frozen=True)
class TextFile:
    file: File
    encoding: str

    @classmethod
    def open(cls, file: File, encoding: str | None) -> "TextFile":
        if encoding is None:
            return cls(file, _encoding_of(file))
        try:
            "".encode(encoding)
        except (LookupError, TypeError):
            raise OptionError(f"Unknown encoding {encoding!r}.") from None
        name = codecs.lookup(encoding).name
        return cls(file, "utf_8" if name in ("utf-8", "utf-8-sig", "ascii") else name)

    @property
    def _is_transcoded(self) -> bool:
        return self.encoding != "utf_8"

    @property
    def _can_seek(self) -> bool:
        return not (self.file.compression or self._is_transcoded)

    def head(self, skip_rows: int = 0) -> Block:
        """The first lines, after any byte order mark and the lines to skip."""
        for text, position in self.blocks(size=HEAD_BYTES):
            start = len(codecs.BOM_UTF8) if not position and text.startswith(codecs.BOM_UTF8) else 0
            skipped = text[start:].splitlines(keepends=True)[:skip_rows] if skip_rows else []
            start += sum(map(len, skipped))
            skip_rows -= len(skipped)
            if text[start:].strip():
                return Block(text[start:], position + start)
        return Block(b"", -1)

    def ranges(self, start: int, n: int) -> list[tuple[int, int | None]]:
        """About `n` ranges of bytes from `start` on. A file that cannot seek is one range."""
        if not self._can_seek:
            return [(start, None)]
        cuts = [start + first for first, _ in even_ranges(self.file.size - start, n)]
        return list(zip(cuts, [*cuts[1:], None], strict=True))

    def share(self, start: int, stop: int | None) -> int:
        return (self.file.size if stop is None else stop) - start

    def rows_in(
        self, first_row: int, start: int, stop: int | None, row_end: RowEnd = after_last_line
    ) -> Iterator[Block]:
        """The rows that end within a range. Neighbouring ranges agree on the row that joins them."""
        stop = stop if stop is None else self._row_start(first_row, stop, row_end)
        return self.blocks(self._row_start(first_row, start, row_end), stop)

    def _row_start(self, first_row: int, position: int, row_end: RowEnd) -> int:
        """Look back from `position`, further each time, until the start of its row is certain."""
        if position <= first_row:
            return first_row
        for reach in (1 << 14, 9 << 17, 1 << 23, 2 * LONGEST_LINE):
            begin = max(position - reach, first_row)
            text = self.file.read(begin, position - begin)
            if begin == first_row:
                return begin + (row_end(text, True) or 0)
            if (line := re.search(rb"\r\n?|\n", text)) and (
                end := row_end(text[line.end() :], False)
            ) is not None:
                return begin + line.end() + end
        raise self.too_long(position)

    def blocks(self, start: int = 0, stop: int | None = None, size: int = BATCH_BYTES) -> Iterator[Block]:
        """Each block ends with a line break, also the last."""
        waiting: list[bytes | memoryview] = []
        for chunk in self._chunks(start, stop, size):
            end = after_last_line(chunk)
            if sum(map(len, waiting)) + (0 if end else len(chunk)) > LONGEST_LINE:
                raise self.too_long(start)
            if end:
                whole = end == len(chunk) and not any(waiting)
                text = chunk if whole else b"".join([*waiting, memoryview(chunk)[:end]])
                yield self._checked(Block(text, start))
                start, waiting = start + len(text), []
            waiting.append(chunk[end:])
        if any(waiting):
            yield self._checked(Block(b"".join([*waiting, b"\n"]), start))

    def _chunks(self, start: int, stop: int | None, size: int) -> Iterator[bytes]:
        if self._can_seek:
            return self._sought(start, stop, size)
        return self._streamed(start, stop, size)

    def _sought(self, start: int, stop: int | None, size: int) -> Iterator[bytes]:
        """Where a look ahead is cheap, a chunk ends with its line, and so is not copied again."""
        with self.file.open() as stream:
            stop = stream.size() if stop is None else stop
            while start < stop:
                end = min(start + size, stop)
                if end < stop and self.file.filesystem is None:
                    end += stream.read_at(min(_USUAL_LINE, stop - end), end).find(b"\n") + 1
                if not (chunk := stream.read_at(end - start, start)):
                    raise InputError(f"{self.file.name} got shorter while it was read.")
                yield chunk
                start += len(chunk)

    def _streamed(self, start: int, stop: int | None, size: int) -> Iterator[bytes]:
        with self.file.open() as stream:
            position, chunks = 0, iter(lambda: stream.read(size), b"")
            for chunk in self._transcoded(chunks) if self._is_transcoded else chunks:
                yield chunk[max(start - position, 0) : None if stop is None else stop - position]
                position += len(chunk)
                if stop is not None and position >= stop:
                    return

    def _transcoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        lines = 0
        try:
            for text in codecs.iterdecode(chunks, self.encoding):
                lines += text.count("\n")
                yield text.encode()
        except UnicodeError as error:
            before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
            line = lines + count_lines(before) + 1 if isinstance(before, bytes) else lines + 1
            raise InputError(
                f"{self.file.name}, line {line:,}: this is not {self.encoding}. {_ADVICE}"
            ) from None

    def _checked(self, block: Block) -> Block:
        if self._is_transcoded or _is_utf_8(block.text):
            return block
        try:
            block.text.decode()
        except UnicodeDecodeError as error:
            raise InputError(f"{self.place(block, error.start)}: this is not UTF-8. {_ADVICE}") from None
        return block

    def place(self, block: Block, offset: int = 0) -> str:
        """The file and line of a byte of a block. Lines are only counted for a message."""
        before = sum(map(count_lines, self._chunks(0, block.position, BATCH_BYTES)))
        return f"{self.file.name}, line {before + count_lines(block.text[:offset]) + 1:,}"

    def too_long(self, position: int) -> InputError:
        return InputError(
            f"{self.place(Block(b'', position))}: a line may hold at most {LONGEST_LINE >> 20} MiB."
        )
