"""What travels between the driver and tasks on other machines: the package out, and errors back."""

import functools
import io
import pickle
import traceback
import zipfile
from pathlib import Path
from typing import Any

import patternmill
from patternmill.errors import EngineError, PatternmillError


@functools.cache
def package_zip() -> bytes:
    """The package's source. It must be unpacked to run, as lazy imports read the .pyi files."""
    root = Path(patternmill.__file__).parent
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in sorted([*root.rglob("*.py"), *root.rglob("*.pyi")]):
            archive.writestr(zipfile.ZipInfo(file.relative_to(root.parent).as_posix()), file.read_bytes())
    return packed.getvalue()


def pack(value: object) -> bytes:
    """Pickle for another machine. Functions of a script or a notebook travel by value."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value, protocol=5))


def unpack(packed: bytes) -> Any:
    return pickle.loads(packed)


def pack_error(error: BaseException) -> bytes:
    """A task's error with its traceback as a note. One that does not survive pickling goes as text."""
    trace = "".join(traceback.format_exception(error)).rstrip()
    if not isinstance(error, PatternmillError):
        error.add_note(f"\nIn the task:\n{trace}")
    try:
        unpack(packed := pack(error))
    except Exception:
        return pack(EngineError(f"A task failed:\n{trace}"))
    return packed


def unpack_error(packed: bytes) -> BaseException:
    error: BaseException = unpack(packed)
    return error
