"""Writes results. Parquet also carries what `load` needs to give the result back."""

import base64
import contextlib
import functools
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import single, to_arrow
from patternmill.data.labels import Labels, translate
from patternmill.data.ragged import DROPPED
from patternmill.formats.paths import is_mongodb, is_path
from patternmill.formats.writers import output_format, write_table
from patternmill.mapreduce.tables import empty_table, rebatched, to_bytes
from patternmill.results.base import Result, side_ids
from patternmill.results.stream import ResultStream
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.work import Work

FORMAT_VERSION = 1
#: The key of the Parquet metadata, and the file that holds it in a folder of parts.
FOOTER_KEY = "patternmill"
FOOTER_FILE = "_patternmill.parquet"

_PART_BYTES = 4 << 20
_ITEM_OPTIONS = ("include", "exclude", "antecedent", "consequent")


def write_result(result: Result | ResultStream[Any], target: Any, **options: Any) -> None:
    """Write a result or a stream to a path, a binary stream or a MongoDB collection."""
    if is_mongodb(target):
        from patternmill.formats.mongodb import write_parts

        present = functools.partial(_head_of(result).present, dictionary=False)
        write_parts(target, map(present, _even_parts(result)), **options)
    else:
        _write_file(result, target, **options)


@refuses_unknown_keywords
def _write_file(
    result: Result | ResultStream[Any],
    target: Any,
    *,
    format: str | None = None,
    inputs: Iterable[str] = (),
    threads: int | None = None,
    progress: bool | None = None,
) -> None:
    head = _head_of(result)
    is_parquet = output_format(target, format).format == "parquet"
    if is_parquet and is_path(target) and hasattr(head.store, "write_parts"):
        _write_on_cluster(head, os.fspath(target))
        return
    listed = _ListedLabels(head)
    parts = _even_parts(result)
    write_table(
        (_saved_columns(head, listed.note(part)) for part in parts)
        if is_parquet
        else map(head.present, parts),
        target,
        format=format,
        inputs=(*inputs, *inputs_of(head)),
        rows=len(result) if isinstance(result, Result) else None,
        footer=lambda: _footer(head, listed.labels()),
        work=Work(threads, progress=progress),
    )


def _write_on_cluster(result: Any, folder: str) -> None:
    blank = result.blank()
    saved = functools.partial(_saved_columns, blank, dictionary=False)
    no_rows = saved(empty_table(blank.schema))
    listed = _ListedLabels(result)
    for part in result.store.transform(functools.partial(_first_holders, blank.sides)).parts():
        listed.note(part)
    footer_file = pa.BufferOutputStream()
    write_table([no_rows], footer_file, format="parquet", footer=lambda: _footer(result, listed.labels()))
    extras = {FOOTER_FILE: footer_file.getvalue().to_pybytes()}
    result.store.write_parts(folder, saved, no_rows.schema, extras=extras)


class _ListedLabels:
    """The labels that a file shows anyway: those in its rows or its options. Others may be private."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._listed = np.zeros(len(result.labels), np.bool_)

    def note(self, part: pa.Table) -> pa.Table:
        for side in self._result.sides:
            self._listed[side_ids(part[side]).values] = True
        return part

    def labels(self) -> Labels:
        for items in filter(None, map(self._result.run.options.get, _ITEM_OPTIONS)):
            with contextlib.suppress(pa.ArrowException):  # labels such as bytes have no JSON form
                ids = translate(pa.array(items), self._result.labels)
                self._listed[ids[ids != DROPPED]] = True
        return self._result.labels.filter(to_arrow(self._listed))


def _first_holders(sides: tuple[str, ...], part: pa.Table) -> pa.Table:
    """A few rows that together hold every item of the part."""
    keep = np.zeros(len(part), np.bool_)
    for side in sides:
        ids = side_ids(part[side])
        keep[ids.owners()[np.unique(ids.values, return_index=True)[1]]] = True
    return part.filter(to_arrow(keep))


def _head_of(result: Result | ResultStream[Any]) -> Result:
    return result if isinstance(result, Result) else result.blank


def inputs_of(result: Result) -> tuple[str, ...]:
    """The files of baskets or sequences in memory, or of a scan."""
    return tuple(getattr(getattr(result.data, "origin", result.data), "files", ()))


def _even_parts(result: Result | ResultStream[Any]) -> Iterator[pa.Table]:
    """The stored rows in at least one part, with small parts joined and large ones cut."""
    parts = rebatched((result.store if isinstance(result, Result) else result).parts(), _PART_BYTES)
    yield next(parts, empty_table(_head_of(result).schema))
    yield from parts


def _saved_columns(result: Result, part: pa.Table, *, dictionary: bool = True) -> pa.Table:
    """The columns that users see, and then the stored counts that they lack."""
    table = result.present(part, dictionary=dictionary)
    for name in part.column_names:
        if name not in table.column_names:
            table = table.append_column(name, single(part[name]))
    return table


def own_fields(kind: type[Result]) -> list[str]:
    """The settings that a kind of result adds to those of every result. Its indexes are not saved."""
    unsaved = {"generals", *(field.name for field in fields(Result))}
    return [field.name for field in fields(kind) if field.init and field.name not in unsaved]


def _footer(result: Result, listed: Labels) -> dict[str, str]:
    labels = to_bytes(pa.Table.from_arrays([listed], ["label"]))
    saved = {
        "version": FORMAT_VERSION,
        "type": type(result).__name__,
        "n": int(result.n),
        "run": result.run.to_dict(),
        "fields": {name: getattr(result, name) for name in own_fields(type(result))},
        "labels": base64.b64encode(labels).decode(),
        "unlisted": result.n_items - len(listed),
    }
    return {FOOTER_KEY: json.dumps(saved, default=lambda value: value.tolist())}
