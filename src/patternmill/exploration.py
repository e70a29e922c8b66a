"""A first look at data: its size, its commonest items, and how many patterns each support gives."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, to_arrow
from patternmill.data.labels import Labels
from patternmill.data.query import Query, count_for_support
from patternmill.itemsets.api import load_baskets
from patternmill.itemsets.in_memory import count_in_memory
from patternmill.itemsets.search.state import KINDS
from patternmill.runtime.options import check_number, refuses_unknown_keywords
from patternmill.runtime.work import Stopped, Work

_ITEMS_SHOWN = 10


class Step(NamedTuple):
    """`patterns` is None where the time ran out."""

    min_support: float
    min_count: int
    patterns: int | None


@dataclass(frozen=True, repr=False)
class Exploration:
    n: int
    n_items: int
    mean_length: float
    longest: int
    commonest: list[tuple[Any, int]]
    steps: list[Step]
    kind: str = "all"
    rows: str = "baskets"
    patterns: str = "itemsets"

    def __repr__(self) -> str:
        size = (
            f"{self.n:,} {self.rows} of {self.n_items:,} distinct items; "
            f"{self.mean_length:.1f} items on average, {self.longest:,} at most"
        )
        items = [(repr(label), f"{count:,}", f"{count / self.n:.1%}") for label, count in self.commonest]
        steps = [
            (_percent(step.min_support), f"{step.min_count:,}", _amount(step.patterns)) for step in self.steps
        ]
        noun = self.patterns if self.kind == "all" else f"{self.patterns} ({self.kind})"
        return "\n\n".join(
            [size, _table(("item", "count", "support"), items), _table(("support", "count", noun), steps)]
        )


def _percent(support: float) -> str:
    return f"{(Decimal(repr(support)) * 100).normalize():f}%"


def _amount(count: int | None) -> str:
    if count is None:
        return "not counted in time"
    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.2e}"


def _table(header: tuple[str, ...], rows: list[tuple[str, str, str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in (header, *rows)
    )


@refuses_unknown_keywords
def explore(
    data: Any,
    *,
    seconds: float = 3.0,
    kind: str = "all",
    max_length: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Exploration:
    """Describe baskets, and count their itemsets at ever lower supports for up to `seconds`."""
    query = Query(min_count=1, kind=kind, max_length=max_length).check(KINDS)
    seconds = check_number("seconds", seconds, most=86_400)
    work = Work(threads, progress=progress)
    baskets = load_baskets(data, work)
    lengths, counts = baskets.rows.lengths(), baskets.item_counts()

    def count(min_count: int, work: Work) -> int:
        return count_in_memory(
            baskets, replace(query, min_count=min_count).on(len(baskets), baskets.labels), work
        )

    steps = list(_descend(count, len(baskets), int(counts.max(initial=0)), seconds, work))
    return Exploration(
        len(baskets),
        baskets.n_items,
        float(lengths.sum() / max(len(baskets), 1)),
        int(lengths.max(initial=0)),
        _commonest(baskets.labels, counts),
        steps,
        kind,
    )


def _commonest(labels: Labels, counts: Counts) -> list[tuple[Any, int]]:
    ids = np.argsort(-counts, kind="stable")[:_ITEMS_SHOWN]
    return list(zip(labels.take(to_arrow(ids)).to_pylist(), counts[ids].tolist(), strict=True))


def _descend(
    count: Callable[[int, Work], int], n: int, top: int, seconds: float, work: Work
) -> Iterator[Step]:
    """Count at each round support that the commonest item, of count `top`, reaches."""
    deadline, previous = None, top + 1
    for support in _round_supports():
        min_count = count_for_support(support, n)
        if previous == 1:
            return
        if min_count >= previous:
            continue
        previous = min_count
        if (
            deadline is None
        ):  # the first step is quick, but may have to compile: that is not the user's budget
            count(top, work)
            deadline = time.monotonic() + seconds
        try:
            with work.trial(deadline - time.monotonic()) as trial:
                patterns = count(min_count, trial)
        except Stopped:
            yield Step(support, min_count, None)
            return
        yield Step(support, min_count, patterns)


def _round_supports() -> Iterator[float]:
    yield from (tenths / 10 for tenths in range(10, 0, -1))
    yield from (float(f"{digit}e-{places}") for places in range(2, 13) for digit in (5, 2, 1))
