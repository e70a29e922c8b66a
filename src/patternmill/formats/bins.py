"""The values of an attribute table's items: numeric columns in quantile bins, the others as they are."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Array, Counts, Floats, to_arrow, to_numpy
from patternmill.formats import numerals
from patternmill.formats.cells import tidy
from patternmill.formats.columns import (
    Change,
    decoded,
    is_number,
    is_text,
    matches,
    per_distinct,
    present,
    texts,
)
from patternmill.formats.source import Source

#: A numeric column with more values than this is binned.
MOST_UNBINNED = 10
#: Quantiles are exact up to this many distinct values in a column.
MOST_EXACT = 1 << 17

# A column of text is numeric if it has this many numbers for each word.
_NUMBERS_PER_WORD = 9
_STANDS_FOR_NO_NUMBER = r"^(na|n/a|#n/a|nan|null|none|\?|-*|\.)$"
_UNIT = r" ?[\p{Sc}%] ?"
_CODE = r"^0\d"


@dataclass(frozen=True)
class _Histogram:
    """How often each value occurs, with the last `dropped` bits of each cleared to keep their number down.

    As few bits as possible are dropped, so the outcome does not depend on how the rows were batched.
    """

    values: Floats
    counts: Counts
    dropped: int
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats, counts: Array) -> "_Histogram":
        known = np.isfinite(values) & (counts > 0)
        values = values[known] + 0.0  # adding 0.0 turns -0.0 into 0.0
        return cls._reduced(values, counts[known], 0, values.min(initial=np.inf), values.max(initial=-np.inf))

    def __add__(self, other: "_Histogram") -> "_Histogram":
        values, counts = np.append(self.values, other.values), np.append(self.counts, other.counts)
        extremes = min(self.low, other.low), max(self.high, other.high)
        return self._reduced(values, counts, max(self.dropped, other.dropped), *extremes)

    @classmethod
    def _reduced(cls, values: Floats, counts: Array, dropped: int, low: float, high: float) -> "_Histogram":
        order = np.argsort(values, kind="stable")
        while True:
            coarse = (values[order].view(np.int64) >> dropped << dropped).view(np.float64)
            firsts = np.flatnonzero(np.diff(coarse, prepend=-np.inf))
            if len(firsts) <= MOST_EXACT:
                return cls(coarse[firsts], np.add.reduceat(counts[order], firsts), dropped, low, high)
            dropped += 4

    def edges(self, bins: int) -> list[float]:
        """The least value, and the greatest of each bin."""
        running = np.cumsum(self.counts)
        bins = min(bins, MOST_EXACT)
        inner = self.values[running.searchsorted(np.arange(1, bins) * (running[-1] - 1) // bins, "right")]
        digits = 17 if not self.dropped else int((52 - self.dropped) * 0.3) + 2
        rounded = {float(f"{edge:.{digits}g}") for edge in inner}
        return [
            float(self.low),
            *sorted(edge for edge in rounded if self.low <= edge < self.high),
            float(self.high),
        ]


@dataclass(frozen=True)
class _Summary:
    """A histogram for each decimal mark that fits a column's numbers, and the marks in them.

    `words` counts the cells that are no numbers, and do not stand for a missing one.
    """

    histograms: dict[str, _Histogram] = field(default_factory=dict)
    seen: frozenset[str] = frozenset()
    words: int = 0

    @property
    def is_numeric(self) -> bool:
        return any(each.counts.sum() >= self.words * _NUMBERS_PER_WORD for each in self.histograms.values())

    def __add__(self, other: "_Summary") -> "_Summary":
        marks = self.histograms.keys() & other.histograms.keys()
        histograms = {mark: self.histograms[mark] + other.histograms[mark] for mark in marks}
        return _Summary(histograms, self.seen | other.seen, self.words + other.words)


def _summarise(column: pa.Array, marks: Sequence[str]) -> _Summary:
    encoded = per_distinct(column, lambda values: values)
    values, counts = (
        encoded.dictionary,
        np.bincount(to_numpy(encoded.indices), minlength=len(encoded.dictionary)),
    )
    if not is_text(values.type):
        return _Summary({".": _Histogram.of(_floats(values), counts)})
    text = _without_units(tidy(values))
    filled = present(text) & (counts > 0) & ~matches(text, _STANDS_FOR_NO_NUMBER, ignore_case=True)
    readings = {mark: numerals.numbers_in(text, mark) for mark in numerals.MARKS}
    numeric = filled & ~np.isnan(list(readings.values())).all(axis=0)
    text = text.filter(to_arrow(numeric))
    if matches(text, _CODE).any():
        return _Summary()
    fitting = {
        mark: _Histogram.of(readings[mark][numeric], counts[numeric])
        for mark in marks
        if not np.isnan(readings[mark][numeric]).any()
    }
    return _Summary(fitting, frozenset(numerals.marks_in(text)), int(counts[filled & ~numeric].sum()))


def _without_units(text: pa.Array) -> pa.Array:
    """Amounts such as $3.59, 3,59 € and 12% are numbers."""
    return pc.replace_substring_regex(text, _UNIT, "")


def _floats(values: pa.Array) -> Floats:
    exact = (
        values.cast(pa.string())
        if values.type != pa.float64() and not pa.types.is_integer(values.type)
        else values
    )
    return np.where(present(values), to_numpy(exact.cast(pa.float64(), safe=False)), np.nan)


def _summarise_batch(marks: Sequence[str], batch: pa.RecordBatch) -> list[_Summary]:
    return [_summarise(column, marks) for column in batch.columns]


def settle_spellings(source: Source, names: Sequence[str], bins: int, decimal: str | None) -> list[Change]:
    """For each column, how its cells become values. Columns that may be numeric take one pass."""
    marks = numerals.MARKS if decimal is None else (decimal,)
    candidates = [
        name
        for name, sample in zip(names, source.sample(names), strict=True)
        if is_number(sample.type) or (is_text(sample.type) and _summarise(sample, marks).is_numeric)
    ]
    totals: list[_Summary] = []
    for summaries in (
        source.survey(candidates, functools.partial(_summarise_batch, marks)) if candidates else ()
    ):
        totals = (
            [total + each for total, each in zip(totals, summaries, strict=True)] if totals else summaries
        )
    spellings: dict[str, Change] = dict.fromkeys(names, _as_they_are)
    for name, total in zip(candidates, totals, strict=False):
        if not total.is_numeric:
            continue
        if any(len(histogram.values) > MOST_UNBINNED for histogram in total.histograms.values()):
            mark = numerals.choose_mark(total.histograms, total.seen, source.separator, name)
            spellings[name] = functools.partial(_binned, total.histograms[mark].edges(bins), mark)
        elif list(total.histograms) == [","] and is_text(source.type_of(name)):
            spellings[name] = _with_decimal_points
    return list(spellings.values())


def _as_they_are(values: pa.Array) -> pa.Array:
    return decoded(values).cast(pa.string())


def _with_decimal_points(text: pa.Array) -> pa.Array:
    return pc.if_else(to_arrow(numerals.is_numeral(text, ",")), numerals.plain_numerals(text, ","), text)


def _binned(edges: list[float], mark: str, values: pa.Array) -> pa.Array:
    """Bins as `[1, 5]`, `(5, 9]`. Cells such as `NA` stay as they are."""
    numbers = numerals.numbers_in(_without_units(values), mark) if is_text(values.type) else _floats(values)
    shown = [repr(edge).removesuffix(".0") for edge in edges]
    names = texts(f"{'(' if place else '['}{shown[place]}, {high}]" for place, high in enumerate(shown[1:]))
    in_bins = names.take(to_arrow(np.searchsorted(edges[1:-1], numbers)))
    return pc.if_else(to_arrow(np.isfinite(numbers)), in_bins, values.cast(pa.string()))
