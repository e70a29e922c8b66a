"""HDFS as an Arrow file system, through a client that needs no JVM and no libhdfs."""

import os

import pyarrow.fs as pafs

from patternmill.errors import EngineError, InputError
from patternmill.formats.hadoop_installation import configuration_folder

try:
    from hdfs_native.fsspec import HdfsFileSystem
except ImportError as error:
    raise InputError("HDFS needs hdfs-native, which the extra 'hadoop' installs.") from error


class _Hdfs(HdfsFileSystem):
    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        """The base class reads a path as a URL, and would cut a name at # or ?."""
        return path or "/"

    def mv(self, path1: str, path2: str, **_: object) -> None:
        """Replace the target, as Arrow's other file systems do."""
        self.client.rename(path1, path2, overwrite=True)


def _connect(uri: str) -> tuple[_Hdfs, str]:
    name_node, _, path = uri.partition("://")[2].partition("/")
    try:
        if ":" not in name_node:  # the default file system, or a name service
            os.environ.setdefault("HADOOP_CONF_DIR", str(configuration_folder()))
        return _Hdfs(name_node or None), f"/{path}"
    except (EngineError, RuntimeError, ValueError, OSError) as error:
        raise InputError(f"Cannot reach {uri}: {error}") from error


def open_hdfs(uri: str) -> tuple[pafs.FileSystem, str]:
    """The file system and the path of hdfs://namenode:port/path, or of hdfs:///path on the default one."""
    hdfs, path = _connect(uri)
    return pafs.PyFileSystem(pafs.FSSpecHandler(hdfs)), path


def make_private_folder(uri: str) -> None:
    hdfs, path = _connect(uri)
    hdfs.client.mkdirs(path, 0o700, create_parent=True)
