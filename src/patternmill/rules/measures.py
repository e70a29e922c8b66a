"""The measures of rules, each worked out from a rule's four counts. docs/measures.md has the formulas.

Wherever it can be, a measure is one division of products of counts, so that equal ratios give equal
numbers and a bound passes at equality. 0/0 is NaN.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Floats, to_numpy

COUNTS = ("count", "antecedent_count", "consequent_count")
_CACHED_ROWS = 1 << 15  # so few that a formula's steps stay in the processor's cache


class Cells(NamedTuple):
    """How many baskets hold both sides, the antecedent and the consequent, of `n`. Floats cannot overflow."""

    both: Floats
    antecedent: Floats
    consequent: Floats
    n: float

    @classmethod
    def of(cls, rules: pa.Table | pa.RecordBatch, n: int) -> "Cells":
        """From stored rows."""
        both, antecedent, consequent = (to_numpy(rules[name]).astype(np.float64) for name in COUNTS)
        return cls(both, antecedent, consequent, float(n))

    @property
    def excess(self) -> Floats:
        """n times the baskets with both sides, beyond those that chance would give."""
        return self.both * self.n - self.antecedent * self.consequent

    @property
    def either(self) -> Floats:
        return self.antecedent + self.consequent - self.both

    @property
    def misses(self) -> Floats:
        """The baskets in which the rule fails."""
        return self.antecedent - self.both

    @property
    def margins(self) -> Floats:
        return self.antecedent * (self.n - self.antecedent) * (self.consequent * (self.n - self.consequent))


def _fisher_p(c: Cells) -> Floats:
    from patternmill.rules.fisher import log_p_values

    return np.exp(log_p_values(c))


FORMULAS: dict[str, Callable[[Cells], Floats]] = {
    "antecedent_support": lambda c: c.antecedent / c.n,
    "consequent_support": lambda c: c.consequent / c.n,
    "support": lambda c: c.both / c.n,
    "confidence": lambda c: c.both / c.antecedent,
    "lift": lambda c: c.both * c.n / (c.antecedent * c.consequent),
    "representativity": lambda c: np.ones_like(c.both),
    "leverage": lambda c: c.excess / (c.n * c.n),
    "conviction": lambda c: c.antecedent * (c.n - c.consequent) / (c.n * c.misses),
    "zhangs_metric": lambda c: (
        c.excess / np.maximum(c.both * (c.n - c.antecedent), c.antecedent * (c.consequent - c.both))
    ),
    "jaccard": lambda c: c.both / c.either,
    "certainty": lambda c: c.excess / (c.antecedent * (c.n - c.consequent)),
    "kulczynski": lambda c: c.both * (c.antecedent + c.consequent) / (2 * c.antecedent * c.consequent),
    "cosine": lambda c: c.both / np.sqrt(c.antecedent * c.consequent),
    "all_confidence": lambda c: c.both / np.maximum(c.antecedent, c.consequent),
    "imbalance_ratio": lambda c: np.abs(c.antecedent - c.consequent) / c.either,
    "odds_ratio": lambda c: c.both * (c.n - c.either) / (c.misses * (c.consequent - c.both)),
    "phi": lambda c: c.excess / np.sqrt(c.margins),
    "kappa": lambda c: (
        2 * c.excess / (c.antecedent * (c.n - c.consequent) + c.consequent * (c.n - c.antecedent))
    ),
    "added_value": lambda c: c.excess / (c.antecedent * c.n),
    "chi_squared": lambda c: c.n * c.excess**2 / c.margins,
    "fisher_p": _fisher_p,
}


def measure(name: str, cells: Cells) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return FORMULAS[name](cells)


def fill_measures(rules: pa.Table | pa.RecordBatch, n: int, columns: Mapping[str, Floats]) -> None:
    """Write each named measure of these stored rows into its column."""
    for start in range(0, len(rules), _CACHED_ROWS):
        cells = Cells.of(rules.slice(start, _CACHED_ROWS), n)
        for name, column in columns.items():
            column[start : start + _CACHED_ROWS] = measure(name, cells)
