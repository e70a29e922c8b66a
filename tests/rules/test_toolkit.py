import math
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import patternmill as pm
from patternmill.rules import generality
from patternmill.rules.significance import SearchSpace
from tests.oracles import rules as oracle
from tests.rules import cases
from tests.rules.cases import letters, random_baskets, spelled


@given(cases.baskets, cases.rule_options, st.sampled_from(["all", "closed"]))
def test_non_redundant_agrees_with_the_definition(rows, options, kind):
    rules = pm.mine_rules(rows, min_count=1, kind=kind, **options)
    expected = oracle.non_redundant(oracle.stored(rules))
    assert list(oracle.stored(rules.non_redundant()).items()) == list(expected.items())


def test_a_more_general_rule_is_found_across_a_gap_while_the_tries_grow(monkeypatch):
    monkeypatch.setattr(generality, "_RULES_PER_TASK", 16)
    rows = [[item * 32 for item in row] for row in random_baskets(0, n=40, n_items=7, density=0.7)]
    rules = pm.mine_rules(rows + [[item] for item in range(200)], min_count=3, min_confidence=0.45)
    gapped = rules.holding(
        rules.store.collect().filter(rules.measure("length", rules.store.collect()) % 2 == 0)
    )
    assert oracle.stored(gapped.non_redundant()) == oracle.non_redundant(oracle.stored(gapped))


def formable(n_items, antecedent=None, consequent=None, max_consequent=99, include=(), exclude=(), **lengths):
    """The number of rules of each length that a search could form."""
    return Counter(
        length
        for length in range(lengths.get("min_length", 2), lengths.get("max_length", n_items) + 1)
        for items in combinations(set(range(n_items)) - set(exclude), length)
        for left, right in oracle.splits(items)
        if set(include) <= set(items)
        and set(left) <= set(antecedent or left)
        and set(right) <= set(consequent or right)
        and len(right) <= max_consequent
    )


@given(
    st.fixed_dictionaries(
        {},
        optional=dict.fromkeys(["antecedent", "consequent", "include", "exclude"], cases.some_items)
        | {
            "max_consequent": st.integers(1, 3),
            "min_length": st.integers(2, 3),
            "max_length": st.integers(3, 5),
        },
    )
)
def test_the_search_space_is_counted_exactly(options):
    space = SearchSpace.of(options, pm.Baskets.from_lists([list(range(cases.N_ITEMS))]).labels)
    if expected := formable(cases.N_ITEMS, **options):
        assert {
            length: space.n_rules(length) for length in range(space.min_length, space.max_length + 1)
        } == expected


@pytest.mark.parametrize("options", [{}, {"max_length": 3}, {"consequent": [1], "exclude": [5]}])
def test_significant_holds_each_rule_to_the_critical_value_of_its_length(options):
    rows = random_baskets(1, n=150, n_items=6, density=0.3) + [[0, 1]] * 22 + [[1, 2, 3]] * 25 + [[]] * 40
    rules, layers = pm.mine_rules(rows, min_count=2, min_confidence=0.1, **options), formable(6, **options)
    expected = {
        rule: (both, left, right)
        for rule, (both, left, right) in oracle.stored(rules).items()
        if stats.hypergeom.sf(both - 1, len(rows), left, right)
        <= 0.05 / len(layers) / layers[len(rule[0] + rule[1])]
    }
    assert 0 < len(expected) < len(rules)
    assert oracle.stored(rules.significant()) == expected


def test_significance_ignores_what_was_filtered_and_survives_saving(tmp_path):
    rows = (
        random_baskets(2, n=300, n_items=12, density=0.3) + [[0, 1, 2]] * 25 + [[item] for item in range(500)]
    )
    rules = pm.mine_rules(rows, min_count=5, min_confidence=0.3, exclude=[7], max_length=4)
    passed, few = oracle.stored(rules.significant(0.01)), rules.filter(consequent=[1], max_length=3)
    expected = {rule: counts for rule, counts in oracle.stored(few).items() if rule in passed}
    assert 0 < len(expected) < len(few)
    few.write(tmp_path / "rules.parquet")
    for same in (few, pm.load(tmp_path / "rules.parquet")):
        assert oracle.stored(same.significant(alpha=0.01)) == expected


def test_noise_passes_no_rule_and_a_planted_rule_passes():
    clean = 0
    for seed in range(20):
        rules = pm.mine_rules(
            random_baskets(seed, n=1000, n_items=25, density=0.2), min_count=5, min_confidence=0.3
        )
        assert len(rules) > 100
        clean += not rules.significant()
    assert clean >= 19
    rows = random_baskets(0, n=1000, n_items=25, density=0.2)
    planted = [[*row, 3] if {1, 2} <= set(row) else row for row in rows]
    assert ((1, 2), (3,)) in oracle.stored(pm.mine_rules(planted, min_count=5).significant())


