"""The folder that the driver and the tasks of one job share, and the datasets that stay in it."""

import contextlib
import functools
import os
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.fs as pafs

from patternmill.errors import EngineError
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine
from patternmill.mapreduce.files import locate
from patternmill.mapreduce.job import Batches, Size


class Folder(NamedTuple):
    """A URI, or a local path."""

    location: str

    def __truediv__(self, name: str) -> str:
        return f"{self.location}/{name}"

    @property
    def uri(self) -> str:
        """The spelling that Hadoop reads, in which nothing is escaped."""
        return self.location if "://" in self.location else f"file://{self.location}"

    def create(self, name: str) -> pa.NativeFile:
        system, path = locate(self / name)
        return system.open_output_stream(path)

    def write(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def read(self, name: str) -> bytes:
        system, path = locate(self / name)
        with system.open_input_stream(path) as file:
            return bytes(file.read())

    def names(self, prefix: str) -> list[str]:
        system, path = locate(self.location)
        found = (entry.base_name for entry in system.get_file_info(pafs.FileSelector(path)))
        return sorted(name for name in found if name.startswith(prefix))

    def tables(self, name: str | None) -> Batches:
        """The rows of a partition, which has no file if it is empty."""
        if name is not None:
            system, path = locate(self / name)
            with system.open_input_stream(path) as file:
                yield from (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(file))

    def delete(self, name: str) -> None:
        system, path = locate(self / name)
        with contextlib.suppress(FileNotFoundError):
            system.delete_file(path)


class Lease:
    """Makes a new folder that only this user can read, and removes it once nothing refers to the lease."""

    def __init__(self, parent: str) -> None:
        self.folder = Folder(f"{parent.rstrip('/')}/patternmill-{uuid.uuid4().hex}")
        try:
            _make_private(self.folder.location)
        except OSError as error:
            raise EngineError(
                f"Cannot make a folder in {parent}: {error}. Name another as work_dir."
            ) from error
        self.release = weakref.finalize(self, _remove, self.folder, os.getpid())


def _make_private(location: str) -> None:
    if location.startswith("hdfs://"):
        from patternmill.formats.hdfs import make_private_folder

        make_private_folder(location)
    elif "://" in location:
        system, path = locate(location)
        system.create_dir(path)
    else:
        Path(location).mkdir(0o700, parents=True)


def _remove(folder: Folder, owner: int) -> None:
    if os.getpid() == owner:  # a forked child leaves its parent's rows alone
        system, path = locate(folder.location)
        with contextlib.suppress(FileNotFoundError):
            system.delete_dir(path)


class HadoopDataset(Dataset):
    """An Arrow stream file for each partition that has rows."""

    def __init__(
        self,
        engine: Engine,
        schema: pa.Schema,
        sizes: Sequence[Size],
        lease: Lease,
        files: dict[int, str],
    ) -> None:
        super().__init__(engine, schema, sizes)
        self._lease: Lease | None = lease
        self._files = files

    def drop(self) -> None:
        lease, self._lease = self._lease, None
        if lease:
            for name in self._files.values():
                lease.folder.delete(name)

    def reader(self, partition: int) -> Callable[[], Iterator[pa.Table]]:
        """A function that reads this partition, and can be sent to a task."""
        if self._lease is None:
            raise EngineError("This dataset was dropped.")
        return functools.partial(self._lease.folder.tables, self._files.get(partition))

    def _read(self, partition: int) -> Batches:
        yield from self.reader(partition)()  # as a generator, this holds the lease while it is read
