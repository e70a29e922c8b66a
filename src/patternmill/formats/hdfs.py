"""HDFS as an Arrow file system, through a client that needs no JVM and no libhdfs.

The client reads Hadoop's configuration from HADOOP_CONF_DIR or HADOOP_HOME.
"""

import pyarrow.fs as pafs

from patternmill.errors import InputError

try:
    from hdfs_native.fsspec import HdfsFileSystem
except ImportError as error:
    raise InputError("Reading HDFS needs the extra 'hadoop': pip install 'patternmill[hadoop]'.") from error


class _PlainPaths(HdfsFileSystem):
    """Takes paths as they are. Its base reads them as URLs, and would cut a name at # or ?."""

    cachable = False  # a cached client would outlive a change of configuration

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path or "/"


def open_hdfs(uri: str) -> tuple[pafs.FileSystem, str]:
    """The file system and the path of hdfs://namenode:port/path, or of hdfs:///path on the default one."""
    authority, _, path = uri.partition("://")[2].partition("/")
    try:
        client = _PlainPaths(authority or None)
    except (RuntimeError, ValueError, OSError) as error:
        raise InputError(f"Cannot open {uri}: {error}. Is HADOOP_CONF_DIR or HADOOP_HOME set?") from error
    return pafs.PyFileSystem(pafs.FSSpecHandler(client)), f"/{path}"
