"""Building lines from columns, and whole numbers to and from their digits."""

import numpy as np

from patternmill.data.arrays import Array, Bytes, Counts
from patternmill.data.strings.scan import LOOK_AHEAD, append
from patternmill.data.strings.spans import Spans
from patternmill.runtime.compiler import kernel
from patternmill.runtime.intrinsics import prefetch

NOT_A_NUMBER = -1
_MOST_DIGITS = 18
_ZERO = ord("0")


def paste(*parts: Spans | bytes) -> Spans:
    """Join columns and fixed text row by row. The rows lie end to end and fill the result's `data`."""
    columns: list[Spans] = []
    glue = [b""]
    for part in parts:
        if isinstance(part, bytes):
            glue[-1] += part
        else:
            columns.append(part)
            glue.append(b"")
    rows = columns[0].size
    if any(column.size != rows for column in columns):
        raise ValueError("Columns of different lengths cannot be pasted.")
    size = rows * sum(map(len, glue)) + sum(
        int(column.ends.sum() - column.starts.sum()) for column in columns
    )
    data, offsets = np.empty(size, np.uint8), np.empty(rows + 1, np.int64)
    _paste(tuple(columns), Spans.of(glue), data, offsets)
    return Spans.packed(data, offsets)


def as_text(*parts: Spans | bytes) -> Bytes:
    """The pasted rows as lines."""
    return paste(*parts, b"\n").data


def decimal(numbers: Array) -> Spans:
    """The digits of numbers that are not negative, with a spare byte before each."""
    width = len(str(numbers.max(initial=0))) + 1
    ends = np.arange(1, len(numbers) + 1, dtype=np.int64) * width
    digits = Spans(np.zeros(len(numbers) * width, np.uint8), np.empty_like(ends), ends)
    _print_digits(np.ascontiguousarray(numbers, np.int64), digits)
    return digits


def falling(numbers: Counts) -> Spans:
    """Text that sorts a larger number first: a letter that falls with its length, then 9 less each digit."""
    digits = decimal(numbers)
    data = np.uint8(2 * _ZERO + 9) - digits.data
    data[digits.starts - 1] = ord("z") - digits.lengths()
    return Spans(data, digits.starts - 1, digits.ends)


def whole_numbers(digits: Spans) -> Counts:
    """NOT_A_NUMBER for anything but 1 to 18 digits."""
    numbers = np.empty(digits.size, np.int64)
    _read_digits(digits, numbers)
    return numbers


@kernel
def _paste(columns: tuple[Spans, ...], glue: Spans, data: Bytes, offsets: Counts) -> None:
    """Glue c stands before column c, and the last glue ends the row."""
    at = offsets[0] = 0
    for row in range(len(offsets) - 1):
        at = append(data, at, glue.data, glue.starts[0], glue.ends[0])
        for number in range(len(columns)):
            column = columns[number]
            prefetch(column.data, column.starts[min(row + LOOK_AHEAD, len(offsets) - 2)])
            at = append(data, at, column.data, column.starts[row], column.ends[row])
            at = append(data, at, glue.data, glue.starts[number + 1], glue.ends[number + 1])
        offsets[row + 1] = at


@kernel
def _print_digits(numbers: Counts, digits: Spans) -> None:
    for row in range(len(numbers)):
        rest, at = np.uint64(numbers[row]), digits.ends[row]
        while rest or at == digits.ends[row]:
            at -= 1
            digits.data[np.uint64(at)] = np.uint64(_ZERO) + rest % np.uint64(10)
            rest //= np.uint64(10)
        digits.starts[row] = at


@kernel
def _read_digits(digits: Spans, numbers: Counts) -> None:
    for row in range(len(numbers)):
        valid = 0 < digits.ends[row] - digits.starts[row] <= _MOST_DIGITS
        number = 0
        for at in range(digits.starts[row], digits.ends[row]):
            digit = digits.data[np.uint64(at)] - _ZERO
            valid &= 0 <= digit <= 9
            number = 10 * number + digit
        numbers[row] = number if valid else NOT_A_NUMBER
