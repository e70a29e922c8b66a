"""Writing rows to a collection, which appears whole or not at all."""

import contextlib
import uuid
from collections.abc import Iterable

import pyarrow as pa

from patternmill.data.arrays import single
from patternmill.errors import OutputError
from patternmill.formats.columns import map_leaves
from patternmill.formats.mongodb.connection import Connection
from patternmill.runtime.options import refuses_unknown_keywords


def check_target(target: object, *, replace: bool = False) -> None:
    connection = Connection(target)
    with connection.open(OutputError) as collection:
        if not replace and collection.database.list_collection_names(filter={"name": collection.name}):
            raise OutputError(
                f"The MongoDB collection {connection.name} already exists. "
                "Name a new one, or write with replace=True."
            )


@refuses_unknown_keywords
def write_parts(target: object, parts: Iterable[pa.Table], *, replace: bool = False) -> None:
    """A document for each row, whose _id is its position. A draft is filled and then renamed."""
    check_target(target, replace=replace)
    with Connection(target).open(OutputError) as collection:
        draft = collection.database.create_collection(f"patternmill-draft-{uuid.uuid4().hex}")
        try:
            written = 0
            for part in filter(len, parts):
                columns = {name: map_leaves(single(part[name]), _storable) for name in part.column_names}
                documents = pa.table({"_id": pa.arange(written, written + len(part)), **columns}).to_pylist()
                draft.insert_many(documents, ordered=False)
                written += len(part)
            draft.rename(collection.name, dropTarget=replace)
        except BaseException:
            with contextlib.suppress(Exception):
                draft.drop()
            raise


def _storable(values: pa.Array) -> pa.Array:
    """The same values in a type that BSON has. A cast that would lose something is refused."""
    kind = values.type
    try:
        if pa.types.is_dictionary(kind):
            return _storable(values.dictionary_decode())
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            return values.cast(pa.timestamp("ms"))
        if pa.types.is_decimal(kind) or pa.types.is_temporal(kind):
            return values.cast(pa.string())
        return values.cast(pa.int64()) if pa.types.is_integer(kind) else values
    except pa.ArrowException as error:
        raise OutputError(f"MongoDB cannot hold these labels of type {kind}: {error}") from error
