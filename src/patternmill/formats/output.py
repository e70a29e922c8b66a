"""Files that appear whole or not at all."""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from patternmill.errors import OutputError
from patternmill.formats.paths import resolve, shown

Target = str | os.PathLike[str]

_MOST_KEPT_FREE = 100_000_000


def check_target(target: Target, inputs: Iterable[str] = ()) -> None:
    """Refuse a target that cannot be written, or that is one of the inputs."""
    name = os.fspath(target)
    filesystem, inner = resolve(name)
    path = Path(inner)
    if any(_same_file(inner, source) if filesystem is None else source == shown(name) for source in inputs):
        raise OutputError(f"{shown(name)} is an input, so it is not replaced. Choose another name.")
    if filesystem is not None or _is_device(path):
        return
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise OutputError(f"Cannot write {name}: it is a folder.")
    if not folder.is_dir():
        raise OutputError(f"Cannot write {name}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise OutputError(f"Cannot write {name}: permission denied.")


@contextlib.contextmanager
def atomic_output(target: Target, inputs: Iterable[str] = ()) -> Iterator[BinaryIO]:
    """A stream whose bytes replace the target only once the block has ended without an error."""
    try:
        check_target(target, inputs)
        filesystem, path = resolve(os.fspath(target))
        output: contextlib.AbstractContextManager[BinaryIO]
        if filesystem is not None:
            output = _remote_output(filesystem, path)
        else:
            output = Path(path).open("wb") if _is_device(Path(path)) else _local_output(Path(path).resolve())  # noqa: SIM115
        with output as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write {shown(os.fspath(target))}: {error.strerror or error}.") from error


def room_for(target: Target) -> int | None:
    """The bytes that can still be written beside a local file, leaving some for everything else."""
    filesystem, path = resolve(os.fspath(target))
    if filesystem is not None or _is_device(Path(path)):
        return None
    disk = shutil.disk_usage(Path(path).resolve().parent)
    return disk.free - min(disk.total // 20, _MOST_KEPT_FREE) if disk.total else None


def _same_file(path: str, other: str) -> bool:
    with contextlib.suppress(OSError):
        return Path(path).samefile(other)
    return False


def _is_device(path: Path) -> bool:
    """A pipe, a terminal or /dev/null is written to, never replaced."""
    return path.exists() and (not (path.is_file() or path.is_dir()) or str(path) == "/dev/stdout")


def _draft_name() -> str:
    return f".patternmill-{secrets.token_hex(6)}.tmp"


@contextlib.contextmanager
def _local_output(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(_draft_name())
    unnamed = _unnamed_file(path.parent)
    try:
        with unnamed or draft.open("xb") as stream:
            if path.exists() and hasattr(os, "fchmod"):
                os.fchmod(stream.fileno(), stat.S_IMODE(path.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if unnamed:  # a directory descriptor, unused for absolute paths, makes Python call linkat
                os.link(f"/proc/self/fd/{stream.fileno()}", draft, src_dir_fd=stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _unnamed_file(folder: Path) -> BinaryIO | None:
    """Where Linux offers it, a file with no name yet: even a kill leaves nothing behind."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with contextlib.suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


@contextlib.contextmanager
def _remote_output(filesystem: Any, path: str) -> Iterator[BinaryIO]:
    draft = f"{path.rpartition('/')[0]}/{_draft_name()}"
    try:
        with filesystem.open_output_stream(draft, compression=None) as stream:
            yield stream
        filesystem.move(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            filesystem.delete_file(draft)
        raise
