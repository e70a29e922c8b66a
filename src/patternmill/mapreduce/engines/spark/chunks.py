"""Tables as rows of a DataFrame: each is a compressed Arrow IPC stream, cut into chunks of bytes.

Spark then neither converts nor restricts their types. Chunks are small because Spark 3.5 sizes its batches
by rows alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Bytes, to_arrow, to_numpy
from patternmill.data.strings.spans import Spans

CHUNK_BYTES = 16 << 10
COLUMNS = "partition int, channel int, task int, chunk long, last boolean, data binary"
#: Sorted so, the chunks of a message are together and in order.
ORDER = ("partition", "channel", "task", "chunk")
#: The channel of tasks' receipts, and that of the shuffle. A job's outputs are numbered from 0.
RECEIPTS, SHUFFLED = -2, -1

_NAMES = [column.split()[0] for column in COLUMNS.split(",")]
_BATCH_BYTES = 16 << 20


class Message(NamedTuple):
    partition: int
    channel: int
    content: pa.Buffer | bytes


def to_chunks(messages: Iterable[Message], task: int) -> Iterator[pa.RecordBatch]:
    """A task's chunks for one partition and channel are numbered from 0."""
    sent: Counter[tuple[int, int]] = Counter()
    for partition, channel, content in messages:
        whole = pa.py_buffer(content)
        for start in range(0, len(whole), _BATCH_BYTES):
            data = whole[start : start + _BATCH_BYTES]
            offsets = np.append(np.arange(0, len(data), CHUNK_BYTES), len(data)).astype(np.int32)
            count = len(offsets) - 1
            columns: list[Array] = [
                *(np.full(count, number, np.int32) for number in (partition, channel, task)),
                np.arange(count) + sent[partition, channel],
                offsets[1:] == len(whole) - start,
            ]
            cells = pa.Array.from_buffers(pa.binary(), count, [None, pa.py_buffer(offsets), data])
            yield pa.RecordBatch.from_arrays([*map(to_arrow, columns), cells], names=_NAMES)
            sent[partition, channel] += count


def from_chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[Message]:
    pieces: list[Bytes] = []
    for batch in batches:
        if not len(batch):
            continue
        partitions, channels, lasts = (to_numpy(batch[name]) for name in ("partition", "channel", "last"))
        cells, start = Spans.from_arrow(batch["data"]), 0
        for row in np.flatnonzero(lasts).tolist():
            end = cells.ends[row]
            content = np.concatenate([*pieces, cells.data[start:end]])
            yield Message(int(partitions[row]), int(channels[row]), pa.py_buffer(content))
            pieces, start = [], end
        pieces.append(cells.data[start:])


def from_rows(rows: Iterable[tuple[int, int, int, int, bool, bytes]]) -> Iterator[Message]:
    """The messages in rows that were collected, and put in ORDER."""
    pieces = []
    for partition, channel, _, _, last, data in rows:
        pieces.append(data)
        if last:
            yield Message(partition, channel, b"".join(pieces))
            pieces = []
