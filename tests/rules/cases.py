"""Small data for the tests of rules."""

import random

from hypothesis import strategies as st

N_ITEMS = 6

items = st.integers(0, N_ITEMS - 1)
some_items = st.lists(items, min_size=1, max_size=4, unique=True)
#: Every item is in the data, so that any may be named.
baskets = st.lists(st.lists(items, max_size=N_ITEMS), max_size=14).map(
    lambda rows: rows + [[item] for item in range(N_ITEMS)]
)
rule_options = st.fixed_dictionaries(
    {},
    optional={
        "min_confidence": st.sampled_from([0, 1 / 3, 0.6, 0.75, 1]),
        "min_lift": st.sampled_from([1, 1.25, 2]),
        "antecedent": some_items,
        "consequent": some_items,
        "max_consequent": st.integers(1, 3),
        "top_k": st.integers(1, 30),
    },
)


def random_baskets(seed, n=200, n_items=9, density=0.5):
    draw = random.Random(seed).random
    return [[item for item in range(n_items) if draw() < density] for _ in range(n)]


def letters(text):
    return [list(word) for word in text.split()]


def spelled(rules):
    return {f"{''.join(rule.antecedent)}>{''.join(rule.consequent)}" for rule in rules}
