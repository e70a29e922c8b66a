"""What runs in a Spark task. One task may hold several partitions, one after the other."""

import itertools
import math
import operator
import os
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from patternmill.data.arrays import to_numpy
from patternmill.errors import EngineError
from patternmill.mapreduce.engines.spark.chunks import RECEIPTS, SHUFFLED, Message, from_chunks, to_chunks
from patternmill.mapreduce.job import SHUFFLE, Batches, Job, Task, TaskReport
from patternmill.mapreduce.parts import PartFiles
from patternmill.mapreduce.sources import Split
from patternmill.mapreduce.spill import Ledger, Shelf, disk_room
from patternmill.mapreduce.tables import from_bytes, rebatched, to_bytes, to_compressed_bytes
from patternmill.mapreduce.tasks import Packet, run_map, run_reduce, writing
from patternmill.runtime.work import Work

Stream: TypeAlias = Iterator[pa.RecordBatch]
#: A map task, and the tables that it reads.
Assignment: TypeAlias = tuple[Task, Iterable[pa.Table | pa.RecordBatch]]
#: Finds the map tasks in what Spark hands over.
Reader: TypeAlias = Callable[["Orders", Stream], Iterator[Assignment]]

_TRIFLE_BYTES = 16 << 20


class Orders(NamedTuple):
    """What all tasks of a job are told."""

    job: Job
    into: PartFiles | None
    memory: int

    def task(self, number: int) -> Task:
        spill = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0] or None  # Spark clears it
        return Task(number, Work(1, self.memory, progress=False), self.job.side, temp_dir=spill)


class Receipt(NamedTuple):
    report: TaskReport
    #: The checksum of what the task gave to each output.
    checksums: Mapping[str, int]


def checksum(rows: pa.Table) -> int:
    """The rows plus their whole numbers. It adds up over tables, in any order."""
    numbers = (column.drop_null() for column in rows.columns if pa.types.is_integer(column.type))
    return len(rows) + sum(int(to_numpy(column).sum()) for column in numbers)


def verified(tables: Iterable[pa.Table], expected: int | None) -> Batches:
    """Spark computes a partition again if it has lost it, from whatever the input then holds."""
    found = 0
    for rows in tables:
        found += 0 if expected is None else checksum(rows)
        yield rows
    if expected is not None and (found - expected) % 2**64:
        raise EngineError(
            "Spark had to compute these rows again, and they came out differently: the input has changed, "
            "or is not the same each time it is read. Run the job again."
        )


def read_splits(splits: Sequence[Split], first: int, orders: Orders, batches: Stream) -> Iterator[Assignment]:
    for batch in batches:
        for number in batch.column(0).to_pylist():
            yield orders.task(first + number), splits[number].read()


def read_frame(names: list[str], orders: Orders, batches: Stream) -> Iterator[Assignment]:
    from pyspark import TaskContext

    context = TaskContext.get()
    assert context is not None
    tables = (pa.Table.from_arrays(batch.columns, names=names) for batch in batches)
    yield orders.task(context.partitionId()), rebatched(tables)


def read_dataset(
    beside: Sequence[str], checksums: Sequence[int] | None, first: int, orders: Orders, batches: Stream
) -> Iterator[Assignment]:
    """The channels of the datasets beside the input come first, and wait on a shelf."""
    for partition, messages in itertools.groupby(from_chunks(batches), operator.attrgetter("partition")):
        task = orders.task(first + partition)
        shelf = Shelf(Ledger(), orders.memory // 4, task.temp_dir)
        main: Iterable[Message] = ()
        for message in messages:
            if message.channel == len(beside):
                main = itertools.chain([message], messages)  # noqa: B031
                break
            shelf.put(message.channel, from_bytes(message.content))
        task.beside = {name: shelf.take(channel) for channel, name in enumerate(beside)}
        yield task, verified(_tables(main), checksums[partition] if checksums else None)
        shelf.close()


def map_stage(read: Reader, orders: Orders, batches: Stream) -> Stream:
    for task, tables in read(orders, batches):
        packets = run_map(orders.job, tables, task)
        yield from to_chunks(_messages("map", packets, orders, task), task.number)


def reduce_stage(orders: Orders, batches: Stream) -> Stream:
    """The map tasks' receipts come through the shuffle too, so that no action has to run them again."""
    for (partition, channel), messages in itertools.groupby(
        from_chunks(batches), lambda message: message[:2]
    ):
        if channel == RECEIPTS:
            yield from to_chunks(messages, -1)
        else:
            task = orders.task(partition)
            packets = run_reduce(orders.job, _tables(messages), task)
            yield from to_chunks(_messages("reduce", packets, orders, task), partition)


def rows_stage(read: Reader, schema: pa.Schema, orders: Orders, batches: Stream) -> Stream:
    """A map stage that gives Spark the rows themselves."""
    for task, tables in read(orders, batches):
        for packet in run_map(orders.job, tables, task):
            yield from from_bytes(to_bytes(packet.rows)).cast(schema).to_batches()


def _tables(messages: Iterable[Message]) -> Batches:
    return (from_bytes(message.content) for message in messages)


def _messages(stage: str, packets: Iterator[Packet], orders: Orders, task: Task) -> Iterator[Message]:
    channels = {SHUFFLE: SHUFFLED} | {output: channel for channel, output in enumerate(orders.job.schemas)}
    checksums: Counter[str] = Counter()
    given = 0
    for output, partition, rows in writing(packets, orders.into, orders.job, task):
        if (given := given + rows.nbytes) > _TRIFLE_BYTES and rows.nbytes > disk_room(task.temp_dir):
            raise EngineError(
                f"The rows of the job {orders.job.name!r} would fill an executor's disk. Ask for fewer, or "
                "set spark.local.dir to a larger disk."
            )
        checksums[output] += 0 if output == SHUFFLE else checksum(rows)
        yield Message(partition, channels[output], to_compressed_bytes(rows))
    report = task.report(stage)
    if stage == "map" and orders.job.shuffles:
        # Spark gives up a stage if a task that is run again sends other bytes into the shuffle.
        report = report._replace(seconds=math.nan)
    yield Message(task.number, RECEIPTS, pickle.dumps(Receipt(report, checksums)))
