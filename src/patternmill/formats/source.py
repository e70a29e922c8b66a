"""What every reader gives: raw columns, in pieces that can be read anywhere."""

import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import pyarrow as pa

from patternmill.data.arrays import single
from patternmill.errors import InputError, OptionError, suggestion
from patternmill.formats.cells import folded
from patternmill.formats.columns import decoded
from patternmill.runtime.wording import printable

Outcome = TypeVar("Outcome")

#: About how much input goes into one batch.
BATCH_BYTES = 1 << 21
SAMPLE_ROWS = 1000
#: The one column of a source that has no header.
ITEMS = "items"

_MOST_LISTED = 30


class BadRow(InputError):
    """A row of a batch cannot be read. Thrown into the batch's reader, which knows where it came from."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


class PlacedRow(InputError):
    """A bad row, with the place where it stands."""


@contextlib.contextmanager
def locating(place_of: Callable[[int], str]) -> Iterator[None]:
    """Wraps a reader's `yield`, to say where a bad row of that batch is."""
    try:
        yield
    except BadRow as bad:
        raise PlacedRow(f"{place_of(bad.row)}: {bad}") from None


def map_batches(
    function: Callable[[pa.RecordBatch], Outcome], batches: Iterator[pa.RecordBatch]
) -> Iterator[Outcome]:
    for batch in batches:
        try:
            outcome = function(batch)
        except BadRow as bad:
            if hasattr(batches, "throw"):
                batches.throw(bad)
            raise
        yield outcome


class Piece(NamedTuple):
    """A run of a source's rows. `read` can be pickled, and `size` estimates its bytes."""

    read: Callable[[], Iterator[pa.RecordBatch]]
    size: int = 0


class Source(ABC):
    """A table whose cells are not yet cleaned. A batch may hold a column as a dictionary."""

    #: What messages call it.
    name: str
    schema: pa.Schema
    #: Estimated bytes, uncompressed.
    size: int = 0
    #: The files that it reads.
    files: tuple[str, ...] = ()
    #: Text from a file is trimmed and normalised. Text from memory or a database is taken as it is.
    from_file: bool = False
    #: The layout, where the source itself settles it.
    layout: str | None = None
    #: What stands above each column, if not its name: names are text, and never blank or repeated.
    headings: Sequence[object] | None = None
    #: The separator of a text file, which hints at its decimal mark.
    separator: str | None = None
    #: The columns that name the rows of a data frame, and so hold no items.
    index: tuple[str, ...] = ()

    @abstractmethod
    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        """About `n` pieces that hold these columns of every row once, in order."""

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for piece in self.pieces(1, columns):
            yield from piece.read()

    def survey(
        self, columns: Sequence[str], summarise: Callable[[pa.RecordBatch], Outcome]
    ) -> Iterator[Outcome]:
        """A small summary of each batch, made where the rows are."""
        return map_batches(summarise, self.batches(columns))

    def sample(self, columns: Sequence[str]) -> list[pa.Array]:
        """The first rows of these columns."""
        for batch in filter(len, self.batches(columns)):
            return [decoded(single(batch[name].slice(0, SAMPLE_ROWS))) for name in columns]
        return [pa.nulls(0, self.type_of(name)) for name in columns]

    def type_of(self, column: str) -> pa.DataType:
        kind = self.schema.field(column).type
        return kind.value_type if pa.types.is_dictionary(kind) else kind

    def heading_of(self) -> dict[str, object]:
        return dict(zip(self.schema.names, self.headings or self.schema.names, strict=True))

    def find(self, wanted: object, option: str) -> str:
        """The column that an option names, whatever its case or the spaces around it."""
        headings = self.heading_of()
        found = (
            [name for name, heading in headings.items() if heading == wanted]
            or [name for name, heading in headings.items() if folded(heading) == folded(wanted)]
            or [name for name in headings if name == wanted]
        )
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns called {wanted!r}. Rename all but one.")
        if not found:
            is_uncut = self.separator is not None and len(headings) == 1
            raise InputError(
                f"{self.name} has no column {wanted!r} (given as {option})."
                f"{suggestion(wanted, headings)} Its columns are: {self.listed()}."
                + (' If that is several, set separator="...".' if is_uncut else "")
            )
        return found[0]

    def find_all(self, wanted: object, option: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.find(name, option) for name in column_names(wanted, option)))

    def listed(self) -> str:
        names = [printable(name[:60]) for name in self.schema.names]
        more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
        return ", ".join(names[:_MOST_LISTED]) + more


def column_names(given: object, option: str) -> tuple[object, ...]:
    """The columns that an option names: none, one or several."""
    if given is None or isinstance(given, str | int):
        return () if given is None else (given,)
    if not hasattr(given, "__iter__"):
        raise OptionError(f"{option} must name a column or several, not {given!r}.")
    return tuple(given)


def unique_names(headings: Sequence[object]) -> list[str]:
    """A blank heading is named for its place, and a repeated one gets its place added."""
    names: dict[str, None] = {}
    for place, heading in enumerate(headings, 1):
        name = str(heading) or f"column {place}"
        while name in names:
            name = f"{name} ({place})"
        names[name] = None
    return list(names)


def even_ranges(total: int, n: int) -> list[tuple[int, int]]:
    """At most `n` ranges, and at least one, that cover 0 to `total`."""
    n = max(min(n, total), 1)
    return list(itertools.pairwise(total * step // n for step in range(n + 1)))
