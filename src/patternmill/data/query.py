"""What a user asks of a miner, checked once and then put in terms of ids and counts."""

import bisect
import numbers
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from patternmill.data.arrays import Ids
from patternmill.data.labels import Items, Labels, as_items, find_ids
from patternmill.errors import OptionError, check_choice, check_keywords
from patternmill.runtime.options import check_whole

UNLIMITED = 2**31 - 1


def _no_ids() -> Ids:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Search:
    """A query on one data set, as miners take it. Alone, `top_k` starts from a `min_count` of 1."""

    min_count: int
    top_k: int | None = None
    kind: str = "all"
    min_length: int = 1
    max_length: int = UNLIMITED
    include: Ids = field(default_factory=_no_ids)
    exclude: Ids = field(default_factory=_no_ids)


@dataclass(frozen=True, eq=False)
class Query:
    """The keywords that itemsets, rules and sequences share."""

    min_support: float | None = None
    min_count: int | None = None
    top_k: int | None = None
    kind: str = "all"
    min_length: int | None = None
    max_length: int | None = None
    include: Items = None
    exclude: Items = None

    @classmethod
    def of(cls, kinds: Collection[str], **keywords: Any) -> "Query":
        check_keywords(keywords, [option.name for option in fields(cls)])
        return cls(**keywords).check(kinds)

    def check(self, kinds: Collection[str]) -> "Query":
        """Refuse what is wrong whatever the data, before any is read."""
        check_choice("kind", self.kind, kinds)
        for option in ("min_count", "top_k", "min_length", "max_length"):
            if (value := getattr(self, option)) is not None:
                object.__setattr__(self, option, check_whole(option, value))
        for option in ("include", "exclude"):
            if (items := getattr(self, option)) is not None:
                object.__setattr__(self, option, as_items(items))
        if self.min_support is not None:
            object.__setattr__(self, "min_support", _check_support(self.min_support))
            if self.min_count is not None:
                raise OptionError("Give min_support or min_count, not both.")
        elif self.min_count is None and self.kind == "maximal":
            raise OptionError("Maximal patterns need a threshold: give min_support or min_count.")
        elif self.min_count is None and self.top_k is None:
            raise OptionError("Give min_support (such as 0.01), min_count or top_k.")
        if (self.min_length or 1) > (self.max_length or UNLIMITED):
            raise OptionError(f"min_length ({self.min_length}) is above max_length ({self.max_length}).")
        return self

    def on(self, n: int, labels: Labels) -> Search:
        """This query for data of `n` rows with these labels."""
        by_support = self.min_support is not None and count_for_support(self.min_support, n)
        return Search(
            min_count=by_support or self.min_count or 1,
            top_k=self.top_k,
            kind=self.kind,
            min_length=min(self.min_length or 1, UNLIMITED),
            max_length=min(self.max_length or UNLIMITED, UNLIMITED),
            include=find_ids(labels, self.include, "include"),
            exclude=find_ids(labels, self.exclude, "exclude"),
        )

    def describe(self, search: Search) -> dict[str, Any]:
        """The options in force, for the run record."""
        given = {option.name: getattr(self, option.name) for option in fields(self)}
        return json_options(given | {"min_count": search.min_count})


def json_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with their items as JSON values."""
    return {
        name: [item if isinstance(item, str | int | float) else str(item) for item in value]
        if isinstance(value, list)
        else value
        for name, value in options.items()
        if value is not None
    }


def count_for_support(min_support: float, n: int) -> int:
    """The least count with count / n >= min_support. ceil(min_support * n) is off by one for 7 / 100."""
    return 1 + bisect.bisect_left(range(1, n + 1), True, key=lambda count: count / n >= min_support)


def _check_support(support: object) -> float:
    if isinstance(support, bool) or not isinstance(support, numbers.Real) or not float(support) > 0:
        raise OptionError(f"min_support must be a fraction above 0 and at most 1, not {support!r}.")
    if float(support) > 1:
        raise OptionError(
            f"min_support is a fraction of at most 1, not {support}. For a number of rows, use min_count."
        )
    return float(support)
