"""The public calls that find association rules."""

import time
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from patternmill.data.baskets import Baskets
from patternmill.data.labels import Items
from patternmill.data.query import Query
from patternmill.errors import TooManyPatterns, check_keywords
from patternmill.formats.baskets import as_baskets
from patternmill.itemsets.algorithms import Algorithm, Auto, resolve_algorithm
from patternmill.itemsets.api import answer
from patternmill.itemsets.rule_miner import RuleMiner
from patternmill.itemsets.search.state import KINDS
from patternmill.results.base import Result
from patternmill.results.gather import Task, advice, gather_or_advise
from patternmill.results.matching import baskets_in_memory
from patternmill.results.stream import ResultStream
from patternmill.rules.query import DEFAULT_CONFIDENCE, RuleQuery
from patternmill.rules.result import Rules
from patternmill.rules.splitting import NO_LIMIT
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.record import Round
from patternmill.runtime.work import Work

if TYPE_CHECKING:
    from patternmill.mapreduce.engines.base import Engine

# On an engine each attempt at a top k costs whole jobs, so it asks for many more itemsets than rules.
_ITEMSETS_PER_RULE, _FEWEST_ITEMSETS = 8, 10_000


@refuses_unknown_keywords
def mine_rules(
    data: Any,
    min_support: float | None = None,
    min_confidence: float = DEFAULT_CONFIDENCE,
    *,
    min_count: int | None = None,
    min_lift: float | None = None,
    top_k: int | None = None,
    antecedent: Items = None,
    consequent: Items = None,
    max_consequent: int | None = None,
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
) -> Rules:
    """Find the association rules of baskets, a scan, a path, a data frame or Python lists.

    Every split of a frequent itemset into two sides is a candidate. `kind`, `include` and the length
    limits apply to both sides together. Keywords not listed here are those of `mine_itemsets`.

    Args:
        min_confidence: of the baskets with the antecedent, the least share that holds the consequent too.
        min_lift: the least ratio of that confidence to the consequent's support.
        top_k: keep the first k rules in canonical order: count falling, length rising, labels.
        antecedent, consequent: the only items allowed on that side.
        max_consequent: the most items of a consequent.
    """
    query = Query(min_support, min_count, top_k, kind, min_length, max_length, include, exclude).check(KINDS)
    rule_query = RuleQuery(min_confidence, min_lift, antecedent, consequent, max_consequent)
    work, settings = Work(threads, memory_limit, progress), resolve_algorithm(algorithm)
    settings.check(query)
    local = engine in (None, "local")
    baskets = as_baskets(data, work, lazy=not local)
    if isinstance(baskets, Baskets) and local and settings == Auto():
        return _in_memory(RuleMiner(baskets, query, rule_query), work)
    return _on_engine(baskets, query, rule_query, settings, engine, work)


def stream_rules(
    data: Any,
    min_support: float | None = None,
    min_confidence: float = DEFAULT_CONFIDENCE,
    *,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
    **constraints: Any,
) -> ResultStream[Rules]:
    """The result of `mine_rules` as a run of small results, to iterate or to `write`.

    The baskets and their frequent itemsets must fit in memory; the rules need not. Takes the same
    thresholds and constraints.
    """
    of_rules = [option.name for option in fields(RuleQuery)]
    check_keywords(constraints, [*(option.name for option in fields(Query)), *of_rules])
    rule_query = RuleQuery(
        min_confidence, **{name: constraints.pop(name) for name in of_rules if name in constraints}
    )
    query, work = (
        Query.of(KINDS, min_support=min_support, **constraints),
        Work(threads, memory_limit, progress),
    )
    miner = RuleMiner(baskets_in_memory(data, work), query, rule_query)

    def plan(work: Work) -> Sequence[Task]:
        if query.top_k is not None:
            return [_in_memory(miner, work).store.collect().to_batches]
        try:
            return miner.plan(miner.min_count, work, room=NO_LIMIT)
        except TooManyPatterns as refusal:
            reason = f"{refusal} A stream still holds the itemsets that its rules are made of."
        raise advice(reason, miner.plan, miner.min_count, miner.blank.n, work)

    return ResultStream(miner.blank, plan, work)


def _in_memory(miner: RuleMiner, work: Work) -> Rules:
    started, blank = time.perf_counter(), miner.blank
    rules = blank.holding(
        gather_or_advise(miner.plan, miner.min_count, blank.n, Rules.schema, work, Rules.noun)
    )
    if miner.top_k is not None:
        rules = rules.sort().head(min(miner.top_k, len(rules)))
    return replace(rules, run=replace(blank.run, rounds=(Round("search", time.perf_counter() - started),)))


def _on_engine(
    data: Any,
    query: Query,
    rule_query: RuleQuery,
    settings: Algorithm,
    engine: "str | Engine | None",
    work: Work,
) -> Rules:
    options = {option.name: getattr(rule_query, option.name) for option in fields(rule_query)}
    options |= {"threads": work.threads, "memory_limit": work.memory_limit, "progress": work.progress}
    if query.min_length == 2:  # no rule is shorter, and the single items are sides
        query = replace(query, min_length=None)
    wanted = query.top_k and max(query.top_k * _ITEMSETS_PER_RULE, _FEWEST_ITEMSETS)
    while True:
        itemsets = answer(data, replace(query, top_k=wanted), settings, engine, work)
        rules: Rules = itemsets.rules(top_k=query.top_k, **options)
        # The last itemsets may have ties that were cut off, so the last rule must come before them.
        if (
            not wanted
            or len(itemsets) < wanted
            or (len(rules) == query.top_k and _last(rules) < _last(itemsets))
        ):
            return rules
        wanted *= _ITEMSETS_PER_RULE


def _last(result: Result) -> tuple[int, int]:
    """Where the last row stands in canonical order, but for its labels."""
    rows: pa.Table = result.store.collect()
    last = rows.slice(len(rows) - 1)
    return -int(result.measure("count", last)[0]), int(result.measure("length", last)[0])
