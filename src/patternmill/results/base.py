"""The verbs that every result has."""

import collections
import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import (
    Array,
    Counts,
    Ids,
    Mask,
    list_array,
    list_parts,
    single,
    to_arrow,
    to_numpy,
)
from patternmill.data.labels import Items, Labels, find_ids
from patternmill.data.query import UNLIMITED
from patternmill.data.ragged import ID_LIST, Ragged
from patternmill.errors import check_choice, check_keywords
from patternmill.mapreduce.tables import empty_table
from patternmill.results.ordering import ids_key, joined_key, narrowed
from patternmill.results.store import LocalStore, Store
from patternmill.runtime.options import check_number, check_whole
from patternmill.runtime.record import RunRecord
from patternmill.runtime.work import Work

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_VALUES_WORTH_THREADS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Patterns as ids and counts. Labels and measures are only worked out for output.

    `n` is the number of baskets or sequences mined. `data` is that data, while the result still has it.
    """

    store: Store
    labels: Labels
    n: int
    run: RunRecord
    data: Any = None
    #: How many more items the data had. A saved result keeps only the labels that it shows.
    unlisted: int = field(default=0, kw_only=True)

    #: The stored columns: lists of ids (the `sides`), then counts.
    schema: ClassVar[pa.Schema]
    sides: ClassVar[tuple[str, ...]]
    #: What one row is called, in the plural.
    noun: ClassVar[str]

    @property
    def n_items(self) -> int:
        """The distinct items of the data that was mined."""
        return len(self.labels) + self.unlisted

    def ids_of(self, items: Items, option: str) -> Ids:
        return find_ids(self.labels, items, option, "this result" if self.unlisted else "the data")

    @property
    def has_events(self) -> bool:
        """Whether a side is a list of events, as in sequences, and not a set of items."""
        return bool(self.schema.field(self.sides[0]).type != ID_LIST)

    # Measures

    @property
    def shown_measures(self) -> tuple[str, ...]:
        """The columns of the output that follow the sides."""
        return ("count", "support")

    @property
    def known_measures(self) -> tuple[str, ...]:
        """What `sort` and `filter` can go by."""
        return ("count", "support", "length")

    def measure(self, name: str, part: pa.Table) -> Array:
        """One of the known measures for these stored rows."""
        if name == "length":
            return functools.reduce(np.add, (side_ids(part[side]).lengths() for side in self.sides))
        counts: Counts = to_numpy(part["count"])
        return counts if name == "count" else counts / self.n

    # Selecting

    def filter(self, *, include: Items = None, exclude: Items = None, **bounds: float) -> Self:
        """Keep the rows that hold all of `include`, none of `exclude`, and lie within the bounds.

        A bound is `min_` or `max_` and a measure, as in `min_count=20` or `max_length=3`.
        """
        check_keywords(bounds, [f"{end}_{name}" for name in self.known_measures for end in ("min", "max")])
        limits = {name: check_number(name, bound, -np.inf) for name, bound in bounds.items()}
        needed, banned = self.ids_of(include, "include"), self.ids_of(exclude, "exclude")
        keep = functools.partial(self.blank()._passing, needed, banned, limits)
        return replace(self, store=self.store.transform(keep))

    def _passing(self, needed: Ids, banned: Ids, limits: Mapping[str, float], part: pa.Table) -> pa.Table:
        passes = np.ones(len(part), np.bool_)
        for bound, limit in limits.items():
            values = self.measure(bound[4:], part)
            passes &= values >= limit if bound.startswith("min") else values <= limit
        for item in needed:
            passes &= self._holds_any(np.array([item]), part)
        if len(banned):
            passes &= ~self._holds_any(banned, part)
        return part.filter(to_arrow(passes))

    def _holds_any(self, ids: Ids, part: pa.Table) -> Mask:
        sides = [side_ids(part[side]) for side in self.sides]
        held: Mask = np.any([side.row_sums(np.isin(side.values, ids)) for side in sides], axis=0)
        return held

    def sort(self, *by: str, descending: bool = True) -> Self:
        """Sort by these measures, and then canonically: count falling, length rising, labels."""
        for name in by:
            check_choice("measure", name, self.known_measures)
        return replace(
            self, store=self.store.sort(functools.partial(self.blank()._sort_keys, by, descending))
        )

    def _sort_keys(self, by: tuple[str, ...], descending: bool, part: pa.Table) -> pa.Array:
        # Negating, unlike reversing, leaves NaN last.
        chosen = [to_arrow(self.measure(name, part) * (-1 if descending else 1)) for name in by]
        rarity = narrowed(self.n - self.measure("count", part), self.n)
        length = narrowed(self.measure("length", part), UNLIMITED if self.has_events else len(self.labels))
        return joined_key(
            [*chosen, rarity, length, *(ids_key(part[side], len(self.labels)) for side in self.sides)]
        )

    def head(self, count: int = 10) -> Self:
        """The first rows."""
        return replace(self, store=self.store.head(check_whole("head", count, least=0)))

    def holding(self, table: pa.Table) -> Self:
        """A result like this one, of other stored rows."""
        return replace(self, store=LocalStore(table))

    def blank(self) -> Self:
        """This result without its rows or data: light enough to send to every task of a cluster."""
        return replace(self.holding(empty_table(self.schema)), data=None)

    # Output

    def present(self, part: pa.Table, *, dictionary: bool = True) -> pa.Table:
        """Stored rows as users see them. With `dictionary` the ids are not copied."""
        batches = [batch for batch in part.to_batches() if len(batch)]
        batches = batches or [pa.RecordBatch.from_arrays(list(map(single, part.columns)), schema=part.schema)]
        label = _coded if dictionary else _spelt
        columns = {side: label([batch[side] for batch in batches], self.labels) for side in self.sides}
        derived = self._derived(
            [name for name in self.shown_measures if name not in self.schema.names], batches
        )
        columns |= {name: derived[name] if name in derived else part[name] for name in self.shown_measures}
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))

    def _derived(self, names: list[str], batches: list[pa.RecordBatch]) -> dict[str, pa.Array]:
        # One large block gets huge pages, and so fills several times faster than a block for each batch.
        starts = list(itertools.accumulate(map(len, batches), initial=0))
        columns = {name: np.empty(starts[-1], self.measure(name, batches[0][:0]).dtype) for name in names}

        def fill(number: int) -> None:
            rows = slice(starts[number], starts[number + 1])
            self.fill_measures(batches[number], {name: column[rows] for name, column in columns.items()})

        if starts[-1] * len(names) > _VALUES_WORTH_THREADS:
            Work(progress=False).map(fill, range(len(batches)))
        else:
            for number in range(len(batches)):
                fill(number)
        return {name: to_arrow(column) for name, column in columns.items()}

    def fill_measures(self, batch: pa.RecordBatch, columns: dict[str, Array]) -> None:
        """Write each named measure of these stored rows into its column."""
        for name, column in columns.items():
            if name == "support":
                np.divide(to_numpy(batch["count"]), self.n or np.nan, out=column)
            else:
                column[:] = self.measure(name, batch)

    def to_arrow(self) -> pa.Table:
        return self.present(self.store.collect())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> "pd.DataFrame":
        return self.present(self.store.collect(), dictionary=False).to_pandas()

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.present(self.store.collect(), dictionary=False))

    def to_spark(self) -> Any:
        """A Spark DataFrame. A result on a cluster stays there."""
        from patternmill.results.cluster import to_spark

        return to_spark(self)

    def write(self, target: Any, **options: Any) -> None:
        """Write to a file, in the format that its extension names. `pm.load` reads Parquet back."""
        from patternmill.results.storage import write_result

        write_result(self, target, **options)

    def plot(self, *args: Any, **options: Any) -> Any:
        """A Plotly figure."""
        from patternmill.report.plots import plot

        return plot(self, *args, **options)

    def __repr__(self) -> str:
        from patternmill.results.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from patternmill.results.display import as_html

        return as_html(self)

    def __len__(self) -> int:
        return self.store.count()

    def __iter__(self) -> Iterator[Any]:
        """A named tuple for each row, with the columns of `to_arrow()` and tuples of labels."""
        row = _row_type((*self.sides, *self.shown_measures))
        for part in self.store.parts():
            shown = self.present(part, dictionary=False)
            columns = [_as_tuples(single(column)) for column in shown.columns]
            yield from map(row, *columns)

    def __eq__(self, other: object) -> bool:
        """The same rows in the same order, from as many baskets or sequences."""
        if not isinstance(other, type(self)):
            return NotImplemented
        mine, theirs = (result.present(result.store.collect(), dictionary=False) for result in (self, other))
        exact = [*self.sides, "count"]
        return (
            self.n == other.n
            and mine.select(exact).equals(theirs.select(exact))
            and self.store.collect()
            .drop_columns(self.sides)
            .equals(other.store.collect().drop_columns(self.sides))
        )


def side_ids(side: pa.Array | pa.ChunkedArray) -> Ragged:
    """All ids of each row of a side, whether they are one list or a list of events."""
    offsets, values = list_parts(side)
    if pa.types.is_integer(values.type):
        return Ragged(offsets, to_numpy(values))
    events = Ragged.from_arrow(values)
    return Ragged(events.offsets[offsets], events.values)


def _coded(chunks: list[pa.Array], labels: Labels) -> pa.ChunkedArray:
    """The same memory, seen as lists of dictionary-encoded labels."""

    def labelled_type(kind: pa.DataType) -> pa.DataType:
        return (
            pa.dictionary(kind, labels.type)
            if kind == pa.int32()
            else pa.large_list(labelled_type(kind.value_type))
        )

    def view(ids: pa.Array, kind: pa.DataType) -> pa.Array:
        if isinstance(kind, pa.DictionaryType):
            return pa.DictionaryArray.from_buffers(kind, len(ids), ids.buffers(), labels, offset=ids.offset)
        values = [view(ids.values, kind.value_type)]
        return pa.Array.from_buffers(kind, len(ids), ids.buffers()[:2], offset=ids.offset, children=values)

    kind = labelled_type(chunks[0].type)
    return pa.chunked_array([view(chunk, kind) for chunk in chunks], kind)


def _spelt(chunks: list[pa.Array], labels: Labels) -> pa.ChunkedArray:
    """A copy with each id's label in its place."""

    def spell(ids: pa.Array) -> pa.Array:
        if pa.types.is_integer(ids.type):
            return labels.take(ids)
        offsets, values = list_parts(ids)
        return list_array(offsets, spell(values))

    return pa.chunked_array(list(map(spell, chunks)))


def _as_tuples(column: pa.Array) -> list[Any]:
    if not pa.types.is_large_list(column.type):
        return list(column.to_pylist())
    offsets, values = list_parts(column)
    flat, bounds = tuple(_as_tuples(values)), offsets.tolist()
    return list(map(flat.__getitem__, map(slice, bounds, bounds[1:])))


@functools.cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return collections.namedtuple("Row", columns)
