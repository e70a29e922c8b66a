"""What `Rules.recommend` takes and gives."""

import collections
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import single, to_arrow
from patternmill.data.baskets import Baskets
from patternmill.data.ragged import Ragged
from patternmill.errors import notify
from patternmill.results.base import Result
from patternmill.results.holders import rows_in_ids
from patternmill.results.matching import baskets_in_memory
from patternmill.rules.recommender import Recommender
from patternmill.runtime.wording import counted
from patternmill.runtime.work import Work

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_HEAD_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Recommendations:
    """A row for each recommended `item`, best first, with the rule that leads to it.

    For a table of baskets, `basket` (its id, or else its position) and `rank` come first.
    `inputs` are the files that the baskets were read from.
    """

    table: pa.Table
    inputs: tuple[str, ...] = ()

    def to_arrow(self) -> pa.Table:
        return self.table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> "pd.DataFrame":
        return self.table.to_pandas()

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.table)

    def write(self, target: Any, **options: Any) -> None:
        """Write to a file, in the format that its extension names."""
        from patternmill.formats.writers import write_table

        options = {"inputs": self.inputs, "rows": len(self), **options}
        write_table([self.table], target, **options)

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Any]:
        """A named tuple for each row."""
        row = collections.namedtuple("Row", self.table.column_names)  # type: ignore[misc]
        for batch in self.table.to_batches(1 << 16):
            columns = [
                map(tuple, column.to_pylist()) if pa.types.is_nested(column.type) else column.to_pylist()
                for column in batch.columns
            ]
            yield from map(row, *columns)

    def lines(self, width: int) -> Iterator[str]:
        """All rows as a table of text."""
        from patternmill.results.display import label_text, number_text, side_text, text_table

        names = self.table.column_names
        labels = names.index("antecedent")
        cells = (
            [
                *map(label_text, row[:labels]),
                *map(side_text, row[labels : labels + 2]),
                *map(number_text, row[labels + 2 :]),
            ]
            for row in self
        )
        return text_table(names, cells, labels + 2, width)

    def __repr__(self) -> str:
        head = Recommendations(self.table.slice(0, _HEAD_ROWS))
        lines = head.lines(shutil.get_terminal_size((110, 0)).columns) if len(self) else []
        rest = [f"… and {len(self) - _HEAD_ROWS:,} more"] if len(self) > _HEAD_ROWS else []
        return "\n".join([counted(len(self), "recommendations"), *lines, *rest])


class RankedRules:
    """Rules from the best down, and their index."""

    def __init__(self, rules: Result) -> None:
        self._rules = rules
        self._rows = rules.store.collect().combine_chunks()
        antecedents, consequents = (Ragged.from_arrow(self._rows[side]) for side in rules.sides)
        self._recommender = Recommender(antecedents, consequents, len(rules.labels))

    def recommend(self, data: Any, top: int, work: Work) -> Recommendations:
        one = _as_one_basket(data)
        baskets = baskets_in_memory(data, work) if one is None else Baskets.from_lists([one])
        labels = self._rules.labels
        rows = rows_in_ids(baskets, labels, self._recommender.items)
        if one is None and len(self._rows) and baskets.n_items and not len(rows.values):
            notify("No item of these baskets is in any rule. Were they read as the mined data was?")
        picks = self._recommender.pick(rows, top, work)
        table = self._rules.present(self._rows.take(to_arrow(picks.rule)), dictionary=False)
        table = table.add_column(0, "item", labels.take(to_arrow(picks.item)))
        if one is None:
            positions = to_arrow(picks.basket)
            ids = positions if baskets.ids is None else single(baskets.ids.take(positions))
            table = table.add_column(0, "rank", to_arrow(picks.rank)).add_column(0, "basket", ids)
        return Recommendations(table, baskets.origin.files)


def _as_one_basket(data: Any) -> list[Any] | None:
    """The items, if this is one item or a flat collection of them. Text is an item unless it names a file."""
    if isinstance(data, str):
        return None if "://" in data or (Path(data).suffix and os.path.isfile(data)) else [data]  # noqa: PTH113
    if isinstance(data, int | np.integer):
        return [data]
    if isinstance(data, list | tuple | set | frozenset) or getattr(data, "ndim", None) == 1:
        nested = any(isinstance(item, Iterable) and not isinstance(item, str | bytes) for item in data)
        return None if nested else list(data)
    return None
