"""mlxtend's TransactionEncoder, with the methods that scikit-learn looks for but without importing it."""

import itertools
from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from patternmill.compat.frames import objects
from patternmill.data.arrays import Array, offsets_of
from patternmill.data.python_lists import number_items
from patternmill.data.ragged import Ragged
from patternmill.errors import OptionError, check_choice, check_keywords


class TransactionEncoder:
    """Turns lists of items into a one-hot matrix and back. `columns_` holds the items, sorted."""

    _output = "default"

    def fit(self, X: Iterable[Iterable[Any]]) -> Self:
        self.columns_: list[Any] = sorted(_numbered(X)[1])
        self.columns_mapping_: dict[Any, int] = dict(zip(self.columns_, itertools.count()))
        return self

    def transform(self, X: Iterable[Collection[Any]], sparse: bool = False) -> Any:
        """A boolean array, or a CSR matrix if `sparse`. An item that `fit` did not see is a KeyError."""
        self._check_fitted()
        if sparse and self._output == "pandas":
            raise OptionError("Output as a DataFrame cannot be sparse.")
        codes, items = _numbered(X)
        ids = np.array([self.columns_mapping_[item] for item in items], np.int32)
        rows, shape = Ragged(codes.offsets, ids[codes.values]), (codes.n_rows, len(self.columns_))
        if sparse:
            import scipy.sparse

            offsets, columns = rows.recode(np.arange(shape[1], dtype=np.int32))
            return scipy.sparse.csr_matrix((np.ones(len(columns), np.bool_), columns, offsets), shape)
        # By columns, as a DataFrame holds them: its copy is then a plain one, and not a transposition.
        cells = np.zeros(shape, np.bool_, order="F")
        cells[rows.owners(), rows.values] = True
        if self._output == "pandas":
            index = X.index if isinstance(X, pd.Series) else None
            return pd.DataFrame(cells, index, self.get_feature_names_out(), copy=False)
        return cells

    def fit_transform(self, X: Iterable[Collection[Any]], sparse: bool = False) -> Any:
        baskets = X if isinstance(X, Collection) else list(X)
        return self.fit(baskets).transform(baskets, sparse)

    def inverse_transform(self, array: Any) -> list[list[Any]]:
        self._check_fitted()
        cells = array if hasattr(array, "tocsr") else np.asarray(array)
        rows, columns = (cells.tocsr() if hasattr(cells, "tocsr") else cells).nonzero()
        items = objects(self.columns_)[columns].tolist()
        bounds = offsets_of(np.bincount(rows, minlength=cells.shape[0])).tolist()
        return [items[start:end] for start, end in itertools.pairwise(bounds)]

    def get_feature_names_out(self) -> Array:
        self._check_fitted()
        return objects(self.columns_)

    def set_output(self, *, transform: str | None = None) -> Self:
        """With "pandas", `transform` gives a DataFrame."""
        if transform is not None:
            check_choice("output", transform, ("default", "pandas"))
            self._output = transform
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def set_params(self, **params: Any) -> Self:
        check_keywords(params, ())
        return self

    def __repr__(self) -> str:
        return "TransactionEncoder()"

    def _check_fitted(self) -> None:
        if not hasattr(self, "columns_"):
            raise OptionError("This TransactionEncoder is not fitted yet. Call fit first.")


def _numbered(baskets: Iterable[Iterable[Any]]) -> tuple[Ragged, list[Any]]:
    """The baskets as codes, and the item of each code. An item may be anything hashable."""
    rows = list(baskets)
    if plain := number_items(rows):
        return plain
    codes: dict[Any, int] = {}
    return Ragged.from_lists([codes.setdefault(item, len(codes)) for item in row] for row in rows), list(
        codes
    )
