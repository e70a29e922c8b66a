"""The public calls that find itemsets."""

from typing import TYPE_CHECKING, Any

from patternmill.data.baskets import Baskets
from patternmill.data.labels import Items
from patternmill.data.query import Query
from patternmill.formats.baskets import as_baskets
from patternmill.itemsets.algorithms import Algorithm, Auto, resolve_algorithm
from patternmill.itemsets.in_memory import blank_itemsets, count_in_memory, mine_in_memory, plan
from patternmill.itemsets.result import Itemsets
from patternmill.itemsets.search.state import KINDS
from patternmill.results.matching import baskets_in_memory
from patternmill.results.stream import ResultStream
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.work import Work

if TYPE_CHECKING:
    from patternmill.mapreduce.engines.base import Engine


@refuses_unknown_keywords
def mine_itemsets(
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
    algorithm: str | Algorithm = "auto",
    engine: "str | Engine | None" = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
) -> Itemsets:
    """Find the frequent itemsets of baskets, a scan, a path, a data frame or Python lists.

    Args:
        min_support: keep itemsets in at least this fraction of the baskets.
        min_count: or, in at least this many baskets.
        top_k: keep the first k in canonical order: count falling, length rising, labels.
        kind: "all", "closed", "maximal" or "generators".
        min_length, max_length: the fewest and the most items of an itemset.
        include: items that every itemset must hold.
        exclude: items to remove from the baskets before mining.
        algorithm: "auto", "apriori", "apriori-tr", "apriori-pmr", "apriori-s", or its settings.
        engine: "local", "spark", "hadoop", "mongodb", or a configured engine.
        threads: all cores by default. The result does not depend on it.
        memory_limit: bytes, or a size such as "2GB". A larger result raises TooManyPatterns.
        progress: show a bar on long work; by default, if standard error is a terminal.
    """
    query = Query(min_support, min_count, top_k, kind, min_length, max_length, include, exclude).check(KINDS)
    return answer(data, query, algorithm, engine, Work(threads, memory_limit, progress))


def answer(
    data: Any, query: Query, algorithm: str | Algorithm, engine: "str | Engine | None", work: Work
) -> Itemsets:
    """Mine in memory where that is asked for, and otherwise as MapReduce jobs."""
    settings = resolve_algorithm(algorithm)
    settings.check(query)
    local = engine in (None, "local")
    baskets = as_baskets(data, work, lazy=not local)
    if isinstance(baskets, Baskets) and local and settings == Auto():
        search = query.on(len(baskets), baskets.labels)
        return mine_in_memory(baskets, search, work, query.describe(search))

    from patternmill.itemsets.jobs.driver import mine_on_engine

    return mine_on_engine(baskets, query, settings, engine, work)


def stream_itemsets(
    data: Any,
    min_support: float | None = None,
    *,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
    **constraints: Any,
) -> ResultStream[Itemsets]:
    """The result of `mine_itemsets` as a run of small results, to iterate or to `write`.

    The baskets must fit in memory; the result need not. Takes the same thresholds and constraints.
    """
    query, work = (
        Query.of(KINDS, min_support=min_support, **constraints),
        Work(threads, memory_limit, progress),
    )
    baskets = baskets_in_memory(data, work)
    search = query.on(len(baskets), baskets.labels)
    blank = blank_itemsets(baskets, query.describe(search))
    if search.top_k is not None:
        return ResultStream(
            blank, lambda work: [mine_in_memory(baskets, search, work).store.collect().to_batches], work
        )
    return ResultStream(blank, lambda work: plan(baskets, search, work), work)


def count_itemsets(
    data: Any,
    min_support: float | None = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    **constraints: Any,
) -> int:
    """How many itemsets `mine_itemsets` would give for the same thresholds and constraints."""
    query, work = Query.of(KINDS, min_support=min_support, **constraints), Work(threads, progress=progress)
    baskets = baskets_in_memory(data, work)
    search = query.on(len(baskets), baskets.labels)
    if search.top_k is not None:
        return len(mine_in_memory(baskets, search, work))
    return count_in_memory(baskets, search, work)
