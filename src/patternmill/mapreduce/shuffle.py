"""The two ends of a shuffle, each within its task's memory."""

from collections.abc import Generator, Iterator, Sequence

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import to_arrow
from patternmill.data.ragged import Ragged
from patternmill.data.strings.sorting import sort_order
from patternmill.errors import InputError
from patternmill.mapreduce.disk_sort import sort_on_disk
from patternmill.mapreduce.grouping import whole_groups
from patternmill.mapreduce.job import Batches, Job, Task
from patternmill.mapreduce.keys import order_keys
from patternmill.mapreduce.tables import BLOCK_BYTES, drain, in_one_piece, slices

# Grouping or sorting takes a copy of the rows, and this much more for each.
_WORKING_BYTES_PER_ROW = 56
# Beyond this, the 32-bit offsets of a text or list column in one piece could overflow.
_MOST_FOOTPRINT = 2**32 - 1
_PACKET_FOOTPRINT = 256 << 10


class _Buffer:
    """Tables of one schema, and the memory that it would take to group or sort them."""

    def __init__(self) -> None:
        self.tables: list[pa.Table] = []
        self.footprint = 0
        self._schema: pa.Schema | None = None

    def add(self, rows: pa.Table) -> None:
        if self._schema is None:
            self._schema = rows.schema
        elif not rows.schema.equals(self._schema):
            kinds = [", ".join(f"{f.name}: {f.type}" for f in s) for s in (self._schema, rows.schema)]
            raise InputError(
                f"Shuffled rows must all have the same columns, not ({kinds[0]}) and ({kinds[1]})."
            )
        self.tables.append(rows)
        self.footprint += 2 * rows.nbytes + _WORKING_BYTES_PER_ROW * len(rows)

    def pop_all(self) -> pa.Table:
        self.footprint = 0
        return in_one_piece(pa.concat_tables(drain(self.tables)))


class _Combining:
    """Combines rows as they come. Merging waits until new rows outweigh the old, so the cost is linear."""

    def __init__(self, job: Job, room: int) -> None:
        self._job = job
        self._room = room
        self._raw, self._combined = _Buffer(), _Buffer()
        self._merged_footprint = 0

    def add(self, rows: pa.Table) -> bool:
        """Returns whether there is still room."""
        self._raw.add(rows)
        if self._raw.footprint >= min(self._room // 4, 8 * BLOCK_BYTES):
            self._combine_raw()
            if self._combined.footprint >= min(self._room * 3 // 4, 4 * self._merged_footprint):
                self._merge()
        return self._merged_footprint <= self._room // 2

    def pop_all(self) -> list[pa.Table]:
        """One table with each key once, or none."""
        self._combine_raw()
        self._merge()
        self._merged_footprint = 0
        return [self._combined.pop_all()] if self._combined.tables else []

    def _combine_raw(self) -> None:
        if self._raw.tables:
            self._combined.add(self._combine(self._raw))

    def _merge(self) -> None:
        if len(self._combined.tables) > 1:
            self._combined.add(self._combine(self._combined))
        self._merged_footprint = self._combined.footprint

    def _combine(self, buffer: _Buffer) -> pa.Table:
        assert self._job.combine is not None
        return self._job.combine(buffer.pop_all(), self._job.key)


class Outbox:
    """Gathers a mapper's rows, and gives them out combined and by partition."""

    def __init__(self, job: Job, memory: int) -> None:
        self._job = job
        self._partitions = (job.partitioner and job.partitioner.partitions) or 1
        self._room = min(memory // 2, _MOST_FOOTPRINT)
        self._buffer = _Buffer()
        self._combining = _Combining(job, self._room) if job.combine and job.combine_in_mapper else None

    def add(self, rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        for piece in slices(rows, 4 * BLOCK_BYTES):
            if self._combining:
                has_room = self._combining.add(piece)
            else:
                self._buffer.add(piece)
                has_room = self._buffer.footprint < min(self._room, self._partitions * _PACKET_FOOTPRINT)
            if not has_room:
                yield from self.flush()

    def flush(self) -> Iterator[tuple[int, pa.Table]]:
        if self._combining:
            for rows in self._combining.pop_all():
                yield from self._dealt(rows)
        elif self._buffer.tables:
            yield from self._dealt(self._buffer.pop_all())

    def _dealt(self, rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        assert self._job.partitioner is not None
        if not len(rows):
            return
        homes = self._job.partitioner.assign(rows, self._job.key, self._job.sort)
        offsets, members = Ragged.group(homes, np.arange(len(rows), dtype=np.int32), self._partitions)
        for partition in np.flatnonzero(np.diff(offsets)).tolist():
            chosen = members[offsets[partition] : offsets[partition + 1]]
            yield partition, rows if len(chosen) == len(rows) else rows.take(to_arrow(chosen))


def arranged(job: Job, tables: Batches, task: Task) -> Generator[pa.Table]:
    """One partition as its reducer wants it: combined and sorted, as far as the job asks."""
    room = min(task.work.memory_limit * 3 // 4, _MOST_FOOTPRINT)
    if job.combine:
        tables = _combined(job, tables, room, task)
    if job.sort:
        tables = _sorted(tables, job.sort, room, task)
    if job.reduce and job.sorts_by_key and not job.combine:
        tables = whole_groups(tables, job.key)
    yield from tables


def _combined(job: Job, tables: Batches, room: int, task: Task) -> Batches:
    """By hashing while the distinct keys fit in memory, and by sorting if they do not."""
    assert job.combine is not None
    combining = _Combining(job, room)

    def later_runs() -> Batches:
        for rows in tables:
            if not combining.add(rows):
                yield from combining.pop_all()
        yield from combining.pop_all()

    for rows in tables:
        task.work.check()
        if not combining.add(rows):
            ordered = sort_on_disk(combining.pop_all(), later_runs(), job.key, task)
            yield from (job.combine(groups, job.key) for groups in whole_groups(ordered, job.key))
            return
    for rows in combining.pop_all():
        yield from slices(rows, 2 * BLOCK_BYTES)


def _sorted(tables: Batches, sort: Sequence[str], room: int, task: Task) -> Batches:
    buffer = _Buffer()
    for rows in tables:
        task.work.check()
        buffer.add(rows)
        if buffer.footprint > room:
            yield from sort_on_disk(buffer.tables, tables, sort, task)
            return
    if buffer.tables:
        rows = buffer.pop_all()
        order = to_arrow(sort_order(order_keys(rows, sort)))
        step = max(len(rows) * BLOCK_BYTES // max(rows.nbytes, 1), 1)
        yield from (rows.take(order.slice(start, step)) for start in range(0, len(rows), step))
