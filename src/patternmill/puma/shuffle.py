"""The shuffle of the PUMA jobs: sorted lines, carried in pages.

As under Hadoop Streaming, a mapper writes lines and a reducer reads them sorted. But an engine never sees
single lines. The mapper sorts a few megabytes at a time into a run, and cuts each reducer's share of
it into pages; the engine sorts the pages by their least line, on disk if need be. Once a reducer comes
to a page, every line below that page's least has arrived, and it holds about one page of each run.

A line is `key SEPARATOR value`.
"""

import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Bytes, Ids, single, to_arrow
from patternmill.data.ragged import Ragged
from patternmill.data.strings.printing import as_text, paste
from patternmill.data.strings.sorting import least_rows, sort_order
from patternmill.data.strings.spans import Spans, split, split_evenly
from patternmill.mapreduce import Batches, ByColumn, Job, Task
from patternmill.mapreduce.partitioners import hash_partitions

#: It ends a line of input, so no key or value can hold it, whereas they may hold a tab.
SEPARATOR = b"\r"
RECORDS_SHUFFLED = "records shuffled"
TEXT = pa.schema([("text", pa.large_binary())])

Mapper: TypeAlias = Callable[[Batches, Task], Iterable[Bytes]]
Reducer: TypeAlias = Callable[[Iterator[Spans], Task], Iterable[Bytes]]

_LINE_FEED = ((10, 10), (10, 10))
_RUN_BYTES = 8 << 20
_WINDOW_BYTES = 2 << 20
_PAGE_BYTES = 16 << 10
_LEAST_PAGE_BYTES = 512
_PAGES_A_SHARE = 64
# Sorting short lines takes several times their size.
_MEMORY_PER_RUN = 12


def text_row(text: Bytes) -> pa.Table:
    whole = Spans.packed(text, np.array([0, len(text)], np.int64))
    return pa.Table.from_arrays([whole.to_arrow()], schema=TEXT)


def texts(batches: Batches, task: Task) -> Iterator[Bytes]:
    """A mapper for the lines that an earlier round wrote."""
    for rows in batches:
        yield Spans.from_arrow(single(rows["text"])).data


