"""Sending each basket to the shards that need it.

Items are ranked by rising count, and an itemset belongs to its lowest rank, its root. A shard owns some
roots, so of a basket it needs only the suffix from the first of them. With shard A owning ranks 1 and 4
and shard B owning 2 and 3, the basket 1 3 4 sends 1 3 4 to A and 3 4 to B.

A root that is too heavy for one task becomes a prefix: the baskets that hold it lose it, and the items
that are not frequent beside it, and are routed again by their next item. The prefixes form a tree.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids
from patternmill.data.ragged import Ragged
from patternmill.itemsets.jobs.combiner import Merger, add_row
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import stop_requested

#: What a node does with an item, besides naming its shard (0 and up). Child node c is FIRST_CHILD - c.
DROP, KEEP, FIRST_CHILD = -1, -2, -3
NOT_SURVEYED = -1

#: What a row and each of its items cost a task that mines them: the copies, the merger and the index.
ROW_BYTES, ITEM_BYTES = 56, 16


class Routes(NamedTuple):
    """The tree of prefixes. Node 0 is its top."""

    actions: Ids  #: [node, rank]
    survey_row: Ids  #: for a node whose items are still to be counted, its row in the survey
    depth: int
    whole: bool  #: shards get whole baskets, not suffixes


class Path(NamedTuple):
    """A basket's way down the tree: at each depth the node, its share of the basket and the next position."""

    nodes: Counts
    items: Ids
    lengths: Counts
    positions: Counts
    last_basket: Counts  #: for each shard, the basket that it got last
    pause: Counts  #: the basket to go on with, and how many of its rows have been sent

    @classmethod
    def start(cls, routes: Routes, longest: int) -> "Path":
        nodes, lengths, positions = np.zeros((3, routes.depth + 1), np.int64)
        items = np.empty((routes.depth + 1, longest), np.int32)
        last_basket = np.empty(int(routes.actions.max(initial=0)) + 1, np.int64)
        return cls(nodes, items, lengths, positions, last_basket, np.zeros(2, np.int64))


@kernel
def route(
    baskets: Ragged, weights: Counts, routes: Routes, path: Path, sent: Merger, survey: Counts, stop: Bytes
) -> bool:
    """Walk each basket down the tree. Returns False to pause when `sent` is full.

    survey[row, rank] sums the count of a rank under a node, and the bytes that its shard would need.
    The rank after the last holds the same for the node itself.
    """
    for shard in range(len(path.last_basket)):
        path.last_basket[shard] = -1
    for basket in range(path.pause[0], len(weights)):
        if stop_requested(stop):
            break
        weight, depth, n_sent = weights[basket], 0, 0
        _enter(routes, path, 0, 0, baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]])
        while depth >= 0:
            node, position = path.nodes[depth], path.positions[depth]
            items = path.items[depth][: path.lengths[depth]]
            if routes.survey_row[node] != NOT_SURVEYED:
                _survey(survey[routes.survey_row[node]], items, weight, routes.whole)
                position = len(items)
            if position == len(items):
                depth -= 1
                continue
            path.positions[depth] = position + 1
            action = routes.actions[node, np.uint32(items[position])]
            if action <= FIRST_CHILD:
                depth += 1
                _enter(
                    routes, path, depth, FIRST_CHILD - action, items[0 if routes.whole else position + 1 :]
                )
            elif action >= 0 and path.last_basket[action] != basket:
                path.last_basket[action] = basket
                row = items[0 if routes.whole else position :]
                if n_sent >= path.pause[1] and not add_row(sent, action, row, weight):
                    path.pause[0], path.pause[1] = basket, n_sent
                    return False
                n_sent += 1
        path.pause[1] = 0
    return True


@inline
def _enter(routes: Routes, path: Path, depth: int, node: int, items: Ids) -> None:
    actions, kept = routes.actions[node], path.items[depth]
    length = 0
    for item in items:
        kept[np.uint64(length)] = item
        length += actions[np.uint32(item)] != DROP
    path.nodes[depth], path.lengths[depth], path.positions[depth] = node, length, 0


@inline
def _survey(totals: Counts, items: Ids, weight: int, whole: bool) -> None:
    size = ROW_BYTES + ITEM_BYTES * len(items)
    totals[len(totals) - 1, 0] += weight
    totals[len(totals) - 1, 1] += size
    for item in items:
        totals[np.uint32(item), 0] += weight
        totals[np.uint32(item), 1] += size
        size -= 0 if whole else ITEM_BYTES
