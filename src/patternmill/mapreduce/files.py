"""Finding files, on this machine or behind a URI, and cutting them into ranges of bytes."""

import fnmatch
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.fs as pafs

from patternmill.errors import InputError
from patternmill.formats.paths import resolve, shown

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_WILDCARD = re.compile(r"[*?[]")
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


class File(NamedTuple):
    path: str
    size: int

    @property
    def codec(self) -> str | None:
        return _CODECS.get(Path(self.path).suffix.lower())

    def changed(self) -> InputError:
        return InputError(f"{shown(self.path)} changed while the job was reading it. Run the job again.")


class FileRange(NamedTuple):
    file: File
    start: int
    end: int


def locate(path: str | os.PathLike[str]) -> tuple[pafs.FileSystem, str]:
    """The file system of a path or URI, and the path within it."""
    system, inner = resolve(os.fspath(path))
    return (pafs.LocalFileSystem(), Path(inner).absolute().as_posix()) if system is None else (system, inner)


def open_file(file: File) -> pa.NativeFile:
    system, inner = locate(file.path)
    try:
        opened = system.open_input_file(inner)
    except OSError as error:
        raise InputError(f"Cannot read {shown(file.path)}: {error}") from error
    if opened.size() != file.size:
        opened.close()
        raise file.changed()
    return opened


def list_files(paths: Paths) -> list[File]:
    """The files that names, folders and patterns stand for. Folders hide names that start with _ or a dot."""
    names = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [file for name in names for file in _files_of(os.fspath(name))]


def _files_of(name: str) -> list[File]:
    system, inner = locate(name)
    local = isinstance(system, pafs.LocalFileSystem)
    prefix = "" if local else name.rstrip("/").removesuffix(inner.rstrip("/"))
    found = system.get_file_info(inner)
    if found.type == pafs.FileType.File:
        return [File(prefix + found.path, found.size)]
    wildcard = _WILDCARD.search(inner) if found.type == pafs.FileType.NotFound else None
    folder = inner[: wildcard.start()].rpartition("/")[0] if wildcard else inner.rstrip("/")
    steps = inner[len(folder) + 1 :].split("/") if wildcard else []
    files = []
    for entry in system.get_file_info(pafs.FileSelector(folder, allow_not_found=True, recursive=True)):
        parts = entry.path[len(folder) + 1 :].split("/")
        matches = len(parts) >= len(steps) and all(map(fnmatch.fnmatchcase, parts, steps))
        if entry.is_file and matches and not any(part.startswith(("_", ".")) for part in parts):
            files.append(File(prefix + entry.path, entry.size))
    if not files and found.type == pafs.FileType.NotFound:
        raise InputError(f"No file matches {name}." if wildcard else f"There is no file or folder {name}.")
    return sorted(files)


def cut(files: Sequence[File], count: int, unit: int = 1) -> list[list[FileRange]]:
    """`count` lists of ranges of like size, cut at multiples of `unit`. Compressed files stay whole."""
    share = max(-(-sum(file.size for file in files) // (count * unit)), 1) * unit
    pieces: list[list[FileRange]] = [[] for _ in range(count)]
    passed = 0
    for file in files:
        start = 0
        while start < file.size:
            number, used = divmod(passed + start, share)
            end = file.size if file.codec else min(start + -(-(share - used) // unit) * unit, file.size)
            pieces[number].append(FileRange(file, start, end))
            start = end
        passed += file.size
    return pieces
