"""The records of the shuffle, in Streaming's rawbytes framing. A value is a whole table, never a row.

A key is the reducer's address, then the map task and a serial number. Hadoop partitions on the
address and sorts on the whole key, so each reducer gets its tables in the order of the map tasks.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from patternmill.errors import EngineError

ADDRESS_BYTES = 5

_BASE = 31
_KEY = struct.Struct(f">{ADDRESS_BYTES}s?IQ")
_HEAD = struct.Struct(f">i{_KEY.size}si")


class Record(NamedTuple):
    """A table's bytes, or a map task's receipt, which the first reducer passes on."""

    is_receipt: bool
    value: bytes | pa.Buffer


def address(partition: int, reducers: int) -> bytes:
    """Bytes that BinaryPartitioner sends to this reducer. It hashes them as digits in base 31, after a 1."""
    number = (partition - _BASE**ADDRESS_BYTES) % reducers
    return bytes(number // _BASE**place % _BASE for place in reversed(range(ADDRESS_BYTES)))


def write_record(sink: BinaryIO, to: bytes, task: int, serial: int, record: Record) -> None:
    key = _KEY.pack(to, record.is_receipt, task, serial)
    sink.write(_HEAD.pack(_KEY.size, key, len(record.value)))
    sink.write(record.value)


def read_records(stream: BinaryIO, own_address: bytes) -> Iterator[Record]:
    while head := stream.read(_HEAD.size):
        _, key, size = _HEAD.unpack(head)
        to, is_receipt, _, _ = _KEY.unpack(key)
        if to != own_address:
            raise EngineError("Hadoop sent rows to the wrong reducer. Is its partitioner set as final?")
        if len(value := stream.read(size)) < size:
            raise EngineError("Hadoop broke off a reducer's input.")
        yield Record(is_receipt, value)
