"""Bars of the commonest items and patterns, and the scatter plot of rules."""

import numpy as np

from patternmill.data.baskets import Baskets
from patternmill.data.sequences import Sequences
from patternmill.report.chart import (
    GRID,
    MUTED,
    TINT,
    Chart,
    extent,
    lift_axis,
    literal,
    percent,
    rule_hover,
    top_rows,
)
from patternmill.results.base import Result
from patternmill.results.display import label_text, row_noun, side_text
from patternmill.runtime.wording import counted

_BAR_HEIGHT = 28


def item_bars(data: Baskets | Sequences, top: int = 15) -> Chart:
    counts = data.item_counts()
    ids = np.argsort(-counts, kind="stable")[:top].tolist()
    names = [label_text(data.labels[item].as_py()) for item in ids]
    rows = "baskets" if isinstance(data, Baskets) else "sequences"
    note = extent(len(ids), data.n_items, "items", f"share of {rows}")
    return _bars("Commonest items", note, names, counts[ids].tolist(), len(data), rows)


def pattern_bars(result: Result, top: int = 15, noun: str | None = None) -> Chart:
    patterns, rows = top_rows(result, top), row_noun(result)
    note = extent(len(patterns), len(result), noun or result.noun, f"share of {rows}")
    names, counts = [side_text(row[0]) for row in patterns], [row.count for row in patterns]
    return _bars(f"Commonest {result.noun}", note, names, counts, result.n, rows)


def _bars(title: str, note: str, names: list[str], counts: list[int], n: int, rows: str) -> Chart:
    """Names lie on their bars, which leaves them the whole width of a phone."""
    places = list(range(len(names)))
    hovers = [f"{literal(name)}<br>{counted(count, rows)}" for name, count in zip(names, counts, strict=True)]
    bars = {"type": "bar", "orientation": "h", "x": counts, "y": places, "marker": {"color": TINT}}
    texts = {"type": "scatter", "mode": "text", "x": [0] * len(names), "y": places, "hoverinfo": "skip"}
    traces = [
        bars | {"hovertext": hovers, "hoverinfo": "text"},
        texts | {"text": [f"\u2002{literal(name)}" for name in names], "textposition": "middle right"},
    ]
    layout = {
        "height": _BAR_HEIGHT * max(len(names), 1) + 16,
        "bargap": 0.14,
        "barcornerradius": 4,
        "xaxis": {"visible": False, "range": [0, max(counts, default=1)], "fixedrange": True},
        "yaxis": {
            "tickvals": places,
            "ticktext": [f"{literal(percent(count / n))}\u2002" for count in counts],
            "tickfont": {"color": MUTED},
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
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True, "tickfont": {"color": MUTED}}
    spread = "log" if rules and max(supports) > 10 * min(supports) else "linear"
    across = {"title": {"text": "support"}, "tickformat": ".2~p", "type": spread}
    layout = {
        "height": 436,
        "coloraxis": lift_axis(lifts),
        "xaxis": axis | across | ({"dtick": "D2"} if spread == "log" else {}),
        "yaxis": axis | {"title": {"text": "confidence"}, "tickformat": ".3~p"},
    }
    shown = extent(len(rules), len(result), result.noun, "lift")
    return Chart(
        "Support and confidence", f"Further right is commoner, higher is surer. {shown}", [points], layout
    )
