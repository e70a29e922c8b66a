"""Planning shards: which roots each owns, and which roots are too heavy for one task."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Ids
from patternmill.data.query import Search
from patternmill.errors import EngineError
from patternmill.itemsets.jobs.routing import (
    DROP,
    FIRST_CHILD,
    ITEM_BYTES,
    KEEP,
    NOT_SURVEYED,
    ROW_BYTES,
    Routes,
)
from patternmill.runtime.memory import format_size

_SURVEY_CELL_BYTES = 16
#: Tasks are not held to less, whatever their limit: shards that small would be all overhead.
_LEAST_TABLE_BYTES = 1 << 24


class Shard(NamedTuple):
    """Mines the itemsets that are `prefix` and `shortest` or more others, the lowest of which is a root."""

    prefix: Ids
    roots: Ids
    shortest: int


@dataclass(eq=False)
class Node:
    """The baskets that hold a prefix. Until they are surveyed, `items` are those of the parent."""

    prefix: tuple[int, ...]
    #: The ranks that are frequent in these baskets, rising; those from `first_root` on can be roots.
    items: Ids
    first_root: int
    surveyed: bool = False
    count: int = 0
    size: int = 0
    #: For each of `items`, its count and a bound on the bytes that its rows take in a task.
    counts: Counts = field(default_factory=lambda: np.empty(0, np.int64))
    sizes: Counts = field(default_factory=lambda: np.empty(0, np.int64))
    children: dict[int, int] = field(default_factory=dict)


class ShardPlan:
    """A tree of prefixes, grown by surveys until each root left in it fits half a task."""

    def __init__(self, n_ranks: int, include: Ids, search: Search, task_memory: int) -> None:
        self.n_ranks = n_ranks
        self.whole = search.kind in ("closed", "maximal")
        self.nodes = [
            Node(tuple(include.tolist()), np.setdiff1d(np.arange(n_ranks, dtype=np.int32), include), 0)
        ]
        self._search = search
        self._room = task_memory
        self._table_bytes = max(task_memory // 4, _LEAST_TABLE_BYTES)

    def unsurveyed(self) -> list[Node]:
        """The nodes for the next survey: as many as a mapper has room to count under."""
        most = self._table_bytes // (_SURVEY_CELL_BYTES * (self.n_ranks + 1))
        return [node for node in self.nodes if not node.surveyed][: max(most, 1)]

    def settle(self, node: Node, counts: Counts, sizes: Counts, spare_bytes: int | None = None) -> None:
        """Take in the survey of a node, by rank and last of the node itself, and split its heavy roots.

        If its shards would take more than `spare_bytes`, all roots are split: a survey then finds the
        frequent pairs, and in sparse data few items of a suffix are frequent beside its root.
        """
        node.surveyed, node.count = True, int(counts[-1])
        node.items = node.items[counts[node.items] >= self._search.min_count]
        node.counts, widths = counts[node.items], np.arange(len(node.items), 0, -1)
        widths = np.full_like(widths, len(widths)) if self.whole else widths
        node.sizes = np.minimum(sizes[node.items], _most_bytes(node.counts, widths))
        filtered = ROW_BYTES * node.count + ITEM_BYTES * int(node.counts.sum())
        node.size = min(
            int(sizes[-1]), filtered, int(_most_bytes(counts[-1:], np.array([len(widths) + 1]))[0])
        )
        if node.size <= self._room:
            return
        roots = self._roots(node)
        pairs_fit = _SURVEY_CELL_BYTES * len(roots) * (self.n_ranks + 1) <= self._table_bytes
        split_all = spare_bytes is not None and pairs_fit and node.sizes[roots].sum() > spare_bytes
        for rank in node.items[roots[split_all | (node.sizes[roots] > self._room // 2)]].tolist():
            others = node.items[node.items != rank if self.whole else node.items > rank]
            node.children[rank] = len(self.nodes)
            self.nodes.append(Node((*node.prefix, rank), others, rank + 1))
        if len(self.nodes) * self.n_ranks > self._table_bytes:
            raise EngineError(
                f"The baskets are too dense to cut into shards of {format_size(self._room)}, even by "
                f"{len(self.nodes):,} prefixes. Raise the threshold or the memory, "
                "or use algorithm='apriori'."
            )

    def _roots(self, node: Node) -> Counts:
        """The positions in `items` of the roots that still need a shard."""
        if len(node.prefix) + self._shortest(node) > self._search.max_length:
            return np.empty(0, np.int64)
        return np.flatnonzero((node.items >= node.first_root) & ~np.isin(node.items, list(node.children)))

    def _shortest(self, node: Node) -> int:
        """The fewest items that a shard adds to the node's prefix. The survey has counted single ones.

        Most rows under a prefix are single items, so it pays to leave them to the survey.
        """
        is_last = not self.whole and len(node.prefix) + 1 == self._search.max_length
        return 2 if is_last or (self._search.kind == "all" and node is not self.nodes[0]) else 1

    def counted(self) -> Iterator[tuple[Ids, Counts]]:
        """The itemsets that no shard reports, as matrices of ranks, and their counts."""
        search = self._search
        for node in self.nodes:
            outdone_at = {"closed": node.count, "maximal": search.min_count}.get(search.kind, node.count + 1)
            is_answer = node.count >= search.min_count and not (node.counts >= outdone_at).any()
            if is_answer and 0 < len(node.prefix) <= search.max_length:
                yield np.array([node.prefix], np.int32), np.array([node.count])
            if self._shortest(node) == 2 and len(node.prefix) < search.max_length:
                leaves = ~np.isin(node.items, list(node.children))
                prefixes = np.tile(np.array(node.prefix, np.int32), (int(leaves.sum()), 1))
                yield np.column_stack([prefixes, node.items[leaves]]), node.counts[leaves]

    def routes_to_survey(self, surveyed: list[Node]) -> Routes:
        rows = {id(node): row for row, node in enumerate(surveyed)}
        return self._routes(self._actions(), [rows.get(id(node), NOT_SURVEYED) for node in self.nodes])

    def routes_to_shards(self, least_shards: int) -> tuple[Routes, list[Shard]]:
        actions, shards = self._actions(), list[Shard]()
        for number, node in enumerate(self.nodes):
            roots = self._roots(node)
            needed = 1 if node.size <= self._room else -(-2 * int(node.sizes[roots].sum()) // self._room)
            wanted = 1 if number else least_shards - len(self.nodes) + 1
            for group in balanced(node.sizes[roots], max(needed, wanted, 1)):
                own = node.items[roots[group]]
                actions[number, own] = len(shards)
                shards.append(Shard(np.array(node.prefix, np.int32), own, self._shortest(node)))
        return self._routes(actions, [NOT_SURVEYED] * len(self.nodes)), shards

    def _actions(self) -> Ids:
        actions = np.full((len(self.nodes), self.n_ranks), DROP, np.int32)
        for number, node in enumerate(self.nodes):
            actions[number, node.items] = KEEP
            actions[number, list(node.children)] = [FIRST_CHILD - child for child in node.children.values()]
        return actions

    def _routes(self, actions: Ids, survey_rows: list[int]) -> Routes:
        depth = max(len(node.prefix) for node in self.nodes) - len(self.nodes[0].prefix)
        shortest = np.array(list(map(self._shortest, self.nodes)), np.int32)
        n_shards = int(actions.max(initial=0)) + 1
        return Routes(actions, np.array(survey_rows, np.int32), shortest, n_shards, depth, self.whole)


def _most_bytes(counts: Counts, widths: Counts) -> Counts:
    """Rows that share one of `widths` items merge into at most 2^(widths - 1)."""
    rows = np.minimum(counts, 1 << np.minimum(widths - 1, 40))
    most: Counts = np.minimum(rows * (ROW_BYTES + ITEM_BYTES * widths.astype(np.float64)), 2**62).astype(
        np.int64
    )
    return most


def balanced(costs: Counts, n_groups: int) -> list[Counts]:
    """Deal out the positions, costliest first, each to the group with the least so far. None is empty.

    >>> [group.tolist() for group in balanced(np.array([5, 1, 3, 3, 2]), 2)]
    [[0, 4], [1, 2, 3]]
    """
    loads = [(0, group) for group in range(min(n_groups, len(costs)))]
    members: list[list[int]] = [[] for _ in loads]
    order = np.argsort(-costs, kind="stable")
    for position, cost in zip(order.tolist(), costs[order].tolist(), strict=True):
        load, group = loads[0]
        members[group].append(position)
        heapq.heapreplace(loads, (load + max(cost, 1), group))
    return [np.sort(positions) for positions in members]