def print_pairs(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    for lines in windows:
        keys, values = lines.partition(SEPARATOR)
        yield as_text(keys, b"\t", values)


def print_ranked_pairs(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    """For lines with a third field, between key and value, that only sets the order."""
    for lines in windows:
        keys, rest = lines.partition(SEPARATOR)
        yield as_text(keys, b"\t", rest.partition(SEPARATOR)[1])


def by_key_hash(lines: Spans, reducers: int) -> Ids:
    return hash_partitions(lines.partition(SEPARATOR)[0], reducers)


@dataclass(frozen=True)
class SortedShuffle:
    """`reducer` gets its lines in unsigned byte order, a window at a time."""

    mapper: Mapper
    reducer: Reducer
    reducers: int
    #: Whether all lines of a key come in one window.
    whole_keys: bool = False
    #: Whether repeats of a line are dropped. It implies `whole_keys`.
    distinct: bool = False
    route: Callable[[Spans, int], Ids] = by_key_hash
    #: For records of this many bytes in place of lines.
    width: int | None = None

    def job(self, name: str, side: Any = None) -> Job:
        partitioner = ByColumn("reducer", self.reducers)
        return Job(
            name, TEXT, self._map, sort=("least",), partitioner=partitioner, reduce=self._reduce, side=side
        )

    def _map(self, batches: Batches, task: Task) -> Iterator[pa.Table]:
        run_bytes = min(task.work.memory_limit // _MEMORY_PER_RUN, _RUN_BYTES)
        for run in _at_least(run_bytes, self.mapper(batches, task)):
            lines = self._split(run)
            task.count(RECORDS_SHUFFLED, lines.size)
            yield self._pages(lines)

    def _pages(self, lines: Spans) -> pa.Table:
        homes = self.route(lines, self.reducers) if self.reducers > 1 else np.zeros(lines.size, np.int32)
        shares = Ragged.group(homes, np.arange(lines.size, dtype=np.int32), self.reducers)
        page_bytes = len(lines.data) // (self.reducers * _PAGES_A_SHARE)
        page_bytes = min(max(page_bytes, _LEAST_PAGE_BYTES), _PAGE_BYTES)
        page_rows = max(page_bytes * lines.size // len(lines.data), 1)
        # The reducer sorts anyway. Here it is enough that pages hardly overlap.
        run = self._joined(lines.take(sort_order(lines, shares, tolerance=max(page_rows // 2, 1))))
        bounds = np.union1d(shares.offsets, np.arange(0, lines.size, page_rows))
        lines = run if self.width else run._replace(ends=run.ends - 1)
        columns = {
            "reducer": to_arrow(np.searchsorted(shares.offsets, bounds[:-1], "right").astype(np.int32) - 1),
            "least": paste(lines.take(least_rows(lines, bounds))).to_arrow(),
            "page": Spans(run.data, run.starts[bounds[:-1]], run.ends[bounds[1:] - 1]).to_arrow(),
        }
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))

    def _reduce(self, batches: Batches, task: Task) -> Iterator[pa.Table]:
        window_bytes = min(task.work.memory_limit // _MEMORY_PER_RUN, _WINDOW_BYTES)
        windows = (lines for lines in self._merge(batches, window_bytes, task) if lines.size)
        return (text_row(text) for text in self.reducer(windows, task) if len(text))

    def _merge(self, batches: Batches, window_bytes: int, task: Task) -> Iterator[Spans]:
        held: list[Bytes] = []
        missing = window_bytes
        for least, pages in _stretches(batches, window_bytes // 4):
            if missing <= 0:
                task.work.check()
                lines = self._sorted(held)
                complete = self._count_complete(lines, least)
                yield lines.take(slice(complete))
                held = [self._joined(lines.take(slice(complete, None))).data]
                # What is carried over is sorted again, so it must stay a small part of a window.
                missing = max(window_bytes, 3 * len(held[0]))
            held.append(pages)
            missing -= len(pages)
        yield self._sorted(held)

    def _count_complete(self, lines: Spans, least_to_come: bytes) -> int:
        if self.whole_keys or self.distinct:
            key = least_to_come.partition(SEPARATOR)[0]
            return bisect.bisect_left(range(lines.size), key + SEPARATOR, key=lines.item)
        return bisect.bisect_right(range(lines.size), least_to_come, key=lines.item)

    def _sorted(self, pieces: list[Bytes]) -> Spans:
        lines = self._split(np.concatenate(pieces))
        lines = lines.take(sort_order(lines))
        return lines.take(lines.changes()) if self.distinct else lines

    def _split(self, data: Bytes) -> Spans:
        return split_evenly(data, self.width) if self.width else split(data, _LINE_FEED)

    def _joined(self, lines: Spans) -> Spans:
        return paste(lines, b"" if self.width else b"\n")


def _at_least(nbytes: int, pieces: Iterable[Array]) -> Iterator[Bytes]:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size > nbytes:
            whole, held, size = np.concatenate(held) if len(held) > 1 else piece, [], 0
            yield whole
    if size:
        yield np.concatenate(held)


def _stretches(batches: Batches, nbytes: int) -> Iterator[tuple[bytes, Bytes]]:
    """Neighbouring pages, about `nbytes` of them at a time, with their least line."""
    for rows in batches:
        for batch in rows.to_batches():
            leasts, pages = Spans.from_arrow(batch["least"]), Spans.from_arrow(batch["page"])
            first = 0
            while first < pages.size:
                after = int(np.searchsorted(pages.starts, pages.starts[first] + nbytes, "right"))
                yield leasts.item(first), pages.data[pages.starts[first] : pages.ends[after - 1]]
                first = after
