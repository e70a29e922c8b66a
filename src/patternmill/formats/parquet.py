"""Parquet files."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from patternmill.data.arrays import single, to_arrow
from patternmill.errors import InputError
from patternmill.formats.columns import entries_in_use, map_leaves
from patternmill.formats.files import File
from patternmill.formats.source import BATCH_BYTES, Piece, Source, even_ranges, locating

_VALUES_IN_A_BATCH = BATCH_BYTES // 4
_LARGEST_FOOTER = 2**31 - 1
_PANDAS_INDEX = "__index_level_"


@contextlib.contextmanager
def open_parquet(file: File, **options: Any) -> Iterator[pq.ParquetFile]:
    with file.open() as stream:
        try:
            yield pq.ParquetFile(
                pa.BufferReader(stream.read()) if file.compression else stream,
                buffer_size=1 << 20,
                pre_buffer=False,
                thrift_string_size_limit=_LARGEST_FOOTER,
                page_checksum_verification=True,
                **options,
            )
        except (pa.ArrowNotImplementedError, UnicodeDecodeError) as error:
            raise InputError(f"Cannot read {file.name}: {error}") from error


def read_batches(file: File, columns: Sequence[str], groups: range | None = None) -> Iterator[pa.RecordBatch]:
    """Batches of bounded size. Text that the file holds in dictionaries stays in them."""
    with open_parquet(file) as parquet:
        metadata = parquet.metadata
    leaves = [metadata.schema.column(place) for place in range(metadata.num_columns)]
    read = [
        place
        for place, leaf in enumerate(leaves)
        if leaf.path in columns or leaf.path.rsplit(".", 2 * leaf.max_repetition_level)[0] in columns
    ]
    text = [leaves[place].path for place in read if leaves[place].logical_type.type == "STRING"]
    groups = range(metadata.num_row_groups) if groups is None else groups
    passed = sum(metadata.row_group(number).num_rows for number in range(groups.start))
    with open_parquet(file, metadata=metadata, read_dictionary=text) as parquet:
        for number in groups:
            group = metadata.row_group(number)
            values = max(sum(group.column(place).num_values for place in read), group.num_rows, 1)
            rows = _VALUES_IN_A_BATCH * group.num_rows // values + 1
            for batch in parquet.iter_batches(rows, [number], list(columns), use_threads=False):
                batch.validate(full=True)
                with locating(lambda row: f"{file.name}, row {passed + row + 1:,}"):  # noqa: B023
                    yield batch
                passed += len(batch)


class ParquetSource(Source):
    from_file = True

    def __init__(self, file: File) -> None:
        with open_parquet(file) as parquet:
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            self._sizes = [group.total_byte_size for group in groups]
            self.schema = parquet.schema_arrow
        self._file = file
        self.name, self.size, self.files = file.name, sum(self._sizes), file.protected
        self.index = tuple(name for name in self.schema.names if name.startswith(_PANDAS_INDEX))
        if len(set(self.schema.names)) < len(self.schema):
            raise InputError(f"{file.name} has two columns of one name.")

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        return [
            Piece(
                functools.partial(read_batches, self._file, columns, range(*span)),
                sum(self._sizes[slice(*span)]),
            )
            for span in even_ranges(len(self._sizes), n)
        ]


def write_parquet(parts: Iterator[pa.Table], sink: Any, footer: Callable[[], Mapping[str, str]]) -> None:
    """A row group for each part. Readers see plain lists of labels, whatever the parts' dictionaries."""
    first = next(parts)
    with pq.ParquetWriter(sink, first.schema, store_schema=False, write_statistics=["count"]) as writer:
        for part in filter(len, itertools.chain([first], parts)):
            columns = [map_leaves(single(column), _compacted) for column in part.columns]
            writer.write_table(pa.Table.from_arrays(columns, schema=first.schema))
        writer.add_key_value_metadata(dict(footer()))


def _compacted(values: pa.Array) -> pa.Array:
    """Each row group stores its dictionary whole, so leave out the labels that it does not use."""
    if not pa.types.is_dictionary(values.type):
        return values
    used = entries_in_use(values)
    indices = to_arrow(np.cumsum(used) - 1).cast(values.type.index_type, safe=False).take(values.indices)
    return pa.DictionaryArray.from_arrays(indices, values.dictionary.filter(to_arrow(used)), safe=False)
