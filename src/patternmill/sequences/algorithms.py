"""The sequence algorithms by name, and the settings that each carries."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from patternmill.data.query import Query
from patternmill.errors import OptionError, check_choice
from patternmill.runtime.options import check_whole
from patternmill.sequences.timing import Timing


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    name: ClassVar[str]

    def check(self, query: Query, timing: Timing) -> None:
        """Refuse what the algorithm has no option for, before any data is read."""

    def settings(self) -> dict[str, Any]:
        """For the run record."""
        return asdict(self)


class Auto(Algorithm):
    """The tuned kernel: in memory, or on shards of the sequences cut by prefix."""

    name = "auto"


@dataclass(frozen=True, kw_only=True)
class Published(Algorithm):
    """An algorithm that keeps its paper's rounds. Each round makes the patterns `depth` items longer."""

    depth: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", check_whole("depth", self.depth))

    def check(self, query: Query, timing: Timing) -> None:
        refused = [gap.option for gap in timing.gaps]
        refused += ["top_k"] * (query.top_k is not None) + [f"kind={query.kind!r}"] * (query.kind != "all")
        if refused:
            raise OptionError(
                f"{self.name} finds all patterns above a threshold, and has no option for "
                f"{' or '.join(refused)}. Use algorithm='auto'."
            )


class DSPDBV(Published):
    """Dynamic bit vectors with position bitmaps, and candidates pruned by the frequent 2-sequences."""

    name = "dspdbv"


class SPAMC(Published):
    """SPAM's full bitmaps for each partition: the baseline that DSPDBV improves on."""

    name = "spamc"


ALGORITHMS: dict[str, type[Algorithm]] = {algorithm.name: algorithm for algorithm in (Auto, DSPDBV, SPAMC)}


def resolve_algorithm(algorithm: str | Algorithm) -> Algorithm:
    if isinstance(algorithm, Algorithm):
        return algorithm
    check_choice("algorithm", algorithm, ALGORITHMS)
    return ALGORITHMS[algorithm]()
