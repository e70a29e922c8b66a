import inspect
import io

import mlxtend.frequent_patterns as theirs
import numpy as np
import pandas as pd
import pytest
from mlxtend.preprocessing import TransactionEncoder as TheirEncoder
from pandas.testing import assert_frame_equal

import patternmill as pm
from patternmill.compat import frames
from patternmill.compat import mlxtend as ours
from tests.rules.cases import letters, random_baskets

pytestmark = pytest.mark.filterwarnings("ignore:DataFrames with non-bool types")

MINERS = ["apriori", "fpgrowth", "fpmax", "hmine"]
ROWS = [[f"item {item}" for item in row] for row in random_baskets(0, n=97, n_items=7, density=0.55)]


def one_hot(rows):
    return TheirEncoder().set_output(transform="pandas").fit_transform(rows)


def ordered(frame):
    sets = [column for column in ("itemsets", "antecedents", "consequents") if column in frame]
    return frame.sort_values(
        sets, key=lambda column: column.map(lambda items: str(sorted(map(str, items))))
    ).reset_index(drop=True)


@pytest.mark.parametrize("name", [*MINERS, "association_rules"])
def test_signatures(name):
    mine, real = (inspect.signature(getattr(module, name)).parameters.values() for module in (ours, theirs))
    assert [(each.name, each.default) for each in mine] == [(each.name, each.default) for each in real]


@pytest.mark.parametrize("name", MINERS)
@pytest.mark.parametrize("options", [{}, {"use_colnames": True}, {"max_len": 4}])
def test_itemsets_equal_mlxtends(name, options):
    df = one_hot(ROWS).iloc[:, ::-1]
    mine, real = (getattr(module, name)(df, 0.08, **options) for module in (ours, theirs))
    if name.startswith("fp"):  # their order follows their tree
        mine, real = ordered(mine), ordered(real)
    assert len(mine) > 10
    assert_frame_equal(mine, real, check_exact=True)
    assert {type(items) for items in mine["itemsets"]} == {frozenset}


@pytest.mark.parametrize(
    "reshape",
    [
        lambda df: df.astype(int),
        lambda df: df.astype(float),
        lambda df: df.astype("boolean"),
        lambda df: df.astype({"item 0": int}),
        lambda df: df.astype(pd.SparseDtype(bool, False)),
        lambda df: df.astype(int).astype(pd.SparseDtype(int, 0)),
        lambda df: df.astype(pd.SparseDtype(bool, True)),
        lambda df: pd.DataFrame(np.ascontiguousarray(df), columns=df.columns, copy=False),
    ],
)
def test_any_kind_of_one_hot_frame(reshape, monkeypatch):
    df = one_hot(ROWS)
    assert_frame_equal(ours.apriori(reshape(df), 0.1, n_jobs=-1), theirs.apriori(df, 0.1))
    monkeypatch.setattr(frames, "_CELLS_AT_A_TIME", 300)
    assert_frame_equal(ours.apriori(reshape(df), 0.1, low_memory=True), theirs.apriori(df, 0.1))


@pytest.mark.parametrize("df", [one_hot(letters("a b c")), one_hot(letters("a")).iloc[:0], pd.DataFrame()])
def test_no_frequent_itemset(df):
    found = ours.fpgrowth(df, 0.9)
    assert (found.columns.tolist(), len(found)) == (["support", "itemsets"], 0)
    with pytest.raises(ValueError, match="empty"):
        ours.association_rules(found)


@pytest.mark.parametrize(
    "options",
    [
        {"min_threshold": 0.6001},
        {"metric": "lift", "min_threshold": 1.1001, "num_itemsets": len(ROWS), "df_orig": one_hot(ROWS)},
        {"metric": "leverage", "min_threshold": -0.01, "return_metrics": ["kulczynski", "support"]},
        {"metric": "support", "min_threshold": 0.2},
        {"metric": "conviction", "min_threshold": 1.2001},
        {"metric": "zhangs_metric", "min_threshold": 0.2001},
        {"metric": "antecedent support", "min_threshold": 0.4},
        {"support_only": True, "min_threshold": 0.1},
        {"min_threshold": 1.5},
    ],
)
def test_rules_equal_mlxtends(options):
    itemsets = theirs.fpgrowth(one_hot(ROWS), 0.08, use_colnames=True)
    mine, real = (module.association_rules(itemsets, **options) for module in (ours, theirs))
    assert_frame_equal(ordered(mine), ordered(real), rtol=1e-9, atol=1e-12)


