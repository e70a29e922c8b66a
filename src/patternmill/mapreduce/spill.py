"""Tables that wait: in memory while there is room, and then on disk."""

import contextlib
import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from patternmill.errors import EngineError
from patternmill.formats.output import room_for
from patternmill.mapreduce.job import Batches
from patternmill.mapreduce.tables import from_bytes, to_bytes
from patternmill.runtime.work import Stopped

_FOLDER_PREFIX = "patternmill-spill-"
# What Arrow's objects take for a table, however few its rows.
_TABLE_OVERHEAD = 2000


def cannot_spill(temp_dir: str | None, cause: object) -> EngineError:
    return EngineError(
        f"Cannot keep temporary data in {temp_dir or tempfile.gettempdir()}: {cause}. Free some space there, "
        "set TMPDIR or the engine's temp_dir to a larger disk, or raise memory_limit."
    )


def disk_room(temp_dir: str | None) -> int:
    """The bytes that may be spilled, leaving some for everything else on the machine."""
    room = room_for(Path(temp_dir or tempfile.gettempdir(), _FOLDER_PREFIX))
    return sys.maxsize if room is None else max(room, 0)


class Place(NamedTuple):
    start: int
    length: int


class SpillFile:
    """Tables in a file without a name, so that even a killed process leaves nothing behind."""

    def __init__(self, temp_dir: str | None) -> None:
        self._temp_dir = temp_dir
        self._file: FileIO | None = None
        self._end = 0
        self._lock = threading.Lock()
        self._opened = contextlib.ExitStack()
        self._closing = weakref.finalize(self, self._opened.close)

    def close(self) -> None:
        with self._lock:
            self._closing()

    def append(self, rows: pa.Table) -> Place:
        left = memoryview(to_bytes(rows))
        try:
            if len(left) > disk_room(self._temp_dir):
                raise cannot_spill(self._temp_dir, "the disk is nearly full")
            with self._lock:
                if not self._closing.alive:  # its job has failed, and this task has yet to notice
                    raise Stopped
                if self._file is None:
                    unnamed = tempfile.TemporaryFile(buffering=0, dir=self._temp_dir)  # noqa: SIM115
                    self._file = self._opened.enter_context(unnamed)
                place = Place(self._file.seek(self._end), len(left))
                while left:
                    left = left[self._file.write(left) :]
                self._end += place.length
        except OSError as error:
            raise cannot_spill(self._temp_dir, error.strerror) from error
        return place

    def read(self, place: Place) -> pa.Table:
        assert self._file is not None
        blob = pa.allocate_buffer(place.length)
        left = memoryview(blob)
        with self._lock:
            self._file.seek(place.start)
            while left and (arrived := self._file.readinto(left)):
                left = left[arrived:]
        return from_bytes(blob)


class Ledger:
    """Knows the shelves that share one allowance of memory."""

    def __init__(self) -> None:
        self.shelves: weakref.WeakSet[Shelf] = weakref.WeakSet()
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Ledger"], tuple[()]]:
        return Ledger, ()


class Shelf:
    """Tables by partition. They stay in memory while the ledger's shelves hold under `room` bytes."""

    def __init__(self, ledger: Ledger, room: int, temp_dir: str | None) -> None:
        #: The size of each partition, wherever it is.
        self.nbytes: Counter[int] = Counter()
        self._in_memory = 0
        self._ledger = ledger
        self._room = room
        self._file = SpillFile(temp_dir)
        self._pieces: dict[int, list[tuple[int, int, pa.Table | Place]]] = defaultdict(list)
        with ledger.lock:
            ledger.shelves.add(self)

    def put(self, partition: int, rows: pa.Table, sender: int = 0) -> None:
        """A partition is read in the order of the senders, and then in the order of their calls."""
        nbytes, pinned = rows.nbytes, rows.get_total_buffer_size()
        wasteful = pinned > 2 * nbytes + _TABLE_OVERHEAD  # a small view of a large buffer
        cost = (nbytes if wasteful else pinned) + _TABLE_OVERHEAD
        with self._ledger.lock:
            self.nbytes[partition] += nbytes
            fits = sum(shelf._in_memory for shelf in self._ledger.shelves) + cost <= self._room
            self._in_memory += cost * fits
            pieces = self._pieces[partition]
        if fits:
            pieces.append((sender, cost, from_bytes(to_bytes(rows)) if wasteful else rows))
        else:
            pieces.append((sender, 0, self._file.append(rows)))

    def read(self, partition: int) -> Batches:
        for _, _, piece in sorted(self._pieces.get(partition, ()), key=lambda entry: entry[0]):
            yield self._table(piece)

    def take(self, partition: int) -> Batches:
        """Read a partition for the last time, which frees its memory table by table."""
        pieces = sorted(self._pieces.pop(partition, ()), key=lambda entry: entry[0])[::-1]
        while pieces:
            with self._ledger.lock:
                self._in_memory -= pieces[-1][1]
            yield self._table(pieces.pop()[2])

    def close(self) -> None:
        with self._ledger.lock:
            self._ledger.shelves.discard(self)
            self._pieces.clear()
        self._file.close()

    def _table(self, piece: pa.Table | Place) -> pa.Table:
        return self._file.read(piece) if isinstance(piece, Place) else piece


@contextlib.contextmanager
def spill_folder(temp_dir: str | None) -> Iterator[str]:
    """A folder for a library's temporary files. Those that killed processes left are removed first."""
    with tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX, dir=temp_dir) as folder, _locked(Path(folder)):
        for other in Path(folder).parent.glob(f"{_FOLDER_PREFIX}*"):
            # An empty one may belong to a process that is about to lock it.
            with contextlib.suppress(OSError):
                if sys.platform != "win32" and any(other.iterdir()):
                    with _locked(other):
                        shutil.rmtree(other)
        yield folder


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Raises OSError if another holds the lock, which ends with its process."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
