"""The paths that sequences take from their first event on, as a flow diagram."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts
from patternmill.data.labels import number_values
from patternmill.data.sequences import Sequences
from patternmill.report.chart import INK, LETTER_WIDTH, WIDE, Chart, literal, percent
from patternmill.results.display import event_text
from patternmill.results.ordering import ids_key
from patternmill.runtime.wording import counted

_OTHER, _END = "(other)", "(end)"
_GREYS = {_OTHER: (150, 160, 172), _END: (205, 211, 218)}
_COLOURS = [
    (11, 122, 117),
    (58, 110, 200),
    (230, 145, 40),
    (140, 70, 165),
    (205, 75, 95),
    (95, 160, 60),
    (40, 170, 200),
    (165, 115, 70),
    (215, 110, 180),
    (175, 165, 40),
]


class Step(NamedTuple):
    """The node that each sequence has reached at one position, or -1 if it ended before."""

    names: list[str]
    nodes: Counts


def path_flow(data: Sequences, top: int = 7, width: int = WIDE) -> Chart:
    steps = list(_steps(data, top, 2 + width // 250))
    names = [name for step in steps for name in step.names]
    firsts = np.cumsum([0, *(len(step.names) for step in steps)]).tolist()
    events = dict.fromkeys(name for name in names if name not in _GREYS)
    colours = {name: _COLOURS[number % len(_COLOURS)] for number, name in enumerate(events)} | _GREYS
    links = [
        (firsts[position] + source, firsts[position + 1] + target, count)
        for position in range(len(steps) - 1)
        for source, target, count in _links(steps[position], steps[position + 1])
    ]
    sizes = [
        size for step in steps for size in np.bincount(step.nodes + 1, minlength=len(step.names) + 1)[1:]
    ]
    diagram = {
        "type": "sankey",
        "arrangement": "fixed",
        "valueformat": ",d",
        "textfont": {"color": INK},
        "node": {
            "label": _labels(steps, width),
            "color": [f"rgb{colours[name]}" for name in names],
            "customdata": [
                f"{literal(name)}<br>{literal(percent(size / len(data)))} of sequences"
                for name, size in zip(names, sizes, strict=True)
            ],
            "hovertemplate": "%{customdata}<extra></extra>",
            "align": "left",
            "pad": 14,
            "thickness": 12,
            "line": {"width": 0},
        },
        "link": {
            "source": [source for source, _, _ in links],
            "target": [target for _, target, _ in links],
            "value": [count for _, _, count in links],
            "color": [
                f"rgba{(*colours[_END if names[to] == _END else names[at]], 0.28)}" for at, to, _ in links
            ],
            "hovertemplate": "%{source.label} → %{target.label}<br>%{value} sequences<extra></extra>",
        },
    }
    note = f"The first {counted(len(steps), 'events')} of every sequence, from left to right."
    if any(size and name == _OTHER for name, size in zip(names, sizes, strict=True)):
        note += f" At each step, all but the {top} commonest events count as {_OTHER}."
    return Chart("Common paths", note, [diagram], {"height": 500})


def _labels(steps: list[Step], width: int) -> list[str]:
    """A name stands right of its node, but in the last step left of it, so the last two share a gap."""
    letters = width // max(len(steps) - 1, 1) // LETTER_WIDTH - 2
    return [
        literal(name, letters if position < len(steps) - 2 else letters // 2 - 1)
        for position, step in enumerate(steps)
        for name in step.names
    ]


def _steps(data: Sequences, top: int, most: int) -> Iterator[Step]:
    lengths = np.diff(data.offsets)
    for position in range(min(most, int(lengths.max(initial=0)) + 1)):
        going = np.flatnonzero(lengths > position)
        names, codes = _commonest_events(data, data.offsets[going] + position, top)
        nodes = np.full(len(data), -1)
        nodes[going] = codes
        nodes[lengths == position] = len(names) + 1
        yield Step([*names, _OTHER, _END], nodes)


def _commonest_events(data: Sequences, events: Counts, top: int) -> tuple[list[str], Counts]:
    """The names of the commonest of these events, and each event's place among them; the rest come next."""
    rows = data.events.take(events).to_arrow()
    codes, distinct = number_values(ids_key(rows, data.n_items))
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:top]
    places = np.full(len(distinct), len(commonest))
    places[commonest] = np.arange(len(commonest))
    examples = [rows[int(np.argmax(codes == code))].values for code in commonest]
    return [event_text(data.labels.take(ids).to_pylist()) for ids in examples], places[codes]


def _links(before: Step, after: Step) -> Iterator[tuple[int, int, int]]:
    arrived = after.nodes >= 0
    counts = np.bincount(before.nodes[arrived] * len(after.names) + after.nodes[arrived])
    for pair in np.flatnonzero(counts).tolist():
        yield *divmod(pair, len(after.names)), int(counts[pair])
