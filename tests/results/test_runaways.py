import random

import pyarrow as pa
import pytest

import patternmill as pm

rng = random.Random(3)
DENSE = pm.Baskets.from_lists([[item for item in range(40) if rng.random() < 0.6] for _ in range(300)])


@pytest.mark.parametrize("kind", ["all", "closed", "maximal", "generators"])
def test_a_refusal_names_a_threshold_that_works(kind):
    with pytest.raises(pm.TooManyPatterns, match=r"limit of 2 MB.*min_count=\d+.*closed") as refusal:
        pm.mine_itemsets(DENSE, min_count=3, kind=kind, memory_limit="2MB")
    fitting = pm.mine_itemsets(DENSE, min_count=refusal.value.min_count, kind=kind, memory_limit="2MB")
    assert f"gives {len(fitting):,}" in str(refusal.value)


def test_a_refusal_names_no_threshold_where_none_leaves_a_pattern():
    with pytest.raises(pm.TooManyPatterns, match="max_length") as refusal:
        pm.mine_itemsets([range(60)], min_count=1, memory_limit="2MB")
    assert refusal.value.min_count is None


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stream_is_the_whole_result_in_the_same_order(threads):
    whole = pm.mine_itemsets(DENSE, min_count=30)
    parts = list(pm.stream_itemsets(DENSE, min_count=30, memory_limit="200kB", threads=threads))
    assert whole.store.collect().nbytes > 10 * 200_000
    assert whole.holding(pa.concat_tables(part.store.collect() for part in parts)) == whole


def test_an_endless_stream_can_be_left():
    first = next(iter(pm.stream_itemsets([range(60)], min_count=1)))
    assert {row.count for row in first.head(100)} == {1}


def test_the_top_is_found_among_more_ties_than_fit_in_memory():
    top = pm.mine_itemsets([range(900)], top_k=903, memory_limit="2MB")
    assert [row.items for row in top][-4:] == [(899,), (0, 1), (0, 2), (0, 3)]
