"""The decorators that own Numba's compile options.

Compiled code never allocates and never counts references: Python hands it every array. That makes
array slices and NamedTuples of arrays free, and compiling quick. A helper cannot return an array.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from patternmill.runtime.kernel_cache import open_cache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, *, nogil: bool = True) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(function, nogil=nogil, **_OPTIONS)
    dispatcher._cache = open_cache(function)
    return cast(Function, dispatcher)


def kernel_with_gil(function: Function) -> Function:
    """A kernel that may touch Python objects."""
    return kernel(function, nogil=False)


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def inline(function: Function) -> Function:
    """Compile a short helper that melts into its callers."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS))
