"""Finds the files that a path, a folder, a glob or a stream names, and reads their bytes."""

import contextlib
import fnmatch
import glob
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from patternmill.errors import InputError, notify, suggestion
from patternmill.formats.paths import is_path, naming, resolve, shown

_SIGNATURES = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
    rb"\xfd7zXZ": "xz",
    rb"PK\x03\x04": "zip",
}
_USUAL_COMPRESSION = 5
_STANDARD_INPUT = "standard input"
_GLOB = re.compile(r"[*?[]")


class _Spool:
    """Keeps the copy of a stream for as long as a file of this process refers to it."""

    def __init__(self, copy: object = None, originals: tuple[str, ...] = ()) -> None:
        self._copy = copy
        #: The file behind the stream, if there is one.
        self.originals = originals

    def __reduce__(self) -> tuple[Any, ...]:
        return _Spool, ()


@dataclass(frozen=True)
class File:
    """`filesystem` is None for a local file. `folders` lead to it from the folder that was named."""

    name: str
    path: str
    stored_size: int
    filesystem: Any = None
    folders: tuple[str, ...] = ()
    compression: str | None = None
    spool: _Spool | None = None

    @property
    def size(self) -> int:
        return self.stored_size * (_USUAL_COMPRESSION if self.compression else 1)

    @property
    def protected(self) -> tuple[str, ...]:
        """This file, as `check_target` knows it."""
        if self.spool:
            return self.spool.originals
        return (self.name if self.filesystem else self.path,)

    def examined(self) -> "File":
        """With the compression that its first bytes show."""
        start = self.read(0, 10)
        found = next((name for signature, name in _SIGNATURES.items() if re.match(signature, start)), None)
        if found == "zip":
            with self.open() as stream, zipfile.ZipFile(stream) as archive:
                if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # a workbook
                    return self
        return replace(self, compression=found)

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        """The bytes, decompressed. Only a file without compression can seek."""
        try:
            with contextlib.ExitStack() as stack:
                opener = self.filesystem.open_input_file if self.filesystem else pa.OSFile
                stream = stack.enter_context(opener(self.path))
                yield stack.enter_context(self._decompressed(stream)) if self.compression else stream
        except PermissionError:
            raise InputError(f"Cannot read {self.name}: permission denied.") from None
        except NotImplementedError as error:  # such as Deflate64, which Windows uses for large zip files
            raise InputError(f"Cannot read {self.name}: {str(error).rstrip('.')}.") from error
        except (OSError, EOFError, pa.ArrowInvalid, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            cause = str(error).strip().rstrip(".")
            raise InputError(f"Cannot read {self.name}, which may be cut off or damaged: {cause}.") from error

    def read(self, start: int = 0, size: int | None = None) -> bytes:
        with self.open() as stream:
            if start:
                stream.seek(start)
            return bytes(stream.read(size))

    def _decompressed(self, stream: Any) -> Any:
        if self.compression == "xz":
            return lzma.open(stream)
        if self.compression != "zip":
            return pa.CompressedInputStream(stream, self.compression)
        archive = zipfile.ZipFile(stream)
        members = [
            member for member in archive.infolist() if not (member.is_dir() or _is_hidden(member.filename))
        ]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(f"{self.name} must hold exactly one file, with no password. Unpack it first.")
        return archive.open(members[0])


#: Which of a folder's files to read.
_Choice = Callable[[list[File]], list[File]]


def names_files(source: object) -> bool:
    """Whether this is a path, a list of paths or an open file."""
    if isinstance(source, list | tuple):
        return bool(source) and all(map(is_path, source))
    return is_path(source) or (hasattr(source, "read") and hasattr(source, "readline"))


def find_files(source: Any, *, any_kind: bool = False) -> list[File]:
    """Of a folder that has files of a known format, the others are left out, unless `any_kind`."""
    if isinstance(source, list | tuple):
        return [file for path in source for file in find_files(path, any_kind=any_kind)]
    if not is_path(source):
        return [_spooled(source, str(getattr(source, "name", "the stream")))]
    if (name := os.fspath(source)) == "-":
        return [_spooled(sys.stdin.buffer, _STANDARD_INPUT)]
    filesystem, path = resolve(name)
    choose: _Choice = list if any_kind else _data_files
    try:
        found = (
            _find_remote(filesystem, path, shown(name), choose) if filesystem else _find_local(path, choose)
        )
    except OSError as error:
        raise InputError(f"Cannot read {shown(name)}: {error.strerror or error}.") from error
    if not found:
        raise InputError(f"There are no files to read in {shown(name)}.")
    return sorted(found, key=lambda file: _natural_order(file.path))


def _natural_order(path: str) -> list[tuple[int, str]]:
    """part-2 goes before part-10."""
    return [(len(run) if run.isdigit() else 0, run) for run in re.split(r"(\d+)", path)]


def _is_hidden(relative: str) -> bool:
    """Such as _SUCCESS, .part.crc and the lock files of Excel."""
    return any(
        part.startswith(("_", ".", "~$")) and "=" not in part for part in PurePosixPath(relative).parts
    )


def _spooled(stream: Any, name: str) -> File:
    """A stream can be read once, but a scan reads its start and then all of it."""
    copy = tempfile.NamedTemporaryFile(prefix="patternmill-")  # noqa: SIM115
    try:
        stream = getattr(stream, "buffer", stream)
        if isinstance(stream.read(0), str):
            copy.write(stream.read().encode())
        else:
            shutil.copyfileobj(stream, copy)
        copy.flush()
    except OSError as error:
        raise InputError(f"Cannot keep a temporary copy of {name}: {error.strerror or error}.") from error
    behind = Path("/dev/stdin" if name == _STANDARD_INPUT else name)
    originals = (str(behind.resolve()),) if behind.is_file() else ()
    return File(name, copy.name, copy.tell(), spool=_Spool(copy, originals))


def _find_local(name: str, choose: _Choice) -> list[File]:
    path = Path(name)
    if name and path.is_dir():
        inside = (Path(folder, file) for folder, _, files in os.walk(path, onerror=_raise) for file in files)
        relative = (file.relative_to(path) for file in inside)
        return choose(
            [_local(path / each, each.parts[:-1]) for each in relative if not _is_hidden(each.as_posix())]
        )
    if path.is_file():
        return [_local(path)]
    if name and path.exists():
        with path.open("rb") as pipe:
            return [_spooled(pipe, name)]
    if _GLOB.search(name):
        matched = glob.glob(name, recursive=True)  # noqa: PTH207
        visible = (each for each in matched if not _is_hidden(Path(each).name))
        files = (file for each in visible for file in _find_local(each, choose))
        return list({file.path: file for file in files}.values())
    nearby = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(f"There is no file {name!r}.{suggestion(path.name, nearby[:10_000])}")


def _raise(error: OSError) -> None:
    raise error


def _local(path: Path, folders: tuple[str, ...] = ()) -> File:
    return File(str(path), str(path.absolute()), path.stat().st_size, folders=folders)


def _find_remote(filesystem: Any, path: str, uri: str, choose: _Choice) -> list[File]:
    from pyarrow import fs

    info = filesystem.get_file_info(path) if not _GLOB.search(path) else None
    if info is not None and info.is_file:
        return [File(uri, path, info.size, filesystem)]
    parts = path.rstrip("/").split("/")
    fixed = next((place for place, part in enumerate(parts) if _GLOB.search(part)), len(parts))
    base, patterns = "/".join(parts[:fixed]), parts[fixed:]
    base_uri = "/".join(uri.rstrip("/").split("/")[: -len(patterns) or None])
    found = []
    for entry in filesystem.get_file_info(fs.FileSelector(base, recursive=True)):
        relative = entry.path[len(base) :].lstrip("/")
        steps = relative.split("/")
        if entry.is_file and not _is_hidden(relative) and _fits(steps, patterns):
            found.append(
                File(f"{base_uri}/{relative}", entry.path, entry.size, filesystem, tuple(steps[:-1]))
            )
    return found if patterns else choose(found)


def _fits(steps: list[str], patterns: list[str]) -> bool:
    """Whether a path, or a folder that it is in, matches a glob."""
    if not patterns or not steps:
        return not patterns
    if patterns[0] == "**":
        return _fits(steps, patterns[1:]) or _fits(steps[1:], patterns)
    return fnmatch.fnmatchcase(steps[0], patterns[0]) and _fits(steps[1:], patterns[1:])


def _data_files(files: list[File]) -> list[File]:
    """Of a folder's files, those with a known extension if it has any."""
    known = [file for file in files if naming(file.path).format]
    if known and (others := [file.name for file in files if not naming(file.path).format]):
        notify(f"Files of an unknown kind were not read: {others[0]!r} ({len(others):,} in all).")
    return known or files
