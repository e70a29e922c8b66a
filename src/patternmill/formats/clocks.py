"""The time column of an event log: how it is written is settled once, and then each batch is read so."""

import contextlib
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Array, Mask, to_arrow, to_numpy
from patternmill.data.times import as_times
from patternmill.errors import InputError, OptionError
from patternmill.formats import numerals
from patternmill.formats.cells import blank_as_null, tidy
from patternmill.formats.columns import decoded, is_text, matches, per_distinct, present
from patternmill.formats.dates import ANY_DATE, TIME_OF_DAY, Parts, pattern_of
from patternmill.formats.source import BadRow, Source

_EXACT_AS_FLOAT = 2**50
_SURELY_WHOLE = 2**36
_LAST_SECOND_IN_NANOSECONDS = 2**63 // 10**9 - 1
_DAY_OR_MONTH_FIRST = r"^(?i:(?:mon|tue|wed|thu|fri|sat|sun)\D*)?\d\d?[-/., ]+\d\d?[-/., ]"
_FORMAT_ADVICE = 'Give its form, such as time_format="%d/%m/%Y %H:%M".'


@dataclass(frozen=True)
class Clock(ABC):
    """Reads the times of a batch. Each row that is `needed` must have one."""

    column: str
    type: pa.DataType

    def __call__(self, cells: pa.Array, needed: Mask) -> pa.Array:
        ticks, valid = self.ticks(cells)
        if (wrong := needed & ~valid).any():
            row = int(wrong.argmax())
            cell = blank_as_null(tidy(decoded(cells[row : row + 1])))
            if not cell[0].is_valid:
                raise BadRow(f"this row has no time in column {self.column!r}.", row)
            raise BadRow(f"{cell[0].as_py()!r} in column {self.column!r} {self.complaint(cell)}", row)
        return to_arrow(ticks).view(self.type)

    @abstractmethod
    def ticks(self, cells: pa.Array) -> tuple[Array, Mask]:
        """The times as int64 or float64, and which of them could be read."""

    def complaint(self, cell: pa.Array) -> str:
        return "is not a time."


class Typed(Clock):
    """Timestamps, dates or numbers."""

    def ticks(self, cells: pa.Array) -> tuple[Array, Mask]:
        cells = decoded(cells)
        valid = present(cells) & (to_numpy(pc.is_finite(cells)) if pa.types.is_floating(cells.type) else True)
        times = to_numpy(as_times(cells.filter(to_arrow(valid))).cast(self.type))
        ticks = np.zeros(len(cells), times.dtype)
        ticks[valid] = times
        return ticks, valid


class _Text(Clock):
    def ticks(self, cells: pa.Array) -> tuple[Array, Mask]:
        distinct = per_distinct(cells, tidy)
        ticks, valid = self._distinct_ticks(distinct.dictionary)
        codes = to_numpy(distinct.indices)
        return ticks[codes], valid[codes]

    def _distinct_ticks(self, text: pa.Array) -> tuple[Array, Mask]:
        with contextlib.suppress(pa.ArrowInvalid):
            self.plain_ticks(text[:1])  # a cast that fails still words an error for every cell
            if not text.null_count and (plain := self.plain_ticks(text)) is not None:
                return plain, np.ones(len(text), np.bool_)
        return self.spelt_ticks(text)

    @abstractmethod
    def plain_ticks(self, text: pa.Array) -> Array | None:
        """The quick way, for text that Arrow can cast."""

    @abstractmethod
    def spelt_ticks(self, text: pa.Array) -> tuple[Array, Mask]: ...


