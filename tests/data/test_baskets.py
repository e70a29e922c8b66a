import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import patternmill as pm
from patternmill.data.labels import vocabulary
from patternmill.data.merging import merge_equal_rows
from patternmill.data.query import count_for_support
from patternmill.data.ragged import DROPPED, Ragged

LABELS = [st.integers(0, 9), st.integers(-(2**63), 2**63 - 1), st.text(min_size=1, max_size=2)]


@given(
    st.one_of(st.lists(st.lists(label, max_size=40)) for label in LABELS),
    st.sampled_from([list, tuple, set, iter]),
)
def test_lists_become_their_distinct_items_in_order(rows, container):
    expected = [sorted(set(row)) for row in rows]
    assert list(pm.Baskets.from_lists(map(container, rows))) == expected
    assert list(pm.Baskets.from_arrow(pa.array([*rows, []]))) == [*expected, []]


def test_labels_keep_their_type():
    day = datetime.date(2026, 1, 2)
    for row in ([7], ["007"], [1.5], [day], [True]):
        (read,) = pm.Baskets.from_lists([row])
        assert (read, type(read[0])) == (row, type(row[0]))
    assert list(pm.Baskets.from_lists([np.array([2, 1])])) == [[1, 2]]


def test_null_nan_and_empty_text_are_no_item_but_their_basket_counts():
    baskets = pm.Baskets.from_lists([[None, "NA", "", float("nan"), "0"], [None], None, []])
    assert list(baskets) == [["0", "NA"], [], [], []]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["milk", "bread"], "Basket 0 must be a list"),
        ([[1], 2], "Basket 1 must be a list"),
        ([["a", 1]], "all be text"),
        ([[1], ["a"]], "all be text"),
        ([[2**70]], "64 bits"),
        ([["\ud800"]], "all be text"),
        ([[["a"]]], "An item must be"),
    ],
)
def test_bad_lists_are_refused_by_cause(rows, message):
    with pytest.raises(pm.InputError, match=message):
        pm.Baskets.from_lists(rows)


@pytest.mark.parametrize("length", [15, 16, 17, 511, 512, 513, 3000])
@pytest.mark.parametrize("repeats", [False, True])
def test_recoding_sorts_rows_of_any_length(length, repeats):
    rng = np.random.default_rng(length)
    row = rng.choice(length, length, replace=repeats).tolist()
    new_ids = rng.permutation(length).astype(np.int32) - 1
    expected = sorted({int(new_ids[value]) for value in row} - {DROPPED})
    assert Ragged.from_lists([row, row]).recode(new_ids).to_arrow().to_pylist() == [expected, expected]


@given(st.lists(st.lists(st.integers(0, 2), max_size=3)))
def test_merging_counts_each_distinct_row(rows):
    merged, weights = merge_equal_rows(Ragged.from_lists(rows))
    expected = {tuple(row): rows.count(row) for row in rows}
    assert list(zip(map(tuple, merged.to_arrow().to_pylist()), weights, strict=True)) == list(
        expected.items()
    )


@given(st.integers(1, 10**12).flatmap(lambda n: st.tuples(st.integers(1, n), st.just(n))))
def test_a_support_of_count_over_n_asks_for_that_count(fraction):
    count, n = fraction
    assert count_for_support(count / n, n) == count


def test_supports_that_rounding_up_gets_wrong():
    assert [count_for_support(*pair) for pair in ((0.07, 100), (0.28, 25), (21 / 303, 303))] == [7, 7, 21]


@pytest.mark.parametrize("odd", [[], [5, 5], [7, 2], [None, 3], [3, None]])
@pytest.mark.parametrize("at", [0, 255, 256, 600])
def test_one_odd_basket_among_sorted_ones(odd, at):
    rows = [[*range(number % 5, number % 9)] for number in range(600)]
    rows.insert(at, odd)
    assert list(pm.Baskets.from_lists(rows)) == [sorted(set(row) - {None}) for row in rows]


def test_labels_past_their_limit_are_refused():
    buffers = [
        None,
        pa.py_buffer(np.array([0, 2**31])),
        pa.py_buffer(np.zeros(2**31, np.uint8)),
    ]  # never touched
    with pytest.raises(pm.InputError, match="2 GiB"):
        vocabulary(pa.Array.from_buffers(pa.large_string(), 1, buffers))


def test_offsets_past_31_bits(tmp_path):
    values = np.asarray(np.memmap(tmp_path / "sparse", np.int32, "w+", shape=2**31 + 64))
    values[-3:] = 7, 8, 9
    rows = Ragged(np.array([0, len(values) - 3, len(values)]), values)
    assert rows.to_arrow()[1].as_py() == rows.take(np.array([1])).values.tolist() == [7, 8, 9]
