"""Sorting a partition that does not fit its task's memory, with DuckDB's external sort."""

import contextlib
import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import single, to_arrow, to_numpy
from patternmill.errors import EngineError
from patternmill.mapreduce.job import Batches, Task
from patternmill.mapreduce.keys import order_keys
from patternmill.mapreduce.spill import Place, SpillFile, cannot_spill, disk_room, spill_folder
from patternmill.mapreduce.tables import BLOCK_BYTES, drain, rebatched
from patternmill.runtime.work import Work

# DuckDB moves 2,048 rows at a time whatever their size, and needs room for a few such vectors.
_WIDE_ROW_BYTES = 2048
_LEAST_MEMORY = 96 << 20
_POLL_SECONDS = 0.05


def sort_on_disk(first: list[pa.Table], rest: Batches, sort: Sequence[str], task: Task) -> Batches:
    """The rows of all tables in order. Equal rows keep theirs. `first` is emptied as it is read."""
    schema = first[0].schema
    row_bytes = sum(rows.nbytes for rows in first) // sum(map(len, first)) + 1
    tables = rebatched(itertools.chain(drain(first), rest))
    keyed = ((order_keys(rows, sort).to_arrow(), rows) for rows in tables)
    if row_bytes < _WIDE_ROW_BYTES:
        return _sorted_by_duckdb(keyed, schema, BLOCK_BYTES // row_bytes, task)
    return rebatched(_sorted_by_reference(keyed, task))


def _sorted_by_reference(keyed: Iterator[tuple[pa.Array, pa.Table]], task: Task) -> Batches:
    """Wide rows wait in a file, and only their keys and places are sorted."""
    file = SpillFile(task.temp_dir)
    schema = pa.schema([(name, pa.int64()) for name in Place._fields])

    def parked(rows: pa.Table) -> pa.Table:
        places = np.array([file.append(rows.slice(row, 1)) for row in range(len(rows))], np.int64)
        return pa.Table.from_arrays(list(map(to_arrow, places.T)), schema=schema)

    for places in _sorted_by_duckdb(((keys, parked(rows)) for keys, rows in keyed), schema, 1 << 16, task):
        yield from map(file.read, map(Place, *(to_numpy(column).tolist() for column in places.columns)))


def _sorted_by_duckdb(
    keyed: Iterator[tuple[pa.Array, pa.Table]], schema: pa.Schema, batch_rows: int, task: Task
) -> Batches:
    import duckdb

    kinds = [_stand_in(kind) for kind in schema.types]
    names = [f"c{place}" for place in range(len(kinds))]
    fed = pa.schema(zip(["key", "place", *names], [pa.large_binary(), pa.int64(), *kinds], strict=True))
    failures: list[Exception] = []

    def feed() -> Iterator[pa.RecordBatch]:
        passed = 0
        try:
            for keys, rows in keyed:
                task.work.check()
                columns = [
                    single(column).view(kind) for column, kind in zip(rows.columns, kinds, strict=True)
                ]
                places = to_arrow(np.arange(passed, passed + len(rows)))
                yield pa.RecordBatch.from_arrays([keys, places, *columns], schema=fed)
                passed += len(rows)
        except Exception as failure:  # DuckDB would hand on only its text
            failures.append(failure)
            raise

    try:
        with spill_folder(task.temp_dir) as folder:
            settings: dict[str, Any] = {
                "threads": 1,
                "memory_limit": f"{max(task.work.memory_limit // 2, _LEAST_MEMORY)}B",
                "temp_directory": folder,
                "max_temp_directory_size": f"{disk_room(folder)}B",
                "arrow_large_buffer_size": True,
            }
            with duckdb.connect(config=settings) as database, _interruptible(database, task.work):
                # A bare stream is pulled on demand. A reader would be read ahead without bound.
                stream = pa.RecordBatchReader.from_batches(fed, feed()).__arrow_c_stream__()
                ordered = database.from_arrow(stream).order("key, place").project(", ".join(names))
                for batch in ordered.to_arrow_reader(batch_rows):
                    columns = zip(batch.columns, kinds, schema.types, strict=True)
                    yield pa.Table.from_arrays(
                        [c.cast(kind).view(own) for c, kind, own in columns], schema=schema
                    )
    except (duckdb.Error, OSError) as error:
        task.work.check()
        if failures:
            raise failures[0] from None
        cause = str(error).partition("\n")[0]
        if isinstance(error, duckdb.IOException | OSError) or "max_temp_directory_size" in str(error):
            raise cannot_spill(task.temp_dir, cause) from error
        raise EngineError(
            f"Cannot sort a partition on disk: {cause}. Use more reducers or memory."
        ) from error


@contextlib.contextmanager
def _interruptible(database: Any, work: Work) -> Iterator[None]:
    """Once it has all its rows, DuckDB sorts without calling back."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_POLL_SECONDS):
            if work.stop[0]:
                database.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _stand_in(kind: pa.DataType) -> pa.DataType:
    """A type of the same layout that DuckDB hands back bit for bit."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return (pa.list_ if pa.types.is_list(kind) else pa.large_list)(_stand_in(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(f"f{place}", _stand_in(field.type)) for place, field in enumerate(kind)])
    if (pa.types.is_temporal(kind) and not pa.types.is_interval(kind)) or pa.types.is_floating(kind):
        return pa.type_for_alias(f"int{kind.bit_width}")
    return kind
