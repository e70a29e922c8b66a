"""Reads back a result that was written as Parquet. Nothing in the file is trusted until it is checked."""

import base64
import functools
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import patternmill
from patternmill.data.arrays import Floats, list_array, single, to_numpy
from patternmill.data.labels import Labels, vocabulary
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError, PatternmillError, TooManyPatterns
from patternmill.formats.columns import is_list, per_distinct, unpack
from patternmill.formats.files import File, find_files
from patternmill.formats.parquet import open_parquet, read_batches
from patternmill.formats.paths import shown
from patternmill.mapreduce.tables import empty_table, from_bytes
from patternmill.results.base import Result
from patternmill.results.ordering import ids_key, joined_key
from patternmill.results.storage import FOOTER_FILE, FOOTER_KEY, FORMAT_VERSION, own_fields
from patternmill.results.store import LocalStore
from patternmill.runtime.memory import format_size
from patternmill.runtime.options import check_whole, refuses_unknown_keywords
from patternmill.runtime.record import RunRecord
from patternmill.runtime.work import Work

_KINDS = ("Itemsets", "Rules", "SequentialPatterns", "SequentialRules", "SubsetCounts")
_BYTES_PER_VALUE = 8
_GROUPS_PER_TASK = 4


class _Damaged(Exception):
    """The file is not what `write` would have written."""


