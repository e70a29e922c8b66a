"""The public calls that find sequential patterns."""

from typing import TYPE_CHECKING, Any

from patternmill.data.labels import Items
from patternmill.data.query import Query
from patternmill.data.sequences import Sequences
from patternmill.data.times import GapLike
from patternmill.results.stream import ResultStream
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.work import Work
from patternmill.sequences.algorithms import Algorithm, Auto, resolve_algorithm
from patternmill.sequences.held import sequences_in_memory, sequences_or_scan
from patternmill.sequences.in_memory import InMemory
from patternmill.sequences.kernel.state import KINDS
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.timing import Timing

if TYPE_CHECKING:
    from patternmill.mapreduce import Engine


@refuses_unknown_keywords
def mine_sequences(
    data: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    top_k: int | None = None,
    kind: str = "all",
    min_length: int | None = None,
    max_length: int | None = None,
    include: Items = None,
    exclude: Items = None,
    min_gap: GapLike | None = None,
    max_gap: GapLike | None = None,
    max_span: GapLike | None = None,
    algorithm: str | Algorithm = "auto",
    engine: "str | Engine | None" = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
) -> SequentialPatterns:
    """Find the frequent sequential patterns of sequences, a scan, a path, or Python lists of events.

    Args:
        min_support: keep patterns in at least this fraction of the sequences.
        min_count: or, in at least this many sequences.
        top_k: keep the first k in canonical order: count falling, length rising, labels.
        kind: "all", "closed" or "maximal".
        min_length, max_length: the fewest and the most items of a pattern.
        include: items that every pattern must hold.
        exclude: items to remove before mining. Times and positions stay.
        min_gap, max_gap: inclusive bounds on the time between neighbouring matched events. For
            timestamps give a duration such as "10min" or a timedelta, and otherwise a number.
        max_span: the most time from the first matched event to the last.
        algorithm: "auto", "dspdbv", "spamc", or its settings.
        engine: "local", "spark", "hadoop", or a configured engine.
        threads: all cores by default. The result does not depend on it.
        memory_limit: bytes, or a size such as "2GB". A larger result raises TooManyPatterns.
        progress: show a bar on long work; by default, if standard error is a terminal.
    """
    query = Query(min_support, min_count, top_k, kind, min_length, max_length, include, exclude).check(KINDS)
    timing = Timing.parse({"min_gap": min_gap, "max_gap": max_gap, "max_span": max_span})
    settings, work = resolve_algorithm(algorithm), Work(threads, memory_limit, progress)
    settings.check(query, timing)
    local = engine in (None, "local")
    sequences = sequences_or_scan(data, work, lazy=not local)
    if isinstance(sequences, Sequences) and local and settings == Auto():
        return _in_memory(sequences, query, timing, work).mine(work)

    from patternmill.sequences.jobs.driver import mine_on_engine

    return mine_on_engine(sequences, query, timing, settings, engine, work)


def stream_sequences(
    data: Any,
    min_support: float | None = None,
    *,
    min_gap: GapLike | None = None,
    max_gap: GapLike | None = None,
    max_span: GapLike | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
    **constraints: Any,
) -> ResultStream[SequentialPatterns]:
    """The result of `mine_sequences` as a run of small results, to iterate or to `write`.

    The sequences must fit in memory; the result need not. Takes the same thresholds and constraints.
    """
    query = Query.of(KINDS, min_support=min_support, **constraints)
    timing = Timing.parse({"min_gap": min_gap, "max_gap": max_gap, "max_span": max_span})
    work = Work(threads, memory_limit, progress)
    search = _in_memory(sequences_in_memory(data, work), query, timing, work)
    return ResultStream(search.blank, search.plan, work)


def _in_memory(data: Sequences, query: Query, timing: Timing, work: Work) -> InMemory:
    search = query.on(len(data), data.labels)
    return InMemory(data, search, timing, query.describe(search) | timing.describe(data.time_type), work)
