"""Sorting records of 100 bytes by their first 10, and checking that they are sorted."""

import functools
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Bytes, Ids, single, to_arrow
from patternmill.data.strings.printing import paste
from patternmill.data.strings.sorting import sort_order
from patternmill.data.strings.spans import Spans, split_evenly
from patternmill.errors import InputError
from patternmill.mapreduce import Batches, Engine, Job, Range, RecordFiles, Task
from patternmill.mapreduce.files import Paths, cut
from patternmill.mapreduce.sources import RecordSplit
from patternmill.puma.records import KEY_BYTES, RECORD_BYTES
from patternmill.puma.run import Run
from patternmill.puma.shuffle import SortedShuffle
from patternmill.runtime.compiler import kernel

_SAMPLES_A_REDUCER = 256
_PLACES_A_REDUCER = 16
_MOST_PLACES = 1024
# A row for each batch. `disorder` is the first record whose key falls, or -1.
_SUMMARY = pa.schema(
    [(name, pa.int64()) for name in ("records", "checksum", "disorder")]
    + [(key, pa.large_binary()) for key in ("first", "last")]
)


class Validation(NamedTuple):
    """`checksum` is the sum of the records' CRC-32s, which Hadoop's TeraValidate prints too."""

    records: int
    checksum: int


def terasort(run: Run) -> None:
    """Records with equal keys come in the order of their other bytes."""
    records = RecordFiles(run.input, RECORD_BYTES)
    reducers = run.engine.reducers_for(records.nbytes)
    route = functools.partial(_by_range, _split_points(records, reducers))
    run.finish(
        SortedShuffle(_read, _write, reducers, route=route, width=RECORD_BYTES).job("terasort"), records
    )


def _split_points(records: RecordFiles, reducers: int) -> Range:
    """From short stretches all over the input, which may be partly in order already."""
    if reducers == 1 or not records.nbytes:
        return Range(reducers)
    places = min(_PLACES_A_REDUCER * reducers, _MOST_PLACES)
    nbytes = _SAMPLES_A_REDUCER * reducers // places * RECORD_BYTES
    firsts = (ranges[0] for ranges in cut(records.files, places, RECORD_BYTES) if ranges)
    stretches = [one._replace(end=min(one.start + nbytes, one.end)) for one in firsts]
    data = np.concatenate(list(_read(RecordSplit(stretches, RECORD_BYTES).read())))
    sample = split_evenly(data, RECORD_BYTES)
    chosen = sort_order(sample)[np.arange(1, reducers) * sample.size // reducers]
    return Range(reducers, paste(sample.take(chosen)).to_arrow())


def _by_range(ranges: Range, records: Spans, reducers: int) -> Ids:
    return ranges.assign(pa.Table.from_arrays([records.to_arrow()], ["record"]), ["record"], ["record"])


def _read(batches: Batches, task: Task | None = None) -> Iterator[Bytes]:
    return (Spans.from_arrow(single(rows["record"])).data for rows in batches)


def _write(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    return (paste(records).data for records in windows)


def validate(input: Paths, engine: Engine, *, ordered: bool = True) -> Validation:
    """Count and checksum records. If `ordered`, keys must not fall, within a file or from one to the next."""
    source = RecordFiles(input, RECORD_BYTES)
    total = Validation(0, 0)
    last_key = b""
    for summary in engine.run(Job("teravalidate", _SUMMARY, _summarise), source).output.collect().to_pylist():
        disorder = 0 if summary["first"] < last_key else summary["disorder"]
        if ordered and disorder >= 0:
            raise InputError(
                f"{_place(source, total.records + disorder)}: this key is below the one before it."
            )
        total = Validation(total.records + summary["records"], total.checksum + summary["checksum"])
        last_key = summary["last"]
    return total


def _place(source: RecordFiles, record: int) -> str:
    position = record * RECORD_BYTES
    for file in source.files:
        if position < file.size:
            break
        position -= file.size
    return f"{file.path}, record {position // RECORD_BYTES + 1}, byte {position}"


def _summarise(batches: Batches, task: Task) -> Iterator[pa.Table]:
    for data in _read(batches):
        keys = data.reshape(-1, RECORD_BYTES)[:, :KEY_BYTES]
        ordered = keys.view(f"S{KEY_BYTES}")[:, 0]
        falls = np.flatnonzero(ordered[1:] < ordered[:-1])
        numbers = np.array(
            [[len(keys)], [_sum_crcs(data, *_crc_tables())], [falls[0] + 1 if len(falls) else -1]]
        )
        ends = [Spans.of([key.tobytes()]).to_arrow() for key in (keys[0], keys[-1])]
        yield pa.Table.from_arrays([*map(to_arrow, numbers), *ends], schema=_SUMMARY)


@functools.cache
def _crc_tables() -> tuple[Array, int]:
    """CRC-32 is linear: a record's is that of zeros, changed by each byte in a way that its place decides."""
    blank = zlib.crc32(bytes(RECORD_BYTES))
    changes = [
        zlib.crc32(bytes([byte]).rjust(place + 1, b"\0").ljust(RECORD_BYTES, b"\0")) ^ blank
        for place in range(RECORD_BYTES)
        for byte in range(256)
    ]
    return np.array(changes, np.uint32), blank


@kernel
def _sum_crcs(data: Bytes, changes: Array, blank: int) -> int:
    total = 0
    for start in range(0, len(data), RECORD_BYTES):
        crc = blank
        for place in range(RECORD_BYTES):
            crc ^= changes[np.uint64(256 * place + data[np.uint64(start + place)])]
        total += crc
    return total
