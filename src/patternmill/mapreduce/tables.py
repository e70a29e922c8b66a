"""Small operations on streams of Arrow tables."""

import itertools
from collections.abc import Iterable, Iterator

import pyarrow as pa

from patternmill.data.arrays import single

#: The size of the tables that engines hand to a task.
BLOCK_BYTES = 4 << 20


def as_table(rows: pa.Table | pa.RecordBatch) -> pa.Table:
    return pa.Table.from_batches([rows]) if isinstance(rows, pa.RecordBatch) else rows


def empty_table(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_arrays([pa.nulls(0, column.type) for column in schema], schema=schema)


def concat(batches: Iterable[pa.Table]) -> pa.Table | None:
    """All rows as one table whose columns are each in one piece, or None if there is no table."""
    tables = list(batches)
    return in_one_piece(pa.concat_tables(tables)) if tables else None


def in_one_piece(rows: pa.Table) -> pa.Table:
    return pa.Table.from_arrays([single(column) for column in rows.columns], schema=rows.schema)


def unless_empty(batches: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[pa.Table] | None:
    """The tables that have rows, or None if none has."""
    tables = (as_table(rows) for rows in batches if len(rows))
    first = next(tables, None)
    return None if first is None else itertools.chain(drain([first]), tables)


def drain(tables: list[pa.Table]) -> Iterator[pa.Table]:
    """Empty a list from the front, so that each table is freed as soon as its reader is done with it."""
    tables.reverse()
    while tables:
        yield tables.pop()


def slices(rows: pa.Table, nbytes: int) -> Iterator[pa.Table]:
    """Views of about `nbytes` each."""
    step = max(len(rows) * nbytes // max(rows.nbytes, 1), 1)
    return (rows.slice(start, step) for start in range(0, len(rows), step))


def rebatched(tables: Iterable[pa.Table], nbytes: int = BLOCK_BYTES) -> Iterator[pa.Table]:
    """The same rows in tables of about `nbytes`, each in one piece."""
    waiting, size = [], 0
    for rows in tables:
        for piece in slices(rows, nbytes):
            waiting.append(piece)
            size += piece.nbytes
            if 2 * size >= nbytes:
                yield in_one_piece(pa.concat_tables(drain(waiting)))
                size = 0
    if waiting:
        yield in_one_piece(pa.concat_tables(waiting))


def to_compressed_bytes(rows: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    _write_stream(sink, rows, "zstd")
    return sink.getvalue()


def to_bytes(rows: pa.Table) -> pa.Buffer:
    """A table as an Arrow IPC stream. Unlike a pickle, it holds only the rows that a view shows."""
    counter = pa.MockOutputStream()
    _write_stream(counter, rows)
    buffer = pa.allocate_buffer(counter.size())
    _write_stream(pa.FixedSizeBufferWriter(buffer), rows)
    return buffer


def _write_stream(sink: pa.NativeFile, rows: pa.Table, compression: str | None = None) -> None:
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)


def from_bytes(blob: pa.Buffer | bytes) -> pa.Table:
    return pa.ipc.open_stream(blob).read_all()
