"""Where compiled kernels are kept between runs.

Numba's own cache misses an edit to a callee in another file, and two first runs at once can leave
its index pointing at the other's code. Here an entry is one file, named by a digest of all that
went into it, so there is no index to go stale.
"""

import contextlib
import functools
import hashlib
import importlib.resources
import pickle
import re
import sys
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from patternmill.errors import notify

_PACKAGE_IMPORT = re.compile(rb"^from (patternmill[\w.]*) import", re.MULTILINE)
_DECORATED = re.compile(rb"^@(kernel|helper|inline|intrinsic)", re.MULTILINE)
_announced = threading.Event()


def open_cache(function: Callable[..., Any]) -> Any:
    try:
        return _KernelCache(function)
    except RuntimeError:  # Numba found no folder that it may write to
        return _NoCache()


def _announce_compiling(outlook: str) -> None:
    if not _announced.is_set():
        _announced.set()
        notify(f"Compiling kernels for this machine, which takes a few seconds. {outlook}")


@functools.cache
def _source_digest(module: str) -> bytes:
    """Covers a module that holds compiled code, what it imports from, and so on through compiled code."""
    file = importlib.resources.files("patternmill") / f"{module.partition('.')[2].replace('.', '/')}.py"
    source = file.read_bytes() if file.is_file() else b""
    imports = _PACKAGE_IMPORT.findall(source) if _DECORATED.search(source) else []
    imported = b"".join(_source_digest(name.decode()) for name in imports)
    return hashlib.sha256(source + imported).digest()


class _NoCache(caching.NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, target_context: Any) -> None:
        _announce_compiling("Set NUMBA_CACHE_DIR to a writable folder to keep them between runs.")


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    def _entry(self, signature: Any, codegen: Any) -> Path:
        function = self._py_func
        ingredients = (
            _source_digest(function.__module__),
            self._index_key((), codegen),
            [_describe(argument) for argument in getattr(signature, "args", signature)],
            (numba.__version__, sys.version, numba.config.BOUNDSCHECK),
        )
        digest = hashlib.sha256(repr(ingredients).encode()).hexdigest()[:24]
        return Path(self.cache_path) / f"{function.__name__}-{digest}.nbc"

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            saved = pickle.loads(self._entry(signature, target_context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            _announce_compiling("Later runs skip this.")
            return None
        return self._impl.rebuild(target_context, saved)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        entry = self._entry(signature, compiled.codegen)
        draft = entry.with_suffix(f".{uuid.uuid4().hex}.tmp")
        # A full disk only costs the next run a compile.
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(serialize.dumps(self._impl.reduce(compiled)))
                draft.replace(entry)
            finally:
                draft.unlink(missing_ok=True)


def _describe(argument: Any) -> object:
    """A Numba type's name leaves out the fields of a NamedTuple, which compiled code depends on."""
    return (
        str(argument),
        getattr(argument, "fields", ()),
        [_describe(t) for t in getattr(argument, "types", ())],
    )
