"""What a path or a URI says: its file system, its format and its compression."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from patternmill.errors import InputError, check_choice

FORMATS = {
    "csv": (".csv", ".txt", ".basket"),
    "tsv": (".tsv", ".tab"),
    "parquet": (".parquet", ".pq"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "xlsx": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "dat": (".dat", ".fimi"),
    "spmf": (".spmf",),
}
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz", ".zip": "zip"}

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/")
_REACHABLE_SCHEMES = ("file", "hdfs", "s3", "gs", "gcs", "abfs", "abfss")


class NeedsSpark(InputError):
    """pyarrow cannot reach this file system, but Spark may."""


class Naming(NamedTuple):
    format: str | None
    compression: str | None


def naming(path: str, format: str | None = None) -> Naming:
    """What the extensions of a file's name say. A `format` that is given wins."""
    name = PurePosixPath(path.lower())
    compression = COMPRESSIONS.get(name.suffix)
    suffix = (name.with_suffix("") if compression else name).suffix
    if format is not None:
        check_choice("format", format, FORMATS)
    return Naming(format or next((name for name in FORMATS if suffix in FORMATS[name]), None), compression)


def is_path(target: object) -> bool:
    return isinstance(target, str | os.PathLike)


def is_mongodb(target: object) -> bool:
    if isinstance(target, str):
        return target.startswith(("mongodb://", "mongodb+srv://"))
    return type(target).__module__.startswith("pymongo.")


def shown(path: str) -> str:
    """A path for messages: a URI loses its password and its query, which may hold a token."""
    return re.sub(r"(?<=://)[^/]*:.*@|\?.*=.*", "", path) if _URI.match(path) else path


def resolve(path: str) -> tuple[Any, str]:
    """The pyarrow file system of a URI and the path within it. For a local file, None and its path."""
    if not (uri := _URI.match(path)):
        return None, os.path.expanduser(path) if path and not Path(path).exists() else path  # noqa: PTH111
    from pyarrow import fs

    if uri[1].lower() not in _REACHABLE_SCHEMES:
        raise NeedsSpark(f'Cannot reach {shown(path)}: {uri[1]}: paths need engine="spark", or a local copy.')
    try:
        if uri[1] == "hdfs":
            from patternmill.formats.hdfs import open_hdfs

            return open_hdfs(path)
        filesystem, inner = fs.FileSystem.from_uri(path)
    except (OSError, pa.ArrowException, InputError) as error:
        cause = str(error).replace(path, shown(path)).rstrip(".")
        raise NeedsSpark(f'Cannot reach {shown(path)}: {cause}. engine="spark" may reach it.') from None
    return None if isinstance(filesystem, fs.LocalFileSystem) else filesystem, inner
