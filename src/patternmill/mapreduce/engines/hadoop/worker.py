"""A map or reduce task, as the child process of Hadoop Streaming.

A task ends by printing a receipt. Hadoop commits the output of one attempt of each task, so the receipts
tell the driver which attempts count, and which of the files in the job's folder are theirs.
"""

import base64
import contextlib
import itertools
import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from patternmill.mapreduce.engines.hadoop.folder import Folder
from patternmill.mapreduce.engines.hadoop.records import Record, address, read_records, write_record
from patternmill.mapreduce.job import MAIN, SHUFFLE, Batches, Job, Task, TaskReport
from patternmill.mapreduce.parts import PartFiles
from patternmill.mapreduce.tables import from_bytes, slices, to_bytes
from patternmill.mapreduce.tasks import Packet, run_map, run_reduce
from patternmill.runtime.shipping import pack, pack_error, unpack
from patternmill.runtime.work import Work

FAILURE = "failure-"

_RECORD_BYTES = 8 << 20
_HEARTBEAT_SECONDS = 20


class Orders(NamedTuple):
    """What all tasks of a job are told."""

    job: Job
    reducers: int
    into: PartFiles | None
    memory: int


class Assignment(NamedTuple):
    """What one map task reads."""

    read: Callable[[], Iterable[pa.Table | pa.RecordBatch]]
    beside: Mapping[str, Callable[[], Batches]]


class Receipt(NamedTuple):
    report: TaskReport
    #: The file that holds the task's rows of each output.
    files: dict[str, str]

    def to_line(self) -> bytes:
        return base64.b64encode(pack(self)) + b"\n"

    @staticmethod
    def from_line(line: bytes) -> "Receipt":
        receipt: Receipt = unpack(base64.b64decode(line))
        return receipt


def assignment_name(number: int) -> str:
    return f"assignment-{number}"


def main(stage: str, folder: Folder, orders_file: Path, output: BinaryIO) -> None:
    if stage == "map":
        number = int(sys.stdin.buffer.read().split()[-1])  # a line's position, then the line
    else:
        number = int(os.environ["mapreduce_task_partition"])  # noqa: SIM112
    threading.Thread(target=_keep_alive, args=(f"{stage} {number}",), daemon=True).start()
    failure = f"{FAILURE}{stage}-{number}"
    try:
        folder.delete(failure)
        run = _map if stage == "map" else _reduce
        run(unpack(orders_file.read_bytes()), number, folder, output)
    except Exception as error:
        folder.write(failure, pack_error(error))
        raise


def _map(orders: Orders, number: int, folder: Folder, output: BinaryIO) -> None:
    assignment: Assignment = unpack(folder.read(assignment_name(number)))
    task = _task(orders, number, {name: read() for name, read in assignment.beside.items()})
    serials = itertools.count()

    def send(partition: int, record: Record) -> None:
        write_record(output, address(partition, orders.reducers), number, next(serials), record)

    def unshuffled() -> Iterator[Packet]:
        for packet in run_map(orders.job, assignment.read(), task):
            if packet.output != SHUFFLE:
                yield packet
                continue
            for rows in slices(packet.rows, _RECORD_BYTES):
                send(packet.partition, Record(False, to_bytes(rows)))

    receipt = _store("map", task, unshuffled(), orders, folder).to_line()
    if orders.reducers:
        send(0, Record(True, receipt))
    else:
        output.write(receipt)


def _reduce(orders: Orders, number: int, folder: Folder, output: BinaryIO) -> None:
    def tables() -> Batches:
        for record in read_records(sys.stdin.buffer, address(number, orders.reducers)):
            if record.is_receipt:
                output.write(record.value)
            else:
                yield from_bytes(record.value)

    task, arriving = _task(orders, number, {}), tables()
    # The reducer gets an iterator that it cannot close, as the receipts follow the tables.
    packets = run_reduce(orders.job, itertools.chain(arriving), task)
    receipt = _store("reduce", task, packets, orders, folder)
    for _ in arriving:
        pass
    output.write(receipt.to_line())


def _task(orders: Orders, number: int, beside: Mapping[str, Batches]) -> Task:
    # Hadoop clears the working folder, even after a task that it killed.
    return Task(number, Work(1, orders.memory, progress=False), orders.job.side, beside, str(Path.cwd()))


def _store(stage: str, task: Task, packets: Iterator[Packet], orders: Orders, folder: Folder) -> Receipt:
    """Write each output to a file of this attempt's own, and the main one to its part file if it has one."""
    into = orders.into if stage == "reduce" or not orders.reducers else None
    files: dict[str, str] = {}
    writers: dict[str, Any] = {}

    def rows_for_part_file() -> Batches:
        with contextlib.ExitStack() as opened:
            for output, _, rows in packets:
                if into and output == MAIN:
                    yield rows
                    continue
                if output not in files:
                    files[output] = f"rows-{uuid.uuid4().hex}"
                    sink = opened.enter_context(folder.create(files[output]))
                    writers[output] = opened.enter_context(pa.ipc.new_stream(sink, rows.schema))
                writers[output].write_table(rows)

    if into:
        into.write(task.number, rows_for_part_file(), orders.job.output)
    else:
        list(rows_for_part_file())
    report = task.report(stage)
    _show_in_hadoop(report)
    return Receipt(report, files)


def _show_in_hadoop(report: TaskReport) -> None:
    """Hadoop fails a job of over 120 counters, so the job's own travel in the receipt."""
    for output, size in report.emitted.items():
        verb = "shuffled" if output == SHUFFLE else "written"
        _tell(f"counter:patternmill,Rows {verb},{size.rows}")
        _tell(f"counter:patternmill,Bytes {verb},{size.nbytes}")


def _keep_alive(name: str) -> None:
    """Hadoop kills a task that is silent for ten minutes."""
    for beat in itertools.count():
        _tell(f"status:{name}, at work for {beat * _HEARTBEAT_SECONDS} s")
        time.sleep(_HEARTBEAT_SECONDS)


def _tell(message: str) -> None:
    os.write(2, f"reporter:{message}\n".encode())
