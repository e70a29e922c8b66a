"""The report: one HTML page that holds its own scripts, styles and data."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from patternmill import __version__
from patternmill.data.baskets import Baskets
from patternmill.data.sequences import Sequences
from patternmill.errors import OptionError
from patternmill.formats.output import Target, atomic_output
from patternmill.report.chart import HALF, NARROW, WIDE, Chart, extent, is_rules, ranking, top_rows
from patternmill.report.charts import item_bars, pattern_bars, rule_scatter
from patternmill.report.flow import path_flow
from patternmill.report.network import rule_network
from patternmill.report.sentences import sentence
from patternmill.results.base import Result
from patternmill.results.display import event_text, option_text, options_in_force, row_noun
from patternmill.results.storage import inputs_of
from patternmill.runtime.wording import printable

MOST_TABLE_ROWS = 10_000


def write_report(results: Result | Sequence[Result], target: Target, *, title: str = "Patterns") -> None:
    """Write a page on a result, or on several results of the same data, such as patterns and their rules."""
    shown = [results] if isinstance(results, Result) else list(results)
    if not shown or not all(isinstance(result, Result) for result in shown):
        raise OptionError("A report needs a result, such as mine_rules gives, or a list of results.")
    with atomic_output(target, [file for result in shown for file in inputs_of(result)]) as file:
        file.write(_page(shown, title).encode())


def _page(results: Sequence[Result], title: str) -> str:
    first = results[0]
    data = first.data if isinstance(first.data, Baskets | Sequences) else None
    options = {name: value for result in results for name, value in options_in_force(result).items()}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("patternmill.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates.get_template("page.html").render(
        title=printable(title),
        row_noun=row_noun(first),
        options={name.replace("_", " "): _option(name, value) for name, value in options.items()},
        figures=_key_figures(data, results),
        panels=_panels(data, [result for result in results if len(result)]),
        tables=[_table(result) for result in results],
        plotly=get_plotlyjs(),
        version=__version__,
    )


def _option(name: str, value: Any) -> str:
    return f"{100 * value:.6g}%" if name in ("min_support", "min_confidence") else option_text(value)


def _key_figures(data: Baskets | Sequences | None, results: Sequence[Result]) -> dict[str, str]:
    first = results[0]
    figures = {row_noun(first): f"{first.n:,}", "distinct items": f"{first.n_items:,}"}
    if isinstance(data, Baskets):
        figures["items in a basket"] = f"{len(data.rows.values) / max(len(data), 1):,.1f}"
    if isinstance(data, Sequences):
        figures["events in a sequence"] = f"{data.n_events / max(len(data), 1):,.1f}"
    if data is not None and data.origin.rows_left_out:
        figures["rows left out"] = f"{data.origin.rows_left_out:,}"
    return figures | {result.noun: f"{len(result):,}" for result in results}


def _panels(data: Baskets | Sequences | None, results: Sequence[Result]) -> list[dict[str, Any]]:
    panels = []
    if isinstance(data, Sequences) and data.n_events:
        panels.append(_fitted_panel(path_flow, data, WIDE))
    if data is not None and data.n_items:
        panels.append(_fitted_panel(item_bars, data, HALF))
    for result in results:
        if is_rules(result):
            panels += [_panel(rule_scatter(result)), _fitted_panel(rule_network, result, WIDE)]
        elif len(combinations := result.filter(min_length=2)):
            bars = functools.partial(pattern_bars, noun=f"multi-item {result.noun}")
            panels.append(_fitted_panel(bars, combinations, HALF))
    return panels


def _panel(*variants: Chart, wide: bool = False) -> dict[str, Any]:
    drawn = [{"note": chart.note} | chart.figure() for chart in variants]
    return {"title": variants[0].title, "wide": wide, "variants": drawn}


def _fitted_panel(draw: Callable[..., Chart], subject: object, width: int) -> dict[str, Any]:
    """A chart in two layouts: for its width on a desktop, and for a phone."""
    return _panel(draw(subject, width=width), draw(subject, width=NARROW), wide=width == WIDE)


def _table(result: Result) -> dict[str, Any]:
    rows = top_rows(result, MOST_TABLE_ROWS)
    measures = ["count", "support", *(["confidence", "lift"] if is_rules(result) else [])]
    return {
        "noun": result.noun,
        "note": extent(len(rows), len(result), result.noun, ranking(result)),
        "rules": is_rules(result),
        "ordered": result.has_events,
        "measures": measures,
        "ranking": ranking(result),
        "rows": [
            {"sides": list(map(_chips, row[: len(result.sides)])), "sentence": sentence(result, row)}
            | {name: getattr(row, name) for name in measures}
            for row in rows
        ],
    }


def _chips(side: Sequence[Any]) -> list[str]:
    """A chip for each item or event. Its edges set a single label apart, so that needs no quotes."""
    events = (part if isinstance(part, tuple) else (part,) for part in side)
    return [event_text(event) if len(event) > 1 else printable(str(event[0])) for event in events]
