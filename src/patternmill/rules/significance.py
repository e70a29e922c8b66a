"""Webb's layered critical values: a significance level shared out over all rules that could have been formed.

Each length of rule that the search allowed gets an equal share of alpha, which the rules of that length
share equally in turn, frequent or not. Short rules are few, so they face the mildest test.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Floats
from patternmill.data.labels import Labels, find_ids
from patternmill.data.query import UNLIMITED
from patternmill.rules.query import ANTECEDENT, CONSEQUENT, EITHER, RuleQuery


class _Roles(NamedTuple):
    """How many of some items may stand on the antecedent only, on the consequent only, and on either."""

    antecedent: int
    consequent: int
    either: int

    @classmethod
    def of(cls, roles: Bytes) -> "_Roles":
        return cls(*(int(np.count_nonzero(roles == role)) for role in (ANTECEDENT, CONSEQUENT, EITHER)))


@dataclass(frozen=True)
class SearchSpace:
    """The rules that a search could form: they hold all `included` items, and any of the `free` ones."""

    free: _Roles
    included: _Roles
    min_length: int
    max_length: int
    max_consequent: int

    @classmethod
    def of(cls, options: Mapping[str, Any], labels: Labels, unlisted: int = 0) -> "SearchSpace":
        """From the options in a run record. No option names the `unlisted` items, which have no label."""
        search = RuleQuery.from_options(options).on(0, labels)
        open_sides = ANTECEDENT * ("antecedent" not in options) | CONSEQUENT * ("consequent" not in options)
        roles = np.concatenate([search.roles, np.full(unlisted, open_sides, np.uint8)])
        roles[find_ids(labels, options.get("exclude"), "exclude")] = 0
        needed = find_ids(labels, options.get("include"), "include")
        free, included = _Roles.of(np.delete(roles, needed)), _Roles.of(roles[needed])
        leading, following = free.antecedent + included.antecedent, free.consequent + included.consequent
        longest = leading + free.either + included.either + min(following, search.max_consequent)
        return cls(
            free,
            included,
            max(options.get("min_length", 1), len(needed), 2),
            min(options.get("max_length", UNLIMITED), longest),
            search.max_consequent,
        )

    def log_critical_values(self, alpha: float, lengths: Counts) -> Floats:
        """The logarithm of the highest p-value that passes, for rules of these lengths."""
        log_share = math.log(alpha) - math.log(max(self.max_length - self.min_length + 1, 1))
        present = np.bincount(lengths)
        by_length = np.zeros(len(present))
        for length in np.flatnonzero(present).tolist():
            by_length[length] = log_share - math.log(self.n_rules(length))
        return by_length[lengths]

    @functools.lru_cache(maxsize=1024)  # noqa: B019 (a space is a few numbers)
    def n_rules(self, length: int) -> int:
        sizes = range(1, min(self.max_consequent, length - 1) + 1)
        return sum(self._n_rules(length - size, size) for size in sizes)

    def _n_rules(self, antecedent: int, consequent: int) -> int:
        """Fill the consequent first. The included items that are left go into the antecedent."""
        free, included = self.free, self.included
        total = 0
        for moved in range(included.either + 1):
            open_right = consequent - included.consequent - moved
            open_left = antecedent - included.antecedent - (included.either - moved)
            for shared in range(max(open_right - free.consequent, 0), min(open_right, free.either) + 1):
                total += (open_left >= 0) and (
                    math.comb(included.either, moved)
                    * math.comb(free.either, shared)
                    * math.comb(free.consequent, open_right - shared)
                    * math.comb(free.either - shared + free.antecedent, open_left)
                )
        return total