def test_maximal_itemsets_give_only_supports():
    maximal = theirs.fpmax(one_hot(ROWS), 0.1, use_colnames=True)
    mine, real = (
        module.association_rules(maximal, support_only=True, min_threshold=0) for module in (ours, theirs)
    )
    assert_frame_equal(ordered(mine), ordered(real))
    with pytest.raises(KeyError, match="support_only=True"):
        ours.association_rules(maximal)


@pytest.mark.parametrize("supports", [[0.61, 0.5, 0.43], [0.7**0.5, 1 / np.pi, np.e / 10]])
def test_a_frame_made_by_hand(supports):
    df = pd.DataFrame({"support": supports, "itemsets": [[(1, "x")], {2}, ((1, "x"), 2)]})
    mine, real = (
        module.association_rules(pd.concat([df, df]), min_threshold=0.1) for module in (ours, theirs)
    )
    assert_frame_equal(ordered(mine), ordered(real), rtol=1e-9)


def test_thresholds_pass_at_equality():
    assert len(ours.fpgrowth(one_hot(letters("ab " * 7 + "c " * 18)), 0.28)) == 4
    itemsets = ours.apriori(one_hot(letters("ab ab ab ab a c c")), 0.5, use_colnames=True)
    itemsets["support"] = pd.read_csv(io.StringIO(itemsets.to_csv()))["support"]
    assert sorted(ours.association_rules(itemsets, min_threshold=0.8)["confidence"]) == [0.8, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda df: ours.fpgrowth(df, null_values=True), "null_values=True is not supported"),
        (lambda df: ours.fpmax(df, null_values=True), "null_values"),
        (lambda df: ours.association_rules(ours.apriori(df), 97, df, True), "null_values"),
        (lambda df: ours.apriori(df, 0), "min_support"),
        (lambda df: ours.apriori(df, n_jobs=0), "n_jobs"),
        (lambda df: ours.apriori(df * 2), "only True, False, 0 and 1, not 2"),
        (lambda df: ours.apriori(df.where(df)), "NaN"),
        (lambda df: ours.apriori(ROWS), "not list"),
        (lambda df: ours.association_rules(df), "columns 'support' and 'itemsets'"),
        (lambda df: ours.association_rules(ours.apriori(df), metric="lifts"), "Did you mean 'lift'"),
        (lambda df: ours.association_rules(ours.apriori(df).assign(support=7)), "between 0 and 1"),
        (lambda df: ours.association_rules(ours.apriori(df).assign(itemsets=7)), "sets of items"),
        (lambda df: ours.TransactionEncoder().transform(ROWS), "not fitted"),
    ],
)
def test_what_is_wrong_or_unsupported_raises(call, message):
    with pytest.raises(ValueError, match=message) as refusal:
        call(one_hot(ROWS))
    assert isinstance(refusal.value, pm.PatternmillError)


@pytest.mark.parametrize(
    "rows", [[["", "a"], ("b",)], [{(1, 2)}, np.array([], int), [(0, 5)]], [[1.5, 2], [-7]]]
)
def test_the_encoder_takes_any_hashable_items(rows):
    assert_frame_equal(
        ours.TransactionEncoder().set_output(transform="pandas").fit_transform(rows), one_hot(rows)
    )


def test_the_encoder_equals_mlxtends():
    rows = [*ROWS, [], ["item 1", "item 1"]]
    mine, real = ours.TransactionEncoder().fit(rows), TheirEncoder().fit(rows)
    assert (mine.columns_, mine.columns_mapping_) == (real.columns_, real.columns_mapping_)
    dense, sparse = mine.transform(rows), mine.fit_transform(iter(rows), sparse=True)
    np.testing.assert_array_equal(dense, real.transform(rows), strict=True)
    np.testing.assert_array_equal(sparse.toarray(), dense, strict=True)
    np.testing.assert_array_equal(mine.get_feature_names_out(), real.get_feature_names_out(), strict=True)
    assert type(sparse) is type(real.transform(rows, sparse=True))
    assert mine.inverse_transform(dense) == mine.inverse_transform(sparse) == real.inverse_transform(dense)
    assert_frame_equal(mine.set_output(transform="pandas").fit_transform(rows), one_hot(rows))
    with pytest.raises(KeyError, match="new"):
        mine.transform([["new"]])
