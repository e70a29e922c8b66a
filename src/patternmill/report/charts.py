"""Bars of the commonest items and patterns, and the scatter plot of rules."""

import textwrap
from typing import Any

import numpy as np

from patternmill.data.baskets import Baskets
from patternmill.data.sequences import Sequences
from patternmill.report.chart import (
    GRID,
    LETTER_WIDTH,
    SMALL_PRINT,
    TINT,
    WIDE,
    Chart,
    extent,
    lift_axis,
    literal,
    percent,
    rule_hover,
    top_rows,
)
from patternmill.results.base import Result
from patternmill.results.display import row_noun, side_text
from patternmill.runtime.wording import counted, printable

_LINE_HEIGHT, _BAR_PADDING, _MOST_LINES = 17, 11, 3
_SHARE_WIDTH = 70


def item_bars(data: Baskets | Sequences, top: int = 15, width: int = WIDE) -> Chart:
    counts = data.item_counts()
    ids = np.argsort(-counts, kind="stable")[:top].tolist()
    names = [printable(str(data.labels[item].as_py())) for item in ids]
    rows = "baskets" if isinstance(data, Baskets) else "sequences"
    note = extent(len(ids), data.n_items, "items", f"share of {rows}")
    return _bars("Commonest items", note, names, counts[ids].tolist(), len(data), rows, width)


def pattern_bars(result: Result, top: int = 15, width: int = WIDE, noun: str | None = None) -> Chart:
    patterns, rows = top_rows(result, top), row_noun(result)
    note = extent(len(patterns), len(result), noun or result.noun, f"share of {rows}")
    names, counts = [side_text(row[0]) for row in patterns], [row.count for row in patterns]
    return _bars(f"Commonest {result.noun}", note, names, counts, result.n, rows, width)


def _bars(title: str, note: str, names: list[str], counts: list[int], n: int, rows: str, width: int) -> Chart:
    """Names lie on their bars, which leaves them the whole width of a phone."""
    places = list(range(len(names)))
    letters = (width - _SHARE_WIDTH) // LETTER_WIDTH
    wrapped = [textwrap.wrap(name, letters, max_lines=_MOST_LINES, placeholder=" …") for name in names]
    labels = ["<br>".join(f"\u2002{literal(line)}" for line in lines) for lines in wrapped]
    bar_height = _LINE_HEIGHT * max(map(len, wrapped), default=1) + _BAR_PADDING
    hovers = [f"{literal(name)}<br>{counted(count, rows)}" for name, count in zip(names, counts, strict=True)]
    bars = {"type": "bar", "orientation": "h", "x": counts, "y": places, "marker": {"color": TINT}}
    texts = {"type": "scatter", "mode": "text", "x": [0] * len(names), "y": places, "hoverinfo": "skip"}
    traces: list[dict[str, Any]] = [
        bars | {"hovertext": hovers, "hoverinfo": "text"},
        texts | {"text": labels, "textposition": "middle right"},
    ]
    layout = {
        "height": bar_height * max(len(names), 1) + 16,
        "bargap": 0.14,
        "barcornerradius": 4,
        "xaxis": {"visible": False, "range": [0, max(counts, default=1)], "fixedrange": True},
        "yaxis": {
            "tickvals": places,
            "ticktext": [f"{literal(percent(count / n))}\u2002" for count in counts],
            "tickfont": SMALL_PRINT,
            "range": [len(names) - 0.5, -0.5],
            "automargin": True,
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
        },
    }
    return Chart(title, note, traces, layout)


def rule_scatter(result: Result, top: int = 3000) -> Chart:
    rules = top_rows(result, top)[::-1]  # the highest lifts are drawn last, on top
    lifts, supports = [rule.lift for rule in rules], [rule.support for rule in rules]
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": supports,
        "y": [rule.confidence for rule in rules],
        "hovertext": list(map(rule_hover, rules)),
        "hoverinfo": "text",
        "marker": {
            "color": lifts,
            "coloraxis": "coloraxis",
            "size": 9 if len(rules) < 500 else 6,
            "opacity": 0.85,
            "line": {"width": 0.5, "color": "white"},
        },
    }
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True, "tickfont": SMALL_PRINT}
    spread = "log" if rules and max(supports) > 10 * min(supports) else "linear"
    across = {"title": {"text": "support", "font": SMALL_PRINT}, "tickformat": ".2~p", "type": spread}
    layout = {
        "height": 436,
        "coloraxis": lift_axis(lifts),
        "xaxis": axis | across | ({"dtick": "D2"} if spread == "log" else {}),
        "yaxis": axis
        | {"title": {"text": "confidence", "font": SMALL_PRINT, "standoff": 8}, "tickformat": ".3~p"},
    }
    shown = extent(len(rules), len(result), result.noun, "lift")
    return Chart(
        "Support and confidence", f"Further right is commoner, higher is surer. {shown}", [points], layout
    )
