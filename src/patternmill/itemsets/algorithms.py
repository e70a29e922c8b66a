"""The itemset algorithms by name, and the settings that each carries."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from patternmill.data.query import Query
from patternmill.errors import OptionError, check_choice
from patternmill.runtime.options import check_whole


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    name: ClassVar[str]

    def check(self, query: Query) -> None:
        """Refuse what the algorithm has no option for, before any data is read."""

    def settings(self) -> dict[str, Any]:
        """For the run record."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """Count items, then mine shards of the baskets with the tuned kernel.

    `shards` forces the shuffle, into at least this many shards, even where one task could hold the data.
    """

    shards: int | None = None
    name = "auto"

    def __post_init__(self) -> None:
        if self.shards is not None:
            object.__setattr__(self, "shards", check_whole("shards", self.shards))


@dataclass(frozen=True, kw_only=True)
class Published(Algorithm):
    """An algorithm that keeps its paper's rounds. With `combine`, a mapper sums its own counts first."""

    combine: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.combine, bool):
            raise OptionError(f"combine must be True or False, not {self.combine!r}.")

    def check(self, query: Query) -> None:
        for option, given in ((f"kind={query.kind!r}", query.kind != "all"), ("top_k", query.top_k)):
            if given:
                raise OptionError(
                    f"{self.name} finds all itemsets above a threshold, and has no option for {option}. "
                    "Use algorithm='auto'."
                )


class Apriori(Published):
    """One round a level: join and prune candidates, and give every mapper all of them."""

    name = "apriori"


class AprioriTR(Published):
    """Apriori with transaction reduction: a basket that held no candidate is not scanned again."""

    name = "apriori-tr"


class AprioriPMR(Published):
    """Two rounds: find the frequent items, then count every subset of each basket's frequent items."""

    name = "apriori-pmr"


class AprioriS(Published):
    """One round: count every subset of every basket."""

    name = "apriori-s"


ALGORITHMS: dict[str, type[Algorithm]] = {
    algorithm.name: algorithm for algorithm in (Auto, Apriori, AprioriTR, AprioriPMR, AprioriS)
}


def resolve_algorithm(algorithm: str | Algorithm) -> Algorithm:
    """The settings for a name; settings stay as they are."""
    if isinstance(algorithm, Algorithm):
        return algorithm
    check_choice("algorithm", algorithm, ALGORITHMS)
    return ALGORITHMS[algorithm]()
