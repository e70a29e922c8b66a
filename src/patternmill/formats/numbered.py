"""FIMI and SPMF files: a basket or a sequence a line, with whole numbers for items."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Bytes, Counts, list_array, to_arrow
from patternmill.errors import InputError
from patternmill.runtime.compiler import kernel

_NEWLINE, _SPACE, _ZERO = b"\n 0"


class _Parsed(NamedTuple):
    items: Counts
    line_ends: Counts


def parse_baskets(text: bytes) -> pa.LargeListArray:
    data = np.frombuffer(bytearray(text + b"\n"), np.uint8)
    parsed = _Parsed(*(np.empty(len(data) // 2 + 2, np.int64) for _ in range(2)))
    lines = _parse(data, parsed)
    if lines < 0:
        raise InputError("The file must hold whole numbers only.")
    offsets = parsed.line_ends[: lines + 1]
    return list_array(offsets, to_arrow(parsed.items[: offsets[-1]]))


@kernel
def _parse(text: Bytes, parsed: _Parsed) -> int:
    items = lines = parsed.line_ends[0] = 0
    number = -1
    for byte in text:
        if _ZERO <= byte <= _ZERO + 9:
            number = max(number, 0) * 10 + byte - _ZERO
        elif byte > _SPACE:
            return -1
        else:
            if number >= 0:
                parsed.items[items] = number
                items += 1
                number = -1
            if byte == _NEWLINE and items > parsed.line_ends[lines]:
                lines += 1
                parsed.line_ends[lines] = items
    return lines
