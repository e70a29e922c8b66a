"""What a user asks of rules, checked once and then put in terms of ids."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from patternmill.data.arrays import Bytes
from patternmill.data.labels import Items, Labels, as_items, find_ids
from patternmill.data.query import UNLIMITED, json_options
from patternmill.errors import OptionError
from patternmill.runtime.options import check_number, check_whole

DEFAULT_CONFIDENCE = 0.5

# The bits of an item's role: the sides that it may stand on.
ANTECEDENT, CONSEQUENT = 1, 2
EITHER = ANTECEDENT | CONSEQUENT


class RuleSearch(NamedTuple):
    """A rule query on one data set of `n` baskets, as the generator takes it. It can be pickled."""

    n: float
    min_confidence: float
    min_lift: float
    max_consequent: int
    roles: Bytes


@dataclass(frozen=True, eq=False)
class RuleQuery:
    """The keywords that only rules have. What is wrong whatever the data is refused at once."""

    min_confidence: float = DEFAULT_CONFIDENCE
    min_lift: float | None = None
    antecedent: Items = None
    consequent: Items = None
    max_consequent: int | None = None

    def __post_init__(self) -> None:
        confidence = DEFAULT_CONFIDENCE if self.min_confidence is None else self.min_confidence
        checked: dict[str, Any] = {"min_confidence": check_number("min_confidence", confidence, 0, 1)}
        if self.min_lift is not None:
            checked["min_lift"] = check_number("min_lift", self.min_lift)
        if self.max_consequent is not None:
            checked["max_consequent"] = check_whole("max_consequent", self.max_consequent)
        for side in ("antecedent", "consequent"):
            if (items := getattr(self, side)) is not None:
                checked[side] = as_items(items)
                if not checked[side]:
                    raise OptionError(f"{side} names no item, so no rule could be formed.")
        for option, value in checked.items():
            object.__setattr__(self, option, value)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """The query among the options of a run record."""
        return cls(**{option.name: options[option.name] for option in fields(cls) if option.name in options})

    def on(self, n: int, labels: Labels) -> RuleSearch:
        """This query for `n` baskets with these labels."""
        roles = np.zeros(len(labels), np.uint8)
        for side, role in (("antecedent", ANTECEDENT), ("consequent", CONSEQUENT)):
            items = getattr(self, side)
            roles[slice(None) if items is None else find_ids(labels, items, side)] |= role
        return RuleSearch(
            n=float(n),
            min_confidence=self.min_confidence,
            min_lift=self.min_lift or 0.0,
            max_consequent=min(self.max_consequent or UNLIMITED, UNLIMITED),
            roles=roles,
        )

    def describe(self) -> dict[str, Any]:
        """The options in force, for the run record."""
        return json_options({option.name: getattr(self, option.name) for option in fields(self)})
