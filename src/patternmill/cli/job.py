"""The steps that mining commands share: check the options, read the input, mine, and say what happened."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from patternmill.cli.messages import say
from patternmill.cli.parameters import Keywords
from patternmill.data.query import Query
from patternmill.errors import OptionError, notify
from patternmill.formats.scan import Scan, SequenceScan
from patternmill.rules.query import RuleQuery
from patternmill.runtime.options import check_number
from patternmill.runtime.wording import counted
from patternmill.runtime.work import Work

if TYPE_CHECKING:
    from patternmill.rules.result import Rules

_DEFAULT_TOP = 100
# An input is loaded if the memory limit is this many times its size. A larger one goes through an engine.
_MEMORY_PER_INPUT_BYTE = 6


@dataclass(frozen=True)
class Job:
    """How a command runs: the options of the group "Running"."""

    engine: str | None = None
    algorithm: str = "auto"
    memory_limit: str | None = None
    threads: int | None = None
    quiet: bool = False

    def work(self) -> Work:
        return Work(self.threads, self.memory_limit, progress=False if self.quiet else None)

    def tell(self, message: str) -> None:
        if not self.quiet:
            say(message)

    def read(self, scan: Scan) -> Any:
        data = scan.read(self.work())
        rows, items = counted(len(data), _row_noun(scan)), counted(data.n_items, "distinct items")
        dropped = data.origin.rows_left_out
        left_out = f", {counted(dropped, 'rows')} left out" if dropped else ""
        self.tell(f"Read {rows} of {items} ({data.origin.layout} layout{left_out}).")
        return data

    def mine(self, miner: Callable[..., Any], scan: Scan, query: Keywords) -> Any:
        """Mine in memory, unless an engine or an algorithm was named, or the input is too large."""
        resources = self._resources()
        fits = not scan.needs_spark and scan.size * _MEMORY_PER_INPUT_BYTE <= resources["memory_limit"]
        if fits and self.engine is None and self.algorithm == "auto":
            if self.memory_limit is None:  # sorting the result will take a copy of it
                resources["memory_limit"] //= 2
            return miner(self.read(scan), **query, **resources)
        result = miner(scan, engine=self.engine, algorithm=self.algorithm, **query, **resources)
        rows, items = counted(result.n, _row_noun(scan)), counted(result.n_items, "distinct items")
        self.tell(f"Scanned {rows} of {items} ({result.run.algorithm} on the {result.run.engine} engine).")
        return result

    def stream(self, streamer: Callable[..., Any], scan: Scan, query: Keywords) -> Any:
        if self.engine is not None or self.algorithm != "auto":
            raise OptionError("--stream cannot be combined with --engine or --algorithm.")
        return streamer(self.read(scan), **query, **self._resources())

    def _resources(self) -> Keywords:
        work = self.work()
        return {"threads": work.threads, "memory_limit": work.memory_limit, "progress": work.progress}


@dataclass(frozen=True)
class Pruning:
    non_redundant: bool = False
    significant: bool = False
    alpha: float | None = None

    def __post_init__(self) -> None:
        if self.alpha is not None:
            check_number("alpha", self.alpha, 0, 1)

    def apply(self, rules: "Rules", job: Job) -> "Rules":
        if self.non_redundant:
            rules = _thinned(rules, rules.non_redundant(), "non-redundant", job)
        if self.significant or self.alpha is not None:
            level = {} if self.alpha is None else {"alpha": self.alpha}
            rules = _thinned(rules, rules.significant(**level), "significant", job)
        return rules


def _thinned(rules: "Rules", kept: "Rules", quality: str, job: Job) -> "Rules":
    job.tell(f"Of {counted(len(rules), 'rules')}, kept the {len(kept):,} {quality}.")
    return kept


def _row_noun(scan: Scan) -> str:
    return "sequences" if isinstance(scan, SequenceScan) else "baskets"


def basket_query(query: Keywords, noun: str, rule_keywords: Keywords | None = None) -> Keywords:
    """The keywords for mining baskets, checked before any are read."""
    from patternmill.itemsets.search.state import KINDS

    RuleQuery(**rule_keywords or {})
    return _with_threshold(query, tuple(KINDS), noun) | (rule_keywords or {})


def sequence_query(query: Keywords, gaps: Keywords, strength: Keywords) -> Keywords:
    """The keywords for mining sequences, checked with those for their rules before any are read."""
    from patternmill.sequences.kernel.state import KINDS
    from patternmill.sequences.timing import Timing

    Timing.parse(gaps)
    RuleQuery(**strength)
    return _with_threshold(query, KINDS, "sequential patterns") | gaps


def _with_threshold(query: Keywords, kinds: tuple[str, ...], noun: str) -> Keywords:
    if query.keys() & {"min_support", "min_count", "top_k"} or query.get("kind") == "maximal":
        Query.of(kinds, **query)
        return query
    Query.of(kinds, **query, top_k=_DEFAULT_TOP)
    notify(f"No threshold given: taking the top {_DEFAULT_TOP} {noun}. Set min_support, min_count or top_k.")
    return query | {"top_k": _DEFAULT_TOP}
