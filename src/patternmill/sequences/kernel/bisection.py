"""Searching rising arrays from compiled code."""

import numpy as np

from patternmill.data.arrays import Array
from patternmill.runtime.compiler import inline


@inline
def first_from(rising: Array, start: int, stop: int, least: int) -> int:
    """The first position in start:stop that holds `least` or more, or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        below = rising[np.uint64(middle)] < least
        start, stop = (middle + 1 if below else start), (stop if below else middle)
    return start


@inline
def gallop(rising: Array, start: int, least: int) -> int:
    """`first_from`, for an answer that is likely to be near the start."""
    stride = 1
    while start + stride < len(rising) and rising[np.uint64(start + stride)] < least:
        start += stride
        stride *= 4
    return first_from(rising, start, min(start + stride, len(rising)), least)
