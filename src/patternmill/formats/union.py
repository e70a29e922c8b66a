"""Several files read as one table."""

import functools
import urllib.parse
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import to_arrow
from patternmill.errors import InputError
from patternmill.formats.cells import folded, label_type
from patternmill.formats.columns import decoded, is_list, map_leaves, texts
from patternmill.formats.files import File
from patternmill.formats.source import BadRow, Piece, Source, map_batches

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def folder_columns(file: File) -> dict[str, str]:
    """The columns that folders such as `store=12` stand for."""
    pairs = (map(urllib.parse.unquote, folder.split("=", 1)) for folder in file.folders if "=" in folder)
    return {name: "" if value == _HIVE_NULL else value for name, value in pairs}


class Union(Source):
    """Columns are matched by name. With `all_columns`, every file must have the same ones."""

    from_file = True

    def __init__(self, name: str, members: list[tuple[File, Source]], all_columns: bool) -> None:
        self._members = members
        file, first = members[0]
        self.name, self.layout, self.separator, self.index = name, first.layout, first.separator, first.index
        self.size = sum(member.size for _, member in members)
        self.files = tuple(path for _, member in members for path in member.files)
        known = set(map(folded, first.schema.names))
        self._from_folders = [
            name for name in folder_columns(file) if folded(name) not in known and not all_columns
        ]
        self.headings = [*first.heading_of().values(), *self._from_folders]
        types: dict[str, set[pa.DataType]] = {name: set() for name in known}
        for _, member in members:
            if all_columns and set(map(folded, member.schema.names)) != known:
                raise InputError(f"{member.name} has other columns than {first.name}: {member.listed()}.")
            for column in member.schema.names:
                types.get(folded(column), set()).add(member.type_of(column))
        fields = [
            (column, _widest(first.type_of(column), types[folded(column)])) for column in first.schema.names
        ]
        self.schema = pa.schema(fields + [(column, pa.string()) for column in self._from_folders])

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        """Large files are cut, and small ones share a piece."""
        share = max(self.size // n, 1)
        runs: list[list[Piece]] = []
        filled = share
        for file, member in self._members:
            for piece in self._pieces_of(file, member, max(round(member.size / share), 1), columns):
                if filled >= share or filled + piece.size > share * 1.5:
                    runs.append([])
                    filled = 0
                runs[-1].append(piece)
                filled += piece.size
        return [Piece(functools.partial(_in_turn, run), sum(piece.size for piece in run)) for run in runs]

    def _pieces_of(self, file: File, member: Source, n: int, columns: Sequence[str]) -> list[Piece]:
        constants = {
            name: folder_columns(file).get(name, "") for name in columns if name in self._from_folders
        }
        own_names = set(member.schema.names)
        own = {
            name: name if name in own_names else member.find(name, f"a column of {self._members[0][1].name}")
            for name in columns
            if name not in constants
        }
        conform = functools.partial(_conformed, pa.schema(map(self.schema.field, columns)), own, constants)
        pieces = member.pieces(n, list(own.values()) or member.schema.names[:1])
        return [Piece(functools.partial(_mapped, conform, piece), piece.size) for piece in pieces]


def _widest(first: pa.DataType, kinds: set[pa.DataType]) -> pa.DataType:
    """A type that holds the values of all files: int32 and int64 give int64, and text with numbers text."""
    if len(kinds) == 1:
        return first
    try:
        schemas = [pa.schema([("column", kind)]) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.large_list(pa.string()) if is_list(first) else pa.string()


def _in_turn(pieces: list[Piece]) -> Iterator[pa.RecordBatch]:
    for piece in pieces:
        yield from piece.read()


def _mapped(conform: functools.partial[pa.RecordBatch], piece: Piece) -> Iterator[pa.RecordBatch]:
    batches = piece.read()
    for batch in map_batches(conform, batches):
        try:
            yield batch
        except BadRow as bad:
            batches.throw(bad)  # type: ignore[attr-defined]


def _conformed(
    schema: pa.Schema, own: dict[str, str], constants: dict[str, str], batch: pa.RecordBatch
) -> pa.RecordBatch:
    everywhere = to_arrow(np.zeros(len(batch), np.int32))
    columns = [
        pa.DictionaryArray.from_arrays(everywhere, texts([constants[field.name]]))
        if field.name in constants
        else _as_type(batch[own[field.name]], field)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(columns, schema.names)


def _as_type(column: pa.Array, field: pa.Field) -> pa.Array:
    wanted = label_type(field.type)
    try:
        if is_list(column.type) != is_list(field.type):
            return column.cast(field.type)
        return (
            column
            if label_type(column.type) == wanted
            else map_leaves(decoded(column), lambda leaf: leaf.cast(wanted))
        )
    except pa.ArrowException:
        raise BadRow(f"column {field.name!r} holds {column.type}, but {field.type} in other files.") from None
