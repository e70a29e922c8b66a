"""The generator's kernel: splits itemsets, of rising ids, into the two sides of rules.

It walks each itemset's consequents depth first. A node's children each move one more item out of the
antecedent. The antecedent's count can only rise on the way, so below a rule that lacks confidence all rules
do: a child tries only the items of those later siblings that had enough.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Array, Counts, Ids, Record, record_of
from patternmill.data.ragged import Ragged
from patternmill.rules.query import CONSEQUENT, EITHER, RuleSearch
from patternmill.rules.subset_table import UNKNOWN, Slots, count_of, expect, fingerprint, item_key
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.vectors import IDS_A_BLOCK, copy_ids, count_below, insert_id

_RULE_BYTES, _ITEM_BYTES = 40, 4
_STEPS_PER_CALL = 1 << 21
_ROWS_AHEAD = 6
_CACHED_SLOTS = 1 << 15


# `depth` counts the nodes on the path, and `top` the children on the stack. `moved` is the length of the
# deepest node's consequent, and `home` and `check` are the whole itemset's fingerprint.
_CURSOR = record_of("row depth top moved home check rules_left bytes_left missed")
# A node's children lie on the stack below `end`: it goes on writing at `unwritten`, and walking at
# `unwalked`. Their siblings reach to `siblings_end`. `home` and `check` are its antecedent's fingerprint.
_NODE = record_of("unwritten unwalked end siblings_end home check")
# `home` and `check` are the key of a child's item.
_CHILD = record_of("item home check antecedent_count")


class Walk(NamedTuple):
    """Where the walk stands, so that it can pause and go on. The sides are those of the deepest node.

    The second half of `consequent` is scratch.
    """

    cursor: Array
    nodes: Array
    children: Array
    antecedent: Ids
    consequent: Ids

    @classmethod
    def start(cls, longest: int, most_rules: int, most_bytes: int) -> "Walk":
        cursor, padded = np.zeros(1, _CURSOR), longest + IDS_A_BLOCK
        cursor["rules_left"], cursor["bytes_left"] = most_rules, most_bytes
        stacks = np.empty(longest + 1, _NODE), np.empty(16 * padded, _CHILD)
        return cls(cursor, *stacks, np.zeros(padded, np.int32), np.zeros(2 * padded, np.int32))

    def with_room(self) -> "Walk":
        """This walk, with room on its stack for the children of one more node."""
        if self.cursor[0]["top"] + len(self.antecedent) <= len(self.children):
            return self
        return self._replace(children=np.concatenate([self.children, self.children]))


class Room(NamedTuple):
    """Room for rules, in the order of their stored columns."""

    antecedents: Ragged
    consequents: Ragged
    counts: Counts
    antecedent_counts: Counts
    consequent_counts: Counts


@inline
def _look_ahead(items: Ids, slots: Slots) -> None:
    """Start fetching the antecedents of a later itemset: in a large table each is a cache miss."""
    home = fingerprint(items)[0]
    for item in items:
        expect(slots, home - item_key(item)[0])


@inline
def _remove(ids: Ids, length: int, item: np.int32) -> None:
    at = count_below(ids, length, item)
    copy_ids(ids, at + 1, length - at, ids, at)


@inline
def _put_child(child: Record, item: int, key: tuple[int, int]) -> None:
    child.item, child.home, child.check = item, key[0], key[1]


@inline
def _begin(items: Ids, search: RuleSearch, walk: Walk) -> tuple[int, int]:
    """Set up an itemset's root, and put the items that may move on the stack.

    Returns how many its children try, and how many there are. Items that may only stand in the consequent
    are moved at once, but for one: that is the root's only child, and the others are its siblings.
    """
    cursor, root = walk.cursor[0], walk.nodes[0]
    home = check = 0
    n_movable, all_roles = 0, EITHER
    for position in range(len(items)):
        item = walk.antecedent[position] = items[position]
        key, role = item_key(item), search.roles[np.uint32(item)]
        home, check = home + key[0], check + key[1]
        _put_child(walk.children[np.uint64(n_movable)], item, key)
        n_movable += role == EITHER
        all_roles &= role
    cursor.home, cursor.check = home, check
    n_fixed = 0
    if all_roles != EITHER:
        for item in items:
            key, role = item_key(item), search.roles[item]
            if role == 0:
                return 0, 0
            if role == CONSEQUENT and n_fixed == 0:
                walk.children[n_movable] = walk.children[0]
                _put_child(walk.children[0], item, key)
            elif role == CONSEQUENT:
                _remove(walk.antecedent, len(items) - n_fixed + 1, item)
                walk.consequent[n_fixed - 1] = item
                home, check = home - key[0], check - key[1]
            n_fixed += role == CONSEQUENT
    root.home, root.check, cursor.moved = home, check, max(n_fixed - 1, 0)
    if max(n_fixed, 1) > min(search.max_consequent, len(items) - 1):
        return 0, 0
    return (1, n_movable + 1) if n_fixed else (n_movable, n_movable)


@inline
def _try_children(
    span: tuple[int, int],
    top: int,
    count: int,
    slots: Slots,
    search: RuleSearch,
    node: Record,
    children: Array,
) -> int:
    """Of the items in this span of the stack, push those whose move leaves enough confidence, or may."""
    home, check, pushed = node.home, node.check, children[top : top + span[1] - span[0]]
    for position in range(len(pushed)):
        tried = children[np.uint64(span[0] + position)]
        _put_child(pushed[position], tried.item, (tried.home, tried.check))
        pushed[position].antecedent_count = count_of(slots, home - tried.home, check - tried.check)
    end = top
    for child in pushed:  # a loop of its own: a write that waits on one search would hold up the next
        kept = (child.antecedent_count == UNKNOWN) | (count / child.antecedent_count >= search.min_confidence)
        children[np.uint64(end)] = child
        end += kept
    node.unwritten, node.unwalked, node.end = top, top, end
    return end


@inline
def _write_children(
    length: int,
    count: int,
    slots: Slots,
    search: RuleSearch,
    survey: bool,
    node: Record,
    walk: Walk,
    room: Room,
    written: int,
) -> int:
    """Write the rules of a node's children while the room lasts. Returns how many the room then holds."""
    cursor, left, right = walk.cursor[0], room.antecedents, room.consequents
    moved, scratch = cursor.moved, len(walk.antecedent)
    home, check, staying = cursor.home - node.home, cursor.check - node.check, length - moved - 1
    at_left, at_right = left.offsets[written], right.offsets[written]
    last_left, last_right = len(left.values) - length - IDS_A_BLOCK, len(right.values) - length - IDS_A_BLOCK
    most = min(len(left.offsets) - 1, len(room.counts))  # both sides, and all counts, fill in step
    position, end, passed = node.unwritten, node.end, 0
    while position < end and written < most and at_left <= last_left and at_right <= last_right:
        child = walk.children[np.uint64(position)]
        item, antecedent_count = np.int32(child.item), child.antecedent_count
        consequent_count = count_of(slots, home + child.home, check + child.check)
        position += 1
        if antecedent_count == UNKNOWN or consequent_count == UNKNOWN:
            cursor.missed = 1
        elif (
            search.min_lift
            and count * search.n / (float(antecedent_count) * consequent_count) < search.min_lift
        ):
            continue
        else:
            passed += 1
            if survey:
                continue
        place = count_below(walk.antecedent, staying + 1, item)
        copy_ids(walk.antecedent, 0, staying, left.values, at_left)
        copy_ids(walk.antecedent, place + 1, staying + 1 - place, left.values, at_left + place)
        insert_id(walk.consequent, 0, moved, item, scratch)
        copy_ids(walk.consequent, scratch, moved + 1, right.values, at_right)
        at_left, at_right, rule = at_left + staying, at_right + moved + 1, np.uint64(written)
        room.counts[rule], room.antecedent_counts[rule] = count, antecedent_count
        room.consequent_counts[rule] = consequent_count
        written += 1
        left.offsets[np.uint64(written)], right.offsets[np.uint64(written)] = at_left, at_right
    node.unwritten = position
    cursor.rules_left -= passed
    cursor.bytes_left -= passed * (_RULE_BYTES + _ITEM_BYTES * length)
    return written


