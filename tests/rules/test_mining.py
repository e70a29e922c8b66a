import pickle
import random
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternmill as pm
from patternmill.itemsets import rule_miner
from patternmill.rules import splitting
from patternmill.rules.query import RuleQuery
from patternmill.rules.subset_table import SubsetTable
from patternmill.runtime.work import Work
from tests.answers import answers, checksum
from tests.needs import shared
from tests.oracles import rules as oracle
from tests.oracles.itemsets import itemsets
from tests.rules import cases
from tests.rules.cases import letters, random_baskets, spelled

KINDS = ["all", "closed", "maximal", "generators"]
constraints = st.fixed_dictionaries(
    {"min_count": st.integers(1, 3), "kind": st.sampled_from(KINDS)},
    optional={
        "min_length": st.integers(1, 3),
        "max_length": st.integers(3, 5),
        "include": st.lists(cases.items, min_size=1, max_size=2, unique=True),
        "exclude": st.lists(cases.items, min_size=1, max_size=2),
    },
)


def check(result, expected, options):
    found = oracle.stored(result)
    assert found == expected
    if "top_k" in options:
        assert list(found) == list(expected)


@settings(max_examples=400)
@given(cases.baskets, constraints, cases.rule_options)
def test_every_kind_with_every_constraint_agrees_with_the_definition(rows, of_itemsets, of_rules):
    expected = oracle.rules(rows, itemsets(rows, **of_itemsets), **of_rules)
    check(pm.mine_rules(rows, **of_itemsets, **of_rules), expected, of_rules)
    check(pm.mine_itemsets(rows, **of_itemsets).rules(**of_rules), expected, of_rules)


@pytest.mark.parametrize("seed", range(40))
def test_dense_baskets_with_a_rare_side_and_a_top_k_found_in_several_attempts(seed, monkeypatch):
    monkeypatch.setattr(rule_miner, "_FEWEST_LEADERS", 2)
    monkeypatch.setattr(rule_miner, "_MOST_ANCHORED_SHARE", 99)
    draw, rows = random.Random(seed), random_baskets(seed, n=25, n_items=7, density=0.6)
    options = {
        "min_confidence": draw.choice([0.3, 0.8, 1]),
        draw.choice(["antecedent", "consequent"]): draw.choice([None, draw.sample(range(7), 1 + seed % 3)]),
    } | draw.choice([{}, {"top_k": 3}, {"top_k": 40}, {"top_k": 10**30}])
    kind = KINDS[seed % 4]
    threshold = {} if "top_k" in options and kind != "maximal" else {"min_count": 2}
    expected = oracle.rules(rows, itemsets(rows, kind=kind, **threshold), **options)
    check(pm.mine_rules(rows, kind=kind, **threshold, **options), expected, options)


@pytest.mark.parametrize(
    "narrow",
    [
        lambda found: found.filter(min_length=3),
        lambda found: found.filter(max_count=30),
        lambda found: found.head(40),
    ],
)
def test_narrowed_itemsets_recount_their_sides(narrow):
    rows = random_baskets(1, n_items=6)
    narrowed = narrow(pm.mine_itemsets(rows, min_count=5))
    expected = oracle.rules(rows, [row.items for row in narrowed])
    assert expected
    assert oracle.stored(narrowed.rules()) == expected


def test_a_result_without_its_data_asks_for_it_only_if_a_side_is_missing():
    rows = letters("abc abc abc ab bc")
    everything = replace(pm.mine_itemsets(rows, min_count=2), data=None)
    assert everything.rules().sort() == pm.mine_rules(rows, min_count=2).sort()
    maximal = replace(pm.mine_itemsets(rows, min_count=2, kind="maximal"), data=None)
    with pytest.raises(pm.OptionError, match=r"rules\(data=\.\.\.\)"):
        maximal.rules()
    assert oracle.stored(maximal.rules(data=rows)) == oracle.rules(rows, [("a", "b", "c")])
    for other in ("abc abc abc ab", "abc abc ac ab bc"):
        with pytest.raises(pm.InputError, match="not the 5 that the itemsets were mined from"):
            maximal.rules(data=letters(other))


def test_small_cases_that_peers_get_wrong():
    assert len(pm.mine_rules(letters("abcd"), min_count=1)) == 50
    rules = pm.mine_rules(letters("abc abc abc ab bc"), 0.4, 0.8)
    assert spelled(rules) == {"a>b", "b>a", "b>c", "c>b", "ac>b"}


def test_confidence_and_lift_pass_at_equality():
    rows = [["a", "b"]] * 7 + [["a"]] * 18 + [["c"]] * 10
    assert "a>b" in spelled(pm.mine_rules(rows, min_count=1, min_confidence=0.28))
    assert spelled(pm.mine_rules(rows, min_count=1, min_confidence=0, min_lift=1.4)) == {"a>b", "b>a"}
    assert not pm.mine_rules(rows, min_count=1, min_confidence=0, min_lift=1.4000000000000001)


@pytest.mark.parametrize("rows", [[], [[]], [["a"], ["b"]]])
@pytest.mark.parametrize("how", [{"min_count": 1}, {"top_k": 3}, {"min_count": 1, "kind": "closed"}])
def test_an_empty_result_is_an_ordinary_one(rows, how):
    for rules in (pm.mine_rules(rows, **how), pm.mine_itemsets(rows, **how).rules(top_k=2)):
        assert rules.to_arrow().column_names == [
            "antecedent",
            "consequent",
            "count",
            "support",
            "confidence",
            "lift",
        ]
        assert rules.run.options["min_confidence"] == 0.5
        assert len(rules.non_redundant().significant().with_measures().score(rows).to_pandas()) == 0
        assert len(rules.recommend(["a"])) == len(rules.holders()) == rules.features().shape[1] == 0


