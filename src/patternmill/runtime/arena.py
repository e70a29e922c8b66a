"""Memory for output whose size is not known in advance."""

from typing import Any

import numpy as np
import numpy.typing as npt

from patternmill.runtime.work import Work

_FIRST_BYTES = 1 << 20
_MOST_BYTES = 1 << 26


class Arena:
    """Hands out consecutive pieces of ever larger blocks, so nothing is copied or resized.

    NumPy asks for huge pages for a large block, which fill several times faster than small ones. A
    block is freed with the last piece of it.
    """

    def __init__(self, dtype: npt.DTypeLike, work: Work) -> None:
        self._free = np.empty(0, dtype)
        self._block_bytes = _FIRST_BYTES
        self._work = work

    def room(self, least: int, most: int) -> npt.NDArray[Any]:
        """Space to write in, for at least `least` values and, past that, at most `most`."""
        if len(self._free) < least:
            self._free = np.empty(max(least, self._block_bytes // self._free.itemsize), self._free.dtype)
            share = self._work.memory_limit // (32 * self._work.threads)
            self._block_bytes = max(min(self._block_bytes * 64, _MOST_BYTES, share), _FIRST_BYTES)
        return self._free[: max(least, most)]

    def take(self, count: int) -> npt.NDArray[Any]:
        """The first `count` values of that space, which are now the caller's."""
        taken, self._free = self._free[:count], self._free[count:]
        return taken
