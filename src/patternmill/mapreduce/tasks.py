"""What every engine does inside a task: run the job's function, combine, partition and sort.

An engine only has to carry the packets to their partitions, in the order of the tasks that made them.
"""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import to_arrow
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError, suggestion
from patternmill.mapreduce.job import MAIN, SHUFFLE, Batches, Job, Size, Stage, Task, TaskReport
from patternmill.mapreduce.keys import keys_to_arrow, order_keys
from patternmill.mapreduce.tables import as_table, concat, drain, from_bytes, to_bytes, unless_empty

__all__ = ["MAIN", "SHUFFLE", "Packet", "from_bytes", "pack", "run_map", "run_reduce", "to_bytes", "unpack"]


class Packet(NamedTuple):
    """Rows on their way to one partition of an output, or of the shuffle."""

    output: str
    partition: int
    rows: pa.Table


def run_map(job: Job, batches: Iterable[pa.Table | pa.RecordBatch], task: Task) -> Iterator[Packet]:
    tables = unless_empty(batches)
    beside = {name: unless_empty(other) for name, other in task.beside.items()}
    if tables is None and not any(beside.values()):
        return
    task.beside = {name: other or iter(()) for name, other in beside.items()}
    schemas = {MAIN: None if job.shuffles else job.output, **job.map_outputs}
    waiting: list[pa.Table] = []
    for output, rows in _emitted(job.map, tables or iter(()), task, schemas):
        if output == MAIN and job.shuffles:
            waiting.append(rows)
        else:
            task.note_output(output, rows)
            yield Packet(output, task.number, rows)
    if waiting:
        rows = concat(drain(waiting))
        if job.combine and job.combine_in_mapper:
            rows = job.combine(rows, job.key)
        task.note_output(SHUFFLE, rows)
        assert job.partitioner is not None and job.partitioner.partitions
        homes = job.partitioner.assign(rows, job.key, job.sort)
        members = Ragged.group(homes, np.arange(len(rows), dtype=np.int32), job.partitioner.partitions)
        for partition in np.flatnonzero(members.lengths()).tolist():
            chosen = members.values[members.offsets[partition] : members.offsets[partition + 1]]
            yield Packet(SHUFFLE, partition, rows.take(to_arrow(chosen)))


def run_reduce(job: Job, batches: Iterable[pa.Table], task: Task) -> Iterator[Packet]:
    tables = unless_empty(batches)
    if tables is None:
        return
    if job.sort or job.combine:
        rows = concat(tables)
        rows = job.combine(rows, job.key) if job.combine else rows
        rows = rows.take(pc.sort_indices(keys_to_arrow(order_keys(rows, job.sort)))) if job.sort else rows
        tables = iter([rows])
    for output, rows in _emitted(job.reduce, tables, task, {MAIN: job.output, **job.reduce_outputs}):
        task.note_output(output, rows)
        yield Packet(output, task.number, rows)


def _emitted(
    stage: Stage | None, tables: Batches, task: Task, schemas: Mapping[str, pa.Schema | None]
) -> Iterator[tuple[str, pa.Table]]:
    """What a mapper or reducer yields, checked against the columns of its outputs."""
    tables = _until_stopped(tables, task)
    for emitted in tables if stage is None else stage(tables, task):
        task.work.check()
        output, rows = emitted if isinstance(emitted, tuple) else (MAIN, emitted)
        if not isinstance(rows, pa.Table | pa.RecordBatch):
            raise InputError(f"A mapper or reducer must yield Arrow tables, not {type(rows).__name__}.")
        if output not in schemas:
            raise InputError(f"This stage of the job has no output {output!r}.{suggestion(output, schemas)}")
        if len(rows):
            yield output, _conforming(as_table(rows), schemas[output])


def _until_stopped(tables: Batches, task: Task) -> Batches:
    for rows in tables:
        task.work.check()
        yield rows


def _conforming(rows: pa.Table, schema: pa.Schema | None) -> pa.Table:
    if schema is None or rows.schema.equals(schema):
        return rows
    if sorted(rows.column_names) != sorted(schema.names):
        raise InputError(f"A task yielded the columns {rows.column_names} for an output of {schema.names}.")
    return rows.select(schema.names).cast(schema)


def sizes_of(reports: Iterable[TaskReport], output: str, partitions: int) -> Sequence[Size]:
    """The size of each partition of an output."""
    found = {report.number: report.emitted[output] for report in reports if output in report.emitted}
    return [found.get(number, Size()) for number in range(partitions)]


def pack(value: object) -> bytes:
    """Pickle for another machine. Functions of a script or a notebook travel by value."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value, protocol=5))


def unpack(packed: bytes) -> Any:
    return pickle.loads(packed)
