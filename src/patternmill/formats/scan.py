"""Scans: a source and the way to clean it, which an engine reads split by split."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from patternmill.data.baskets import Baskets, Origin
from patternmill.formats.source import Piece, Source
from patternmill.runtime.work import Work


@dataclass(frozen=True)
class Split:
    piece: Piece

    @property
    def size(self) -> int:
        return self.piece.size

    def read(self, tally: Counter[str] | None = None) -> Iterator[pa.RecordBatch]:
        return self.piece.read()


@dataclass(frozen=True, eq=False)
class Scan:
    source: Source
    grouped = True
    needs_spark = False
    spark_session = None

    @property
    def schema(self) -> pa.Schema:
        return self.source.schema

    @property
    def label_type(self) -> pa.DataType:
        return pa.int64()

    @property
    def size(self) -> int:
        return self.source.size

    @property
    def files(self) -> tuple[str, ...]:
        return self.source.files

    def splits(self, n: int) -> list[Split]:
        return [Split(piece) for piece in self.source.pieces(n, self.schema.names)]

    def report(self, labels: pa.Array, tally: Any) -> Origin:
        return Origin("lines", self.files)


class BasketScan(Scan):
    def read(self, work: Work | None = None) -> Baskets:
        batches = [batch for split in self.splits(1) for batch in split.read()]
        return Baskets.from_arrow(pa.Table.from_batches(batches, self.schema)["items"])


class SequenceScan(Scan):
    pass
