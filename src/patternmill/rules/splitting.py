"""The generator: splits itemsets into the two sides of rules.

For each itemset it walks the consequents depth first, moving one item at a time out of the antecedent.
The antecedent's count can only rise on the way, so below a rule that lacks confidence all rules do.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Bytes, Counts, Ids, to_arrow, to_numpy
from patternmill.data.ragged import Ragged
from patternmill.rules.measures import COUNTS
from patternmill.rules.query import CONSEQUENT, EITHER, RuleSearch
from patternmill.rules.result import SIDES, Rules
from patternmill.rules.subset_table import (
    UNKNOWN,
    Slots,
    SubsetTable,
    count_of,
    fingerprint,
    item_key,
    sets_and_counts,
)
from patternmill.runtime.arena import Arena
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.work import Work

NO_LIMIT = 2**62
_RULE_BYTES, _ITEM_BYTES = 40, 4
_BATCH_RULES, _BATCH_ITEMS = 1 << 17, 1 << 20
_STEPS_PER_CALL = 1 << 21

# The places of `_Walk.state`.
_ROW, _DEPTH, _MOVABLE, _FIXED, _WRITTEN, _RULES_LEFT, _BYTES_LEFT = range(7)
_NOT_BEGUN = -1


class _Walk(NamedTuple):
    """Where the walk stands, so that it can pause and go on.

    The consequent is the items that must be in it, and those at the positions movable[chosen[1..depth]].
    Both kinds are flagged in `moved`. prints[d] is the antecedent's fingerprint at depth d, and
    prints[-1] is the itemset's.
    """

    state: Counts
    movable: Counts
    chosen: Counts
    moved: Bytes
    prints: Counts


class _Batch(NamedTuple):
    """Room for rules, in the order of their stored columns."""

    antecedents: Ragged
    consequents: Ragged
    counts: Counts
    antecedent_counts: Counts
    consequent_counts: Counts


class Output:
    """The memory that one thread writes rules into. Tasks pass it on, so their batches lie side by side."""

    def __init__(self, work: Work) -> None:
        self._sides = [(Arena(np.int64, work), Arena(np.int32, work)) for _ in SIDES]
        self._counts = [Arena(np.int64, work) for _ in COUNTS]

    def room(self, longest: int) -> _Batch:
        left, right = (
            Ragged(offsets.room(2, _BATCH_RULES + 1), values.room(longest + 1, _BATCH_ITEMS))
            for offsets, values in self._sides
        )
        return _Batch(left, right, *(arena.room(1, _BATCH_RULES) for arena in self._counts))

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
        state = np.array([0, _NOT_BEGUN, 0, 0, 0, *allowance], np.int64)
        movable, chosen = np.empty((2, self._longest + 1), np.int64)
        prints = np.empty((self._longest + 2, 2), np.int64)
        self._walk = _Walk(state, movable, chosen, np.empty(self._longest, np.uint8), prints)

    @property
    def row(self) -> int:
        return int(self._walk.state[_ROW])

    @property
    def left(self) -> Allowance:
        return Allowance(*self._walk.state[_RULES_LEFT:].tolist())

    @property
    def spent(self) -> bool:
        return min(self.left) < 0

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        while self.row < len(self._counts) and not self.spent:
            self._work.check()
            room = self._output.room(self._longest)
            _split(self._sets, self._counts, self._table.slots, self._search, self._survey, self._walk, room)
            if written := int(self._walk.state[_WRITTEN]):
                yield self._output.take(written)


def rule_batches(
    itemsets: pa.Table | pa.RecordBatch,
    table: SubsetTable,
    search: RuleSearch,
    work: Work,
    output: Output | None = None,
) -> Iterator[pa.RecordBatch]:
    """The rules of these itemsets. `table` must hold every side that `unknown_sides` asks for."""
    for batch in Splitter(itemsets, table, search, work, output=output):
        if any(to_numpy(batch[f"{side}_count"]).min() == UNKNOWN for side in SIDES):
            raise AssertionError("The table lacks the count of a rule's side.")
        yield batch


def unknown_sides(survey: Splitter) -> Iterator[Ragged]:
    """The sides, with repeats, that a survey misses. Once they are added, a new survey may ask for more."""
    for batch in survey:
        for side in SIDES:
            unknown = batch[side].filter(to_arrow(to_numpy(batch[f"{side}_count"]) == UNKNOWN))
            yield Ragged.from_arrow(unknown)


@inline
def _lacks_confidence(count: int, antecedent_count: int, search: RuleSearch) -> bool:
    return antecedent_count != UNKNOWN and count / antecedent_count < search.min_confidence


@helper
def _begin(items: Ids, count: int, slots: Slots, search: RuleSearch, walk: _Walk) -> bool:
    """Set the walk at the root of an itemset, unless it can give no rule.

    An item is movable if it may stand on either side, and its move alone leaves enough confidence.
    """
    if len(items) < 2:
        return False
    home, check = fingerprint(items)
    walk.prints[-1, 0], walk.prints[-1, 1] = home, check
    n_fixed = 0
    for position in range(len(items)):
        role = search.roles[np.uint32(items[position])]
        if role == 0:
            return False
        walk.moved[position] = role == CONSEQUENT
        if role == CONSEQUENT:
            key = item_key(items[position])
            home, check, n_fixed = home - key[0], check - key[1], n_fixed + 1
    if n_fixed == len(items) or n_fixed > search.max_consequent:
        return False
    n_movable = 0
    if n_fixed < min(search.max_consequent, len(items) - 1):
        for position in range(len(items)):
            if search.roles[np.uint32(items[position])] == EITHER:
                key = item_key(items[position])
                walk.movable[n_movable] = position
                n_movable += not _lacks_confidence(
                    count, count_of(slots, home - key[0], check - key[1]), search
                )
    walk.prints[0, 0], walk.prints[0, 1], walk.chosen[0] = home, check, -1
    walk.state[_MOVABLE], walk.state[_FIXED] = n_movable, n_fixed
    return True


@inline
def _advance(items: Ids, depth: int, descend: bool, walk: _Walk) -> int:
    """Go to the first consequent below this one, or else the next beside or above. Returns its depth."""
    following = walk.chosen[depth] + 1
    if descend and following < walk.state[_MOVABLE]:
        depth += 1
    else:
        while True:
            if depth == 0:
                return _NOT_BEGUN
            walk.moved[walk.movable[walk.chosen[depth]]] = 0
            following = walk.chosen[depth] + 1
            if following < walk.state[_MOVABLE]:
                break
            depth -= 1
    position = walk.movable[following]
    key = item_key(items[position])
    walk.chosen[depth], walk.moved[position] = following, 1
    walk.prints[depth, 0] = walk.prints[depth - 1, 0] - key[0]
    walk.prints[depth, 1] = walk.prints[depth - 1, 1] - key[1]
    return depth


@inline
def _write(items: Ids, moved: Bytes, counts: tuple[int, int, int], room: _Batch, rule: int) -> None:
    """Every item is written to both sides, and only its own side moves on: there is no branch to miss."""
    left, right = np.uint64(room.antecedents.offsets[rule]), np.uint64(room.consequents.offsets[rule])
    for position in range(len(items)):
        room.antecedents.values[left] = room.consequents.values[right] = items[position]
        left += np.uint64(1 - moved[position])
        right += np.uint64(moved[position])
    room.antecedents.offsets[rule + 1], room.consequents.offsets[rule + 1] = left, right
    room.counts[rule], room.antecedent_counts[rule], room.consequent_counts[rule] = counts


@kernel
def _split(
    sets: Ragged, counts: Counts, slots: Slots, search: RuleSearch, survey: bool, walk: _Walk, room: _Batch
) -> None:
    """Walk on until the itemsets end, the room is full, the allowance is spent or the steps are used up."""
    state = walk.state
    row, depth, written, steps = state[_ROW], state[_DEPTH], 0, 0
    left, right = room.antecedents, room.consequents
    left.offsets[0] = right.offsets[0] = 0
    most_rules = min(len(left.offsets) - 1, len(room.counts))  # both sides, and all counts, fill in step
    while row < len(counts) and steps < _STEPS_PER_CALL and written < most_rules:
        items, count = sets.values[sets.offsets[row] : sets.offsets[row + 1]], counts[row]
        if min(len(left.values) - left.offsets[written], len(right.values) - right.offsets[written]) < len(
            items
        ):
            break
        if depth == _NOT_BEGUN:
            steps += len(items)
            if not _begin(items, count, slots, search, walk):
                row += 1
                continue
            depth = 0
        steps += 1
        size = state[_FIXED] + depth
        descend = size < min(search.max_consequent, len(items) - 1)
        if size > 0:
            home, check = walk.prints[depth, 0], walk.prints[depth, 1]
            antecedent_count = count_of(slots, home, check)
            if _lacks_confidence(count, antecedent_count, search):
                descend = False
            else:
                consequent_count = count_of(slots, walk.prints[-1, 0] - home, walk.prints[-1, 1] - check)
                known = antecedent_count != UNKNOWN and consequent_count != UNKNOWN
                descend &= antecedent_count != UNKNOWN
                passes = known and (
                    search.min_lift == 0
                    or count * search.n / (float(antecedent_count) * consequent_count) >= search.min_lift
                )
                state[_RULES_LEFT] -= passes
                state[_BYTES_LEFT] -= passes * (_RULE_BYTES + _ITEM_BYTES * len(items))
                if min(state[_RULES_LEFT], state[_BYTES_LEFT]) < 0:
                    break
                if not known or (passes and not survey):
                    _write(items, walk.moved, (count, antecedent_count, consequent_count), room, written)
                    written += 1
        depth = _advance(items, depth, descend, walk)
        row += depth == _NOT_BEGUN
    state[_ROW], state[_DEPTH], state[_WRITTEN] = row, depth, written
