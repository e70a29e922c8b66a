"""A column of sequential patterns as arrays."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, list_array, list_parts, single, to_arrow
from patternmill.data.ragged import ID_LIST, Ragged

PATTERN = pa.large_list(ID_LIST)


class Patterns(NamedTuple):
    """Pattern p is the rows offsets[p]:offsets[p + 1] of `events`."""

    offsets: Counts
    events: Ragged

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray) -> "Patterns":
        """From lists of events, or from lists of ids: patterns of one event."""
        if column.type == ID_LIST:
            return cls(np.arange(len(column) + 1), Ragged.from_arrow(column))
        offsets, events = list_parts(column)
        return cls(offsets, Ragged.from_arrow(events))

    @classmethod
    def from_steps(cls, steps: Ragged) -> "Patterns":
        starts = np.flatnonzero(steps.values >= 0)
        events = Ragged(np.append(starts, len(steps.values)), np.maximum(steps.values, ~steps.values))
        return cls(np.searchsorted(starts, steps.offsets), events)

    def to_arrow(self) -> pa.LargeListArray:
        return list_array(self.offsets, self.events.to_arrow())

    def items(self) -> Ragged:
        """Each pattern's ids, whatever their events."""
        return Ragged(self.events.offsets[self.offsets], self.events.values)

    def steps(self) -> Ragged:
        """Each pattern as one list, in which ~id joins the event before it: (a)(b c) is a, b, ~c."""
        offsets, ids = self.items()
        joins = np.ones(len(ids) + 1, np.bool_)
        joins[self.events.offsets] = False
        return Ragged(offsets, np.where(joins[:-1], ~ids, ids))

    def take(self, rows: Array) -> "Patterns":
        return Patterns.from_arrow(self.to_arrow().take(to_arrow(rows)))

    def split_last(self) -> tuple["Patterns", Ragged]:
        """Each pattern without its last event, and that event."""
        is_last = np.zeros(self.events.n_rows, np.bool_)
        is_last[self.offsets[1:] - 1] = True
        prefixes = Patterns(self.offsets - np.arange(len(self.offsets)), self.events.take(~is_last))
        return prefixes, self.events.take(is_last)

    def followed_by(self, last: Ragged) -> "Patterns":
        """Each pattern with one more event."""
        n_events = self.events.n_rows
        order = np.insert(np.arange(n_events), self.offsets[1:], np.arange(n_events, n_events + last.n_rows))
        events = single(pa.chunked_array([self.events.to_arrow(), last.to_arrow()])).take(to_arrow(order))
        return Patterns(self.offsets + np.arange(len(self.offsets)), Ragged.from_arrow(events))
