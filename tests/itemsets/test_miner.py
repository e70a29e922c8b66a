import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternmill as pm
from tests.answers import answers, checksum
from tests.oracles import itemsets as oracle

KINDS = ["all", "closed", "maximal", "generators"]


def found(result):
    counts = {row.items: row.count for row in result}
    assert len(counts) == len(result)
    return counts


@st.composite
def questions(draw):
    baskets = draw(st.lists(st.lists(st.integers(0, 7), max_size=7), min_size=1, max_size=14))
    known = sorted({item for basket in baskets for item in basket})
    items = st.lists(st.sampled_from(known), max_size=2) if known else st.just([])
    optional = {
        "min_length": st.integers(1, 3),
        "max_length": st.integers(1, 5),
        "include": items,
        "exclude": items,
        "top_k": st.integers(1, 12),
    }
    options = draw(st.fixed_dictionaries({"min_count": st.integers(1, 4)}, optional=optional))
    if options.get("min_length", 1) > options.get("max_length", 9):
        del options["min_length"]
    return baskets, options


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=250)
@given(questions())
def test_every_kind_with_every_constraint_agrees_with_the_oracle(kind, question):
    baskets, options = question
    expected = oracle.itemsets(baskets, kind=kind, **options)
    result = pm.mine_itemsets(baskets, kind=kind, **options)
    assert list(found(result if "top_k" in options else result.sort()).items()) == list(expected.items())
    assert pm.count_itemsets(baskets, kind=kind, **options) == len(expected)


def sparse(rng):
    """Many items that meet by chance in the rows of a few common ones, which are searched by row lists."""
    return [[0, 1, *rng.sample(range(2, 400), 3)][rng.randrange(3) :] for _ in range(1500)]


def even(rng):
    """Hundreds of equally common items, where row lists cost less than a matrix."""
    return [
        [*rng.sample(range(6), 1), *rng.sample(range(6, 10), 3), *rng.sample(range(10, 90), 2)]
        for _ in range(2000)
    ]


def scattered(rng):
    """Many columns in a matrix and few frequent pairs among them, which a screen finds."""
    return [rng.sample(range(60), rng.choice([3, 6])) for _ in range(1300)] + [[*range(0, 60, 9)]] * 3


def dense(rng):
    """Few items in many rows, which are merged into weighted rows."""
    return [[item for item in range(7) if rng.random() < 0.3 + item / 10] for _ in range(3000)]


def wide(rng):
    """Distinct rows enough for bit vectors of several blocks."""
    return [[item for item in range(16) if rng.random() < 0.3] for _ in range(2000)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("shape", "min_count"), [(sparse, 1), (even, 2), (scattered, 3), (dense, 40), (wide, 12)]
)
def test_every_layout_of_rows_agrees_with_the_oracle(shape, min_count, kind):
    baskets = shape(random.Random(7))
    assert found(pm.mine_itemsets(baskets, min_count=min_count, kind=kind)) == oracle.itemsets(
        baskets, min_count, kind
    )


@pytest.mark.parametrize("answer", answers("itemsets", *KINDS))
def test_known_answers(answer):
    baskets = pm.read_baskets(answer.path)
    table = pm.mine_itemsets(baskets, min_count=answer.min_count, kind=answer.kind).to_arrow()
    assert (len(table), checksum(table)) == (answer.patterns, answer.checksum)


@pytest.mark.parametrize(
    ("baskets", "options", "expected"),
    [
        (["ab"] * 7 + ["c"] * 18, {"min_support": 0.28}, {"a": 7, "b": 7, "ab": 7, "c": 18}),
        (["xa", "xb", "xa"], {"min_count": 2}, {"x": 3, "a": 2, "ax": 2}),
        (["ab", "ac", "c"], {"min_count": 1, "kind": "maximal"}, {"ab": 1, "ac": 1}),
        (["a", "b"], {"min_support": 1, "kind": "maximal"}, {}),
        (["aab", ""], {"min_support": 0.5}, {"a": 1, "b": 1, "ab": 1}),
        ([], {"min_support": 0.5}, {}),
    ],
)
def test_small_cases_that_are_easy_to_get_wrong(baskets, options, expected):
    result = pm.mine_itemsets(map(list, baskets), **options)
    assert {"".join(items): count for items, count in found(result).items()} == expected


def test_nothing_is_capped():
    assert len(found(pm.mine_itemsets([range(11)], min_count=1))) == 2047


def test_one_long_basket_is_condensed_counted_or_ranked_at_once():
    basket = [list(range(3000))]
    for kind in ("closed", "maximal"):
        assert found(pm.mine_itemsets(basket, min_count=1, kind=kind)) == {tuple(range(3000)): 1}
    assert pm.count_itemsets(basket, min_count=1) == 2**3000 - 1
    assert pm.count_itemsets([range(28)], min_count=1) == 2**28 - 1
    assert list(found(pm.mine_itemsets(basket, top_k=3))) == [(0,), (1,), (2,)]
    assert len(pm.mine_itemsets([range(40)], min_count=1, min_length=39)) == 41


def test_itemsets_longer_than_a_vector_keep_their_order():
    baskets = [list(range(length)) for length in range(1, 51)]
    closed = found(pm.mine_itemsets(baskets, min_count=1, kind="closed"))
    assert closed == {tuple(basket): 51 - len(basket) for basket in baskets}


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_is_the_same_on_any_number_of_threads(kind):
    baskets = wide(random.Random(1)) * 8
    one, *others = (
        pm.mine_itemsets(baskets, min_count=16, kind=kind, threads=threads) for threads in (1, 2, 5)
    )
    assert all(other == one for other in others)


def test_a_keyword_of_the_readers_points_to_them():
    with pytest.raises(pm.OptionError, match=r"basket is a keyword of read_baskets.*mine_rules"):
        pm.mine_rules("orders.csv", 0.01, basket="order_id", item="product")
