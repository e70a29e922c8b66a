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
    shortest: Ids  #: for each node, the fewest items of a row that its shards have use for
    n_shards: int
    depth: int
    whole: bool  #: shards get whole baskets, not suffixes


class Walk(NamedTuple):
    """Visits, each of a basket to a node, and the way down from there.

    The top's children are visited one after the other, each by all its baskets, so that what belongs to
    a node stays in the processor's cache.
    """

    visited: Ids
    visitors: Ids
    #: At each depth: the node, its share of the basket, and the next position.
    nodes: Counts
    items: Ids
    lengths: Counts
    positions: Counts
    last_visit: Counts  #: for each shard, the visit that sent it a row last
    pause: Counts  #: the visit to go on with, and how many of its rows have been sent

    @classmethod
    def start(cls, routes: Routes, baskets: Ragged) -> "Walk":
        top = routes.actions[0]
        visited, visitors = np.zeros(baskets.n_rows, np.int32), np.arange(baskets.n_rows, dtype=np.int32)
        if routes.depth:
            holders = baskets.transpose(len(top)).take(top <= FIRST_CHILD)
            visited = np.append(visited, np.repeat(FIRST_CHILD - top[top <= FIRST_CHILD], holders.lengths()))
            visitors = np.append(visitors, holders.values)
        nodes, lengths, positions = np.zeros((3, routes.depth + 1), np.int64)
        items = np.empty((routes.depth + 1, int(baskets.lengths().max(initial=0))), np.int32)
        last_visit = np.empty(routes.n_shards, np.int64)
        return cls(visited, visitors, nodes, items, lengths, positions, last_visit, np.zeros(2, np.int64))


@kernel
def route(
    baskets: Ragged, weights: Counts, routes: Routes, walk: Walk, sent: Merger, survey: Counts, stop: Bytes
) -> bool:
    """Walk each basket down the tree. Returns False to pause when `sent` is full.

    survey[row, rank] sums the count of a rank under a node, and the bytes that its shard would need.
    The rank after the last holds the same for the node itself.
    """
    for shard in range(len(walk.last_visit)):
        walk.last_visit[shard] = -1
    for visit in range(walk.pause[0], len(walk.visited)):
        if stop_requested(stop):
            break
        basket = np.uint64(walk.visitors[visit])
        weight, depth, n_sent = weights[basket], 0, 0
        ranks = baskets.values[baskets.offsets[basket] : baskets.offsets[basket + np.uint64(1)]]
        _enter(routes, walk, 0, walk.visited[visit], ranks)
        while depth >= 0:
            node, position = walk.nodes[depth], walk.positions[depth]
            items = walk.items[depth][: walk.lengths[depth]]
            if routes.survey_row[node] != NOT_SURVEYED:
                _survey(survey[routes.survey_row[node]], items, weight, routes.whole)
                position = len(items)
            if position == len(items):
                depth -= 1
                continue
            walk.positions[depth] = position + 1
            action = routes.actions[node, np.uint32(items[position])]
            row = items[0 if routes.whole else position :]
            if action <= FIRST_CHILD and node:
                depth += 1
                _enter(routes, walk, depth, FIRST_CHILD - action, row)
            elif action >= 0 and walk.last_visit[action] != visit and len(row) >= routes.shortest[node]:
                walk.last_visit[action] = visit
                if n_sent >= walk.pause[1] and not add_row(sent, action, row, weight):
                    walk.pause[0], walk.pause[1] = visit, n_sent
                    return False
                n_sent += 1
        walk.pause[1] = 0
    return True


@inline
def _enter(routes: Routes, walk: Walk, depth: int, node: int, items: Ids) -> None:
    actions, kept = routes.actions[node], walk.items[depth]
    length = 0
    for item in items:
        kept[np.uint64(length)] = item
        length += actions[np.uint32(item)] != DROP
    walk.nodes[depth], walk.lengths[depth], walk.positions[depth] = node, length, 0


@inline
def _survey(totals: Counts, items: Ids, weight: int, whole: bool) -> None:
    size = ROW_BYTES + ITEM_BYTES * len(items)
    totals[len(totals) - 1, 0] += weight
    totals[len(totals) - 1, 1] += size
    for item in items:
        totals[np.uint32(item), 0] += weight
        totals[np.uint32(item), 1] += size
        size -= 0 if whole else ITEM_BYTES
