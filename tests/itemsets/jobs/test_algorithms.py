"""Every algorithm on every engine against the oracle, and what their run records show."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternmill as pm
from patternmill.itemsets.algorithms import ALGORITHMS
from tests.answers import answers, checksum
from tests.itemsets.jobs.cases import SmallTasks, as_dict, random_baskets, round_names
from tests.oracles import itemsets as oracle

PUBLISHED = [name for name in ALGORITHMS if name != "auto"]
SHOP = [["milk", "bread", "jam"], ["milk", "bread"], ["tea"], [], ["milk", "bread", "jam"], ["tea", "jam"]]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_on_every_engine(engine, algorithm):
    found = pm.mine_itemsets(SHOP, min_count=2, algorithm=algorithm, engine=engine)
    assert as_dict(found) == oracle.itemsets(SHOP, 2)
    assert (found.n, found.run.algorithm, found.run.engine) == (len(SHOP), algorithm, engine.name)
    assert found.run.rounds[-1].records_shuffled > 0 < found.run.rounds[-1].bytes_shuffled


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=40)
@given(
    baskets=st.lists(st.lists(st.integers(0, 7), max_size=7), max_size=25),
    min_count=st.integers(1, 4),
    shape=st.tuples(st.integers(1, 6), st.integers(1, 4)),
    combine=st.booleans(),
    data=st.data(),
)
def test_constraints_match_the_oracle(algorithm, baskets, min_count, shape, combine, data):
    items = sorted({item for basket in baskets for item in basket})
    some = st.lists(st.sampled_from(items), max_size=2) if items else st.just([])
    shortest = data.draw(st.integers(1, 3))
    asked = {"include": data.draw(some), "exclude": data.draw(some), "min_length": shortest}
    asked["max_length"] = data.draw(st.sampled_from([shortest, shortest + 1, 99]))
    chosen = ALGORITHMS[algorithm](**({} if algorithm == "auto" else {"combine": combine}))
    engine = pm.LocalEngine(splits=shape[0], reducers=shape[1], force_shuffle=True)
    found = pm.mine_itemsets(baskets, min_count=min_count, algorithm=chosen, engine=engine, **asked)
    assert as_dict(found) == oracle.itemsets(baskets, min_count, **asked)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("baskets", [[], [[], []], [["a"]]], ids=["none", "empty", "one"])
def test_next_to_no_data(local_engine, algorithm, baskets):
    found = pm.mine_itemsets(baskets, min_count=1, algorithm=algorithm, engine=local_engine)
    assert as_dict(found) == oracle.itemsets(baskets, 1)
    assert found.to_arrow().column_names == ["items", "count", "support"]


@pytest.mark.parametrize("n_items", [20, 60, 100, 5000])
@pytest.mark.parametrize("combine", [True, False])
def test_keys_of_every_width_and_buffers_that_fill(n_items, combine):
    rare = [[item] for item in range(n_items)]
    baskets = random_baskets(n_items, count=12, items=n_items, longest=11) + rare + [[0, 1]] * 300
    engine = SmallTasks(20_000, splits=2)
    found = pm.mine_itemsets(baskets, min_count=1, algorithm=pm.AprioriS(combine=combine), engine=engine)
    assert as_dict(found) == oracle.subset_counts(baskets)


@pytest.mark.parametrize("algorithm", ["auto", "apriori", "apriori-tr"])
@pytest.mark.parametrize("answer", [a for a in answers("itemsets", "all") if a[0][0][4] < 10_000])
def test_known_answers(algorithm, answer):
    engine = pm.LocalEngine(splits=3, force_shuffle=True)
    scan = pm.scan_baskets(answer.path)
    found = pm.mine_itemsets(scan, min_count=answer.min_count, algorithm=algorithm, engine=engine)
    assert (len(found), checksum(found.to_arrow())) == (answer.patterns, answer.checksum)


def mined(algorithm, baskets=None, min_count=4):
    engine = pm.LocalEngine(splits=2, force_shuffle=True)
    return pm.mine_itemsets(
        baskets or random_baskets(1), min_count=min_count, algorithm=algorithm, engine=engine
    )


def test_rounds_after_preparation():
    assert round_names(mined("apriori-s")) == ["count subsets"]
    assert [step.name for step in mined("apriori-s").run.preparation] == ["number labels"]
    assert round_names(mined("apriori-pmr")) == ["count items", "count subsets"]
    assert round_names(mined("auto")) == ["count items", "mine shards"]
    assert round_names(mined("apriori", SHOP, 2)) == ["count items", "level 2", "level 3"]
    assert [step.candidates for step in mined("apriori", SHOP, 2).run.rounds] == [4, 6, 1]


def test_transaction_reduction_scans_fewer_baskets():
    plain, reduced = (
        [step.counters["baskets scanned"] for step in mined(name).run.rounds]
        for name in ("apriori", "apriori-tr")
    )
    assert set(plain) == {len(random_baskets(1))}
    assert len(reduced) == len(plain) > 3
    assert reduced[:2] == plain[:2]
    assert all(later < earlier for earlier, later in itertools.pairwise(reduced[1:]))


def test_without_a_combiner_every_subset_is_shuffled():
    counts = oracle.subset_counts(random_baskets(1))
    plain, combined = (mined(pm.AprioriS(combine=combine)).run.rounds[0] for combine in (False, True))
    assert plain.records_shuffled == sum(counts.values())
    assert len(counts) <= combined.records_shuffled < plain.records_shuffled
    assert plain.candidates == combined.candidates == len(counts)


def test_the_threshold_is_not_applied_in_a_mapper():
    engine = pm.LocalEngine(splits=4, force_shuffle=True)
    for algorithm in ALGORITHMS:
        assert (
            len(pm.mine_itemsets([list("abcd")] * 4, min_count=4, algorithm=algorithm, engine=engine)) == 15
        )


@pytest.mark.parametrize("algorithm", PUBLISHED)
@pytest.mark.parametrize(
    ("option", "named"), [({"kind": "closed"}, "kind='closed'"), ({"top_k": 3}, "top_k")]
)
def test_published_algorithms_refuse_what_they_lack(algorithm, option, named):
    with pytest.raises(pm.OptionError, match=f"{algorithm} .* {named}.*'auto'"):
        pm.mine_itemsets(SHOP, min_count=1, algorithm=algorithm, **option)


def test_bad_settings_are_refused():
    with pytest.raises(pm.OptionError, match="Did you mean 'apriori-tr'"):
        pm.mine_itemsets(SHOP, min_count=1, algorithm="apriori_tr")
    with pytest.raises(pm.OptionError, match="combine"):
        pm.AprioriS(combine="no")
    with pytest.raises(pm.OptionError, match="shards"):
        pm.Auto(shards=0)


@pytest.mark.parametrize("algorithm", ["apriori-s", "apriori-pmr"])
@pytest.mark.parametrize("length", [45, 5000])
def test_a_hopeless_power_set_is_refused(algorithm, length):
    baskets = [list(range(length))] * 2
    with pytest.raises(pm.OptionError, match=f"longest has {length:,}.*'auto'"):
        pm.mine_itemsets(baskets, min_count=2, algorithm=algorithm)
    assert len(pm.mine_itemsets(baskets, min_count=2, algorithm=algorithm, max_length=1)) == length


def test_pmr_judges_baskets_by_their_frequent_items():
    baskets = [list(range(80)), [0, 1], [0, 1]]
    assert as_dict(mined("apriori-pmr", baskets, 2)) == {(0,): 3, (1,): 3, (0, 1): 3}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_runaway_is_refused_with_a_threshold_that_works(algorithm):
    baskets = [list(range(length)) for length in (3, 5, 8, 12, 18)]
    options = {"algorithm": algorithm, "engine": pm.LocalEngine(force_shuffle=True, memory_limit="2MB")}
    with pytest.raises(pm.TooManyPatterns, match="min_count=") as refused:
        pm.mine_itemsets(baskets, min_count=1, **options)
    count = refused.value.min_count
    assert pm.mine_itemsets(baskets, min_count=count, **options).sort() == (
        pm.mine_itemsets(baskets, min_count=count).sort()
    )


@pytest.mark.spark
def test_a_runaway_on_spark_is_refused_with_a_threshold_that_works(spark):
    baskets = [list(range(length)) for length in (4, 60)]
    options = {"engine": pm.SparkEngine(spark), "memory_limit": "20MB"}
    with pytest.raises(pm.TooManyPatterns, match=r"min_count=2 .* gives 15") as refused:
        pm.mine_itemsets(baskets, min_count=1, **options)
    assert len(pm.mine_itemsets(baskets, min_count=refused.value.min_count, **options)) == 15