@dataclass(frozen=True)
class Numerals(_Text):
    """Numbers, or with a timestamp for a type, seconds since 1970."""

    mark: str = "."

    def plain_ticks(self, text: pa.Array) -> Array | None:
        if self.mark != "." or pa.types.is_timestamp(self.type):
            return None
        ticks = to_numpy(text.cast(self.type))
        return ticks if self.type == pa.int64() or (np.abs(ticks) < _EXACT_AS_FLOAT).all() else None

    def spelt_ticks(self, text: pa.Array) -> tuple[Array, Mask]:
        numbers = numerals.numbers_in(text, self.mark)
        if self.type == pa.float64():
            return numbers, np.abs(numbers) < _EXACT_AS_FLOAT
        if self.type != pa.int64():
            valid = np.abs(numbers) < 2**40
            return np.rint(np.where(valid, numbers, 0) * 1e6).astype(np.int64), valid
        plain = pc.replace_substring_regex(numerals.plain_numerals(text, self.mark), r"\.0*$", "")
        valid = matches(plain, r"^-?\d+$") & (np.abs(numbers) < 2.0**63)
        ticks = np.zeros(len(text), np.int64)
        ticks[valid] = to_numpy(plain.filter(to_arrow(valid)).cast(pa.int64()))
        return ticks, valid

    def complaint(self, cell: pa.Array) -> str:
        other = "," if self.mark == "." else "."
        if numerals.is_numeral(cell, other)[0] and not numerals.is_numeral(cell, self.mark)[0]:
            return f'has another decimal mark than the first rows show. Set decimal="{other}".'
        return "is not a number of the kind and size that the first rows hold."


@dataclass(frozen=True)
class Dates(_Text):
    """Either all have a UTC offset, and the type has a time zone, or none has."""

    pattern: str = ANY_DATE
    #: None if the first rows all left no doubt. A later date that does is then refused.
    day_first: bool | None = None

    def plain_ticks(self, text: pa.Array) -> Array | None:
        return to_numpy(text.cast(self.type)) if self.pattern == ANY_DATE else None

    def spelt_ticks(self, text: pa.Array) -> tuple[Array, Mask]:
        seconds, nanoseconds, valid, zoned = Parts(text, self.pattern).moments(self.day_first)
        valid &= zoned == (self.type.tz is not None)
        if self.type.unit == "ns":
            return seconds * 10**9 + nanoseconds, valid & (np.abs(seconds) < _LAST_SECOND_IN_NANOSECONDS)
        return seconds * 10**6 + nanoseconds // 1000, valid & (nanoseconds % 1000 == 0)

    def complaint(self, cell: pa.Array) -> str:
        parts = Parts(cell, self.pattern)
        moment = parts.moments(self.day_first)
        if moment.valid[0] and moment.zoned[0] != (self.type.tz is not None):
            which = "a" if moment.zoned[0] else "no"
            return f"has {which} UTC offset, unlike the first time, so the two cannot be compared."
        if moment.valid[0]:
            return "is finer than the first rows' times, or too far from them."
        if self.day_first is None and (parts.moments(True).valid[0] or parts.moments(False).valid[0]):
            return "may put the day or the month first, and is spelt unlike the first rows."
        if parts.moments(not self.day_first).valid[0]:
            return f"does not put the {'day' if self.day_first else 'month'} first, as other rows do."
        if self.pattern not in (ANY_DATE, TIME_OF_DAY):
            return "does not fit time_format."
        return (
            "is not a date that exists."
            if parts.matched[0]
            else f"is not a date or time that is known. {_FORMAT_ADVICE}"
        )


def settle_clock(source: Source, column: str, time_format: str | None, decimal: str | None) -> Clock:
    kind = source.type_of(column)
    if not (is_text(kind) or (time_format is not None and not pa.types.is_temporal(kind))):
        return Typed(column, _time_type(kind))
    if time_format == "%s":
        return Numerals(column, pa.timestamp("us", "UTC"), decimal or ".")
    sample = blank_as_null(tidy(source.sample([column])[0])).drop_null()
    marks = numerals.MARKS if decimal is None else (decimal,)
    numerals_by_mark = {mark: int(numerals.is_numeral(sample, mark).sum()) for mark in marks}
    if time_format is None and (most := max(numerals_by_mark.values())) * 2 > len(sample):
        fitting = [mark for mark, count in numerals_by_mark.items() if count == most]
        mark = numerals.choose_mark(fitting, numerals.marks_in(sample), source.separator, column)
        numbers = np.nan_to_num(numerals.numbers_in(sample, mark))
        whole = np.abs(numbers).max() > _SURELY_WHOLE and (numbers == np.rint(numbers)).all()
        return Numerals(column, pa.int64() if whole else pa.float64(), mark)
    pattern = ANY_DATE if time_format is None else pattern_of(time_format)
    if (
        time_format is None
        and matches(sample, r"^\d\d?:").any()
        and matches(sample[:1], f"(?i){TIME_OF_DAY}")[0]
    ):
        pattern = TIME_OF_DAY
    in_doubt = pattern == ANY_DATE and (not len(sample) or matches(sample, _DAY_OR_MONTH_FIRST).any())
    day_first = _is_day_first(source, column, sample) if in_doubt else None
    first = Parts(sample, pattern).moments(day_first)
    unit = "ns" if (first.nanoseconds % 1000).any() else "us"
    return Dates(column, pa.timestamp(unit, "UTC" if first.zoned[:1].any() else None), pattern, day_first)


