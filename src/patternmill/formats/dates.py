"""Dates and times written as text, in the usual spellings or in a given format."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Counts, Mask, to_numpy
from patternmill.errors import OptionError
from patternmill.formats.columns import concatenate, present, texts

_MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)}
_ZONE = r"(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<sign>[+-])(?P<zone_hour>\d\d?)(?::?(?P<zone_minute>\d\d))?)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})0*)?)?)?"
    rf" *(?:(?P<half>[ap])\.?m\.?)? *{_ZONE}?"
)
_DAY_OR_MONTH = r"(?:(?P<{0}>\d{{1,{1}}})(?:st|nd|rd|th)?|(?P<{0}_name>[a-z]{{3,9}}))"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"

#: Three parts in any of the usual orders, and perhaps a time of day.
ANY_DATE = (
    rf"^(?:{_WEEKDAY},? +)?{_DAY_OR_MONTH.format('one', 4)}[-/., ]+{_DAY_OR_MONTH.format('two', 2)}[-/., ]+"
    rf"(?P<three>\d{{4}}|\d\d?)(?:(?:,? +at +|[t_:]|[, -]+){_CLOCK})?$"
)
TIME_OF_DAY = rf"^{_CLOCK}$"

_DIRECTIVES = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<year>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "b": r"(?P<month_name>[a-z]{3,9})",
    "d": r"(?P<day>\d\d?)",
    "H": r"(?P<hour>\d\d?)",
    "M": r"(?P<minute>\d\d?)",
    "S": r"(?P<second>\d\d?)",
    "f": r"(?P<fraction>\d{1,9})",
    "p": r"(?P<half>[ap])\.?m\.?",
    "z": _ZONE,
    "a": _WEEKDAY,
    "%": "%",
}
_SAME_AS = {"B": "b", "I": "H", "A": "a", "Z": "z", "e": "d"}


def pattern_of(time_format: str) -> str:
    """A regular expression for a format as `strptime` takes it."""
    pattern = ""
    expanded = time_format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    for directive, letter in re.findall(r"(?s)%[-:]?(.?)|(.)", expanded):
        piece = _DIRECTIVES.get(_SAME_AS.get(directive, directive))
        if letter:
            piece = " +" if letter == " " else re.escape(letter.lower())
        if piece is None:
            known = ", ".join(f"%{name}" for name in [*_DIRECTIVES, *_SAME_AS, "F", "T"])
            raise OptionError(f"time_format cannot hold %{directive}. It takes {known}, or is %s alone.")
        pattern += piece
    groups = re.findall(r"\?P<(\w+)>", pattern)
    if not groups or len(set(groups)) < len(groups):
        raise OptionError(
            f"time_format must name each part once, as '%d/%m/%Y %H:%M' does, not {time_format!r}."
        )
    return f"^{pattern}$"


class Moments(NamedTuple):
    """Seconds since 1970, in UTC where a text is `zoned`. Only those that are `valid` mean anything."""

    seconds: Counts
    nanoseconds: Counts
    valid: Mask
    zoned: Mask


class Parts:
    """What a pattern's groups matched in each text."""

    def __init__(self, text: pa.Array, pattern: str) -> None:
        found = pc.extract_regex(pc.utf8_lower(text), pattern)
        self.matched = present(found)
        self._groups = dict(zip((field.name for field in found.type), found.flatten(), strict=True))

    def moments(self, day_first: bool | None) -> Moments:
        """`day_first` decides for dates such as 01/02/2024. With None, those in doubt are not valid."""
        if day_first is None:
            by_day, by_month = self.moments(True), self.moments(False)
            agree = by_day.valid & by_month.valid & (by_day.seconds == by_month.seconds)
            seconds = np.where(by_day.valid, by_day.seconds, by_month.seconds)
            return by_day._replace(seconds=seconds, valid=agree | (by_day.valid != by_month.valid))
        year, month, day = self._date(day_first)
        hour, minute, second = map(self._number, ("hour", "minute", "second"))
        twelve_hours = self._length("half") > 0
        valid = self.matched & (month >= 1) & (month <= 12) & (day >= 1) & (minute < 60) & (second <= 60)
        valid &= np.where(twelve_hours, (hour >= 1) & (hour <= 12), hour < 24)
        hour = np.where(twelve_hours, hour % 12 + 12 * self._choice("half", ["p"]), hour)
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        first_day, next_first_day = (each.astype("M8[D]").astype(np.int64) for each in (months, months + 1))
        valid &= day <= next_first_day - first_day
        offset = (self._number("zone_hour") * 60 + self._number("zone_minute")) * (
            1 - 2 * self._choice("sign", ["-"])
        )
        seconds = (((first_day + day - 1) * 24 + hour) * 60 + minute - offset) * 60 + second
        nanoseconds = self._number("fraction") * 10 ** (9 - self._length("fraction"))
        return Moments(seconds, nanoseconds, valid, self._length("zone") > 0)

    def _date(self, day_first: bool) -> tuple[Counts, Counts, Counts]:
        if "three" not in self._groups:
            year = (
                self._year("year") if "year" in self._groups else self._number("year") + 1972
            )  # a leap year
            month = self._number("month") + self._month("month_name")
            has_month = "month" in self._groups or "month_name" in self._groups
            return year, month + (not has_month), self._number("day") + ("day" not in self._groups)
        one, two = (self._number(part) + self._month(f"{part}_name") for part in ("one", "two"))
        year_first = self._length("one") > 2
        month_first = (self._length("one_name") > 0) | (
            (self._length("two_name") == 0) & ~year_first & (not day_first)
        )
        year = np.where(year_first, one, self._year("three"))
        day = np.where(year_first, self._number("three"), np.where(month_first, two, one))
        return year, np.where(month_first, one, two), day

    def _year(self, group: str) -> Counts:
        """As in `strptime`, two digits mean 1969 to 2068."""
        year = self._number(group)
        return np.where(self._length(group) > 2, year, year + np.where(year < 69, 2000, 1900))

    def _length(self, group: str) -> Counts:
        if group not in self._groups:
            return np.zeros(len(self.matched), np.int64)
        return to_numpy(pc.binary_length(self._groups[group])).astype(np.int64) * self.matched

    def _number(self, group: str) -> Counts:
        if not (lengths := self._length(group)).any():
            return lengths
        return to_numpy(concatenate("0", self._groups[group]).cast(pa.int64())) * self.matched

    def _choice(self, group: str, options: list[str]) -> Counts:
        """Which of the options a group is, counting from 1, or 0."""
        if not (lengths := self._length(group)).any():
            return lengths
        places = pc.index_in(self._groups[group], value_set=texts(options))
        return (to_numpy(places).astype(np.int64) + 1) * present(places)

    def _month(self, group: str) -> Counts:
        return np.array([0, *_MONTHS.values()])[self._choice(group, list(_MONTHS))]
