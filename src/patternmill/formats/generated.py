"""Writes generated baskets and sequences, a few chunks at a time."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Bytes, Counts, Ids, list_parts, offsets_of, to_arrow
from patternmill.data.generators import Quest, QuestSequences
from patternmill.data.ragged import Ragged
from patternmill.errors import OptionError
from patternmill.formats.output import Target, atomic_output
from patternmill.formats.paths import naming, shown
from patternmill.formats.writers import compressed, write_table
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.progress import ProgressBar
from patternmill.runtime.work import Work

Encoded = TypeVar("Encoded")

_CHUNKS_PER_THREAD = 4
_ENDINGS = ("\n", "-1 ", "-1 -2\n")
_END_OF_BASKET, _END_OF_EVENT, _END_OF_SEQUENCE = range(3)


class Spelling(NamedTuple):
    """Word w is letters[offsets[w]:offsets[w + 1]]. The endings come first, then each item and a space."""

    offsets: Counts
    letters: Bytes


def write_generated(quest: Quest, target: Target, work: Work) -> None:
    """Write the format that the extension names. CSV has a row for each item, the others one for each row."""
    found = naming(os.fspath(target))
    text_format = "spmf" if isinstance(quest, QuestSequences) else "dat"
    if found.format == text_format:
        with atomic_output(target) as sink:
            write_text(quest, sink, work, found.compression)
    elif found.format in ("csv", "tsv", "parquet", "jsonl"):
        as_table = _long_table if found.format in ("csv", "tsv") else _list_table
        write_table(_encoded(quest, functools.partial(as_table, quest), work), target)
    else:
        raise OptionError(
            f"Cannot tell what to write to {shown(os.fspath(target))}. "
            f"End its name with one of: .{text_format}, .csv, .tsv, .parquet, .jsonl."
        )


def write_text(quest: Quest, sink: BinaryIO, work: Work, compression: str | None = None) -> None:
    """FIMI text for baskets, SPMF text for sequences."""
    words = [*_ENDINGS, *map("{} ".format, range(quest.items))]
    letters = np.frombuffer(bytearray("".join(words), "ascii"), np.uint8)
    spelling = Spelling(offsets_of(np.fromiter(map(len, words), np.int64)), letters)
    texts = _encoded(
        quest, lambda number: compressed(_as_text(quest.chunk(number), spelling), compression), work
    )
    sink.writelines(texts)


def _encoded(quest: Quest, encode: Callable[[int], Encoded], work: Work) -> Iterator[Encoded]:
    step = work.threads * _CHUNKS_PER_THREAD
    bar = ProgressBar("Generating" if work.progress else None, quest.n_chunks)
    try:
        for first in range(0, quest.n_chunks, step):
            bar.update(first)
            yield from work.map(encode, range(first, min(first + step, quest.n_chunks)))
    finally:
        bar.close()


def _list_table(quest: Quest, number: int) -> pa.Table:
    return pa.Table.from_arrays(
        [quest.chunk(number)], ["events" if isinstance(quest, QuestSequences) else "items"]
    )


def _long_table(quest: Quest, number: int) -> pa.Table:
    starts, inner = list_parts(quest.chunk(number))
    rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    ids = rows + number * quest.chunk_rows
    if not isinstance(quest, QuestSequences):
        return pa.Table.from_arrays([to_arrow(ids), inner], ["basket", "item"])
    events = Ragged.from_arrow(inner)
    owners, times = events.owners(), np.arange(len(rows)) - starts[rows]
    columns = (ids[owners], times[owners], events.values)
    return pa.Table.from_arrays(list(map(to_arrow, columns)), ["sequence", "time", "item"])


def _as_text(chunk: pa.Array, spelling: Spelling) -> pa.Buffer:
    starts, inner = list_parts(chunk)
    if pa.types.is_integer(inner.type):
        rows, endings = Ragged.from_arrow(chunk), np.full(len(chunk), _END_OF_BASKET, np.int32)
    else:
        rows, endings = Ragged.from_arrow(inner), np.full(len(inner), _END_OF_EVENT, np.int32)
        endings[starts[1:] - 1] = _END_OF_SEQUENCE
    longest_item = spelling.offsets[-1] - spelling.offsets[-2]
    text = np.empty(len(rows.values) * longest_item + rows.n_rows * max(map(len, _ENDINGS)), np.uint8)
    return pa.py_buffer(text[: _spell(rows, endings, spelling, text)])


@inline
def _append(word: int, spelling: Spelling, text: Bytes, end: int) -> int:
    for position in range(spelling.offsets[np.uint32(word)], spelling.offsets[np.uint32(word + 1)]):
        text[np.uint64(end)] = spelling.letters[np.uint64(position)]
        end += 1
    return end


@kernel
def _spell(rows: Ragged, endings: Ids, spelling: Spelling, text: Bytes) -> int:
    end = 0
    for row in range(len(endings)):
        for item in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            end = _append(item + len(_ENDINGS), spelling, text, end)
        end = _append(endings[row], spelling, text, end)
    return end
