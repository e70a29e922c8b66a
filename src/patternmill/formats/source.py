"""What every reader gives: raw columns, in pieces that can be read anywhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

#: About how much input goes into one batch.
BATCH_BYTES = 1 << 21


class Piece(NamedTuple):
    """A run of a source's rows. `read` can be pickled, and `size` estimates its bytes."""

    read: Callable[[], Iterator[pa.RecordBatch]]
    size: int = 0


class Source(ABC):
    """A table whose cells are not yet cleaned."""

    #: What messages call it.
    name: str
    schema: pa.Schema
    #: Estimated bytes, uncompressed.
    size: int = 0
    #: The local files that it reads.
    files: tuple[str, ...] = ()
    #: Text from a file is trimmed and normalised. Text from memory or a database is taken as it is.
    from_file: bool = False

    @abstractmethod
    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        """About `n` pieces that hold these columns of every row once, in order."""

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for piece in self.pieces(1, columns):
            yield from piece.read()
