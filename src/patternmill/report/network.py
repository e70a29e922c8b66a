"""The top rules as a network of their items."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.colors import sample_colorscale

from patternmill.data.arrays import Array, Floats
from patternmill.report.chart import (
    INK,
    LETTER_WIDTH,
    LIFT_COLOURS,
    WIDE,
    Chart,
    extent,
    lift_axis,
    literal,
    rule_hover,
    top_rows,
)
from patternmill.results.base import Result
from patternmill.runtime.wording import printable

#: From an item of an antecedent to an item of its consequent, with the best rule that joins the two.
Arrows = dict[tuple[Any, Any], Any]

_LONGEST_NAME = 22
_NODE_HEIGHT = 50
_ROUNDS = 300


def rule_network(result: Result, top: int = 500, width: int = WIDE) -> Chart:
    """As many of the top rules as can be read at this width."""
    most_items = 16 + width // 44
    arrows, shown = _arrows(top_rows(result, top), most_items, 2 * most_items)
    items = list(dict.fromkeys(item for pair in arrows for item in pair))
    names = [printable(str(item)) for item in items]
    ends = np.array([[items.index(item) for item in pair] for pair in arrows], np.int64).reshape(-1, 2)
    height = int(np.clip(max(len(items), len(arrows) / 2) * 18_000 / width, 260, 640))
    name_widths = LETTER_WIDTH * np.minimum([len(name) for name in names], _LONGEST_NAME) + 12
    places = _lay_out(ends, name_widths, np.array([width, height]))

    lifts = [rule.lift for rule in arrows.values()]
    shades = (np.array(lifts) - min(lifts, default=0)) / ((np.ptp(lifts) if lifts else 0) or 1)
    colours = sample_colorscale(LIFT_COLOURS, shades.tolist())
    lines = [_arrow(places[pair], colour) for pair, colour in zip(ends, colours, strict=True)][::-1]
    handles = _points(places[ends[:, 0]] * 0.35 + places[ends[:, 1]] * 0.65) | {
        "mode": "markers",
        "marker": {"color": lifts, "coloraxis": "coloraxis", "size": 16, "opacity": 0},
        "hovertext": list(map(rule_hover, arrows.values())),
    }
    nodes = _points(places) | {
        "mode": "markers+text",
        "marker": {"color": INK, "size": 11, "line": {"width": 2, "color": "white"}},
        "text": [literal(name, _LONGEST_NAME) for name in names],
        "textposition": _clear_sides(places, ends),
        "textfont": {"shadow": "auto"},
        "hovertext": list(map(literal, names)),
        "cliponaxis": False,
    }
    layout = {
        "height": height + 50,
        "coloraxis": lift_axis(lifts),
        "xaxis": {"visible": False, "range": [0, width], "fixedrange": True},
        "yaxis": {"visible": False, "range": [0, height], "fixedrange": True},
    }
    note = "An arrow leads from each item on the left of a rule to each on its right."
    note = f"{note} {extent(shown, len(result), result.noun, 'lift')}"
    return Chart("Network of the top rules", note, [*lines, handles, nodes], layout)


def _arrows(rules: list[Any], most_items: int, most_pairs: int) -> tuple[Arrows, int]:
    """The arrows of as many of these rules as fit, and the number of those rules."""
    arrows: Arrows = {}
    for shown, rule in enumerate(rules):
        pairs = itertools.product(_items(rule.antecedent)[:most_items], _items(rule.consequent)[:most_items])
        grown = dict.fromkeys((pair for pair in pairs if pair[0] != pair[1]), rule) | arrows
        joined = set(map(frozenset, grown))
        if shown and (len(joined) > most_pairs or len(frozenset().union(*joined)) > most_items):
            return arrows, shown
        arrows |= grown
    return arrows, len(rules)


def _items(side: Sequence[Any]) -> list[Any]:
    return [item for event in side for item in (event if isinstance(event, tuple) else [event])]


def _points(places: Floats) -> dict[str, Any]:
    x, y = places.round(1).T.tolist()
    return {"type": "scatter", "x": x, "y": y, "hoverinfo": "text"}


def _clear_sides(places: Floats, ends: Array) -> list[str]:
    """Each name goes above its item or below, away from most of its arrows."""
    along = places[ends[:, 1]] - places[ends[:, 0]]
    rise = along[:, 1] / (np.linalg.norm(along, axis=1) + 1e-6)
    upward = np.bincount(ends[:, 0], rise, len(places)) - np.bincount(ends[:, 1], rise, len(places))
    return ["bottom center" if arrows > 0 else "top center" for arrows in upward]


def _arrow(ends: Floats, colour: str) -> dict[str, Any]:
    head = {"symbol": "arrow", "angleref": "previous", "size": [0, 10], "standoff": 7, "opacity": 1}
    return _points(ends) | {
        "mode": "lines+markers",
        "line": {"color": colour, "width": 1.3},
        "marker": head | {"color": colour, "line": {"width": 0}},
        "hoverinfo": "skip",
    }


def _lay_out(ends: Array, name_widths: Array, box: Array) -> Floats:
    """Places in the box, by Fruchterman and Reingold's forces, with names kept from overlapping."""
    count = len(name_widths)
    if not count:
        return np.empty((0, 2))
    joined = np.zeros((count, count))
    joined[ends[:, 0], ends[:, 1]] = joined[ends[:, 1], ends[:, 0]] = 1
    pull = joined / np.sqrt(np.outer(*[joined.sum(axis=1)] * 2))  # so that cliques do not collapse
    margins = np.column_stack([name_widths, np.full(count, _NODE_HEIGHT)]) / 2
    spacing = 0.55 * np.sqrt(box.prod() / count)
    places: Floats = box * np.random.default_rng(0).uniform(0.3, 0.7, (count, 2))
    for cooling in np.linspace(1, 0, _ROUNDS):
        apart = places[:, None] - places[None]
        distances = np.linalg.norm(apart, axis=2) + 1e-6
        push = (spacing / distances) ** 2 * (distances < (2.2 + 8 * cooling**2) * spacing)
        forces = (apart * (push - 1.5 * pull * distances / spacing)[..., None]).sum(axis=1)
        forces += 0.5 * spacing**2 * (1 / places - 1 / (box - places))  # the walls push too
        places += forces / np.maximum(
            np.linalg.norm(forces, axis=1, keepdims=True) / (spacing * cooling**2 + 0.5), 8
        )
        if cooling < 0.4:
            places += _separation(places, margins)
        places = places.clip(margins, box - margins)
    low, high = margins.max(axis=0), box - margins.max(axis=0)
    stretch = ((high - low) / (np.ptp(places, axis=0) + 1e-6)).clip(1, 2)  # into the room that is left
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    stretched: Floats = ((places - middle) * stretch + box / 2).clip(margins, box - margins)
    return stretched


def _separation(places: Floats, margins: Floats) -> Floats:
    """Moves that part overlapping names, each pair along the axis where it overlaps least."""
    apart = places[:, None] - places[None]
    overlap = (margins[:, None] + margins[None] - abs(apart)).clip(0)
    moves: Floats = (np.sign(apart) * overlap * (overlap <= overlap[..., ::-1]) / 2).sum(axis=1)
    return moves
