"""How every task starts. This module travels by value, so an executor needs none of the package for it."""

import base64
import importlib.util
import io
import pickle
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_LIBRARIES = ("numpy", "pyarrow", "numba", "cloudpickle", "lazy_loader")

Fetch = Callable[[], bytes]


def run_task(token: str, version: str, package: Fetch, work: Fetch, batches: Iterator[Any]) -> Iterator[Any]:
    """Call the pickled `work` on the batches. An error travels home inside the text of Spark's own."""
    pack_error: Callable[[Exception], bytes] = pickle.dumps
    try:
        _load_package(version, package)
        from patternmill.runtime.shipping import pack_error

        yield from pickle.loads(work())(batches)
    except Exception as error:
        code = base64.b64encode(zlib.compress(pack_error(error))).decode()
        raise RuntimeError(f"{type(error).__name__}: {error}\n<{token}:{code}>") from None


def _load_package(version: str, package: Fetch) -> None:
    """Prefer the installed package if it is this very source, since its compiled kernels are kept."""
    if getattr(sys.modules.get("patternmill"), "_shipped_version", None) == version:
        return
    if lacking := [name for name in _LIBRARIES if importlib.util.find_spec(name) is None]:
        raise ModuleNotFoundError(f"No module named {lacking}", name=", ".join(lacking))
    for name in [name for name in sys.modules if name.partition(".")[0] == "patternmill"]:
        del sys.modules[name]
    with zipfile.ZipFile(io.BytesIO(package())) as shipped:
        if not _is_installed(shipped):
            sys.path.insert(0, str(_unpacked(shipped, version)))
    vars(importlib.import_module("patternmill"))["_shipped_version"] = version


def _is_installed(shipped: zipfile.ZipFile) -> bool:
    found = importlib.util.find_spec("patternmill")
    if found is None or found.origin is None:
        return False
    files = {name: Path(found.origin).parents[1] / name for name in shipped.namelist()}
    return all(file.is_file() and file.read_bytes() == shipped.read(name) for name, file in files.items())


def _unpacked(shipped: zipfile.ZipFile, version: str) -> Path:
    """A folder that the executor's workers share, and that Spark removes with the application."""
    folder = _spark_file(f"patternmill-{version}")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        shipped.extractall(draft)
        try:
            draft.rename(folder)
        except OSError:  # another worker was first
            shutil.rmtree(draft)
    return folder


def _spark_file(name: str) -> Path:
    from pyspark import SparkFiles

    return Path(SparkFiles.get(name))


def read_artifact(name: str) -> bytes:
    return _spark_file(name).read_bytes()


def read_broadcast(broadcast: Any) -> bytes:
    return bytes(broadcast.value)