@pytest.mark.parametrize("answer", answers("itemsets", "rules"))
def test_known_answers(answer):
    rules = pm.mine_rules(answer.path, min_count=answer.min_count, **answer.options)
    assert (len(rules), checksum(rules.to_arrow())) == (answer.patterns, answer.checksum)


def test_the_published_figures_for_groceries():
    groceries = pm.read_baskets(shared("data", "tables", "groceries.csv"))
    assert len(pm.mine_rules(groceries, 0.001, 0.5, max_consequent=1)) == 5668
    rules = pm.mine_rules(groceries, min_count=20, max_consequent=1)
    assert (len(rules), len(rules.non_redundant())) == (1098, 1047)


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_the_order_is_the_same_on_any_threads_and_in_a_stream(kind):
    baskets = pm.Baskets.from_lists(random_baskets(2, n_items=13, density=0.7))
    options = {"min_count": 8, "kind": kind, "min_confidence": 0.4}
    rules = pm.mine_rules(baskets, threads=1, **options)
    assert len(rules) > 100_000
    assert pm.mine_rules(baskets, threads=5, **options) == rules
    stream = pm.stream_rules(baskets, memory_limit="4MB", **options)
    assert rules.holding(pa.concat_tables(stream.parts())) == rules


def test_a_stream_of_the_top_rules():
    rows = random_baskets(3)
    assert list(pm.stream_rules(rows, top_k=7, consequent=2)) == [pm.mine_rules(rows, top_k=7, consequent=2)]


def test_a_batch_may_end_anywhere_in_an_itemset(monkeypatch):
    rows = random_baskets(4, n=30, n_items=7, density=0.7)
    found = pm.mine_itemsets(rows, min_count=2)
    table = pickle.loads(pickle.dumps(SubsetTable.of(found.store.parts())))
    monkeypatch.setattr(splitting, "_BATCH_RULES", 3)
    search = RuleQuery(min_confidence=0.3).on(found.n, found.labels)
    batches = list(splitting.rule_batches(found.store.collect(), table, search, Work()))
    assert max(map(len, batches)) == 3
    rules = found.rules().holding(pa.Table.from_batches(batches))
    assert oracle.stored(rules) == oracle.rules(rows, itemsets(rows, 2), 0.3)


def test_baskets_of_thousands_of_items():
    rows = [list(range(3000)), list(range(3000)), list(range(1, 3000)), [0]]
    rules = pm.mine_rules(rows, min_count=2, kind="maximal", max_consequent=1, min_confidence=0.9)
    assert sorted(rules.to_arrow()["consequent"].flatten()[0].to_pylist()) == [
        [item] for item in range(1, 3000)
    ]


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("from_itemsets", [False, True])
def test_too_many_rules_are_refused_with_a_threshold_that_works(kind, from_itemsets):
    baskets = pm.Baskets.from_lists(random_baskets(5, n_items=13, density=0.7))

    def mine(min_count):
        options = {"min_confidence": 0.1, "memory_limit": "3MB"}
        if from_itemsets:
            return (
                pm.mine_itemsets(baskets, min_count=2, kind=kind).filter(min_count=min_count).rules(**options)
            )
        return pm.mine_rules(baskets, min_count=min_count, kind=kind, **options)

    with pytest.raises(pm.TooManyPatterns, match="rules do not fit the memory limit of 3 MB") as refusal:
        mine(2)
    if kind != "maximal" or not from_itemsets:  # those all have about the same count
        assert len(mine(refusal.value.min_count)) > 0


@pytest.mark.parametrize("how", [{"min_count": 1}, {"min_count": 1, "kind": "closed"}])
def test_one_long_basket_is_refused(how):
    with pytest.raises(pm.TooManyPatterns):
        pm.mine_rules([list(range(40))], memory_limit="5MB", **how)
    with pytest.raises(pm.TooManyPatterns, match="A stream still holds"):
        next(iter(pm.stream_rules([list(range(40))], memory_limit="5MB", **how)))


@pytest.mark.parametrize(
    "how", [{"include": [0, 1], "max_length": 3}, {"antecedent": [1, 2], "consequent": 0}, {"top_k": 4}]
)
def test_constraints_are_pruned_in_the_search(how):
    assert len(pm.mine_rules([list(range(40))], min_count=1, memory_limit="50MB", **how)) >= 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidence": 50}, "min_confidence must be a number from 0 to 1"),
        ({"min_confidence": float("nan")}, "min_confidence"),
        ({"min_lift": -1}, "min_lift"),
        ({"max_consequent": 0}, "max_consequent"),
        ({"consequent": []}, "consequent names no item"),
        ({"min_confidense": 0.5}, "Did you mean 'min_confidence'"),
    ],
)
@pytest.mark.parametrize("mine", ["mine_rules", "stream_rules"])
def test_bad_options_are_refused_before_any_data_is_read(mine, options, message):
    with pytest.raises(pm.OptionError, match=message):
        getattr(pm, mine)("no such file.csv", min_count=1, **options)


def test_an_unknown_item_is_named():
    with pytest.raises(pm.OptionError, match="consequent names 'mlik'.*Did you mean 'milk'"):  # noqa: RUF043
        pm.mine_rules([["milk", "tea"]], min_count=1, consequent="mlik")
