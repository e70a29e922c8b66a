import datetime

import numpy as np
import pyarrow as pa
import pytest

import patternmill as pm
from patternmill.data.times import Gap


def at(*minutes):
    return pa.array([datetime.datetime(2024, 1, 1) + datetime.timedelta(minutes=each) for each in minutes])


def log(times, items="abcdef", **options):
    return pm.Sequences.from_log(
        pa.array(["u"] * len(times)), pa.array(list(items[: len(times)])), times, **options
    )


def test_an_event_is_an_item_or_a_collection_of_items():
    data = [["a", ["c", "b", "c"], None], [], ({"a"}, "long"), [frozenset("b"), np.array(["a"])]]
    assert list(pm.Sequences.from_lists(data)) == [
        [["a"], ["b", "c"], []],
        [],
        [["a"], ["long"]],
        [["b"], ["a"]],
    ]
    assert list(pm.Sequences.from_lists([[["a"], "long"]])) == [[["a"], ["long"]]]


@pytest.mark.parametrize("data", [["abc"], [{1, 2}], [7], [[1, "a"]], [[[[1]]]], [[{"a": 1}]], [[2**70]]])
def test_lists_of_another_shape_are_refused(data):
    with pytest.raises(pm.InputError):
        pm.Sequences.from_lists(data)


def test_a_log_is_sorted_and_equal_times_merge():
    data = pm.Sequences.from_log(
        pa.array(["v", "u", "v", None, "v"]), pa.array(list("cdabb")), at(5, 0, 1, 0, 5)
    )
    assert (list(data), data.ids.to_pylist()) == ([[["d"]], [["a"], ["b", "c"]]], ["u", "v"])
    assert data.origin.rows_left_out == 1


def test_only_a_longer_pause_splits():
    data = log(at(0, 30, 61), split_after="30min")
    assert (list(data), data.ids.to_pylist()) == ([[["a"], ["b"]], [["c"]]], ["u", "u"])


@pytest.mark.parametrize("times", [pa.array([1, None]), pa.array([1.0, np.nan]), pa.array(["1", "2"])])
def test_missing_and_untyped_times_are_refused(times):
    with pytest.raises(pm.InputError, match=r"[Tt]ime"):
        log(times)


@pytest.mark.parametrize(
    ("times", "gap"),
    [
        (at(0, 90), "1h 30min"),
        (at(0, 90).cast(pa.timestamp("s", "UTC")), "1.5H"),
        (at(0, 90).cast(pa.timestamp("ns")), datetime.timedelta(minutes=90)),
        (at(0, 90).cast(pa.time32("s")), np.timedelta64(90, "m")),
        (at(0, 2880).cast(pa.date32()), "2 days"),
        (pa.array([0.1, 0.4]), 0.3),
        (pa.array([0.1, 0.3], pa.float32()), "0.2"),
        (pa.array([2**63 - 3, 2**63 - 1]), 2),
    ],
)
def test_gaps_are_inclusive_on_every_type_of_time(times, gap):
    assert len(pm.mine_sequences(log(times), min_count=1, min_gap=gap, max_gap=gap, max_span=gap)) == 3


def test_gaps_between_ticks_round_inwards():
    data = log(pa.array([0, 2]))
    sizes = [
        len(pm.mine_sequences(data, min_count=1, **gap))
        for gap in ({"min_gap": 2.5}, {"max_gap": 1.5}, {"max_gap": 1e30})
    ]
    assert sizes == [2, 2, 3]


@pytest.mark.parametrize(
    "given", ["", "1M", "soon", "1h?", "-1h", -1, np.nan, np.inf, True, [1], np.timedelta64(1, "M")]
)
def test_what_is_no_gap_is_refused(given):
    with pytest.raises(pm.OptionError, match="max_gap must be"):
        Gap.parse("max_gap", given)


def test_a_gap_must_suit_the_times():
    with pytest.raises(pm.OptionError, match="needs a unit"):
        pm.mine_sequences(log(at(0, 1)), min_count=1, max_gap=60)
    with pytest.raises(pm.OptionError, match="plain numbers"):
        pm.mine_sequences(log(pa.array([0, 1])), min_count=1, max_gap="1h")
