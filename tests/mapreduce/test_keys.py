"""Sorting, grouping and range partitioning, against Python's own comparisons."""

import bisect
import functools
import itertools
import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternmill.data.strings.sorting import sort_order
from patternmill.mapreduce import Hash, Range, group_rows, key_starts, sum_by_key
from patternmill.mapreduce.grouping import whole_groups
from patternmill.mapreduce.keys import order_keys

AWKWARD_BYTES = st.lists(st.sampled_from([b"\0", b"\1", b"\xff", b"abcdefg"]), max_size=4).map(b"".join)
KINDS = [
    (pa.int8(), st.integers(-128, 127)),
    (pa.int64(), st.sampled_from([-(2**63), -1, 0, 1, 256, 2**63 - 1])),
    (pa.uint64(), st.sampled_from([0, 1, 2**63, 2**64 - 1])),
    (pa.float64(), st.sampled_from([float("-inf"), -1.5, -0.0, 0.0, 1e-300, 2.0])),
    (pa.bool_(), st.booleans()),
    (pa.date32(), st.dates()),
    (pa.binary(), AWKWARD_BYTES),
    (pa.binary_view(), AWKWARD_BYTES),
    (pa.binary(3), st.binary(min_size=3, max_size=3)),
    (pa.large_string(), st.text("aé\0", max_size=3)),
    (pa.dictionary(pa.int8(), pa.string()), st.text("ab", max_size=2)),
    (pa.large_list(pa.int32()), st.lists(st.integers(-1, 1), max_size=3).map(tuple)),
]


@st.composite
def keyed_rows(draw):
    """Rows, the same as a view into a larger table, and a direction for each column."""
    kinds = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=3))
    distinct = draw(st.lists(st.tuples(*(values for _, values in kinds)), min_size=1, max_size=12))
    rows = random.Random(draw(st.integers(0, 9))).choices(distinct, k=draw(st.sampled_from([1, 7, 200])))
    columns = zip(*distinct[:1], *rows, strict=True)
    table = pa.table({f"c{n}": pa.array(column, kinds[n][0]) for n, column in enumerate(columns)}).slice(1)
    return rows, table, [draw(st.sampled_from(["", "-"])) + name for name in table.column_names]


def python_order(sort):
    def compare(row, other):
        for name, mine, theirs in zip(sort, row, other, strict=True):
            if mine != theirs:
                return -1 if (mine < theirs) != name.startswith("-") else 1
        return 0

    return functools.cmp_to_key(compare)


@given(keyed_rows())
def test_sorting_is_stable_and_agrees_with_python(case):
    rows, table, sort = case
    expected = sorted(range(len(rows)), key=lambda row: python_order(sort)(rows[row]))
    assert sort_order(order_keys(table, sort)).tolist() == expected


def test_sorting_long_keys_with_shared_beginnings():
    choose = random.Random(0)
    keys = [
        b"x" * choose.choice([0, 40, 41]) + bytes(choose.choices(b"\0\1", k=n % 23)) for n in range(20_000)
    ]
    order = sort_order(order_keys(pa.table({"key": keys}), ["key"]))
    assert order.tolist() == sorted(range(len(keys)), key=keys.__getitem__)


@given(keyed_rows())
def test_groups_are_those_of_equal_rows(case):
    rows, table, _ = case
    distinct = list(dict.fromkeys(rows))
    groups, firsts = group_rows(table, table.column_names)
    assert groups.tolist() == list(map(distinct.index, rows))
    assert firsts.tolist() == list(map(rows.index, distinct))
    runs = [len(list(run)) for _, run in itertools.groupby(rows)]
    assert key_starts(table, table.column_names).tolist() == list(itertools.accumulate(runs, initial=0))


@given(keyed_rows())
def test_a_range_partition_lies_between_its_bounds(case):
    rows, table, sort = case
    order = python_order(sort)
    cuts = sorted(range(len(rows))[:3], key=lambda row: order(rows[row]))
    partitioner = Range(4, order_keys(table, sort).to_arrow().take(cuts))
    bounds = [order(rows[cut]) for cut in cuts]
    expected = [bisect.bisect_right(bounds, order(row)) for row in rows]
    assert partitioner.assign(table, table.column_names, sort).tolist() == expected


@pytest.mark.parametrize(
    "keys", [range(8000), range(0, 8000 << 32, 1 << 32), [f"item {n}" for n in range(8000)]]
)
def test_hashing_spreads_regular_keys_evenly(keys):
    homes = Hash(8).assign(pa.table({"key": keys}), ["key"], ()).tolist()
    assert all(850 < homes.count(home) < 1150 for home in range(8))


def test_sums_are_wide_and_no_values_means_distinct():
    table = pa.table(
        {"key": ["b", "a", "b"], "small": pa.array([127, 1, 127], pa.int8()), "real": [0.5, 1, 2]}
    )
    assert sum_by_key(table, ["key"]).to_pydict() == {"key": ["b", "a"], "small": [254, 1], "real": [2.5, 1]}
    assert sum_by_key(table.select(["key"]), ["key"]).to_pydict() == {"key": ["b", "a"]}
    assert len(sum_by_key(table.slice(0, 0), ["key"])) == 0


@given(st.lists(st.integers(0, 4), min_size=1).map(sorted), st.integers(1, 4))
def test_no_key_straddles_two_tables(keys, step):
    tables = [pa.table({"key": keys[start : start + step]}) for start in range(0, len(keys), step)]
    cut = [rows["key"].to_pylist() for rows in whole_groups(tables, ["key"])]
    assert list(itertools.chain(*cut)) == keys
    assert all(one[-1] != other[0] for one, other in itertools.pairwise(cut))
