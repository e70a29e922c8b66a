"""Event times, and the gaps between them that users name."""

import datetime
import math
import numbers
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Ids, single, to_numpy
from patternmill.errors import InputError, OptionError
from patternmill.runtime.compiler import kernel

#: A number, a timedelta, or text such as "10min", "1h 30min" or "5".
GapLike: TypeAlias = float | str | datetime.timedelta | np.timedelta64

_SECONDS = {
    name: Fraction(seconds)
    for seconds, names in {
        "1e-9": "ns nanosecond nanoseconds",
        "1e-6": "us microsecond microseconds",
        "1e-3": "ms millisecond milliseconds",
        "1": "s sec secs second seconds",
        "60": "m min mins minute minutes",
        "3600": "h hr hrs hour hours",
        "86400": "d day days",
        "604800": "w week weeks",
    }.items()
    for name in names.split()
}
_NUMBER = r"\d{1,30}(?:\.\d{0,30})?|\.\d{1,30}"
_TERM = re.compile(rf"\s*({_NUMBER})\s*([A-Za-z]+)\s*")
_LATEST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Gap:
    """The value of an option such as `max_gap`: exact seconds if `is_duration`, else a plain number."""

    option: str
    amount: Fraction
    is_duration: bool
    shown: str | float

    @classmethod
    def parse(cls, option: str, given: object) -> "Gap":
        if isinstance(given, np.timedelta64):
            given = given.astype("m8[us]").item() if np.datetime_data(given.dtype)[0] not in "YM" else given
        if isinstance(given, datetime.timedelta) and given >= datetime.timedelta(0):
            seconds = Fraction(given // datetime.timedelta(microseconds=1), 10**6)
            return cls(option, seconds, True, f"{_plain(seconds)}s")
        if isinstance(given, str) and (seconds := _seconds_in(given)) >= 0:
            return cls(option, seconds, True, given.strip())
        is_number = isinstance(given, numbers.Real) and not isinstance(given, bool | np.timedelta64)
        if (is_number and 0 <= float(str(given)) < math.inf) or re.fullmatch(_NUMBER, str(given).strip()):
            amount = Fraction(str(given))
            return cls(option, amount, False, _plain(amount))
        raise OptionError(
            f"{option} must be a number of at least 0 or a duration such as '30s', '10min', '1h' or '2d', "
            f"not {given!r}."
        )

    def in_ticks(self, time_type: pa.DataType | None) -> Fraction:
        """This gap in the units of a time column. Without such a column, times are positions."""
        unit = getattr(time_type, "unit", None)
        if self.is_duration and unit is None:
            times = "has no times, only positions" if time_type is None else "has plain numbers as times"
            raise OptionError(
                f"{self.option} is a duration ({self.shown}), but the data {times}. Give a number."
            )
        if unit is not None and not self.is_duration and self.amount:
            raise OptionError(
                f"The data has timestamps, so {self.option} needs a unit, as in '{self.shown}s' "
                f"or '{self.shown}min'."
            )
        return self.amount if unit is None else self.amount / _SECONDS[unit]


def _plain(amount: Fraction) -> float:
    return int(amount) if amount.denominator == 1 else float(amount)


def _seconds_in(text: str) -> Fraction:
    """The sum of a duration's terms, or -1 if this is no duration. "M" may mean months, so it is none."""
    terms = _TERM.findall(text)
    if (
        not terms
        or _TERM.sub("", text)
        or any(unit == "M" or unit.lower() not in _SECONDS for _, unit in terms)
    ):
        return Fraction(-1)
    return sum((Fraction(number) * _SECONDS[unit.lower()] for number, unit in terms), Fraction(0))


def as_times(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A time column as timestamps, durations, int64 or float64, with no value missing."""
    times, kind = single(column), column.type
    if pa.types.is_dictionary(kind):
        return as_times(times.dictionary_decode())
    if pa.types.is_date(kind):
        times = times.cast(pa.timestamp("ms"))
    elif pa.types.is_time(kind):
        times = times.view(pa.int32() if kind.bit_width == 32 else pa.int64()).cast(pa.int64())
        times = times.view(pa.duration(kind.unit))
    elif pa.types.is_integer(kind) or not len(times):
        try:
            times = times if hasattr(kind, "unit") else times.cast(pa.int64())
        except pa.ArrowInvalid as error:
            raise InputError(f"Times must fit a signed 64-bit integer: {error}") from error
    elif pa.types.is_decimal(kind) or (pa.types.is_floating(kind) and kind != pa.float64()):
        times = times.cast(pa.string()).cast(pa.float64())  # through text, 0.1 stays 0.1
    elif not (hasattr(kind, "unit") or kind == pa.float64()):
        raise InputError(f"Times must be timestamps, dates or numbers, not {kind}.")
    known = to_numpy(times.is_valid()) & np.isfinite(to_numpy(times))
    if not known.all():
        raise InputError(f"{(~known).sum():,} rows have no time. The first is row {known.argmin() + 1:,}.")
    return times


def first_beyond(offsets: Counts, times: pa.Array | None, gap: Gap, *, or_at: bool = False) -> Ids:
    """For each event, the first later one of its sequence that is more than `gap` away, or the end.

    With `or_at`, exactly `gap` away is far enough. Fractional times are compared to within their
    rounding error, so that 0.4 lies exactly 0.3 after 0.1.
    """
    amount = gap.in_ticks(None if times is None else times.type)
    ticks = np.arange(offsets[-1]) if times is None else to_numpy(times)
    if ticks.dtype.kind == "f":
        rounding = 2 * np.spacing(np.abs(ticks) + float(amount))
        deadlines = ticks + float(amount) + (-rounding if or_at else rounding)
    else:
        whole = min(max(math.ceil(amount) - 1 if or_at else math.floor(amount), 0), _LATEST)
        deadlines = np.minimum(ticks, _LATEST - whole) + whole
    beyond = np.empty(len(ticks), np.int32)
    _first_after(offsets, ticks, deadlines, beyond)
    return beyond


@kernel
def _first_after(offsets: Counts, ticks: Array, deadlines: Array, beyond: Ids) -> None:
    for sequence in range(len(offsets) - 1):
        later, end = offsets[sequence], offsets[sequence + 1]
        for event in range(offsets[sequence], end):
            while later < end and (later <= event or ticks[later] <= deadlines[event]):
                later += 1
            beyond[event] = later
