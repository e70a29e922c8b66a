import random

import pytest

import patternmill as pm

chance = random.Random(3)
DENSE = [[item for item in range(40) if chance.random() < 0.6] for _ in range(300)]


@pytest.mark.parametrize(
    ("data", "mine", "options", "noun"),
    [
        (DENSE, pm.mine_itemsets, {}, "baskets"),
        (pm.Sequences.from_lists(DENSE), pm.mine_sequences, {"kind": "closed"}, "sequences"),
        (DENSE, pm.mine_sequences, {"max_gap": 9}, "sequences"),
    ],
)
def test_it_counts_what_mining_finds_until_its_time_is_up(data, mine, options, noun):
    found = pm.explore(data, seconds=0.5, **options)
    assert found.commonest[0][1] == max(sum(item in row for row in DENSE) for item in range(40))
    assert found.steps[-1].patterns is None
    for step in found.steps[:3]:
        assert step.patterns == len(mine(data, min_support=step.min_support, **options))
    assert f"300 {noun} of 40 distinct items" in str(found)


def test_the_budget_holds_where_the_first_step_is_endless():
    found = pm.explore(pm.Sequences.from_lists([list(range(99))]), seconds=0.1)
    assert found.steps == [(1, 1, None)]


@pytest.mark.parametrize(
    ("baskets", "last"), [([], "0 at most"), ([[]], "0 at most"), ([range(99)], "6.34e+29")]
)
def test_it_shows_nothing_and_astronomy_alike(baskets, last):
    assert str(pm.explore(baskets)).endswith(last)


def test_options_must_suit_the_sequences():
    data = pm.Sequences.from_lists([[1, 2]])
    with pytest.raises(pm.OptionError, match="no times"):
        pm.explore(data, max_gap="1h")
    with pytest.raises(pm.OptionError, match="Unknown kind"):
        pm.explore(data, kind="generators")
