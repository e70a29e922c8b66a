import pytest
from hypothesis import given
from hypothesis import strategies as st

import patternmill as pm
from tests.oracles import itemsets as oracle

BASKETS = [["milk", "bread"], ["milk", "eggs"], ["milk", "bread", "eggs"], ["tea"]]


@pytest.fixture
def itemsets():
    return pm.mine_itemsets(BASKETS, min_count=1).sort()


def items(result):
    return [row.items for row in result]


@given(st.lists(st.lists(st.integers(0, 300), max_size=5), max_size=200))
def test_sort_is_canonical(baskets):
    assert items(pm.mine_itemsets(baskets, min_count=1).sort()) == list(oracle.itemsets(baskets))


def test_sort_by_a_measure_breaks_ties_canonically(itemsets):
    assert items(itemsets.sort("length").head(3)) == [
        ("bread", "eggs", "milk"),
        ("bread", "milk"),
        ("eggs", "milk"),
    ]
    assert items(itemsets.sort("count", descending=False).head(2)) == [("tea",), ("bread", "eggs")]


def test_filter_by_item_and_by_measure(itemsets):
    assert items(itemsets.filter(include="milk", exclude=["eggs"])) == [("milk",), ("bread", "milk")]
    assert items(itemsets.filter(min_support=0.5, max_count=2, min_length=2)) == [
        ("bread", "milk"),
        ("eggs", "milk"),
    ]


def test_every_export_holds_the_same_rows(itemsets):
    rows = [{**row._asdict(), "items": list(row.items)} for row in itemsets]
    assert rows[0] == {"items": ["milk"], "count": 3, "support": 0.75}
    assert itemsets.to_arrow().to_pylist() == itemsets.to_polars().to_dicts() == rows
    assert [{**row, "items": list(row["items"])} for row in itemsets.to_pandas().to_dict("records")] == rows


def test_an_empty_result_keeps_its_columns(itemsets):
    for empty in (itemsets.head(0), itemsets.filter(min_count=9), pm.mine_itemsets(BASKETS, min_count=9)):
        assert empty.sort().to_arrow().schema == itemsets.to_arrow().schema
        assert list(empty.to_pandas().columns) == empty.to_polars().columns == ["items", "count", "support"]
        assert list(empty) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give min_support"),
        ({"min_support": 5}, "use min_count"),
        ({"min_support": 0}, "above 0"),
        ({"min_support": float("nan")}, "above 0"),
        ({"min_support": 0.5, "min_count": 2}, "not both"),
        ({"min_count": 0.5}, "whole number"),
        ({"min_suport": 0.5}, "Did you mean 'min_support'"),
        ({"top_k": 3, "kind": "maximal"}, "need a threshold"),
        ({"min_count": 1, "kind": "close"}, "Did you mean 'closed'"),
        ({"min_count": 1, "min_length": 3, "max_length": 2}, "above max_length"),
        ({"min_count": 1, "include": "mlik"}, "Did you mean 'milk'"),
        ({"min_count": 1, "threads": 0}, "threads"),
        ({"min_count": 1, "memory_limit": "lots"}, "such as '2GB'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pm.OptionError, match=message):
        pm.mine_itemsets(BASKETS, **options)


def test_bad_verbs_are_named(itemsets):
    with pytest.raises(pm.OptionError, match="Did you mean 'support'"):
        itemsets.sort("suport")
    with pytest.raises(pm.OptionError, match="Did you mean 'min_count'"):
        itemsets.filter(mincount=2)


def test_thresholds_past_any_machine_word_give_an_empty_result():
    assert len(pm.mine_itemsets(BASKETS, min_count=10**30, max_length=10**30, top_k=10**30)) == 0
