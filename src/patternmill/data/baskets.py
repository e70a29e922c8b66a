"""Baskets in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Counts, list_array, list_parts, offsets_of, single, to_arrow, to_numpy
from patternmill.data.labels import Labels, encode
from patternmill.data.python_lists import encode_lists
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError
from patternmill.runtime.work import Work

MOST_ROWS = 2**31 - 1


@dataclass(frozen=True)
class Origin:
    """What a reader found. `files` are never overwritten by a result of this data."""

    layout: str = "lists"
    files: tuple[str, ...] = ()
    rows_left_out: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Baskets:
    """Row b of `rows` holds the distinct ids of basket b, rising; `labels[id]` is an item's label.

    `ids` names each basket, if the source did.
    """

    rows: Ragged
    labels: Labels
    ids: pa.Array | None = None
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        if len(self) > MOST_ROWS:
            raise InputError(f"At most {MOST_ROWS:,} baskets fit in memory. Use scan_baskets for more.")

    @classmethod
    def from_arrow(cls, lists: pa.Array | pa.ChunkedArray) -> "Baskets":
        """From a column of lists of labels. A null list is an empty basket."""
        if lists.null_count or not (pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)):
            lists = _plain_lists(single(lists))
        offsets, items = list_parts(lists)
        codes, ids, labels = encode(items)
        return cls(Ragged(offsets, codes).recode(ids), labels)

    @classmethod
    def from_lists(cls, baskets: Iterable[Iterable[Any]], work: Work | None = None) -> "Baskets":
        """From Python lists, tuples or sets of labels."""
        rows = baskets if isinstance(baskets, list) else list(baskets)
        try:
            encoded = encode_lists(rows)
            if encoded is None:
                rows = [_as_list(row, number) for number, row in enumerate(rows)]
                encoded = encode_lists(rows)
            if encoded is None:
                return cls.from_arrow(pa.array(rows or [[]], from_pandas=True)[: len(rows)])
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            raise InputError(
                f"Items must all be text, or all be numbers of up to 64 bits: {error}"
            ) from error
        codes, ids, labels = encoded
        return cls(codes.recode(ids, work), labels)

    def __len__(self) -> int:
        return self.rows.n_rows

    def __iter__(self) -> Iterator[list[Any]]:
        yield from self.to_arrow().to_pylist()

    def __repr__(self) -> str:
        return f"<Baskets: {len(self):,} baskets of {self.n_items:,} items>"

    @property
    def n_items(self) -> int:
        return len(self.labels)

    def item_counts(self) -> Counts:
        """For each id, the number of baskets that hold it."""
        return self.rows.value_counts(self.n_items)

    def to_arrow(self) -> pa.LargeListArray:
        """A list of labels for each basket."""
        return list_array(self.rows.offsets, self.labels.take(to_arrow(self.rows.values)))


def _as_list(row: object, number: int) -> list[Any]:
    if row is None:
        return []
    if isinstance(row, str | bytes | dict) or not isinstance(row, Iterable):
        raise InputError(f"Basket {number} must be a list of items, not {row!r}.")
    return row.tolist() if isinstance(row, np.ndarray) else list(row)


def _plain_lists(lists: pa.Array) -> pa.LargeListArray:
    lengths = np.where(to_numpy(lists.is_valid()), to_numpy(pc.list_value_length(lists)), 0)
    return list_array(offsets_of(lengths), pc.list_flatten(lists))
