"""Reading a collection, in ranges of _id."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from patternmill.errors import InputError
from patternmill.formats.mongodb.connection import Connection, Pipeline
from patternmill.formats.mongodb.fields import path_named, paths_in, survey, top_level_paths
from patternmill.formats.source import Piece, Source

_SAMPLE_DOCUMENTS = 100
_BYTES_PER_FIELD = 32
_BY_ID = {"$sort": {"_id": 1}}


class MongoSource(Source):
    """`fields` are those that were named or, if none was, all but _id. Rows are in the order of _id."""

    def __init__(self, connection: Connection, named: Sequence[str]) -> None:
        self.connection = connection
        self.name = connection.name
        sample = connection.documents([{"$limit": _SAMPLE_DOCUMENTS}])
        if not sample:
            raise InputError(f"The MongoDB collection {self.name} does not exist, or has no documents.")
        known = {".".join(path): path for path in paths_in(sample)}
        if named:
            folded = {name.strip().casefold() for name in named}
            paths = [path for name, path in known.items() if name.strip().casefold() in folded]
            paths += [path_named(name) for name in named if name not in known]
        else:
            paths = [path for path in top_level_paths(connection) if path != ("_id",)]
        self.fields = survey(connection, paths)
        # The other names serve the message about a misspelt one.
        others = dict.fromkeys(known if named else (), pa.null())
        self.schema = pa.schema(others | {name: field.type for name, field in self.fields.items()})
        with connection.open() as collection:
            self._documents = collection.estimated_document_count()
        self.size = self._documents * len(self.fields) * _BYTES_PER_FIELD

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        schema = pa.schema([self.schema.field(name) for name in columns])
        values = {f"f{number}": self.fields[name].value for number, name in enumerate(columns)}
        ranges = list(itertools.pairwise([None, *self._cuts(n), None]))
        pipelines = [[*_between(*ends), _BY_ID, {"$replaceWith": values}] for ends in ranges]
        return [
            Piece(functools.partial(_read, self.connection, pipeline, schema), self.size // len(ranges))
            for pipeline in pipelines
        ]

    def _cuts(self, n: int) -> list[Any]:
        """Rising values of _id that leave about as many documents in each of `n` ranges."""
        step = {"$skip": max(-(-self._documents // n), 1)}
        cuts: list[Any] = [None]
        while len(cuts) < n:
            rest = [*_between(cuts[-1], None), _BY_ID, {"$project": {"_id": 1}}]
            found = self.connection.documents([*rest, step, {"$limit": 1}])
            if not found or found[0].get("_id") is None:
                break
            cuts.append(found[0]["_id"])
        return cuts[1:]


def open_source(source: object, named: Sequence[str] = ()) -> MongoSource:
    """`named` are the fields that the user asked for, which may be dotted paths into documents and arrays."""
    return MongoSource(Connection(source), named)


def _between(low: Any, high: Any) -> Pipeline:
    """$expr orders values of all types. A plain $gte would skip each _id that is not of its bound's type."""
    bounds = (("$gte", low), ("$lt", high))
    return [
        {"$match": {"$expr": {test: ["$_id", {"$literal": end}]}}} for test, end in bounds if end is not None
    ]


def _read(connection: Connection, pipeline: Pipeline, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    row = pa.struct([(f"f{number}", column.type) for number, column in enumerate(schema)])
    for documents in connection.aggregate(pipeline):
        try:
            columns = pa.array(documents, row).flatten()
        except pa.ArrowException as error:
            raise InputError(
                f"A value in {connection.name} does not fit its field's type: {error}"
            ) from error
        yield pa.RecordBatch.from_arrays(columns, schema=schema)
