"""The verbs that hold a result's patterns against data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, list_array, single, to_arrow
from patternmill.data.baskets import Baskets
from patternmill.data.ragged import Ragged
from patternmill.errors import OptionError, TooManyPatterns, check_choice
from patternmill.results.base import Result
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Work

if TYPE_CHECKING:
    import scipy.sparse

_BYTES_PER_MATCH = 12  # its position, and that again in the form that is handed over


@dataclass(frozen=True, eq=False, repr=False)
class MatchedResult(Result):
    """A result whose patterns can be looked for in data: what was mined, or new data."""

    def holders(self, data: Any = None, *, side: str | None = None) -> pa.LargeListArray:
        """For each row, the ids of the baskets or sequences that hold it; their positions if they have none.

        `data` defaults to what was mined. With `side`, only that side of a rule need be held.
        """
        matched, holders = self._match(data, side, "holders")
        positions = to_arrow(holders.values)
        ids = positions if matched.ids is None else single(matched.ids.take(positions))
        return list_array(holders.offsets, ids)

    def features(self, data: Any = None, *, side: str | None = None) -> "scipy.sparse.csr_array":
        """A sparse boolean matrix with a row for each basket or sequence, and a column for each pattern."""
        import scipy.sparse

        matched, holders = self._match(data, side, "features")
        offsets, columns = holders.transpose(len(matched))
        index = np.int32 if len(columns) < 2**31 else np.int64  # scikit-learn takes 32-bit indices only
        cells = (np.ones(len(columns), np.bool_), columns, offsets.astype(index))
        return scipy.sparse.csr_array(cells, shape=(len(matched), holders.n_rows))

    def _match(self, data: Any, side: str | None, verb: str) -> tuple[Any, Ragged]:
        if side is not None:
            check_choice("side", side, self.sides)
        if data is None and self.data is None:
            raise OptionError(f"This result no longer has its data. Pass it, as in {verb}(data).")
        work = Work()
        return work.run(lambda: self._holders(self.data if data is None else data, side, work), "Matching")

    def _holders(self, data: Any, side: str | None, work: Work) -> tuple[Any, Ragged]:
        """The data in memory, and for each pattern the positions, rising, of the rows that hold it."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class BasketResult(MatchedResult):
    """A result whose sides are sets of items. A basket holds a rule when it holds both sides."""

    def _holders(self, data: Any, side: str | None, work: Work) -> tuple[Baskets, Ragged]:
        from patternmill.results.holders import HolderIndex

        baskets, rows = baskets_in_memory(data, work), self.store.collect()
        sets = joined([Ragged.from_arrow(rows[name]) for name in self.sides if side in (None, name)])
        index = HolderIndex(baskets, self.labels, sets.values, work)
        counts = index.count(sets, work)
        check_room(counts, work)
        return baskets, index.holders(sets, counts, work)


def baskets_in_memory(data: Any, work: Work) -> Baskets:
    """Anything that `mine_itemsets` takes."""
    if isinstance(data, Baskets):
        return data
    from patternmill.formats.baskets import as_baskets

    baskets = as_baskets(data, work)
    return baskets if isinstance(baskets, Baskets) else baskets.read(work)


def joined(sides: list[Ragged]) -> Ragged:
    """Row by row, the ids of the first side and then those of the second, if there is one."""
    if len(sides) == 1:
        return sides[0]
    first, second = sides
    places = np.repeat(first.offsets[1:], second.lengths())
    return Ragged(first.offsets + second.offsets, np.insert(first.values, places, second.values))


def check_room(counts: Counts, work: Work) -> None:
    """Refuse to list more holders than fit in memory."""
    if (matches := int(counts.sum())) * _BYTES_PER_MATCH > work.memory_limit:
        raise TooManyPatterns(
            f"These patterns match the data {matches:,} times, which does not fit the memory limit of "
            f"{format_size(work.memory_limit)}. Keep fewer with filter() or head(), or pass less data."
        )
