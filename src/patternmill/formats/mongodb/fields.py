"""The fields of a collection as typed columns. The server surveys every document, so no type is a guess."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from patternmill.errors import InputError
from patternmill.formats.mongodb.connection import Connection

#: The keys that lead to a field, such as ("lines", "sku").
Path: TypeAlias = tuple[str, ...]
Expression: TypeAlias = Any

_ABSENT = {"missing", "null", "undefined"}
_READ_AS_TEXT = {"objectId", "binData", "decimal", "symbol"}
_ARROW_TYPES = (
    ({"string"} | _READ_AS_TEXT, pa.string()),
    ({"int", "long"}, pa.int64()),
    ({"int", "long", "double"}, pa.float64()),
    ({"bool"}, pa.bool_()),
    ({"date"}, pa.timestamp("us")),
)


class Field(NamedTuple):
    """`value` is an aggregation expression that gives the field in this type."""

    type: pa.DataType
    value: Expression


def paths_in(value: object, above: Path = ()) -> Iterator[Path]:
    """The paths of a document's fields, and of the fields of the documents within it."""
    if isinstance(value, list):
        for element in value:
            yield from paths_in(element, above)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if not above or all(map(_is_plain, (*above, key))):
                yield (*above, key)
                yield from paths_in(inner, (*above, key))


def path_named(name: str) -> Path:
    return tuple(name.split(".")) if all(map(_is_plain, name.split("."))) else (name,)


def top_level_paths(connection: Connection) -> list[Path]:
    keys = {"$map": {"input": {"$objectToArray": "$$ROOT"}, "in": "$$this.k"}}
    found = connection.documents(
        [{"$group": {"_id": keys}}, {"$unwind": "$_id"}, {"$group": {"_id": "$_id"}}]
    )
    return sorted((key["_id"],) for key in found)


def survey(connection: Connection, paths: Sequence[Path]) -> dict[str, Field]:
    """The field of each path that some document has, by its dotted name."""
    seen = {f"f{number}": {"$addToSet": _types(_reference(path), 2)} for number, path in enumerate(paths)}
    [types] = connection.documents([{"$group": {"_id": None, **seen}}])
    return {
        ".".join(path): _field(path, types[key], connection.name)
        for key, path in zip(seen, paths, strict=True)
        if types[key] != ["missing"]
    }


def _is_plain(key: str) -> bool:
    return bool(key) and not key.startswith("$") and "." not in key


def _reference(path: Path) -> Expression:
    """A name such as $price or $$ROOT stays a name."""
    return f"${'.'.join(path)}" if _is_plain(path[0]) else {"$getField": {"$literal": path[0]}}


def _types(value: Expression, depth: int) -> Expression:
    """The name of a value's type; for an array, the set of those of its elements."""
    if not depth:
        return {"$type": value}
    elements = {"$setUnion": {"$map": {"input": value, "in": _types("$$this", depth - 1)}}}
    return {"$cond": [{"$isArray": value}, elements, {"$type": value}]}


def _leaves(types: list[Any], depth: int = 0) -> Iterator[tuple[int, str]]:
    """Each type name, and within how many arrays it was found."""
    yield depth, "null"
    for found in types:
        yield from _leaves(found, depth + 1) if isinstance(found, list) else [(depth, found)]


def _field(path: Path, types: list[Any], collection: str) -> Field:
    leaves = set(_leaves(types))
    deepest = max(depth for depth, _ in leaves)
    names = {name for _, name in leaves} - _ABSENT
    kind = next((kind for allowed, kind in _ARROW_TYPES if names <= allowed), None)
    if kind is None:
        name = ".".join(path)
        advice = f"Name a field within it, as in '{name}.sku'." if "object" in names else "Give it one type."
        raise InputError(
            f"The field {name!r} of {collection} holds values of type {' and '.join(sorted(names))}. {advice}"
        )
    for _ in range(deepest):
        kind = pa.large_list(kind)
    as_text = bool(names & _READ_AS_TEXT)
    uneven = any(depth < deepest and name not in _ABSENT for depth, name in leaves)
    return Field(kind, _evened(_reference(path), deepest, as_text) if as_text or uneven else _reference(path))


def _evened(value: Expression, depth: int, as_text: bool) -> Expression:
    """As in MongoDB's own queries, a single value counts as an array of one."""
    if not depth:
        return {"$toString": value} if as_text else value
    elements = {"$cond": [{"$isArray": value}, value, [value]]}
    return {"$map": {"input": elements, "in": _evened("$$this", depth - 1, as_text)}}
