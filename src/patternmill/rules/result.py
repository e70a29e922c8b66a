"""The result of mining association rules, and the tools that work on it."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Floats, Ids, to_arrow, to_numpy
from patternmill.data.baskets import Baskets
from patternmill.data.labels import Items, as_items
from patternmill.data.ragged import ID_LIST, Ragged
from patternmill.errors import OptionError, check_choice, check_keywords
from patternmill.results.matching import BasketResult, baskets_in_memory, joined
from patternmill.rules.measures import COUNTS, FORMULAS, Cells, fill_measures, measure
from patternmill.runtime.options import check_number, check_whole, refuses_unknown_keywords
from patternmill.runtime.work import Work

if TYPE_CHECKING:
    from patternmill.rules.generality import GeneralRules
    from patternmill.rules.recommendations import RankedRules, Recommendations
    from patternmill.rules.significance import SearchSpace

SIDES = ("antecedent", "consequent")
LENGTHS = ("length", "antecedent_length", "consequent_length")

_ALWAYS_SHOWN = ("count", "support", "confidence", "lift")
_SIDE_FILTERS = [f"{side}{how}" for side in SIDES for how in ("", "_has")]


@dataclass(frozen=True, eq=False, repr=False)
class Rules(BasketResult):
    """Association rules: `antecedent`, `consequent`, `count`, `support`, `confidence` and `lift`.

    Items are in label order. `with_measures` adds more columns.
    """

    extra_measures: tuple[str, ...] = ()
    #: The set of rules that `improvement` is measured against, once that is shown.
    generals: "GeneralRules | None" = None
    _rankings: "dict[tuple[str, ...], RankedRules]" = field(default_factory=dict, init=False)

    schema = pa.schema([(side, ID_LIST) for side in SIDES] + [(name, pa.int64()) for name in COUNTS])
    sides = SIDES
    noun = "rules"

    # Measures

    @property
    def shown_measures(self) -> tuple[str, ...]:
        return _ALWAYS_SHOWN + self.extra_measures

    @property
    def known_measures(self) -> tuple[str, ...]:
        return (*COUNTS, *LENGTHS, *FORMULAS, "improvement")

    def measure(self, name: str, part: pa.Table) -> Array:
        if name in COUNTS:
            return to_numpy(part[name])
        if name in FORMULAS:
            return measure(name, Cells.of(part, self.n))
        if name == "improvement":
            return self._improvement(part)
        if name == "length":
            return super().measure(name, part)
        return Ragged.from_arrow(part[name.removesuffix("_length")]).lengths()

    def fill_measures(self, batch: pa.RecordBatch, columns: dict[str, Array]) -> None:
        fill_measures(batch, self.n, {name: columns[name] for name in columns if name in FORMULAS})
        BasketResult.fill_measures(
            self, batch, {name: columns[name] for name in columns if name not in FORMULAS}
        )

    def with_measures(self, *names: str | Iterable[str]) -> Self:
        """Show these measures too, as further columns. With no name, or "all", show every one."""
        wanted = [name for given in names for name in as_items(given)]
        if wanted in ([], ["all"]):
            wanted = [*FORMULAS, "improvement"]
        for name in wanted:
            check_choice("measure", name, self.known_measures)
        added = tuple(name for name in dict.fromkeys(wanted) if name not in self.shown_measures)
        return replace(self._able_to_measure(added), extra_measures=self.extra_measures + added)

    def _improvement(self, part: pa.Table) -> Floats:
        generals = self.generals or self._index(self.store.collect(), Work())
        antecedents, consequents = (Ragged.from_arrow(part[side]) for side in SIDES)
        best = generals.best_confidences(antecedents, consequents, Work())
        return self.measure("confidence", part) - np.maximum(best, self.measure("consequent_support", part))

    def _able_to_measure(self, names: Iterable[str]) -> Self:
        """Improvement depends on the whole set, which is indexed here, before the set is cut into parts."""
        if self.generals is None and "improvement" in names:
            return replace(self, generals=self._index(self.store.collect(), Work()))
        return self

    def _index(self, rows: pa.Table, work: Work) -> "GeneralRules":
        from patternmill.rules.generality import GeneralRules

        antecedents, consequents, confidences = work.map(
            lambda name: Ragged.from_arrow(rows[name]) if name in SIDES else self.measure(name, rows),
            [*SIDES, "confidence"],
        )
        return GeneralRules(antecedents, consequents, confidences, work)  # type: ignore[arg-type]

    # Selecting

    def sort(self, *by: str, descending: bool = True) -> Self:
        """Sort by these measures, and then canonically: count falling, length rising, labels."""
        ordered = BasketResult.sort(self._able_to_measure(by), *by, descending=descending)
        return replace(self, store=ordered.store)

    def filter(
        self,
        *,
        include: Items = None,
        exclude: Items = None,
        antecedent: Items = None,
        consequent: Items = None,
        antecedent_has: Items = None,
        consequent_has: Items = None,
        **bounds: float,
    ) -> Self:
        """Keep the rules that hold all of `include`, none of `exclude`, and lie within the bounds.

        `antecedent` and `consequent` name the only items allowed on that side, as in mining;
        `antecedent_has` and `consequent_has` name items that must all be there.
        A bound is `min_` or `max_` and a measure, as in `min_lift=2` or `max_antecedent_length=3`.
        """
        ends = [f"{end}_{name}" for name in self.known_measures for end in ("min", "max")]
        check_keywords(bounds, ["include", "exclude", *_SIDE_FILTERS, *ends])
        given = zip(_SIDE_FILTERS, (antecedent, antecedent_has, consequent, consequent_has), strict=True)
        named = {option: self.ids_of(items, option) for option, items in given if items is not None}
        store = self.store
        if bounds or include is not None or exclude is not None:
            measured = self._able_to_measure(bound[4:] for bound in bounds)
            store = BasketResult.filter(measured, include=include, exclude=exclude, **bounds).store
        return replace(self, store=store.transform(functools.partial(_by_sides, named)) if named else store)

    def non_redundant(self) -> Self:
        """Drop each rule that another matches in confidence with the same consequent and fewer conditions."""
        rows = self.store.collect()
        return self.holding(rows.filter(to_arrow(~self._index(rows, Work()).redundant)))

    @refuses_unknown_keywords
    def significant(self, alpha: float = 0.05) -> Self:
        """Keep the rules that pass a one-sided Fisher test, corrected for all that the search could form.

        The risk that any rule passes by chance alone is at most `alpha`.
        """
        from patternmill.rules.significance import SearchSpace

        if not 0 < (alpha := check_number("alpha", alpha, 0, 1)) < 1:
            raise OptionError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha}.")
        space = SearchSpace.of(self.run.options, self.labels, self.unlisted)
        keep = functools.partial(self.blank()._significant, space, alpha)
        return replace(self, store=self.store.transform(keep))

    def _significant(self, space: "SearchSpace", alpha: float, part: pa.Table) -> pa.Table:
        from patternmill.rules.fisher import log_p_values

        critical = space.log_critical_values(alpha, self.measure("length", part))
        return part.filter(to_arrow(log_p_values(Cells.of(part, self.n), critical) <= critical))

    # Using

    def score(self, data: Any) -> Self:
        """The same rules in the same order, with their counts, and so their measures, taken on other data."""
        work = Work()
        baskets = baskets_in_memory(data, work)
        scored = self.holding(work.run(lambda: self._recounted(baskets, work), "Scoring"))
        scored = replace(scored, n=len(baskets), data=baskets, generals=None)
        return scored._able_to_measure(self.extra_measures)

    def _recounted(self, baskets: Baskets, work: Work) -> pa.Table:
        from patternmill.results.holders import HolderIndex
        from patternmill.rules.subset_table import distinct

        rows = self.store.collect()
        sides = [Ragged.from_arrow(rows[side]) for side in SIDES]
        unions = joined(sides)
        index = HolderIndex(baskets, self.labels, unions.values, work)

        def recount(sets: Ragged) -> Counts:
            first, numbers = distinct(sets)
            return index.count(sets.take(first), work)[numbers]

        columns = [side.to_arrow() for side in sides] + [to_arrow(recount(sets)) for sets in (unions, *sides)]
        return pa.Table.from_arrays(columns, schema=self.schema)

    @refuses_unknown_keywords
    def recommend(
        self,
        baskets: Any,
        top: int = 5,
        *,
        by: str | Iterable[str] = ("confidence", "lift"),
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "Recommendations":
        """Up to `top` items that are not in the basket, each with its best rule by the measures `by`.

        `baskets` is one basket, as a list of items, or a table of them in any form that mining takes.
        The first call indexes the rules.
        """
        from patternmill.rules.recommendations import RankedRules

        top, order, work = check_whole("top", top), tuple(as_items(by)), Work(threads, progress=progress)
        if order not in self._rankings:
            self._rankings[order] = work.run(functools.partial(RankedRules, self.sort(*order)))
        return self._rankings[order].recommend(baskets, top, work)


def _by_sides(named: dict[str, Ids], part: pa.Table) -> pa.Table:
    passes = np.ones(len(part), np.bool_)
    for option, ids in named.items():
        side = Ragged.from_arrow(part[option.removesuffix("_has")])
        passes &= side.row_sums(np.isin(side.values, ids)) == (
            side.lengths() if option in SIDES else len(ids)
        )
    return part.filter(to_arrow(passes))
