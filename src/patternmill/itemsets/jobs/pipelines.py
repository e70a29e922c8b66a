"""The stages of MongoDB's aggregation pipeline that count items and subsets.

Between stages a document is a basket: its distinct `items`, and a `weight`, how many baskets it stands for.
Labels only ever enter a stage inside $literal, so one such as "$price" is never read as a field.
"""

import math
from collections.abc import Sequence
from typing import Any

from patternmill.formats.mongodb.connection import Pipeline
from patternmill.formats.mongodb.fields import Expression

#: What is neither an item nor a basket's id.
_BLANKS = [None, "", math.nan]
_SUBSETS_PER_DOCUMENT = 512


def baskets_from_lists(items: Expression) -> Pipeline:
    return [{"$replaceWith": {"items": {"$setDifference": [{"$ifNull": [items, []]}, _BLANKS]}, "weight": 1}}]


def baskets_from_rows(keys: Sequence[Expression], item: Expression) -> Pipeline:
    """A document has one item of its basket, or an array of them."""
    key = {f"key{number}": part for number, part in enumerate(keys)}
    return [
        {"$match": {"$expr": {"$not": [_lacks(keys)]}}},
        {"$replaceWith": {"key": key, "item": item}},
        {"$unwind": {"path": "$item", "preserveNullAndEmptyArrays": True}},
        {"$group": {"_id": "$key", "items": {"$addToSet": "$item"}}},
        *baskets_from_lists("$items"),
    ]


def count_rows_lacking(keys: Sequence[Expression]) -> Pipeline:
    return [{"$match": {"$expr": _lacks(keys)}}, {"$count": "count"}]


def _lacks(keys: Sequence[Expression]) -> Expression:
    return {"$or": [{"$in": [{"$ifNull": [key, None]}, _BLANKS]} for key in keys]}


def count_items() -> Pipeline:
    """The count of each item. Null, which is no item, is added to every basket, and so counts the baskets."""
    return [
        {"$project": {"items": {"$concatArrays": [[None], "$items"]}}},
        {"$unwind": "$items"},
        {"$group": {"_id": "$items", "count": {"$sum": 1}}},
    ]


def select_items(labels: Sequence[Any], *, keep: bool) -> Pipeline:
    """Keep only these items, or all but these, in one order for all baskets."""
    position = {"$indexOfArray": [{"$literal": labels}, "$$this"]}
    chosen = {"$filter": {"input": "$items", "cond": {"$gte" if keep else "$lt": [position, 0]}}}
    return [{"$set": {"items": {"$sortArray": {"input": chosen, "sortBy": 1}}}}]


def merge_equal_baskets() -> Pipeline:
    return [
        {"$group": {"_id": "$items", "weight": {"$sum": "$weight"}}},
        {"$replaceWith": {"items": "$_id", "weight": "$weight"}},
    ]


def count_lengths() -> Pipeline:
    return [{"$group": {"_id": {"$size": "$items"}, "count": {"$sum": 1}}}]


def count_subsets(longest_basket: int, longest_subset: int) -> Pipeline:
    """The count of each subset, the empty one included.

    A power set can outgrow a document, so it is built a window of positions at a time: each step adds
    every choice from its window to the `subset` so far, and unwinds. The windows end at the basket's end,
    so that the steps which a short basket has no use for come first, where it is still one document.
    """
    width = 1
    while width < longest_basket and _choices(width + 1, longest_subset) <= _SUBSETS_PER_DOCUMENT:
        width += 1
    stages: Pipeline = [{"$set": {"subset": []}}]
    for left in reversed(range(0, max(longest_basket, 1), width)):
        bounds = [{"$max": [{"$subtract": [{"$size": "$items"}, end]}, 0]} for end in (left + width, left)]
        grown = {
            "$reduce": {
                "input": {"$range": bounds},
                "initialValue": ["$subset"],
                "in": _with_and_without({"$slice": ["$items", "$$this", 1]}, longest_subset, longest_basket),
            }
        }
        stages += [{"$set": {"subset": grown}}, {"$unwind": "$subset"}]
    return [*stages, {"$group": {"_id": "$subset", "count": {"$sum": "$weight"}}}]


def _choices(width: int, most: int) -> int:
    return sum(math.comb(width, size) for size in range(min(width, most) + 1))


def _with_and_without(item: Expression, longest_subset: int, longest_basket: int) -> Expression:
    """The subsets in $$value, and those that have room with this array of one item added."""
    with_room: Expression = "$$value"
    if longest_subset < longest_basket:
        with_room = {"$filter": {"input": "$$value", "cond": {"$lt": [{"$size": "$$this"}, longest_subset]}}}
    added = {"$map": {"input": with_room, "in": {"$concatArrays": ["$$this", "$$item"]}}}
    return {"$let": {"vars": {"item": item}, "in": {"$concatArrays": ["$$value", added]}}}


def keep_frequent(min_count: int, min_length: int, include: Sequence[Any]) -> Pipeline:
    """The commonest come first."""
    wanted = [{"$gte": [{"$size": "$_id"}, min_length]}, {"$setIsSubset": [{"$literal": include}, "$_id"]}]
    return [
        {"$match": {"count": {"$gte": min_count}, "$expr": {"$and": wanted}}},
        {"$sort": {"count": -1}},
    ]
