import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternmill as pm
from patternmill.data.generators import QuestBaskets, QuestSequences

MEANS = st.floats(1, 30)
SHAPES = {
    "items": st.integers(1, 40),
    "patterns": st.integers(1, 9),
    "length": MEANS,
    "pattern_length": MEANS,
}


def is_itemset(items, quest):
    return items and items == sorted(set(items)) and items[0] >= 0 and items[-1] < quest.items


@settings(max_examples=40)
@given(st.builds(QuestBaskets, count=st.just(25), **SHAPES))
def test_baskets_of_any_shape_are_sets_of_known_items(quest):
    baskets = quest.to_lists()
    assert len(baskets) == 25
    assert all(is_itemset(basket, quest) for basket in baskets)


@settings(max_examples=40)
@given(st.builds(QuestSequences, count=st.just(9), event_length=MEANS, pattern_event_length=MEANS, **SHAPES))
def test_sequences_of_any_shape_have_events_of_known_items(quest):
    sequences = quest.to_lists()
    assert len(sequences) == 9
    assert all(sequence and all(is_itemset(event, quest) for event in sequence) for sequence in sequences)


def test_the_seed_decides_the_data():
    first, again, other = (QuestBaskets(count=200, seed=seed).to_lists() for seed in (1, 1, 2))
    assert first == again != other


def test_chunks_differ():
    quest = QuestBaskets(count=1000, length=5000, items=50_000)
    assert quest.n_chunks == 5
    assert quest.chunk(0)[0] != quest.chunk(1)[0]


def test_baskets_have_the_asked_length_and_planted_itemsets():
    baskets = QuestBaskets(count=20_000).to_baskets()
    assert baskets.rows.lengths().mean() == pytest.approx(10, rel=0.03)
    assert len(pm.mine_itemsets(baskets, 0.002, min_length=5)) > 100


def test_sequences_have_the_asked_lengths_and_planted_patterns():
    sequences = QuestSequences(count=5000, patterns=200, event_length=1).to_sequences()
    assert np.diff(sequences.offsets).mean() == pytest.approx(10, rel=0.03)
    assert set(sequences.events.lengths()) == {1}
    assert len(pm.mine_sequences(sequences, 0.005, min_length=4)) > 10


@pytest.mark.parametrize(
    "shape",
    [
        {"count": 0},
        {"length": 0.5},
        {"length": float("nan")},
        {"items": 10**12},
        {"seed": -1},
        {"pattern_length": 10**6},
    ],
)
def test_a_shape_out_of_range_is_refused(shape):
    with pytest.raises(pm.OptionError, match=next(iter(shape))):
        QuestBaskets(**shape)