@pytest.mark.parametrize("alpha", [0, 1, 5, "0.05"])
def test_alpha_is_checked(alpha):
    with pytest.raises(pm.OptionError, match="alpha"):
        pm.mine_rules(letters("ab"), min_count=1).significant(alpha)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"include": ["a", "c"], "max_length": 2}, "a>c c>a"),
        ({"exclude": "a"}, "b>c c>b"),
        ({"consequent": "a"}, "b>a c>a bc>a"),
        ({"antecedent": ["a", "b"], "consequent": "c"}, "a>c b>c ab>c"),
        ({"antecedent_has": ["a", "c"]}, "ac>b"),
        ({"consequent_has": "b", "min_consequent_length": 2}, "a>bc c>ab"),
        ({"min_confidence": 0.8, "max_antecedent_length": 1}, "a>b b>a b>c c>b"),
        ({"min_conviction": math.inf}, ""),  # b is in every basket, so its conviction is undefined
    ],
)
def test_filter(how, expected):
    rules = pm.mine_rules(letters("abc abc abc ab bc"), min_count=1, min_confidence=0)
    assert spelled(rules.filter(**how)) == set(expected.split())


def test_a_misspelt_filter_is_refused():
    with pytest.raises(pm.OptionError, match="Did you mean 'consequent'"):
        pm.mine_rules(letters("ab"), min_count=1).filter(consequents="a")


@given(cases.baskets, st.lists(st.lists(st.integers(2, 9)), max_size=9))
def test_score_counts_on_other_data(rows, other):
    rules = pm.mine_rules(rows, min_count=1)
    scored = rules.score(other)
    assert scored.n == len(other)
    assert list(oracle.stored(scored).items()) == [
        ((left, right), tuple(oracle.count(other, items) for items in (left + right, left, right)))
        for left, right in oracle.stored(rules)
    ]


def test_a_rule_that_never_applies_has_undefined_confidence():
    scored = pm.mine_rules(letters("abc"), min_count=1).score(letters("c c x"))
    rule = next(iter(scored.filter(antecedent="a", consequent="c").with_measures()))
    assert (rule.count, math.isnan(rule.confidence), rule.fisher_p) == (0, True, 1)
    assert scored.non_redundant() == scored


@given(
    cases.baskets,
    st.lists(st.lists(st.integers(0, 8)), min_size=1),
    st.integers(1, 7),
    st.sampled_from(["lift", "count"]),
)
def test_recommend_agrees_with_the_definition(rows, shoppers, top, by):
    rules = pm.mine_rules(rows, min_count=1, min_confidence=0.3)
    ranked = [rule[:2] for rule in rules.sort(by)]
    expected = [oracle.recommend(ranked, basket, top) for basket in shoppers]
    assert [(row.item, row[1:3]) for row in rules.recommend(shoppers[0], top, by=by)] == expected[0]
    assert [(*row[:3], row[3:5]) for row in rules.recommend(shoppers, top, by=by)] == [
        (basket, rank, *pick) for basket, picks in enumerate(expected) for rank, pick in enumerate(picks, 1)
    ]


def test_recommend_across_blocks_of_baskets():
    rules = pm.mine_rules(random_baskets(3, n_items=6), min_count=10)
    ranked = [rule[:2] for rule in rules.sort("confidence", "lift")]
    kinds = random_baskets(4, n=30, n_items=6, density=0.3)
    picks = [[item for item, _ in oracle.recommend(ranked, basket, 2)] for basket in kinds]
    drawn = random.Random(0).choices(range(30), k=9000)
    table = rules.recommend([kinds[kind] for kind in drawn], top=2, threads=3).to_arrow()
    assert table["item"].to_pylist() == [item for kind in drawn for item in picks[kind]]
    assert table["basket"].to_pylist() == [basket for basket, kind in enumerate(drawn) for _ in picks[kind]]


@pytest.mark.parametrize("basket", ["tea", ["tea"], {"tea", "new"}, np.array(["tea"]), pd.Series(["tea"])])
def test_one_basket_in_any_form(basket):
    rules = pm.mine_rules([["tea", "milk"], ["tea", "milk"], ["tea"]], min_count=1)
    assert [tuple(row) for row in rules.recommend(basket, top=10**9)] == [
        ("milk", ("tea",), ("milk",), 2, 2 / 3, 2 / 3, 1)
    ]


def test_recommendations_name_their_baskets_and_can_be_shown_and_written(tmp_path, caplog):
    rules = pm.mine_rules([["tea", "milk"], ["jam", "bun"]], min_count=1)
    orders = pd.DataFrame({"order": ["x", "y", "y"], "product": ["tea", "bun", "gin"]})
    found = rules.recommend(pm.read_baskets(orders, basket="order", item="product"))
    assert found.to_pandas()[["basket", "rank", "item"]].values.tolist() == [
        ["x", 1, "milk"],
        ["y", 1, "jam"],
    ]
    assert repr(found).splitlines()[3].split() == [
        "x",
        "1",
        "milk",
        "tea",
        "milk",
        "1",
        "0.5000",
        "1.0000",
        "2.0000",
    ]
    found.write(tmp_path / "next.csv")
    assert pd.read_csv(tmp_path / "next.csv")["item"].tolist() == ["milk", "jam"]
    assert not rules.recommend([["TEA"]])
    assert "No item of these baskets is in any rule" in caplog.text
