"""mlxtend 0.25's frequent patterns on patternmill's kernels: a script changes only its imports.

    from patternmill.compat.mlxtend import TransactionEncoder, association_rules, fpgrowth

docs/mlxtend.md lists where the two differ.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa

from patternmill.compat.frames import baskets_of, frozensets, objects
from patternmill.compat.transaction_encoder import TransactionEncoder
from patternmill.data.arrays import Array, Counts, Floats, offsets_of, to_arrow, to_numpy
from patternmill.data.query import UNLIMITED
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError, OptionError, check_choice
from patternmill.itemsets.api import mine_itemsets
from patternmill.itemsets.result import Itemsets
from patternmill.results.gather import Task, gather
from patternmill.results.ordering import ids_key, sort_positions
from patternmill.rules.generate import rule_tasks
from patternmill.rules.measures import Cells, fill_measures, measure
from patternmill.rules.query import EITHER, RuleSearch
from patternmill.rules.result import SIDES, Rules
from patternmill.rules.splitting import NO_LIMIT
from patternmill.rules.subset_table import SubsetTable
from patternmill.runtime.memory import default_memory_limit
from patternmill.runtime.options import check_number, check_whole
from patternmill.runtime.work import Work, usable_cores

__all__ = ["TransactionEncoder", "apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]

METRICS = [
    "antecedent support",
    "consequent support",
    "support",
    "confidence",
    "lift",
    "representativity",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
]

# How many times larger a row is in a frame of Python objects than in a result.
_ITEMSET_GROWTH, _RULE_GROWTH = 12, 3
_PART_ROWS = 1 << 16
# Fractions with denominators up to the first are told apart in double precision; any double fits the second.
_LARGEST_DENOMINATOR, _FINEST_SCALE = 2**26, 2**62


class MissingSupport(InputError, KeyError):
    """The frame lacks the support of a rule's side. mlxtend raises a KeyError for that."""

    __str__ = InputError.__str__


def apriori(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int | None = 1,
) -> pd.DataFrame:
    """The frequent itemsets of a one-hot frame: `support` and `itemsets`, by length and then by column.

    `n_jobs` is the number of threads, and counts back from all cores if negative. No table of candidates
    is ever built, which is what `low_memory` asks for.
    """
    jobs = check_whole("n_jobs", 1 if n_jobs is None else n_jobs, -UNLIMITED)
    threads = check_whole("n_jobs", jobs) if jobs >= 0 else max(usable_cores() + 1 + jobs, 1)
    return _itemsets(df, min_support, use_colnames, max_len, verbose, threads=threads)


