"""Rules and patterns in plain words."""

from collections.abc import Sequence
from typing import Any

from patternmill.report.chart import is_rules, percent
from patternmill.results.base import Result
from patternmill.results.display import label_text, row_noun
from patternmill.runtime.wording import counted


def sentence(result: Result, row: Any) -> str:
    rows = row_noun(result)
    ending = "s" if row.count == 1 else ""
    if not is_rules(result):
        return f"{counted(row.count, rows)} ({percent(row.support)}) hold{ending} {_phrase(row[0])}."
    outcome = f"later reach{ending and 'es'}" if result.has_events else f"also hold{ending}"
    return (
        f"Of {counted(round(row.count / row.confidence), rows)} with {_phrase(row.antecedent)}, "
        f"{row.count:,} ({percent(row.confidence)}) {outcome} {_phrase(row.consequent)}, "
        f"against {percent(min(row.confidence / row.lift, 1))} of all {rows}."
    )


def _phrase(side: Sequence[Any]) -> str:
    """Items as "a, b and c", and events as "a, then b and c"."""
    if isinstance(side[0], tuple):
        return ", then ".join(map(_phrase, side))
    *others, last = map(label_text, side)
    return f"{', '.join(others)} and {last}" if others else last