@refuses_unknown_keywords
def load(
    path: str | os.PathLike[str], *, threads: int | None = None, memory_limit: int | str | None = None
) -> Any:
    """The result that `write` saved as a Parquet file or, from a cluster, as a folder of parts.

    It equals the one that was written, but no longer has the data that was mined.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes the path of a Parquet result, not a {type(path).__name__}.")
    name, work = shown(os.fspath(path)), Work(threads, memory_limit)
    files = find_files(path)
    try:
        blank = _blank_result(_footer(os.fspath(path), files))
        return _with_rows(blank, files, work)
    except _Damaged as fault:
        raise InputError(f"{name} is damaged, or was changed after it was written: {fault}.") from None


def _footer(path: str, files: list[File]) -> bytes:
    described = files[0]
    if described.name.rstrip("/").rpartition("/")[2] != shown(path).rstrip("/").rpartition("/")[2]:
        try:
            described, _ = (find_files(f"{path.rstrip('/')}/{name}")[0] for name in (FOOTER_FILE, "_SUCCESS"))
        except InputError:
            if len(files) > 1:
                raise InputError(
                    f"{shown(path)} is not a whole result: {FOOTER_FILE} or _SUCCESS is missing."
                ) from None
    footer = None
    if described.read(0, 4) == b"PAR1":
        with open_parquet(described) as parquet:
            footer = (parquet.metadata.metadata or {}).get(FOOTER_KEY.encode())
    if footer is None:
        raise InputError(f"{shown(path)} is not a result that patternmill wrote as Parquet.")
    return bytes(footer)


def _blank_result(footer: bytes) -> Result:
    try:
        saved = json.loads(footer)
        if (version := check_whole("version", saved["version"])) <= FORMAT_VERSION:
            return _described(saved)
    except (LookupError, TypeError, ValueError, OSError, pa.ArrowException, PatternmillError) as error:
        raise _Damaged(f"its description cannot be read ({error})") from None
    raise InputError(
        f"The file has format version {version}, past the {FORMAT_VERSION} of this patternmill. Upgrade it."
    )


def _described(saved: dict[str, Any]) -> Result:
    if saved["type"] not in _KINDS:
        raise ValueError(f"unknown type {saved['type']!r}")
    kind: type[Result] = getattr(patternmill, saved["type"])
    labels = single(from_bytes(base64.b64decode(saved["labels"])).column(0))
    labels.validate(full=True)
    if not np.array_equal(vocabulary(labels)[0], np.arange(len(labels))):
        raise ValueError("the labels are not distinct and in order")
    own = {name: saved["fields"][name] for name in own_fields(kind) if name in saved["fields"]}
    own = {name: tuple(value) if isinstance(value, list) else value for name, value in own.items()}
    if own.get("max_length") is not None:
        check_whole("max_length", own["max_length"])
    run = RunRecord.from_dict(saved["run"])
    n = check_whole("n", saved["n"], least=0)
    unlisted = check_whole("unlisted", saved["unlisted"], least=0)
    result = kind(LocalStore(empty_table(kind.schema)), labels, n, run, unlisted=unlisted, **own)
    if (
        n >= 2**62
        or unlisted >= 2**31
        or not isinstance(run.options, dict)
        or set(result.shown_measures) - set(result.known_measures)
    ):
        raise ValueError("unknown options or measures")
    return result


def _with_rows(blank: Result, files: list[File], work: Work) -> Result:
    kept = [name for name in blank.shown_measures if name == "improvement"]
    columns = blank.schema.names + kept
    tasks: list[tuple[File, range]] = []
    values = 0
    for file in files:
        with open_parquet(file) as parquet:
            if missing := set(columns) - set(parquet.schema_arrow.names):
                raise _Damaged(f"the column {missing.pop()!r} is missing")
            groups = [parquet.metadata.row_group(number) for number in range(parquet.num_row_groups)]
        for group in groups:
            values += (
                group.num_rows * len(columns) + max(group.column(0).num_values, 0) * len(blank.sides) // 2
            )
        numbers = range(len(groups))
        tasks += [(file, numbers[first : first + _GROUPS_PER_TASK]) for first in numbers[::_GROUPS_PER_TASK]]
    if values * _BYTES_PER_VALUE > work.memory_limit:
        raise TooManyPatterns(
            f"This result needs about {format_size(values * _BYTES_PER_VALUE)}, more than the memory limit "
            f"of {format_size(work.memory_limit)}. Raise memory_limit, or read it in parts with pyarrow."
        )

    def read(task: tuple[File, range]) -> list[pa.RecordBatch]:
        return [
            _stored(blank, batch) for batch in read_batches(task[0], columns, task[1]) if not work.stop[0]
        ]

    if not (batches := [batch for some in work.map(read, tasks, "Loading") for batch in some]):
        return blank
    rows = pa.Table.from_batches(batches)
    result = blank.holding(rows.drop_columns(kept))
    return replace(result, generals=_SavedGenerals.of(result, rows)) if kept else result  # type: ignore[call-arg]


def _stored(blank: Result, batch: pa.RecordBatch) -> pa.RecordBatch:
    """A batch of the file as ids and counts."""
    to_ids = functools.partial(_ids_of, blank.labels)
    columns = {name: batch[name] for name in batch.schema.names}
    for field in blank.schema:
        column = columns[field.name]
        if field.name in blank.sides:
            columns[field.name] = _side(column, field.type, to_ids)
        elif column.type != field.type or column.null_count:
            raise _Damaged(f"the column {field.name!r} does not hold counts")
        elif ((counts := to_numpy(column)) < 0).any() or (counts > blank.n).any():
            raise _Damaged(f"a count is not between 0 and {blank.n:,}")
        elif (counts < to_numpy(batch["count"])).any():
            raise _Damaged("a rule is more frequent than one of its sides")
    names = blank.schema.names + [name for name in columns if name not in blank.schema.names]
    return pa.RecordBatch.from_arrays([columns[name] for name in names], names)


def _side(column: pa.Array, kind: pa.DataType, to_ids: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if is_list(column.type) != is_list(kind):
        raise _Damaged("a pattern is not the list that it should be")
    if not is_list(kind):
        return to_ids(column)
    offsets, values = unpack(column)
    inner = _side(values, kind.value_type, to_ids)
    if not np.diff(offsets).all():
        raise _Damaged("a pattern is empty")
    if not is_list(inner.type):
        rising = np.diff(to_numpy(inner)) > 0
        rising[offsets[1:-1] - 1] = True
        if not rising.all():
            raise _Damaged("the items of a pattern are repeated, or out of order")
    return list_array(offsets, inner)


def _ids_of(labels: Labels, items: pa.Array) -> pa.Array:
    try:
        ids = per_distinct(items, lambda distinct: pc.index_in(distinct.cast(labels.type), value_set=labels))
    except pa.ArrowException:
        raise _Damaged(f"its items are not of the type {labels.type}") from None
    if (found := ids.dictionary.take(ids.indices)).null_count:
        raise _Damaged("an item is not among its labels")
    return found


@dataclass(frozen=True)
class _SavedGenerals:
    """Improvement was measured against rules that the file may lack. This remembers the best of them."""

    keys: pa.Array
    best: Floats
    n_labels: int

    @classmethod
    def of(cls, rules: Result, rows: pa.Table) -> "_SavedGenerals":
        if rows["improvement"].type != pa.float64():
            raise _Damaged("the column 'improvement' does not hold numbers")
        keys = joined_key([ids_key(rows[side], len(rules.labels)) for side in rules.sides])
        return cls(keys, rules.measure("confidence", rows) - to_numpy(rows["improvement"]), len(rules.labels))

    def best_confidences(self, antecedents: Ragged, consequents: Ragged, work: Work) -> Floats:
        keys = joined_key([ids_key(side.to_arrow(), self.n_labels) for side in (antecedents, consequents)])
        return self.best[to_numpy(pc.index_in(keys, value_set=self.keys))]
