"""HDFS as an Arrow file system, through a client that needs no JVM and no libhdfs.

The client's own fsspec adapter would cut a name at # or ?, and pass over a folder that fails to list.
"""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from patternmill.errors import EngineError, InputError
from patternmill.formats.hadoop_installation import configuration_folder

try:
    from hdfs_native import Client, WriteOptions
except ImportError as error:
    raise InputError("HDFS needs hdfs-native, which the extra 'hadoop' installs.") from error

#: The message of a name node's refusal, between the name of its class and its stack.
_REFUSAL = re.compile(r'RPCError\("[\w.]+", "(.*?)(?:\\n|"\)$)')


def open_hdfs(uri: str) -> tuple[pafs.FileSystem, str]:
    """The file system and the path of hdfs://namenode:port/path, or of hdfs:///path on the default one."""
    name_node, _, path = uri.partition("://")[2].partition("/")
    try:
        _connect(name_node, os.getpid())
    except (EngineError, RuntimeError, ValueError, OSError) as error:
        raise InputError(f"Cannot reach {uri}: {error}") from error
    return pafs.PyFileSystem(_Hdfs(name_node)), f"/{path}"


def make_private_folder(uri: str) -> None:
    system, path = open_hdfs(uri)
    with system.handler.client() as client:
        client.mkdirs(path, 0o700, create_parent=True)


@functools.cache
def _connect(name_node: str, process: int) -> Client:
    """A client's threads do not survive a fork, so each process has its own."""
    has_port = ":" in name_node  # otherwise only the configuration knows where it is
    return Client(f"hdfs://{name_node}", config_dir=None if has_port else str(configuration_folder()))


def _file_info(status: Any) -> pafs.FileInfo:
    if status.isdir:
        return pafs.FileInfo(status.path, pafs.FileType.Directory)
    return pafs.FileInfo(status.path, pafs.FileType.File, size=status.length)


@dataclass(frozen=True)
class _Hdfs(pafs.FileSystemHandler):  # type: ignore[misc]
    name_node: str

    @contextlib.contextmanager
    def client(self) -> Iterator[Client]:
        """Its failures become OSErrors, as those of Arrow's own file systems are."""
        try:
            yield _connect(self.name_node, os.getpid())
        except RuntimeError as error:
            refusal = _REFUSAL.match(str(error))
            raise OSError(refusal[1].replace('\\"', '"') if refusal else str(error)) from error

    def get_type_name(self) -> str:
        return "hdfs"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[pafs.FileInfo]:
        return list(map(self._find, paths))

    def _find(self, path: str) -> pafs.FileInfo:
        with contextlib.suppress(FileNotFoundError), self.client() as client:
            return _file_info(client.get_file_info(path or "/"))
        return pafs.FileInfo(path, pafs.FileType.NotFound)

    def get_file_info_selector(self, selector: pafs.FileSelector) -> list[pafs.FileInfo]:
        if selector.allow_not_found and self._find(selector.base_dir).type != pafs.FileType.Directory:
            return []
        with self.client() as client:
            return list(map(_file_info, client.list_status(selector.base_dir or "/", selector.recursive)))

    def create_dir(self, path: str, recursive: bool) -> None:
        with self.client() as client:
            client.mkdirs(path, create_parent=recursive)

    def delete_dir(self, path: str) -> None:
        with self.client() as client:
            client.delete(path, recursive=True)

    def delete_file(self, path: str) -> None:
        with self.client() as client:
            client.delete(path)

    def move(self, source: str, target: str) -> None:
        with self.client() as client:
            client.rename(source, target, overwrite=True)

    def open_input_file(self, path: str) -> pa.NativeFile:
        with self.client() as client:
            return pa.PythonFile(client.read(path), "r")

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: object) -> pa.NativeFile:
        # A task that outlives its job must not bring back the folder that was cleared away.
        options = WriteOptions(overwrite=True, create_parent=False)
        with self.client() as client:
            return pa.PythonFile(client.create(path, options), "w")

    def _unused(self, *_: object, **__: object) -> None:
        raise NotImplementedError

    copy_file = delete_dir_contents = delete_root_dir_contents = open_append_stream = _unused
