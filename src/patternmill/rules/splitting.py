"""Drives the generator through itemsets, and turns what it writes into batches of stored rules."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import to_arrow, to_numpy
from patternmill.data.ragged import Ragged
from patternmill.rules.measures import COUNTS
from patternmill.rules.query import RuleSearch
from patternmill.rules.result import SIDES, Rules
from patternmill.rules.subset_table import UNKNOWN, SubsetTable, sets_and_counts
from patternmill.rules.walk import Room, Walk, split
from patternmill.runtime.arena import Arena
from patternmill.runtime.vectors import IDS_A_BLOCK
from patternmill.runtime.work import Work

NO_LIMIT = 2**62
_BATCH_RULES, _BATCH_ITEMS = 1 << 17, 1 << 20


class Output:
    """The memory that one thread writes rules into. Tasks pass it on, so their batches lie side by side."""

    def __init__(self, work: Work) -> None:
        self._sides = [(Arena(np.int64, work), Arena(np.int32, work)) for _ in SIDES]
        self._counts = [Arena(np.int64, work) for _ in COUNTS]

    def room(self, longest: int) -> Room:
        left, right = (
            Ragged(offsets.room(2, _BATCH_RULES + 1), values.room(longest + IDS_A_BLOCK, _BATCH_ITEMS))
            for offsets, values in self._sides
        )
        return Room(left, right, *(arena.room(1, _BATCH_RULES) for arena in self._counts))

    def take(self, n_rules: int) -> pa.RecordBatch:
        columns = []
        for offsets, values in self._sides:
            bounds = offsets.take(n_rules + 1)
            columns.append(Ragged(bounds, values.take(int(bounds[-1]))).to_arrow())
        columns += [to_arrow(arena.take(n_rules)) for arena in self._counts]
        return pa.RecordBatch.from_arrays(columns, schema=Rules.schema)


class Allowance(NamedTuple):
    """How many rules a walk may still find, and how many bytes they may take."""

    rules: int = NO_LIMIT
    bytes: int = NO_LIMIT


class Splitter:
    """One walk over a part of the itemsets. Iterating gives batches of stored rule rows.

    A rule with a side that the table lacks is given with the count UNKNOWN, whether or not it would pass,
    and is not walked below. With `survey`, only those rules are given. The walk ends early, `spent`, in the
    `row` whose rules go past the allowance. The table may grow between two batches.
    """

    def __init__(
        self,
        itemsets: pa.Table | pa.RecordBatch,
        table: SubsetTable,
        search: RuleSearch,
        work: Work,
        survey: bool = False,
        allowance: Allowance = Allowance(),  # noqa: B008
        output: Output | None = None,
    ) -> None:
        self._output = output or Output(work)
        self._sets, self._counts = sets_and_counts(itemsets)
        self._table, self._search, self._work, self._survey = table, search, work, survey
        self._longest = int(self._sets.lengths().max(initial=0))
        self._walk = Walk.start(self._longest, *allowance)

    @property
    def row(self) -> int:
        return int(self._walk.cursor[0]["row"])

    @property
    def left(self) -> Allowance:
        cursor = self._walk.cursor[0]
        return Allowance(int(cursor["rules_left"]), int(cursor["bytes_left"]))

    @property
    def spent(self) -> bool:
        return min(self.left) < 0

    @property
    def missed(self) -> bool:
        """Whether a side so far was UNKNOWN."""
        return bool(self._walk.cursor[0]["missed"])

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        while self.row < len(self._counts) and not self.spent:
            self._work.check()
            self._walk, room = self._walk.with_room(), self._output.room(self._longest)
            slots = self._table.slots
            if written := split(
                self._sets, self._counts, slots, self._search, self._survey, self._walk, room
            ):
                yield self._output.take(written)


def rule_batches(
    itemsets: pa.Table | pa.RecordBatch,
    table: SubsetTable,
    search: RuleSearch,
    work: Work,
    output: Output | None = None,
) -> Iterator[pa.RecordBatch]:
    """The rules of these itemsets. `table` must hold every side that `unknown_sides` asks for."""
    splitter = Splitter(itemsets, table, search, work, output=output)
    for batch in splitter:
        if splitter.missed:
            raise AssertionError("The table lacks the count of a rule's side.")
        yield batch


def unknown_sides(survey: Iterable[pa.RecordBatch]) -> Iterator[Ragged]:
    """The sides, with repeats, that a survey misses. Once they are added, a new survey may ask for more."""
    for batch in survey:
        for side in SIDES:
            unknown = batch[side].filter(to_arrow(to_numpy(batch[f"{side}_count"]) == UNKNOWN))
            yield Ragged.from_arrow(unknown)
