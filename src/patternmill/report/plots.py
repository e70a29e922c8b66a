"""`Result.plot`: one chart of a result, as a Plotly figure."""

import textwrap
from collections.abc import Callable

import plotly.graph_objects as go

from patternmill.data.sequences import Sequences
from patternmill.errors import OptionError, check_choice
from patternmill.report.chart import MUTED, Chart, is_rules
from patternmill.report.charts import pattern_bars, rule_scatter
from patternmill.report.flow import path_flow
from patternmill.report.network import rule_network
from patternmill.results.base import Result
from patternmill.runtime.options import check_whole, refuses_unknown_keywords

_TITLE_HEIGHT = 110


@refuses_unknown_keywords
def plot(result: Result, kind: str | None = None, *, top: int | None = None) -> go.Figure:
    """Rules plot as "scatter" or "network", patterns as "bars", and results of sequences also as "flow".

    `top` is the most rows to show; for "flow", the most events at each step.
    """
    kinds: dict[str, Callable[..., Chart]] = (
        {"scatter": rule_scatter, "network": rule_network} if is_rules(result) else {"bars": pattern_bars}
    )
    if result.has_events:
        kinds["flow"] = _flow
    kind = next(iter(kinds)) if kind is None else kind
    check_choice(f"plot of {result.noun}", kind, kinds)
    chart = kinds[kind](result) if top is None else kinds[kind](result, check_whole("top", top))
    note = {"text": "<br>".join(textwrap.wrap(chart.note, 90)), "font": {"color": MUTED}}
    return go.Figure(chart.figure()).update_layout(
        title={"text": chart.title, "subtitle": note, "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 24}},
        height=chart.layout["height"] + _TITLE_HEIGHT,
        margin_t=_TITLE_HEIGHT,
    )


def _flow(result: Result, *top: int) -> Chart:
    if not isinstance(result.data, Sequences):
        raise OptionError("A flow diagram needs the sequences in memory: mine what read_sequences returns.")
    return path_flow(result.data, *top)
