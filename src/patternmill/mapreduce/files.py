"""Files as tasks open them, on this machine or behind a URI, cut into ranges of bytes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

import pyarrow as pa
import pyarrow.fs as pafs

from patternmill.errors import InputError
from patternmill.formats.files import find_files
from patternmill.formats.paths import is_path, naming, resolve, shown

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class File(NamedTuple):
    path: str
    size: int

    @property
    def codec(self) -> str | None:
        return naming(self.path).compression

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
    """The files that names, folders and patterns stand for, under names that any task can open."""
    files = []
    for found in find_files(paths if is_path(paths) else list(cast(Iterable[str], paths)), any_kind=True):
        if found.spool:
            raise InputError(f"Tasks cannot share a stream. Save {found.name} as a file.")
        files.append(File(found.name if found.filesystem else found.path, found.stored_size))
        if files[-1].codec in ("xz", "zip"):
            raise InputError(f"Unpack {found.name} first: jobs read only gzip, bz2, zstd and lz4.")
    return files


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
