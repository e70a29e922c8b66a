"""Running a sequence algorithm on an engine, from the data to the result."""

from dataclasses import replace

from patternmill.data.query import Query
from patternmill.data.sequences import Sequences
from patternmill.errors import OptionError
from patternmill.formats.scan import SequenceScan
from patternmill.mapreduce import Engine, resolve_engine
from patternmill.results.quota import Found, Log, Quota, stored, within_limit
from patternmill.runtime.record import RunRecord
from patternmill.runtime.work import Work
from patternmill.sequences.algorithms import Algorithm, Published
from patternmill.sequences.jobs.auto import mine_auto
from patternmill.sequences.jobs.preparation import take_census
from patternmill.sequences.jobs.published import mine_published
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.timing import Timing


def mine_on_engine(
    data: Sequences | SequenceScan,
    query: Query,
    timing: Timing,
    algorithm: Algorithm,
    engine: str | Engine | None,
    work: Work,
) -> SequentialPatterns:
    """The result stays on a cluster. That of the embedded engine is in memory."""
    chosen, log = resolve_engine(engine, data, work), Log()
    if chosen.name == "mongodb":
        raise OptionError(
            "The mongodb engine mines only itemsets. The local engine reads sequences from MongoDB."
        )
    census = take_census(data, chosen, log, is_round=not isinstance(algorithm, Published))
    search = query.on(census.n, census.labels)
    options = query.describe(search) | timing.describe(census.time_type) | algorithm.settings()
    blank = SequentialPatterns.empty(census.labels, census.n, RunRecord(algorithm.name, chosen.name, options))

    def attempt(min_count: int, limit: int) -> Found:
        asked, quota = replace(search, min_count=min_count), Quota(chosen, limit, blank.noun)
        if isinstance(algorithm, Published):
            return mine_published(census, asked, algorithm, quota, log)
        return mine_auto(census, asked, timing, blank, quota, log)

    found = within_limit(attempt, search.min_count, census.n, chosen.work.memory_limit)
    record = replace(blank.run, rounds=tuple(log.rounds), preparation=tuple(log.preparation))
    return replace(blank, store=stored(found, blank.schema, chosen), run=record, data=data)
