"""Reaching a collection, such that no message or repr ever holds its URI."""

import contextlib
import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any, TypeAlias, cast
from urllib.parse import unquote

from patternmill.errors import InputError, OptionError, PatternmillError

try:
    import bson
    import pymongo
    from pymongo.collection import Collection
except ImportError as error:
    raise InputError("MongoDB needs pymongo, which the extra 'mongodb' installs.") from error

Document: TypeAlias = dict[str, Any]
Pipeline: TypeAlias = list[Document]

# An unescaped / or ? in a password would make the rest of it the collection's name, so no @ may follow.
_URI = re.compile(r"mongodb(?:\+srv)?://[^/?]+/(?P<name>[^/?@.]+\.[^?@]+)(?:\?[^@]*)?")
_URI_FORM = (
    "A MongoDB URI looks like mongodb://user:password@host:port/database.collection?options, "
    "with any : / ? @ or % within a part percent-encoded."
)
#: A collection's own collation could make "Milk" equal "milk".
_EXACT = {"locale": "simple"}
_BATCH_DOCUMENTS = 50_000


class Connection:
    """A collection, given as a URI or as a pymongo Collection."""

    def __init__(self, given: object) -> None:
        if isinstance(given, Collection):
            self.name = given.full_name
        elif not isinstance(given, str):
            raise OptionError(f"Give a MongoDB URI or a Collection, not a {type(given).__name__}.")
        elif uri := _URI.fullmatch(given):
            self.name = unquote(uri["name"])
        else:
            raise OptionError(_URI_FORM)
        self._given = given

    def __repr__(self) -> str:
        return f"<MongoDB collection {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if not isinstance(self._given, str):
            raise OptionError(f"Tasks in other processes need {self.name} as a URI, not as a Collection.")
        return Connection, (self._given,)

    @contextlib.contextmanager
    def open(self, failure: type[PatternmillError] = InputError) -> Iterator[Collection[Document]]:
        """The collection. What goes wrong with it is raised as `failure`."""
        try:
            if isinstance(self._given, Collection):
                yield self._given.with_options(bson.CodecOptions())
            else:
                with _client(self._given) as client:
                    database, _, collection = self.name.partition(".")
                    yield client[database][collection]
        except (pymongo.errors.PyMongoError, bson.errors.BSONError) as error:
            raise failure(f"MongoDB failed on {self.name}: {_cause(error)}") from None

    def aggregate(
        self, pipeline: Sequence[Document], failure: type[PatternmillError] = InputError, **options: Any
    ) -> Generator[list[Document]]:
        """A pipeline's output, in batches."""
        options |= {"allowDiskUse": True, "collation": _EXACT, "batchSize": _BATCH_DOCUMENTS}
        with (
            self.open(failure) as collection,
            collection.aggregate_raw_batches(pipeline, **options) as cursor,
        ):
            # pymongo types a raw batch as a document, but it is bytes.
            yield from filter(None, map(bson.decode_all, cast(Iterator[bytes], cursor)))

    def stop(self, comment: str) -> None:
        """End this user's operations that carry this comment."""
        with self.open() as collection:
            admin = collection.database.client.admin
            for running in admin.aggregate([{"$currentOp": {}}, {"$match": {"command.comment": comment}}]):
                admin.command("killOp", op=running["opid"])

    def documents(self, pipeline: Sequence[Document]) -> list[Document]:
        return [document for batch in self.aggregate(pipeline) for document in batch]


def _client(uri: str) -> "pymongo.MongoClient[Document]":
    try:
        return pymongo.MongoClient(uri, appname="patternmill")
    except (ValueError, TypeError, pymongo.errors.InvalidURI):
        raise OptionError(_URI_FORM) from None  # the parser's message may quote the password


def _cause(error: Exception) -> str:
    """The server's or the driver's words, without the dump of the reply or of the topology."""
    return re.split(r", (?:full error|Timeout): ", str(error), maxsplit=1)[0]
