"""A first look at data: its size, its commonest items, and how many patterns each support gives."""

import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, to_arrow
from patternmill.data.labels import Labels
from patternmill.data.query import Query, count_for_support
from patternmill.data.sequences import Sequences
from patternmill.data.times import GapLike
from patternmill.formats.scan import SequenceScan
from patternmill.itemsets.in_memory import count_in_memory
from patternmill.itemsets.search.state import KINDS as ITEMSET_KINDS
from patternmill.results.display import label_text, terminal_width, text_table
from patternmill.results.matching import baskets_in_memory
from patternmill.runtime.options import check_number, refuses_unknown_keywords
from patternmill.runtime.work import Stopped, Work
from patternmill.sequences.held import sequences_in_memory
from patternmill.sequences.in_memory import count_sequences
from patternmill.sequences.kernel.state import KINDS as SEQUENCE_KINDS
from patternmill.sequences.timing import Timing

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
        items = [
            [label_text(label), f"{count:,}", f"{count / self.n:.1%}"] for label, count in self.commonest
        ]
        steps = [
            [_percent(step.min_support), f"{step.min_count:,}", _amount(step.patterns)] for step in self.steps
        ]
        noun = self.patterns if self.kind == "all" else f"{self.patterns} ({self.kind})"
        tables = [_table(["item", "count", "support"], items), _table(["support", "count", noun], steps)]
        return "\n\n".join([size, *tables] if steps else [size])


def _percent(support: float) -> str:
    return f"{(Decimal(repr(support)) * 100).normalize():f}%"


def _amount(count: int | None) -> str:
    if count is None:
        return "not counted in time"
    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.2e}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(text_table(header, rows, 1, terminal_width()))


@refuses_unknown_keywords
def explore(
    data: Any,
    *,
    seconds: float = 3.0,
    kind: str = "all",
    max_length: int | None = None,
    min_gap: GapLike | None = None,
    max_gap: GapLike | None = None,
    max_span: GapLike | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Exploration:
    """Describe baskets or sequences, and count their patterns at ever lower supports for up to `seconds`.

    `data` is taken as sequences if it is `Sequences` or a scan of them, or if a time constraint is given.
    """
    timing = Timing.parse({"min_gap": min_gap, "max_gap": max_gap, "max_span": max_span})
    query = Query(min_count=1, kind=kind, max_length=max_length)
    seconds = check_number("seconds", seconds, most=86_400)
    work = Work(threads, progress=progress)
    if timing or isinstance(data, Sequences | SequenceScan):
        query.check(SEQUENCE_KINDS)
        data, nouns = sequences_in_memory(data, work), ("sequences", "patterns")
        timing.describe(data.time_type)
        lengths, count_patterns = data.items().lengths(), functools.partial(count_sequences, timing=timing)
    else:
        query.check(ITEMSET_KINDS)
        data, nouns = baskets_in_memory(data, work), ("baskets", "itemsets")
        lengths, count_patterns = data.rows.lengths(), functools.partial(count_in_memory)

    def count(min_count: int, work: Work, max_length: int | None = query.max_length) -> int:
        search = replace(query, min_count=min_count, max_length=max_length).on(len(data), data.labels)
        return count_patterns(data, search, work=work)

    counts = data.item_counts()
    top = int(counts.max(initial=0))
    count(max(top, 1), work, max_length=1)  # compiling is no part of the user's budget
    return Exploration(
        len(data),
        data.n_items,
        float(lengths.sum() / max(len(data), 1)),
        int(lengths.max(initial=0)),
        _commonest(data.labels, counts),
        list(_descend(count, len(data), top, seconds, work)),
        kind,
        *nouns,
    )


def _commonest(labels: Labels, counts: Counts) -> list[tuple[Any, int]]:
    ids = np.argsort(-counts, kind="stable")[:_ITEMS_SHOWN]
    return list(zip(labels.take(to_arrow(ids)).to_pylist(), counts[ids].tolist(), strict=True))


def _descend(
    count: Callable[[int, Work], int], n: int, top: int, seconds: float, work: Work
) -> Iterator[Step]:
    """Count at each round support that the commonest item, of count `top`, reaches."""
    deadline, previous = time.monotonic() + seconds, top + 1
    for support in _round_supports():
        min_count = count_for_support(support, n)
        if previous == 1:
            return
        if min_count >= previous:
            continue
        previous = min_count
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
