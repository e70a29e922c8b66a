"""Finds, for a rule, the best confidence among the more general rules of a set.

A more general rule has the same consequent and a proper subset of the antecedent. Each consequent has a
trie of antecedents, filled from the shortest up. A rule that a more general one matches in confidence is
left out: wherever it would be found, so would that one. The tries therefore hold the non-redundant rules.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Floats, Words
from patternmill.data.ragged import Ragged
from patternmill.rules.subset_table import (
    UNKNOWN,
    Slots,
    SubsetTable,
    count_of,
    distinct,
    free_slots,
    put,
    scramble,
    with_room,
)
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import stop_requested
from patternmill.runtime.work import Work

NO_RULE = -1.0

_RULES_PER_TASK = 1 << 14
_OWN, _BEST = 0, 1


class _Tries(NamedTuple):
    """Node i is the root of consequent i. `edges` maps a node and an item to a child.

    Bit (item % 64) of hints[node] is set if the node may have a child for the item. `confidences` holds, for
    each node, that of its own rule and the best at or below it.
    """

    edges: Slots
    hints: Words
    confidences: Floats


class _Rules(NamedTuple):
    antecedents: Ragged
    roots: Counts
    confidences: Floats


class GeneralRules:
    """An index of a set of rules. `redundant` marks those that a more general one matches in confidence."""

    def __init__(self, antecedents: Ragged, consequents: Ragged, confidences: Floats, work: Work) -> None:
        first, roots = distinct(consequents)
        self._n_nodes = int(np.count_nonzero(first))
        self._roots = SubsetTable()
        self._roots.add(consequents.take(first), np.arange(self._n_nodes))
        self._tries = _Tries(free_slots(0), np.empty(0, np.uint64), np.empty((0, 2)))
        self._grow(self._n_nodes)

        rules, lengths = _Rules(antecedents, roots, confidences), antecedents.lengths()
        longest = int(lengths.max(initial=0))
        by_length = np.argsort(lengths.astype(np.min_scalar_type(longest)), kind="stable")
        self.redundant = np.zeros(len(roots), np.bool_)
        for level in np.split(by_length, np.cumsum(np.bincount(lengths))[:-1]):
            matched = self._search(rules, level, longest, True, work) != NO_RULE
            self.redundant[level] = matched
            self._insert(rules, level[~matched], longest, work)

    def best_confidences(self, antecedents: Ragged, consequents: Ragged, work: Work) -> Floats:
        """For each of any rules, the highest confidence of a more general one in the set, or NO_RULE."""
        rules = _Rules(antecedents, self._roots.find(consequents), np.zeros(antecedents.n_rows))
        longest = int(antecedents.lengths().max(initial=0))
        return self._search(rules, np.arange(antecedents.n_rows), longest, False, work)

    def _search(self, rules: _Rules, rows: Counts, longest: int, any_will_do: bool, work: Work) -> Floats:
        found = np.empty(len(rows))

        def search(start: int) -> None:
            span, stack = slice(start, start + _RULES_PER_TASK), np.empty((longest + 1, 2), np.int64)
            _search(self._tries, rules, rows[span], any_will_do, stack, found[span], work.stop)

        work.map(search, range(0, len(rows), _RULES_PER_TASK))
        return found

    def _insert(self, rules: _Rules, rows: Counts, longest: int, work: Work) -> None:
        while len(rows):
            work.check()
            self._grow(self._n_nodes + longest)
            done, self._n_nodes = _insert(self._tries, self._n_nodes, rules, rows)
            rows = rows[done:]

    def _grow(self, n_nodes: int) -> None:
        edges, hints, confidences = self._tries
        if n_nodes > len(hints):
            more = max(2 * n_nodes, _RULES_PER_TASK) - len(hints)
            self._tries = _Tries(
                with_room(edges, len(hints) + more),
                np.concatenate([hints, np.zeros(more, np.uint64)]),
                np.concatenate([confidences, np.full((more, 2), NO_RULE)]),
            )


@inline
def _edge(node: int, item: int) -> tuple[int, int]:
    """A key for the slots. It is exact: both numbers are in it whole."""
    key = node << 32 | np.int64(item) << 1
    return scramble(np.uint64(key)), key  # type: ignore[return-value]


@inline
def _hint(item: int) -> np.uint64:
    return np.uint64(1) << np.uint64(item & 63)


@kernel
def _insert(tries: _Tries, n_nodes: int, rules: _Rules, rows: Counts) -> tuple[int, int]:
    """Insert rules while the nodes last. Returns how many, and the number of nodes then."""
    offsets = rules.antecedents.offsets
    for done in range(len(rows)):
        row = rows[done]
        items = rules.antecedents.values[offsets[row] : offsets[row + 1]]
        if n_nodes + len(items) > len(tries.hints):
            return done, n_nodes
        node, confidence = rules.roots[row], rules.confidences[row]
        for item in items:
            home, check = _edge(node, item)
            tries.hints[node] |= _hint(item)
            n_nodes += put(tries.edges, home, check, n_nodes)
            node = count_of(tries.edges, home, check)
            if confidence > tries.confidences[node, _BEST]:
                tries.confidences[node, _BEST] = confidence
        tries.confidences[node, _OWN] = confidence
    return len(rows), n_nodes


@helper
def _best_above(tries: _Tries, rules: _Rules, row: int, any_will_do: bool, stack: Counts) -> float:
    """Walk the nodes that spell proper subsets of the antecedent, and have enough confidence below them."""
    items = rules.antecedents.values[rules.antecedents.offsets[row] : rules.antecedents.offsets[row + 1]]
    enough, best = rules.confidences[row], NO_RULE
    node, position, depth = rules.roots[row], 0, 0
    while node != UNKNOWN:
        if position < len(items) and depth < len(items) - 1:
            item = items[position]
            position += 1
            if tries.hints[node] & _hint(item):
                home, check = _edge(node, item)
                child = count_of(tries.edges, home, check)
                if child != UNKNOWN and tries.confidences[child, _BEST] >= enough:
                    if tries.confidences[child, _OWN] >= enough:
                        enough = best = tries.confidences[child, _OWN]
                        if any_will_do:
                            break
                    stack[depth, 0], stack[depth, 1] = node, position
                    node, depth = child, depth + 1
        elif depth == 0:
            break
        else:
            depth -= 1
            node, position = stack[depth, 0], stack[depth, 1]
    return best


@kernel
def _search(
    tries: _Tries, rules: _Rules, rows: Counts, any_will_do: bool, stack: Counts, found: Floats, stop: Bytes
) -> None:
    """For these rules, the best confidence of a more general one that reaches their own, or NO_RULE."""
    for number in range(len(rows)):
        if stop_requested(stop):
            return
        found[number] = _best_above(tries, rules, rows[number], any_will_do, stack)
