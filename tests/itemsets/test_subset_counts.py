import pytest

import patternmill as pm
from tests.itemsets.jobs.cases import as_dict, random_baskets
from tests.oracles import itemsets as oracle
from tests.oracles import rules as rule_oracle

OLD = [[f"item {item}" for item in basket] for basket in random_baskets(1, count=30, items=6, longest=5)]
NEW = [
    [f"item {2 * item - 1}" for item in basket] for basket in random_baskets(2, count=20, items=6, longest=5)
]


def test_counts_need_no_threshold_and_take_one_round():
    counts = pm.count_subsets(OLD)
    assert as_dict(counts) == oracle.subset_counts(OLD)
    assert len(counts.run.rounds) == 1


@pytest.mark.parametrize(
    "asked", [{}, {"min_length": 2, "max_length": 3}, {"include": ["item 1"], "exclude": ["item 0"]}], ids=str
)
def test_saved_counts_answer_without_the_data(tmp_path, asked):
    pm.count_subsets(OLD).write(tmp_path / "counts.parquet")
    counts = pm.load(tmp_path / "counts.parquet")
    expected = oracle.itemsets(OLD, 2, **asked)
    assert as_dict(counts.itemsets(min_count=2, **asked)) == expected
    assert as_dict(counts.itemsets(2 / len(OLD), **asked)) == expected
    rules = counts.rules(min_count=2, min_confidence=0.4, **asked)
    assert rule_oracle.stored(rules) == rule_oracle.rules(OLD, expected, 0.4)


def test_the_sum_of_saved_counts_equals_mining_both(make_engine, tmp_path):
    pm.count_subsets(OLD, max_length=3).write(tmp_path / "old.parquet")
    both = pm.load(tmp_path / "old.parquet") + pm.count_subsets(
        NEW, 3, engine=make_engine(splits=1, reducers=1)
    )
    assert (both.n, both.max_length) == (len(OLD + NEW), 3)
    assert as_dict(both) == oracle.itemsets(OLD + NEW, max_length=3)


def test_a_sum_answers_at_a_support_of_all_its_baskets():
    both = pm.count_subsets(OLD) + pm.count_subsets([]) + pm.count_subsets(NEW)
    assert both.itemsets(0.1).sort() == pm.mine_itemsets(OLD + NEW, 0.1).sort()


def test_a_question_that_the_cap_could_leave_incomplete_is_refused(tmp_path):
    pm.count_subsets(OLD, max_length=2).write(tmp_path / "counts.parquet")
    counts = pm.load(tmp_path / "counts.parquet")
    for ask in (counts.itemsets, counts.rules):
        for longest in (None, 3):
            with pytest.raises(pm.OptionError, match="stop at 2 items"):
                ask(min_count=2, max_length=longest)
    assert as_dict(counts.itemsets(min_count=2, max_length=2)) == oracle.itemsets(OLD, 2, max_length=2)
    above_pairs = max(oracle.itemsets(OLD, min_length=2).values()) + 1
    assert as_dict(counts.itemsets(min_count=above_pairs)) == oracle.itemsets(OLD, above_pairs) != {}


@pytest.mark.parametrize("cap", [None, 3])
def test_unequal_caps_are_not_added(cap):
    with pytest.raises(pm.OptionError, match="cannot be added"):
        pm.count_subsets(OLD, 2) + pm.count_subsets(NEW, cap)


def test_text_and_numbers_are_not_added():
    with pytest.raises(pm.InputError, match="cannot be added"):
        pm.count_subsets(OLD) + pm.count_subsets([[1, 2]])


def test_a_part_of_the_counts_is_plain_itemsets():
    counts = pm.count_subsets(OLD)
    assert type(counts.filter(min_count=2)) is type(counts.head(3)) is pm.Itemsets


def test_counts_that_do_not_fit_are_refused():
    with pytest.raises(pm.TooManyPatterns, match="Lower max_length"):
        pm.count_subsets([list(range(18))], memory_limit="2MB")
