"""What every chart shares: its look, its words, and the choice of the rows that it shows."""

import functools
import html
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import to_arrow
from patternmill.results.base import Result
from patternmill.results.display import ARROW, side_text
from patternmill.runtime.wording import counted

INK, MUTED, GRID, ACCENT, TINT = "#1c2733", "#5d6b7a", "#e8ecf0", "#0b7a75", "#cfeae7"
LIFT_COLOURS = ["rgb(141,211,199)", "rgb(38,154,160)", "rgb(52,88,168)", "rgb(122,31,132)"]
SMALL_PRINT = {"color": MUTED, "size": 12}
#: Widths in pixels that charts are laid out for: a desktop, half of one, and a phone.
WIDE, HALF, NARROW = 1060, 500, 330
LETTER_WIDTH = 7

_STYLE = {
    "font": {"family": "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif", "size": 13, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "margin": {"l": 4, "r": 4, "t": 8, "b": 8},
    "showlegend": False,
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": INK, "bordercolor": INK, "font": {"color": "white"}, "align": "left"},
}


@dataclass(frozen=True)
class Chart:
    """A Plotly figure as plain data. `note` says how to read it, and what part of the result it shows."""

    title: str
    note: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]

    def figure(self) -> dict[str, Any]:
        return {"data": self.traces, "layout": _STYLE | self.layout}


def literal(text: str, longest: int = 160) -> str:
    """Text that Plotly shows as it is: it reads tags as markup, and dollar signs as a formula."""
    shortened = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return html.escape(shortened, quote=False).replace("$", "&#36;")


def percent(share: float) -> str:
    """One decimal, or for a small share two digits. Only all is 100%."""
    if share < 0.01:
        return f"{np.format_float_positional(100 * share, precision=2, fractional=False, trim='-')}%"
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def is_rules(result: Result) -> bool:
    return len(result.sides) == 2


def rule_hover(rule: Any) -> str:
    return (
        f"{literal(side_text(rule.antecedent))}<br>{ARROW} <b>{literal(side_text(rule.consequent))}</b><br>"
        f"support {percent(rule.support)} · confidence {percent(rule.confidence)} · lift {rule.lift:.2f}"
    )


def lift_axis(lifts: list[float]) -> dict[str, Any]:
    """The colours of lifts, with their key above the chart."""
    bar = {"orientation": "h", "thickness": 8, "lenmode": "pixels", "len": 200, "outlinewidth": 0}
    place = {"x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom", "xpad": 0, "ypad": 0}
    words = {"nticks": 5, "tickfont": SMALL_PRINT, "title": {"text": "lift\u2002", "font": SMALL_PRINT}}
    return {
        "colorscale": [[step / 3, colour] for step, colour in enumerate(LIFT_COLOURS)],
        "cmin": min(lifts, default=0),
        "cmax": max(lifts, default=1),
        "colorbar": bar | place | words,
    }


def ranking(result: Result) -> str:
    return "lift" if is_rules(result) else "count"


def top_rows(result: Result, top: int) -> list[Any]:
    """The best rows, best first. Only the best of each part are sorted."""
    contenders = result.store.transform(functools.partial(_contenders, result.blank(), top))
    return list(replace(result, store=contenders).sort(ranking(result)).head(top))


def _contenders(blank: Result, top: int, part: pa.Table) -> pa.Table:
    if len(part) <= top:
        return part
    values = blank.measure(ranking(blank), part)
    return part.filter(to_arrow(values >= np.partition(values, -top)[-top]))


def extent(shown: int, total: int, noun: str, by: str) -> str:
    """Such as "The 20 of 1,098 rules with the highest lift." or "All 12 rules."."""
    if shown < total:
        return f"The {shown:,} of {counted(total, noun)} with the highest {by}."
    return f"All {counted(total, noun)}." if total > 1 else f"{counted(total, noun)}."
