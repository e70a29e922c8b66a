"""Writes generated baskets and sequences, a few chunks at a time."""

from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Bytes, Ids, list_parts
from patternmill.data.generators import Quest
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.progress import ProgressBar
from patternmill.runtime.work import Work

Encoded = TypeVar("Encoded")

_CHUNKS_PER_THREAD = 4
_ENDINGS = ("\n", "-1 ", "-1 -2\n")
_END_OF_BASKET, _END_OF_EVENT, _END_OF_SEQUENCE = range(3)


class Spelling(NamedTuple):
    """Word w is letters[offsets[w]:offsets[w + 1]]. The endings come first, then each item and a space."""

    offsets: Ids
    letters: Bytes


def write_text(quest: Quest, sink: BinaryIO, work: Work) -> None:
    """FIMI text for baskets, SPMF text for sequences."""
    words = [*_ENDINGS, *map("{} ".format, range(quest.items))]
    lengths = np.fromiter(map(len, words), np.int32)
    spelling = Spelling(
        np.cumsum(np.append(0, lengths), dtype=np.int32),
        np.frombuffer(bytearray("".join(words), "ascii"), np.uint8),
    )
    for text in _encoded(quest, lambda number: _as_text(quest.chunk(number), spelling), work):
        sink.write(text.data)


def _encoded(quest: Quest, encode: Callable[[int], Encoded], work: Work) -> Iterator[Encoded]:
    step = work.threads * _CHUNKS_PER_THREAD
    bar = ProgressBar("Generating" if work.progress else None, quest.n_chunks)
    try:
        for first in range(0, quest.n_chunks, step):
            bar.update(first)
            yield from work.map(encode, range(first, min(first + step, quest.n_chunks)))
    finally:
        bar.close()


def _as_text(chunk: pa.Array, spelling: Spelling) -> Bytes:
    starts, inner = list_parts(chunk)
    if pa.types.is_integer(inner.type):
        rows, endings = Ragged.from_arrow(chunk), np.full(len(chunk), _END_OF_BASKET, np.int32)
    else:
        rows, endings = Ragged.from_arrow(inner), np.full(len(inner), _END_OF_EVENT, np.int32)
        endings[starts[1:] - 1] = _END_OF_SEQUENCE
    longest_item = spelling.offsets[-1] - spelling.offsets[-2]
    text = np.empty(len(rows.values) * int(longest_item) + rows.n_rows * max(map(len, _ENDINGS)), np.uint8)
    return text[: _spell(rows, endings, spelling, text)]


@inline
def _append(word: int, spelling: Spelling, text: Bytes, end: int) -> int:
    for position in range(spelling.offsets[np.uint32(word)], spelling.offsets[np.uint32(word + 1)]):
        text[np.uint64(end)] = spelling.letters[np.uint64(position)]
        end += 1
    return end


@kernel
def _spell(rows: Ragged, endings: Ids, spelling: Spelling, text: Bytes) -> int:
    end = np.int64(0)
    for row in range(len(endings)):
        for item in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            end = _append(item + len(_ENDINGS), spelling, text, end)
        end = _append(np.int64(endings[row]), spelling, text, end)
    return end
