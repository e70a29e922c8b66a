"""Baskets from files, tables and matrices."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from patternmill.data.baskets import Baskets
from patternmill.formats.numbered import parse_baskets
from patternmill.formats.scan import BasketScan
from patternmill.formats.source import Piece, Source
from patternmill.runtime.work import Work


def _read(path: str) -> Iterator[pa.RecordBatch]:
    yield pa.RecordBatch.from_arrays([parse_baskets(Path(path).read_bytes())], ["items"])


class _Fimi(Source):
    def __init__(self, path: str) -> None:
        self.name, self.files, self.size = path, (path,), Path(path).stat().st_size
        self.schema = pa.schema([("items", pa.large_list(pa.int64()))])

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        return [Piece(functools.partial(_read, self.name), self.size)]


def scan_baskets(
    source: Any,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    layout: str | None = None,
    columns: Sequence[Any] | None = None,
    bins: int = 4,
    item_separator: str | None = None,
    ignore_case: bool = False,
    format: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    sheet: str | None = None,
) -> BasketScan:
    """Describe baskets without loading them."""
    return BasketScan(_Fimi(os.fspath(source)))


def read_baskets(
    source: Any, *, threads: int | None = None, progress: bool | None = None, **options: Any
) -> Baskets:
    """Load baskets into memory. The options are those of `scan_baskets`."""
    return scan_baskets(source, **options).read(Work(threads, progress=progress))


def as_baskets(data: Any, work: Work | None = None, *, lazy: bool = False) -> Baskets | BasketScan:
    """Whatever `mine_*` was given, as baskets in memory or as a scan."""
    if isinstance(data, Baskets | BasketScan):
        return data
    if isinstance(data, str | os.PathLike):
        return scan_baskets(data) if lazy else scan_baskets(data).read(work)
    return Baskets.from_lists(data)
