"""Results as people read them: a table of text for terminals, and one of HTML for notebooks."""

import html
import itertools
import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from patternmill.runtime.wording import counted, printable

if TYPE_CHECKING:
    from patternmill.results.base import Result

ARROW = "→"

_HEAD_ROWS = 10
_LONGEST_PREVIEW = 200
_ROWS_THAT_SET_WIDTHS = 1000
_NARROWEST_SIDE = 14
_GUTTER = "  "
_PUNCTUATION = re.compile(rf'[,{{}}"{ARROW}]|^\s|\s$')


def as_text(result: "Result") -> str:
    """What was mined, and the first rows."""
    total = len(result)
    table = table_lines(result, _preview(result), terminal_width()) if total else []
    return "\n".join([heading(result, total), *table, *_rest(total)])


def as_html(result: "Result") -> str:
    total = len(result)

    def row(tag: str, cells: Iterable[str]) -> str:
        sides = itertools.chain(["left"] * len(result.sides), itertools.repeat("right"))
        tagged = (
            f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=False)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    head = row("th", (*result.sides, *result.shown_measures))
    body = "".join(row("td", cells) for cells in _preview(result))
    rest = "".join(f"<p>{line}</p>" for line in _rest(total))
    # The classes keep MathJax from reading a label between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(heading(result, total))}</p>'
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{rest}</div>"
    )


def heading(result: "Result", total: int) -> str:
    """Such as: 12 rules from 1,500 baskets (min_count=30, min_confidence=0.5)."""
    options = ", ".join(f"{name}={value!r}" for name, value in options_in_force(result).items())
    found = f"{counted(total, result.noun)} from {counted(result.n, row_noun(result))}"
    return printable(f"{found} ({options})" if options else found)


def options_in_force(result: "Result") -> dict[str, Any]:
    """The options of the run that narrowed the result."""
    options = result.run.options
    idle = [("kind", "all"), ("min_length", 1), *([("min_count", 1)] if "top_k" in options else [])]
    return {name: value for name, value in options.items() if (name, value) not in idle}


def option_text(value: object) -> str:
    return " + ".join(map(label_text, value)) if isinstance(value, list) else printable(str(value))


def terminal_width() -> int:
    return shutil.get_terminal_size((110, 0)).columns


def row_noun(result: "Result") -> str:
    return "sequences" if result.has_events else "baskets"


def side_text(side: Sequence[Any]) -> str:
    """Items as `a, b`, and events as `a → {b, c}`."""
    if side and isinstance(side[0], tuple | list):
        return f" {ARROW} ".join(map(event_text, side))
    return ", ".join(map(label_text, side))


def event_text(event: Sequence[Any]) -> str:
    return side_text(event) if len(event) == 1 else f"{{{side_text(event)}}}"


def label_text(label: object) -> str:
    """A label that could be taken for two, or for none, is quoted."""
    text = printable(str(label))
    return '"{}"'.format(text.replace('"', '""')) if _PUNCTUATION.search(text) else text


def number_text(value: float | None) -> str:
    if value is None or isinstance(value, int):
        return "" if value is None else f"{value:,}"
    return f"{value:.4f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2e}"


def cells_of(result: "Result") -> Iterator[list[str]]:
    """The text of each row."""
    sides = len(result.sides)
    return ([*map(side_text, row[:sides]), *map(number_text, row[sides:])] for row in result)


def table_lines(result: "Result", rows: Iterable[list[str]], width: int) -> Iterator[str]:
    return text_table([*result.sides, *result.shown_measures], rows, len(result.sides), width)


def text_table(names: list[str], rows: Iterable[list[str]], n_texts: int, width: int) -> Iterator[str]:
    """A header, a rule and the rows. The first `n_texts` columns wrap to fit; the others are numbers."""
    rows = iter(rows)
    first = [names, *itertools.islice(rows, _ROWS_THAT_SET_WIDTHS)]
    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    for _ in range(sum(widths) + len(_GUTTER) * (len(widths) - 1) - width):
        widest = max(range(n_texts), key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_SIDE:
            break
        widths[widest] -= 1
    for cells in itertools.chain([names, ["─" * each for each in widths]], first[1:], rows):
        columns = [
            _wrapped(cell, each) if number < n_texts else [cell.rjust(each)]
            for number, (cell, each) in enumerate(zip(cells, widths, strict=True))
        ]
        for line in itertools.zip_longest(*columns, fillvalue=""):
            padded = (cell + " " * (each - cell_len(cell)) for cell, each in zip(line, widths, strict=True))
            yield _GUTTER.join(padded).rstrip()


def _wrapped(text: str, width: int) -> list[str]:
    cells = cell_len(text)
    if cells <= width:
        return [text]
    return textwrap.wrap(text, width * len(text) // cells, subsequent_indent="  ", break_on_hyphens=False)


def _preview(result: "Result") -> list[list[str]]:
    return [
        [cell if len(cell) <= _LONGEST_PREVIEW else f"{cell[:_LONGEST_PREVIEW]}…" for cell in cells]
        for cells in cells_of(result.head(_HEAD_ROWS))
    ]


def _rest(total: int) -> list[str]:
    return [f"… and {total - _HEAD_ROWS:,} more"] if total > _HEAD_ROWS else []