@inline
def _descend(length: int, parent: Record, node: Record, walk: Walk) -> None:
    """Make a node of the parent's next child."""
    cursor, child = walk.cursor[0], walk.children[parent.unwalked]
    item, node.home, node.check = np.int32(child.item), parent.home - child.home, parent.check - child.check
    _remove(walk.antecedent, length - cursor.moved, item)
    insert_id(walk.consequent, 0, cursor.moved, item, 0)
    cursor.moved += 1


@inline
def _ascend(length: int, parent: Record, walk: Walk) -> None:
    """Undo `_descend`, and go on to the parent's next child."""
    cursor, item = walk.cursor[0], np.int32(walk.children[parent.unwalked].item)
    _remove(walk.consequent, cursor.moved, item)
    insert_id(walk.antecedent, 0, length - cursor.moved, item, 0)
    cursor.moved -= 1
    parent.unwalked += 1


@kernel
def split(
    sets: Ragged, counts: Counts, slots: Slots, search: RuleSearch, survey: bool, walk: Walk, room: Room
) -> int:
    """Walk on while itemsets, room, stack, allowance and steps last. Returns how many rules it wrote."""
    cursor, offsets = walk.cursor[0], sets.offsets
    row, depth, top, written, steps = cursor.row, cursor.depth, cursor.top, 0, 0
    room.antecedents.offsets[0] = room.consequents.offsets[0] = 0
    while row < len(counts) and steps < _STEPS_PER_CALL and top + len(walk.antecedent) <= len(walk.children):
        length, count = offsets[row + 1] - offsets[row], counts[row]
        steps += length
        if depth == 0:
            later = row + _ROWS_AHEAD
            if later < len(counts) and len(slots) > _CACHED_SLOTS:
                _look_ahead(sets.values[offsets[later] : offsets[later + 1]], slots)
            n_tried, n_listed = _begin(sets.values[offsets[row] : offsets[row + 1]], search, walk)
            top = _try_children((0, n_tried), 0, count, slots, search, walk.nodes[0], walk.children)
            top = walk.nodes[0].siblings_end = n_listed if n_listed > n_tried else top
            depth = 1
        node = walk.nodes[depth - 1]
        written = _write_children(length, count, slots, search, survey, node, walk, room, written)
        if node.unwritten < node.end or min(cursor.rules_left, cursor.bytes_left) < 0:
            break
        may_grow = cursor.moved + 1 < min(search.max_consequent, length - 1)
        if may_grow and node.unwalked < min(node.end, node.siblings_end - 1):
            if walk.children[node.unwalked].antecedent_count == UNKNOWN:
                node.unwalked += 1
                continue
            child, siblings = walk.nodes[depth], (node.unwalked + 1, node.siblings_end)
            _descend(length, node, child, walk)
            top = child.siblings_end = _try_children(
                siblings, top, count, slots, search, child, walk.children
            )
            depth += 1
        elif depth > 1:
            depth -= 1
            top = walk.nodes[depth - 1].siblings_end
            _ascend(length, walk.nodes[depth - 1], walk)
        else:
            row, depth, top = row + 1, 0, 0
    cursor.row, cursor.depth, cursor.top = row, depth, top
    return written
