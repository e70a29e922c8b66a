"""`auto` on an engine: every kind and constraint, in shards, split by prefixes, and without a shuffle."""

import doctest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternmill as pm
from patternmill.itemsets.jobs import candidates, sharding
from tests.answers import answers, checksum
from tests.itemsets.jobs.cases import SmallTasks, as_dict, random_baskets, round_names
from tests.oracles import itemsets as oracle

KINDS = ["all", "closed", "maximal", "generators"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("room", [10**9, 1500], ids=["shards", "prefixes"])
@settings(max_examples=60)
@given(seed=st.integers(0, 10**6), min_count=st.integers(1, 8), shards=st.integers(1, 5), data=st.data())
def test_every_kind_with_every_constraint(kind, room, seed, min_count, shards, data):
    baskets = random_baskets(seed, count=30, items=7)
    some = st.lists(st.sampled_from(sorted({item for basket in baskets for item in basket})), max_size=2)
    asked = data.draw(
        st.fixed_dictionaries(
            {},
            optional={
                "include": some,
                "exclude": some,
                "min_length": st.integers(1, 2),
                "max_length": st.integers(2, 4),
                "top_k": st.integers(1, 25),
            },
        )
    )
    how = {"algorithm": pm.Auto(shards=shards), "engine": SmallTasks(room, splits=3)}
    found = as_dict(pm.mine_itemsets(baskets, min_count=min_count, kind=kind, **how, **asked))
    expected = oracle.itemsets(baskets, min_count, kind, **asked)
    assert found == expected
    assert "top_k" not in asked or list(found) == list(expected)


@pytest.mark.parametrize(
    "asked", [{"kind": "closed", "top_k": 4}, {"kind": "generators", "min_count": 3}], ids=str
)
def test_further_rounds_on_every_engine(make_engine, asked):
    baskets = random_baskets(5, count=20, items=6)
    found = pm.mine_itemsets(baskets, engine=make_engine(splits=1, reducers=2), **asked)
    assert as_dict(found) == oracle.itemsets(baskets, **asked)


def test_a_top_k_beyond_all_itemsets_takes_few_rounds():
    found = pm.mine_itemsets([["a", "b"]] * 100_000, top_k=10, engine=pm.LocalEngine(force_shuffle=True))
    assert len(found) == 3
    assert round_names(found).count("mine shards") <= 5


def test_a_suffix_alone_does_not_make_a_set_closed():
    found = pm.mine_itemsets([["a", "b"]] * 2, min_count=1, kind="closed", algorithm=pm.Auto(shards=2))
    assert as_dict(found) == {("a", "b"): 2}


def test_input_that_fits_one_task_is_not_shuffled():
    baskets = random_baskets(2)
    found = pm.mine_itemsets(baskets, min_count=3, engine=pm.LocalEngine())
    assert as_dict(found) == oracle.itemsets(baskets, 3)
    assert round_names(found) == ["count items", "filter and mine"]
    assert found.run.rounds[1].records_shuffled == 0


def test_equal_suffixes_are_merged():
    baskets = [[number, 1000, 1001] for number in range(200)] * 2
    engine = pm.LocalEngine(splits=1)
    step = pm.mine_itemsets(baskets, min_count=2, algorithm=pm.Auto(shards=202), engine=engine).run.rounds[-1]
    assert (step.counters["shards"], step.records_shuffled) == (202, 202)


def test_heavy_roots_are_split_by_longer_prefixes():
    baskets = random_baskets(3, count=400, items=10, longest=9)
    found = pm.mine_itemsets(baskets, min_count=2, engine=SmallTasks(4000))
    assert as_dict(found) == oracle.itemsets(baskets, 2)
    assert round_names(found).count("survey prefixes") > 1


def test_many_equal_baskets_are_not_split_without_end():
    baskets = [list(range(40))] * 20_000
    found = pm.mine_itemsets(baskets, min_count=2, kind="closed", engine=SmallTasks(100_000))
    assert as_dict(found) == {tuple(range(40)): 20_000}
    assert round_names(found).count("survey prefixes") == 1


@pytest.mark.parametrize(
    "answer",
    [a for a in answers("itemsets", "all", *KINDS) if "retail.dat" in a[0][0][0] and a[0][0][2] < 100],
)
def test_known_answers_with_little_memory(answer):
    engine = SmallTasks(4_000_000)
    found = pm.mine_itemsets(
        pm.scan_baskets(answer.path), min_count=answer.min_count, kind=answer.kind, engine=engine
    )
    assert (len(found), checksum(found.to_arrow())) == (answer.patterns, answer.checksum)


def test_the_order_repeats():
    first, second = (
        pm.mine_itemsets(random_baskets(4), min_count=2, algorithm=pm.Auto(shards=5)) for _ in "12"
    )
    assert first == second


@pytest.mark.parametrize("module", [candidates, sharding])
def test_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
