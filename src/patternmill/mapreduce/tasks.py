"""What every engine does inside a task: run the job's function, combine, partition and sort.

An engine only has to carry the packets to their partitions, in the order of the tasks that made them.
"""

import contextlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from patternmill.errors import InputError, suggestion
from patternmill.mapreduce.job import MAIN, SHUFFLE, Batches, Job, Size, Stage, Task, TaskReport
from patternmill.mapreduce.parts import PartFiles
from patternmill.mapreduce.shuffle import Outbox, arranged
from patternmill.mapreduce.tables import as_table, unless_empty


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
    outbox = Outbox(job, task.work.memory_limit)

    def shuffled(pieces: Iterable[tuple[int, pa.Table]]) -> Iterator[Packet]:
        return (_packet(task, SHUFFLE, partition, rows) for partition, rows in pieces)

    for output, rows in _emitted(job.map, tables or iter(()), task, schemas):
        if output == MAIN and job.shuffles:
            yield from shuffled(outbox.add(rows))
        else:
            yield _packet(task, output, task.number, rows)
    yield from shuffled(outbox.flush())


def run_reduce(job: Job, batches: Iterable[pa.Table], task: Task) -> Generator[Packet]:
    if (tables := unless_empty(batches)) is not None:
        schemas = {MAIN: job.output, **job.reduce_outputs}
        # The traceback of a reducer's error would keep a sort's files for as long as it is held.
        with contextlib.closing(arranged(job, tables, task)) as ready:
            for output, rows in _emitted(job.reduce, ready, task, schemas):
                yield _packet(task, output, task.number, rows)


def writing(packets: Iterable[Packet], into: PartFiles | None, job: Job, task: Task) -> Iterator[Packet]:
    """Put the main output into the task's part file, if there is to be one, and pass the rest on."""
    with contextlib.ExitStack() as opened:
        write = None
        for packet in packets:
            if into and packet.output == MAIN:
                write = write or opened.enter_context(into.part(task.number, job.output))
                write(packet.rows)
            else:
                yield packet


def _packet(task: Task, output: str, partition: int, rows: pa.Table) -> Packet:
    task.note_output(output, rows)
    return Packet(output, partition, rows)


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
    try:
        return rows.select(schema.names).cast(schema)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"The rows that a task yielded do not fit the output: {error}") from error


def sizes_of(reports: Iterable[TaskReport], output: str, partitions: int) -> Sequence[Size]:
    """The size of each partition of an output."""
    found = {report.number: report.emitted[output] for report in reports if output in report.emitted}
    return [found.get(number, Size()) for number in range(partitions)]