def check_time_format(time_format: object) -> None:
    if not isinstance(time_format, str):
        raise OptionError(f"time_format must be text such as '%d/%m/%Y %H:%M', not {time_format!r}.")
    if time_format != "%s":
        pattern_of(time_format)


def _time_type(kind: pa.DataType) -> pa.DataType:
    """What `as_times` makes of a column, in units and types that every engine has."""
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return pa.timestamp("ns" if getattr(kind, "unit", "") == "ns" else "us", getattr(kind, "tz", None))
    if pa.types.is_time(kind) or pa.types.is_duration(kind):
        return pa.duration("ns" if kind.unit == "ns" else "us")
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return pa.float64()
    if pa.types.is_integer(kind) or pa.types.is_null(kind):
        return pa.int64()
    raise InputError(f"Times must be timestamps, dates, numbers or text, not {kind}.")


@dataclass(frozen=True)
class _Evidence:
    """What some dates show: a proof of the order, or else by how much its two readings differ."""

    day_first: bool | None = None
    shifts: frozenset[int] = frozenset()
    example: str = ""


def _weigh(batch: pa.RecordBatch) -> _Evidence:
    text = tidy(per_distinct(batch.column(0), lambda cells: cells).dictionary)
    doubtful = matches(text, _DAY_OR_MONTH_FIRST)
    text, others = text.filter(to_arrow(doubtful)), text.filter(to_arrow(~doubtful))
    parts = Parts(text, ANY_DATE)
    by_day, by_month = parts.moments(day_first=True), parts.moments(day_first=False)
    if (proofs := by_day.valid != by_month.valid).any():
        return _Evidence(bool(by_day.valid[proofs.argmax()]))
    shifts = (by_day.seconds - by_month.seconds) * by_day.valid
    example = text[int(np.abs(shifts).argmax())].as_py() if shifts.any() else ""
    sure = [0] if matches(others, r"\d").any() else []
    return _Evidence(None, frozenset([*np.unique(shifts[by_day.valid])[:2].tolist(), *sure]), example)


def _is_day_first(source: Source, column: str, sample: pa.Array) -> bool:
    """Read on until a date proves the order. If none does, both orders must give the same gaps."""
    if (proof := _weigh(pa.RecordBatch.from_arrays([sample], [column])).day_first) is not None:
        return proof
    shifts: set[int] = set()
    example = ""
    for evidence in source.survey([column], _weigh):
        if evidence.day_first is not None:
            return evidence.day_first
        shifts |= evidence.shifts
        example = example or evidence.example
    if len(shifts) > 1:
        raise InputError(
            f"The dates in column {column!r} of {source.name}, such as {example!r}, may put the day or "
            f'the month first. Say which: time_format="{_format_like(example, "%d", "%m")}" or '
            f'time_format="{_format_like(example, "%m", "%d")}".'
        )
    return True


def _format_like(example: str, first: str, second: str) -> str:
    """The format of a date such as 01/02/2024 10:30."""
    clock = re.sub(r"(?i)(?<=:\d\d) ?(z|utc|gmt|[+-][\d:]+)$", "%z", example)
    clock, twelve_hours = re.subn(r"(?i)[ap]\.?m\.?", "%p", clock)
    year = "%Y" if re.match(r"\d+\D+\d+\D+\d{4}", example) else "%y"
    directives = iter([first, second, year, "%I" if twelve_hours else "%H", "%M", "%S", "%f"])
    return re.sub(r"\d+", lambda digits: next(directives, digits[0]), clock)
