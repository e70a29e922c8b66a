"""The jobs on lists of fields: candidate lists and the edges of a graph."""

from collections.abc import Iterator

import numpy as np

from patternmill.data.arrays import Bytes, Mask, offsets_of
from patternmill.data.strings.printing import as_text, paste
from patternmill.data.strings.scan import append
from patternmill.data.strings.spans import Spans
from patternmill.mapreduce import Batches, Task, text_blocks
from patternmill.puma.parsing import edges_of, lists_of
from patternmill.puma.run import Run
from patternmill.puma.shuffle import SEPARATOR, SortedShuffle
from patternmill.runtime.compiler import inline, kernel

_PAIRS_A_TEXT = 1 << 16
# The mark before a neighbour. In-neighbours sort first.
_FROM, _TO = b"f", b"t"
_TO_BYTE, _COMMA = b"t,"
_PUNCTUATION = (b"\tfrom{", b"}:to{", b"}\n")
_OPENING, _MIDDLE, _CLOSING = range(3)


def selfjoin(run: Run, *, all_pairs: bool = False) -> None:
    text = run.text()
    joining = SortedShuffle(_split_off_last, _join, run.engine.reducers_for(text.nbytes), distinct=True)
    run.finish(joining.job("selfjoin", side=all_pairs), text)


def _split_off_last(batches: Batches, task: Task) -> Iterator[Bytes]:
    for fields, offsets in map(lists_of, text_blocks(batches)):
        lasts = offsets[1:] - 1
        text = paste(fields, b",")
        text.data[text.starts[lasts] - 1] = ord(SEPARATOR)
        text.data[text.ends[lasts] - 1] = ord("\n")
        yield text.data


def _join(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    """Pair each last field with the next one under its prefix, or with all later ones."""
    for lines in windows:
        prefixes, lasts = lines.partition(SEPARATOR)
        bounds = np.append(np.flatnonzero(prefixes.changes()), lines.size)
        later = np.repeat(bounds[1:], np.diff(bounds)) - np.arange(1, lines.size + 1)
        first_pairs = offsets_of(later if task.side else np.minimum(later, 1))
        for first in range(0, first_pairs[-1], _PAIRS_A_TEXT):
            pairs = np.arange(first, min(first + _PAIRS_A_TEXT, first_pairs[-1]))
            left = np.searchsorted(first_pairs, pairs, "right") - 1
            right = left + 1 + pairs - first_pairs[left]
            yield as_text(prefixes.take(left), b"\t", lasts.take(left), b",", lasts.take(right))


def adjlist(run: Run) -> None:
    text = run.text()
    listing = SortedShuffle(
        _both_ends, _list_neighbours, run.engine.reducers_for(2 * text.nbytes), distinct=True
    )
    run.finish(listing.job("adjlist"), text)


def _both_ends(batches: Batches, task: Task) -> Iterator[Bytes]:
    for sources, targets in map(edges_of, text_blocks(batches)):
        yield as_text(sources, SEPARATOR + _TO, targets)
        yield as_text(targets, SEPARATOR + _FROM, sources)


def _list_neighbours(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    punctuation = Spans.of(_PUNCTUATION)
    for lines in windows:
        vertices, neighbours = lines.partition(SEPARATOR)
        opens = vertices.changes()
        most = lines.lengths().sum() + np.count_nonzero(opens) * punctuation.lengths().sum()
        text = np.empty(most, np.uint8)
        yield text[: _print_lists(vertices, neighbours, opens, punctuation, text)]


@inline
def _put(text: Bytes, at: int, strings: Spans, row: int) -> int:
    return append(text, at, strings.data, strings.starts[row], strings.ends[row])


@kernel
def _print_lists(vertices: Spans, neighbours: Spans, opens: Mask, punctuation: Spans, text: Bytes) -> int:
    """Write `vertex TAB from{a,b}:to{c,d}` for each vertex, and return the length of all."""
    at = 0
    past_middle = False
    for row in range(len(opens)):
        outgoing = neighbours.data[np.uint64(neighbours.starts[row])] == _TO_BYTE
        if opens[row]:
            at = _put(text, _put(text, at, vertices, row), punctuation, _OPENING)
            past_middle = False
        if outgoing and not past_middle:
            at = _put(text, at, punctuation, _MIDDLE)
            past_middle = True
        elif not opens[row]:
            text[np.uint64(at)] = _COMMA
            at += 1
        at = append(text, at, neighbours.data, neighbours.starts[row] + 1, neighbours.ends[row])
        if row + 1 == len(opens) or opens[row + 1]:
            at = at if past_middle else _put(text, at, punctuation, _MIDDLE)
            at = _put(text, at, punctuation, _CLOSING)
    return at
