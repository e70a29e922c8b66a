import random
from dataclasses import replace

import pandas as pd
import pytest

import patternmill as pm
from patternmill.results import holders
from patternmill.runtime import work


def skewed_baskets(seed, n):
    """A few items that are in most baskets, and many that are in few."""
    draw = random.Random(seed)
    return [[item for item in range(60) if draw.random() < 0.9 / (1 + item**1.5)] for _ in range(n)]


@pytest.mark.parametrize("bitmap_bytes", [0, 1 << 20])
@pytest.mark.parametrize("n", [0, 1, 64, 3000])
def test_holders_and_features_agree_with_the_definition(n, bitmap_bytes, monkeypatch):
    monkeypatch.setattr(holders, "_BITMAP_BYTES", bitmap_bytes)
    found = pm.mine_itemsets(skewed_baskets(0, 1000), min_count=1, max_length=4)
    rows = [set(row) for row in skewed_baskets(1, n)]
    expected = [[at for at, row in enumerate(rows) if row.issuperset(itemset.items)] for itemset in found]
    assert found.holders(rows).to_pylist() == expected
    matrix = found.features(rows)
    assert matrix.shape == (n, len(found))
    assert [column.nonzero()[0].tolist() for column in matrix.toarray().T] == expected


def test_holders_are_the_ids_of_the_mined_baskets():
    orders = pd.DataFrame(
        {"order": ["x", "x", "y", "z", "z"], "product": ["tea", "milk", "tea", "milk", "tea"]}
    )
    rules = pm.mine_rules(
        pm.read_baskets(orders, basket="order", item="product"), min_count=2, consequent="milk"
    )
    assert rules.holders().to_pylist() == [["x", "z"]]
    assert rules.holders(side="antecedent").to_pylist() == [["x", "y", "z"]]
    assert rules.features([["milk"], ["gin", "tea"]], side="antecedent").toarray().tolist() == [
        [False],
        [True],
    ]


def test_what_cannot_be_matched_is_refused(monkeypatch):
    found = pm.mine_itemsets([[1, 2]] * 100, min_count=1)
    with pytest.raises(pm.OptionError, match=r"no longer has its data.*features\(data\)"):
        replace(found, data=None).features()
    with pytest.raises(pm.OptionError, match="Unknown side"):
        found.holders(side="antecedent")
    monkeypatch.setattr(work, "default_memory_limit", lambda: 1000)
    with pytest.raises(pm.TooManyPatterns, match="match the data 300 times"):
        found.holders()
