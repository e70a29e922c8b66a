"""Rules made on an engine."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternmill as pm
from patternmill.itemsets.jobs.rules import rules_on_engine
from patternmill.results.cluster import ClusterStore
from tests.itemsets.jobs.cases import SmallTasks, left_on, random_baskets, round_names
from tests.oracles import itemsets as itemset_oracle
from tests.oracles import rules as oracle

BASKETS = random_baskets(8, count=24, items=6, longest=5)


def test_rules_are_made_where_the_itemsets_are(make_engine):
    engine = make_engine(splits=1, reducers=2)
    rules = pm.mine_rules(BASKETS, min_count=3, min_confidence=0.6, engine=engine)
    assert oracle.stored(rules) == oracle.rules(BASKETS, itemset_oracle.itemsets(BASKETS, 3), 0.6)
    assert round_names(rules) == ["count items", "mine shards", "rules"]
    assert isinstance(rules.store, ClusterStore) == engine.remote


@pytest.mark.parametrize("room", [10**9, 3000], ids=["one table", "looked up"])
@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(["all", "closed", "maximal", "generators"]),
    min_length=st.sampled_from([1, 3]),
    asked=st.fixed_dictionaries(
        {"min_confidence": st.sampled_from([0, 0.5, 0.9])},
        optional={"max_consequent": st.integers(1, 2), "min_lift": st.just(1.1), "top_k": st.integers(1, 30)},
    ),
)
def test_rules_of_any_itemsets_match_the_oracle(room, seed, kind, min_length, asked):
    baskets = random_baskets(seed, count=24, items=7)
    itemsets = pm.mine_itemsets(baskets, min_count=2, kind=kind, min_length=min_length)
    found = oracle.stored(left_on(SmallTasks(room, reducers=3), itemsets, itemsets.data).rules(**asked))
    expected = oracle.rules(baskets, itemset_oracle.itemsets(baskets, 2, kind, min_length), **asked)
    assert found == expected
    assert "top_k" not in asked or list(found) == list(expected)


def test_itemsets_too_many_for_a_task_are_joined_and_need_no_data():
    rules = left_on(SmallTasks(1000), pm.mine_itemsets(BASKETS, min_count=2), None).rules()
    assert oracle.stored(rules) == oracle.rules(BASKETS, itemset_oracle.itemsets(BASKETS, 2))
    assert "look up sides" in round_names(rules)


def test_sides_are_counted_on_a_scan_split_by_split(tmp_path):
    path = tmp_path / "baskets.dat"
    baskets = [basket for basket in BASKETS if basket]
    path.write_text("".join(" ".join(map(str, basket)) + "\n" for basket in baskets))
    rules = pm.mine_rules(pm.scan_baskets(path), min_count=2, kind="maximal")
    assert oracle.stored(rules) == oracle.rules(baskets, itemset_oracle.itemsets(baskets, 2, "maximal"))
    assert "count sides" in round_names(rules)


def test_missing_sides_need_the_data_that_was_mined():
    itemsets = left_on(pm.LocalEngine(), pm.mine_itemsets(BASKETS, min_count=2, kind="maximal"), None)
    with pytest.raises(pm.OptionError, match=r"rules\(data=\.\.\.\)"):
        itemsets.rules()
    for other in (BASKETS[1:], [[0]] * len(BASKETS)):
        with pytest.raises(pm.InputError, match="not the"):
            itemsets.rules(data=other)
    expected = oracle.rules(BASKETS, itemset_oracle.itemsets(BASKETS, 2, "maximal"))
    assert oracle.stored(itemsets.rules(data=BASKETS)) == expected


def test_too_many_rules_are_refused_with_a_threshold():
    baskets = [list(range(length)) for length in (3, 5, 12)]
    itemsets = left_on(pm.LocalEngine(memory_limit="2MB"), pm.mine_itemsets(baskets, min_count=1), None)
    with pytest.raises(pm.TooManyPatterns, match="rules") as refused:
        rules_on_engine(itemsets)
    assert len(itemsets.filter(min_count=refused.value.min_count).rules()) > 0
