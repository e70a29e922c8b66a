"""The count of every subset of every basket: AprioriS without a threshold."""

import functools
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import pyarrow as pa

from patternmill.data.arrays import Ids, single
from patternmill.data.labels import Items, Labels, vocabulary
from patternmill.data.query import Query
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError, OptionError, TooManyPatterns, check_keywords
from patternmill.formats.baskets import as_baskets
from patternmill.itemsets.algorithms import AprioriS
from patternmill.itemsets.jobs.driver import mine_on_engine
from patternmill.itemsets.result import Itemsets
from patternmill.mapreduce import Engine, Job, resolve_engine, sum_by_key
from patternmill.results.base import Result
from patternmill.results.cluster import ClusterStore
from patternmill.results.quota import as_found, stored
from patternmill.results.store import LocalStore
from patternmill.rules.query import DEFAULT_CONFIDENCE, RuleQuery
from patternmill.rules.result import Rules
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.work import Work

Kind = TypeVar("Kind", bound=Result)


@refuses_unknown_keywords
def count_subsets(
    data: Any,
    max_length: int | None = None,
    *,
    combine: bool = True,
    engine: str | Engine | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
) -> "SubsetCounts":
    """Count every subset, of up to `max_length` items, of every basket.

    `combine` is the switch of `AprioriS`. The other keywords are those of `mine_itemsets`.
    """
    query = Query(min_count=1, max_length=max_length).check(["all"])
    work = Work(threads, memory_limit, progress)
    algorithm = AprioriS(combine=combine)
    baskets = as_baskets(data, work, lazy=engine not in (None, "local"))
    try:
        found = mine_on_engine(baskets, query, algorithm, engine, work, advise=False)
    except TooManyPatterns as refusal:
        raise TooManyPatterns(f"{refusal} Lower max_length, or use mine_itemsets with a threshold.") from None
    return SubsetCounts(found.store, found.labels, found.n, found.run, baskets, query.max_length)


@dataclass(frozen=True, eq=False, repr=False)
class SubsetCounts(Result):
    """Answers for any threshold, without the data. `a + b` holds the counts of both data sets together.

    Save them with `write("counts.parquet")`, and get them back with `load`.
    """

    #: No longer subset was counted.
    max_length: int | None = None

    schema = Itemsets.schema
    sides = Itemsets.sides
    noun = "subset counts"

    @refuses_unknown_keywords
    def itemsets(
        self,
        min_support: float | None = None,
        *,
        min_count: int | None = None,
        min_length: int | None = None,
        max_length: int | None = None,
        include: Items = None,
        exclude: Items = None,
    ) -> Itemsets:
        """What `mine_itemsets` would give. Refused if an itemset beyond the length cap could belong."""
        query = Query(min_support, min_count, None, "all", min_length, max_length, include, exclude)
        return self._selected(self._frequent(query), query)

    def rules(
        self, min_support: float | None = None, min_confidence: float = DEFAULT_CONFIDENCE, **options: Any
    ) -> Rules:
        """What `mine_rules` would give. Takes the keywords of `itemsets`, and those of rules."""
        of_itemsets = ["min_count", "min_length", "max_length", "include", "exclude"]
        check_keywords(options, [*of_itemsets, *(option.name for option in fields(RuleQuery))])
        query = Query(min_support, **{name: options.pop(name) for name in of_itemsets if name in options})
        return self._selected(self._frequent(query).rules(min_confidence=min_confidence, **options), query)

    def _frequent(self, query: Query) -> Itemsets:
        """With all their subsets: `include` and `min_length` are yet to be applied."""
        if query.min_support is None and query.min_count is None:
            raise OptionError("Give min_support (such as 0.01) or min_count.")
        search = query.check(["all"]).on(self.n, self.labels)
        itemsets = replace(self._as_itemsets(), run=replace(self.run, options=query.describe(search)))
        frequent = itemsets.filter(
            min_count=search.min_count, max_length=search.max_length, exclude=query.exclude
        )
        cap = self.max_length
        # A longer itemset can only be frequent if one at the cap is.
        if cap is not None and search.max_length > cap and len(frequent.filter(min_length=cap)):
            raise OptionError(
                f"These counts stop at {cap} items, and itemsets of that length are still frequent, so "
                f"longer ones may be too. Ask with max_length={cap}, raise the threshold, or count again "
                "with a higher max_length."
            )
        return frequent

    @staticmethod
    def _selected(result: Kind, query: Query) -> Kind:
        if query.include is None and query.min_length is None:
            return result
        return result.filter(include=query.include, min_length=query.min_length or 1)

    def _as_itemsets(self) -> Itemsets:
        return Itemsets(self.store, self.labels, self.n, self.run, self.data)

    def filter(self, **conditions: Any) -> Itemsets:  # type: ignore[override]
        """Some of the counts can no longer answer every question, so they are plain itemsets."""
        return self._as_itemsets().filter(**conditions)

    def head(self, count: int = 10) -> Itemsets:  # type: ignore[override]
        return self._as_itemsets().head(count)

    def __add__(self, other: "SubsetCounts") -> "SubsetCounts":
        if not isinstance(other, SubsetCounts):
            return NotImplemented
        if self.max_length != other.max_length:
            raise OptionError(
                f"Counts with max_length={self.max_length} and max_length={other.max_length} cannot be "
                "added: the longer subsets would be counted in one data set only."
            )
        ids, labels = vocabulary(_one_column(self.labels, other.labels))
        stores = [
            counts.store.transform(functools.partial(_renumbered, new_ids))
            for counts, new_ids in ((self, ids[: len(self.labels)]), (other, ids[len(self.labels) :]))
        ]
        on_cluster = [store.engine for store in stores if isinstance(store, ClusterStore)]
        engine = on_cluster[0] if on_cluster else resolve_engine("local", None, Work())
        if len({engine.name for engine in on_cluster}) > 1:
            stores[1] = LocalStore(stores[1].collect())
        job = Job("add counts", self.schema, key=("items",), combine=sum_by_key, combine_in_mapper=False)
        done = engine.run(job, [part for store in stores for part in as_found(store)])
        run = replace(
            self.run,
            rounds=(*self.run.rounds, *other.run.rounds, done.round),
            preparation=self.run.preparation + other.run.preparation,
        )
        store = stored([done.output], self.schema, engine)
        return SubsetCounts(store, labels, self.n + other.n, run, None, self.max_length)


def _one_column(first: Labels, second: Labels) -> pa.Array:
    tables = [pa.Table.from_arrays([labels], ["label"]) for labels in (first, second) if len(labels)]
    try:
        return single(pa.concat_tables(tables, promote_options="permissive")["label"]) if tables else first
    except pa.ArrowException as error:
        raise InputError(
            f"Counts of {first.type} items and of {second.type} items cannot be added."
        ) from error


def _renumbered(new_ids: Ids, part: pa.Table) -> pa.Table:
    """New ids rise with the old ones, so every itemset stays in order."""
    itemsets = Ragged.from_arrow(part["items"])
    return part.set_column(0, "items", itemsets._replace(values=new_ids[itemsets.values]).to_arrow())