def fpgrowth(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The same as `apriori`, on all cores."""
    _refuse_null_values(null_values)
    return _itemsets(df, min_support, use_colnames, max_len, verbose)


def fpmax(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The maximal itemsets of a one-hot frame. `max_len` selects among them."""
    _refuse_null_values(null_values)
    return _itemsets(df, min_support, use_colnames, max_len, verbose, kind="maximal")


def hmine(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The same as `fpgrowth`; but as in mlxtend, in dictionary order and with columns of objects."""
    return _itemsets(df, min_support, use_colnames, max_len, verbose, by_length=False).astype(object)


def association_rules(
    df: pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = METRICS,
) -> pd.DataFrame:
    """The rules of a frame of `support` and `itemsets` whose `metric` is at least `min_threshold`.

    `num_itemsets` is the number of baskets, which is otherwise recovered from the supports. As in mlxtend
    without `null_values`, `df_orig` is only checked.
    """
    _refuse_null_values(null_values)
    metric = "support" if support_only else metric
    for name in (metric, *return_metrics):
        check_choice("metric", name, METRICS)
    threshold = check_number("min_threshold", min_threshold, -math.inf)
    if df_orig is not None:
        baskets_of(df_orig)
    known = _KnownSets(df, check_whole("num_itemsets", num_itemsets or 1))
    confidence = threshold if metric == "confidence" else 0.0
    search = RuleSearch(
        float(known.n), confidence, 0.0, UNLIMITED, np.full(len(known.items), EITHER, np.uint8)
    )
    itemsets = known.itemsets
    if metric == "support":
        itemsets = itemsets.filter(to_arrow(to_numpy(itemsets["count"]) / known.n >= threshold))

    def passing(task: Task) -> Iterator[pa.RecordBatch]:
        for batch in task():
            yield batch.filter(to_arrow(measure(_our_name(metric), Cells.of(batch, known.n)) >= threshold))

    work = Work(memory_limit=max(default_memory_limit() // _RULE_GROWTH, 1), progress=False)
    tasks = rule_tasks(itemsets, search, known.admit if support_only else known.refuse, work, NO_LIMIT)
    if metric not in ("confidence", "support"):  # the search has seen to those
        tasks = [functools.partial(passing, task) for task in tasks]
    rules = gather(tasks, Rules.schema, work, Rules.noun)
    if not len(rules):
        return pd.DataFrame(columns=["antecedents", "consequents", *return_metrics])

    names = list(dict.fromkeys([*return_metrics, "support"] if support_only else return_metrics))
    columns = dict(zip(names, np.empty((len(names), len(rules))), strict=True))
    measured = ["support"] if support_only else names
    for name in columns.keys() - measured:
        columns[name].fill(np.nan)

    def measure_part(start: int) -> None:
        parts = {_our_name(name): columns[name][start : start + _PART_ROWS] for name in measured}
        fill_measures(rules.slice(start, _PART_ROWS), known.n, parts)

    work.map(measure_part, range(0, len(rules), _PART_ROWS))
    antecedents, consequents = work.map(lambda side: known.sets_of(rules[side]), SIDES)
    return pd.DataFrame({"antecedents": antecedents, "consequents": consequents, **columns}, copy=False)


def _itemsets(
    df: pd.DataFrame,
    min_support: float,
    use_colnames: bool,
    max_len: int | None,
    verbose: int,
    *,
    kind: str = "all",
    threads: int | None = None,
    by_length: bool = True,
) -> pd.DataFrame:
    found = mine_itemsets(
        baskets_of(df),
        min_support,
        kind=kind,
        max_length=check_whole("max_len", max_len) if max_len else None,
        threads=threads,
        memory_limit=max(default_memory_limit() // _ITEMSET_GROWTH, 1),
        progress=bool(verbose),
    )
    rows = found.store.collect()
    sets = Ragged.from_arrow(rows["items"])
    order = to_numpy(sort_positions([ids_key(sets.to_arrow(), df.shape[1])])).astype(np.int64)
    if by_length:
        order = order[np.argsort(sets.lengths()[order], kind="stable")]
    names = objects(list(df.columns) if use_colnames else range(df.shape[1]))
    supports = to_numpy(rows["count"])[order] / max(len(df), 1)
    return pd.DataFrame({"support": supports, "itemsets": frozensets(sets.take(order), names)}, copy=False)


def _refuse_null_values(null_values: bool) -> None:
    if null_values:
        raise OptionError(
            "null_values=True is not supported: every support is a share of all rows. "
            "Drop the rows with gaps, or count a gap as absent with df.fillna(False)."
        )


def _our_name(metric: str) -> str:
    return metric.replace(" ", "_")


class _KnownSets:
    """A frame of itemsets as ids and whole counts out of `n`. Rules share its frozensets."""

    def __init__(self, df: pd.DataFrame, n_hint: int) -> None:
        if not isinstance(df, pd.DataFrame) or not {"support", "itemsets"} <= set(df.columns):
            raise InputError("association_rules needs a DataFrame with the columns 'support' and 'itemsets'.")
        if not len(df):
            raise InputError("The DataFrame of frequent itemsets is empty. Lower min_support.")
        try:
            supports, sets = df["support"].to_numpy(np.float64), list(map(frozenset, df["itemsets"].tolist()))
        except (TypeError, ValueError) as error:
            raise InputError(f"'support' must hold numbers, and 'itemsets' sets of items: {error}") from error
        if not (within := (supports >= 0) & (supports <= 1)).all():
            raise InputError(
                f"A support lies between 0 and 1, unlike {supports[~within][0]} in row {within.argmin()}."
            )
        self.n = _common_denominator(np.unique(supports), n_hint)
        self.items = objects(list(frozenset().union(*sets)))
        ids = dict(zip(self.items, itertools.count()))
        offsets = offsets_of(np.fromiter(map(len, sets), np.int64, len(sets)))
        values = np.fromiter(map(ids.__getitem__, itertools.chain.from_iterable(sets)), np.int32, offsets[-1])
        rows = Ragged(offsets, values).recode(np.arange(len(ids), dtype=np.int32))  # for its sorting
        self._sets, self._positions = objects(sets), SubsetTable(len(sets))
        first = self._positions.add(rows, np.arange(len(sets)))
        columns = [rows.to_arrow(), to_arrow(np.rint(supports * self.n).astype(np.int64))]
        self.itemsets = pa.Table.from_arrays(columns, schema=Itemsets.schema).filter(to_arrow(first))

    def sets_of(self, side: pa.ChunkedArray) -> Array:
        positions = [self._positions.find(Ragged.from_arrow(chunk)) for chunk in side.chunks]
        return self._sets[np.concatenate(positions)]

    def admit(self, sets: Ragged, work: Work) -> Counts:
        """Learn sides whose support nobody asks for."""
        self._positions.add(sets, len(self._sets) + np.arange(sets.n_rows))
        self._sets = np.concatenate([self._sets, frozensets(sets, self.items)])
        return np.full(sets.n_rows, self.n)

    def refuse(self, sets: Ragged, work: Work) -> Counts:
        raise MissingSupport(
            f"The DataFrame lacks the support of {set(self.items[sets.values[: sets.offsets[1]]])}, which is "
            "a side of a rule. Pass all frequent itemsets, or use support_only=True."
        )


def _common_denominator(supports: Floats, n: int) -> int:
    """A number of baskets of which each support is a whole number, so that measures are exact ratios."""
    while n <= _LARGEST_DENOMINATOR:
        misfits = supports[~np.isclose(np.rint(supports * n) / n, supports, rtol=1e-15, atol=0)]
        if not len(misfits):
            return n
        finer = math.lcm(n, Fraction(misfits[0]).limit_denominator(_LARGEST_DENOMINATOR).denominator)
        n = finer if finer > n else _FINEST_SCALE
    return _FINEST_SCALE
