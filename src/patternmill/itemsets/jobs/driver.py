"""Running an itemset algorithm on an engine, from the data to the result."""

from dataclasses import replace

from patternmill.data.baskets import Baskets
from patternmill.data.query import Query
from patternmill.formats.scan import BasketScan
from patternmill.itemsets.algorithms import Algorithm, AprioriPMR, AprioriS, Auto, Published
from patternmill.itemsets.jobs.auto import AutoRun
from patternmill.itemsets.jobs.levelwise import mine_levelwise
from patternmill.itemsets.jobs.powerset import mine_powerset
from patternmill.itemsets.jobs.preparation import take_census
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Engine, resolve_engine
from patternmill.mapreduce.tables import empty_table
from patternmill.results.quota import Found, Log, Quota, stored, within_limit
from patternmill.results.store import LocalStore
from patternmill.runtime.record import RunRecord
from patternmill.runtime.work import Work


def mine_on_engine(
    data: Baskets | BasketScan,
    query: Query,
    algorithm: Algorithm,
    engine: str | Engine | None,
    work: Work,
    *,
    advise: bool = True,
) -> Itemsets:
    """The result stays on a cluster. That of the embedded engine is in memory.

    With `advise`, a result that is too large is refused with a threshold that would fit.
    """
    algorithm.check(query)
    chosen = resolve_engine(engine, data, work)
    if chosen.name == "mongodb":
        from patternmill.itemsets.jobs.mongodb import mine_in_mongodb

        return mine_in_mongodb(data, query, algorithm, chosen)

    log = Log()
    census = take_census(data, chosen, log, is_round=not isinstance(algorithm, AprioriS))
    search = query.on(census.n, census.labels)
    record = RunRecord(algorithm.name, chosen.name, query.describe(search) | algorithm.settings())
    blank = Itemsets(LocalStore(empty_table(Itemsets.schema)), census.labels, census.n, record)

    def attempt(min_count: int, limit: int) -> Found:
        asked, quota = replace(search, min_count=min_count), Quota(chosen, limit, Itemsets.noun)
        if isinstance(algorithm, Auto):
            return AutoRun(census, algorithm, quota, blank, log).mine(asked)
        assert isinstance(algorithm, Published)
        mine = mine_powerset if isinstance(algorithm, AprioriS | AprioriPMR) else mine_levelwise
        return mine(census, asked, algorithm, quota, log)

    least, limit = search.min_count, chosen.work.memory_limit
    found = within_limit(attempt, least, census.n, limit) if advise else attempt(least, limit)
    record = replace(record, rounds=tuple(log.rounds), preparation=tuple(log.preparation))
    return replace(blank, store=stored(found, Itemsets.schema, chosen), run=record, data=data)
