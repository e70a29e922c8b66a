"""Parquet files."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from patternmill.data.arrays import single
from patternmill.formats.columns import map_leaves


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
    if not pa.types.is_dictionary(values.type) or len(values.dictionary) * 50 < len(values):
        return values
    used = values.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, values.dictionary.take(used.dictionary), safe=False)
