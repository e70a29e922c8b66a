"""Small jobs for the tests of the Hadoop engine. Each task imports this, so it is kept light."""

import contextlib
import os
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from patternmill.data.arrays import to_arrow, to_numpy
from patternmill.mapreduce import Job, sum_by_key

COUNTS = pa.schema([("digit", pa.int64()), ("count", pa.int64())])


def table(**columns):
    return pa.Table.from_arrays([to_arrow(np.asarray(one)) for one in columns.values()], names=list(columns))


def last_digits(batches, task):
    print("a line on standard output")
    for rows in batches:
        task.count("numbers", len(rows))
        yield table(digit=to_numpy(rows["number"]) % 10, count=np.ones(len(rows), np.int64))


def count_digits(mapper=last_digits, **options):
    return Job("count digits", COUNTS, mapper, key="digit", combine=sum_by_key, **options)


def dies_once(batches, task):
    """The first attempt at task 0 is killed after it has sent rows. The file `task.side` marks that."""
    for rows in last_digits(batches, task):
        yield rows
        yield "copy", rows
    if task.number == 0 and not Path(task.side).exists():
        Path(task.side).touch()
        os._exit(9)


def fails(batches, task):
    yield from batches
    raise ZeroDivisionError(f"in task {task.number}")


def hangs(batches, task):
    Path(task.side).with_suffix(".draft").write_text(str(os.getpid()))
    Path(task.side).with_suffix(".draft").rename(task.side)
    time.sleep(600)
    yield from batches


def wait_for_end(pid_file):
    """Of the task that `hangs`. Its parent may be gone, and nobody left to reap it."""
    deadline = time.monotonic() + 120
    with contextlib.suppress(psutil.NoSuchProcess):
        task = psutil.Process(int(pid_file.read_text()))
        while task.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def first_table(batches, task):
    yield next(batches)


def numbers_of_tasks(batches, task):
    for rows in batches:
        yield table(number=to_numpy(rows["number"]), home=np.full(len(rows), task.number))
