import datetime
import random
import threading
import time

import pyarrow as pa
import pytest

import patternmill as pm
from patternmill.data.generators import QuestSequences
from tests.answers import answers, checksum
from tests.interrupts import interrupted_once
from tests.needs import shared
from tests.oracles.sequences import sequential_patterns
from tests.sequences.cases import letters, random_data, random_query, rows, spmf_lists


def spelt(result):
    return {"".join(item for (item,) in pattern): count for pattern, count in rows(result)}


@pytest.mark.parametrize("seeds", [range(start, start + 250) for start in range(0, 2000, 250)], ids=str)
def test_every_kind_and_constraint_agrees_with_the_definition(seeds):
    for seed in seeds:
        plain, data = random_data(seed)
        query = random_query(seed, data)
        assert rows(pm.mine_sequences(data, **query)) == sequential_patterns(plain, **query), (seed, query)


@pytest.mark.parametrize("answer", answers("sequences", "all", "closed", "maximal"))
def test_known_answers(answer):
    found = pm.mine_sequences(
        spmf_lists(answer.path), min_count=answer.min_count, kind=answer.kind, **answer.options
    )
    assert (len(found), checksum(found.to_arrow())) == (answer.patterns, answer.checksum)


@pytest.mark.parametrize(
    ("options", "patterns", "total"),
    [
        ({}, 703, 101_492),
        ({"max_gap": "1h"}, 134, 51_421),
        ({"max_span": datetime.timedelta(days=1)}, 169, 60_199),
    ],
)
def test_known_answers_of_an_event_log(options, patterns, total):
    path = shared("data", "tables", "receipt.csv")
    log = pm.read_sequences(path, sequence="case:concept:name", time="time:timestamp", item="concept:name")
    found = pm.mine_sequences(log, min_count=30, **options)
    assert (len(log), len(found), sum(row.count for row in found)) == (1434, patterns, total)
    assert options or len(pm.mine_sequences(log, min_count=30, kind="closed")) == 80


def test_any_match_that_fits_counts():
    assert {"ab", "aab", "aaab"} <= set(spelt(pm.mine_sequences(letters("aaab"), min_count=1, max_gap=1)))


def test_under_max_gap_only_contiguous_super_patterns_count():
    found = pm.mine_sequences(letters("ab", "axyb"), min_count=1, max_gap=1, kind="closed")
    assert spelt(found) == {"a": 2, "b": 2, "ab": 1, "axyb": 1}


def test_patterns_of_one_item_are_reported():
    assert spelt(pm.mine_sequences(letters("a", "a", "a"), min_count=2)) == {"a": 3}


@pytest.mark.parametrize("timing", [{}, {"max_gap": 1}, {"max_span": 2000}])
def test_no_recursion_limit(timing):
    assert len(pm.mine_sequences([["a"] * 2000], min_count=1, **timing)) == 2000
    assert spelt(pm.mine_sequences([["a"] * 2000], min_count=1, kind="closed", **timing)) == {"a" * 2000: 1}


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_condensed_kinds_are_pruned_in_the_search(kind):
    chance = random.Random(0)
    events = [tuple(sorted(chance.sample(range(90), chance.choice([1, 1, 30])))) for _ in range(100)]
    assert rows(pm.mine_sequences([events] * 2, min_count=2, kind=kind)) == [(tuple(events), 2)]


def test_top_k_settles_countless_ties_by_label():
    found = pm.mine_sequences([list(range(200))], top_k=3, min_length=20)
    assert [pattern[-2:] for pattern, _ in rows(found)] == [((18,), (last,)) for last in (19, 20, 21)]


@pytest.mark.parametrize("event_length", [1, 1.05, 2.5])
@pytest.mark.parametrize("options", [{}, {"min_gap": 3}, {"kind": "closed"}, {"kind": "maximal"}], ids=str)
def test_bit_tables_agree_with_scanning(event_length, options):
    """A span that binds nothing turns the tables off, and little memory leaves them only some words."""
    data = QuestSequences(
        count=300, items=400, patterns=300, length=70 / event_length, event_length=event_length
    )
    data = data.to_sequences()
    query = {"min_count": 30, "max_length": 3} | options
    scanned = pm.mine_sequences(data, max_span=1000, **query).sort()
    assert len(scanned) > 100
    assert pm.mine_sequences(data, **query).sort() == scanned
    parts = pm.stream_sequences(data, memory_limit=80 * data.n_events, **query).parts()
    assert scanned.holding(pa.concat_tables(parts)).sort() == scanned


@pytest.mark.parametrize("event_length", [1, 1.05, 2.5])
@pytest.mark.parametrize(
    "options", [{}, {"min_gap": 2}, {"top_k": 900}, {"kind": "closed"}, {"kind": "maximal"}], ids=str
)
def test_focusing_on_sparse_data_agrees_with_scanning(event_length, options):
    quest = QuestSequences(count=3000, items=5000, patterns=400, length=9, event_length=event_length)
    query = {"min_count": 12} | options
    scanned = pm.mine_sequences(quest.to_sequences(), max_span=1000, **query).sort()
    assert len(scanned) > 400
    assert pm.mine_sequences(quest.to_sequences(), **query).sort() == scanned


def test_top_k_among_endless_ties_of_long_sequences():
    chance = random.Random(5)
    found = pm.mine_sequences([chance.choices(range(300), k=30_000) for _ in range(2)], top_k=1000)
    pairs = [((first,), (second,)) for first in range(3) for second in range(300)]
    assert rows(found) == [(pattern, 2) for pattern in [*(((item,),) for item in range(300)), *pairs[:700]]]


def test_top_k_reaches_any_length():
    assert [len(row.pattern) for row in pm.mine_sequences([["a"] * 400], top_k=300)] == list(range(1, 301))


def test_a_few_very_long_sequences():
    chance = random.Random(1)
    texts = ["".join(chance.choices("acgt", k=50_000)) for _ in range(3)]
    found = spelt(pm.mine_sequences(letters(*texts), min_count=3, max_gap=1, min_length=9))
    shared_parts = [
        set.intersection(*({text[at : at + size] for at in range(len(text) - size + 1)} for text in texts))
        for size in range(9, 16)
    ]
    assert set(found) == set().union(*shared_parts)
    assert len(pm.mine_sequences(letters(*texts), min_count=3, max_length=6)) == sum(
        4**n for n in range(1, 7)
    )


@pytest.mark.parametrize("options", [{}, {"kind": "closed"}, {"max_gap": 3}, {"top_k": 500}])
def test_the_same_order_on_any_number_of_threads_and_in_a_stream(options):
    data = QuestSequences(count=2000, items=200, patterns=100).to_sequences()
    one = pm.mine_sequences(data, 0.03, threads=1, **options)
    assert len(one) >= 500
    assert pm.mine_sequences(data, 0.03, threads=5, **options) == one
    assert [row for part in pm.stream_sequences(data, 0.03, **options) for row in part] == list(one)


def test_a_runaway_is_refused_with_a_threshold_that_fits():
    data = [list(range(60))] * 2 + [[1, 2, 3]] * 5
    with pytest.raises(pm.TooManyPatterns, match="closed") as refusal:
        pm.mine_sequences(data, min_count=1, memory_limit="20MB")
    assert len(pm.mine_sequences(data, min_count=refusal.value.min_count, memory_limit="20MB")) == 7
    assert len(next(iter(pm.stream_sequences(data, min_count=1, memory_limit="20MB")))) > 0


def test_matches_that_outgrow_memory_are_refused():
    with pytest.raises(pm.TooManyPatterns, match="The matches of patterns of"):
        pm.mine_sequences([["a"] * 20_000], min_count=1, max_gap=1, kind="closed", memory_limit="2MB")


def test_a_stream_larger_than_memory_is_written_whole(tmp_path):
    data = [list(range(16))]
    pm.stream_sequences(data, min_count=1, memory_limit="1MB").write(tmp_path / "all.parquet")
    saved = pm.load(tmp_path / "all.parquet")
    assert len(saved) == 2**16 - 1
    assert saved == pm.mine_sequences(data, min_count=1)


def test_ctrl_c_stops_a_search_that_finds_nothing():
    data = [[*range(80), None, None, 80]]  # no gap of 2 reaches the last item
    pm.mine_sequences([[1]], min_count=1)
    before, started = threading.active_count(), time.monotonic()
    with interrupted_once(lambda: time.monotonic() > started + 0.3):
        pm.mine_sequences(data, min_count=1, max_gap=2, include=[0, 80])
    while threading.active_count() > before:  # the kernel's thread ends too
        time.sleep(0.01)


@pytest.mark.parametrize("options", [{}, {"kind": "closed"}, {"kind": "maximal"}, {"max_gap": 2}], ids=str)
def test_a_million_equal_sequences_are_searched_as_one(options):
    once = [list(range(18)), [3, 2, 1]]
    found = pm.mine_sequences(once * 500_000, min_count=1, **options).sort().to_arrow()
    expected = pm.mine_sequences(once, min_count=1, **options).sort().to_arrow()
    assert found.drop_columns("count") == expected.drop_columns("count")


def test_weights_count_in_every_block_of_a_bit_table():
    chance = random.Random(4)
    distinct = [chance.choices(range(9), k=7) for _ in range(900)]
    data = [events for number, events in enumerate(distinct) for _ in range([1, 2, 70][number % 3])]
    found = pm.mine_sequences(data, min_count=200)
    assert len(found) > 500
    assert list(map(len, found.holders().to_pylist())) == [row.count for row in found]  # nothing is merged
    assert found.score(data) == found


def test_a_million_distinct_items():
    data = [[item, item + 1, 0] for item in range(1, 1_000_000, 2)]
    assert len(pm.mine_sequences(data, min_count=1, max_length=2)) == 1 + 5 * len(data)
    assert [row.count for row in pm.mine_sequences(data, top_k=2)] == [len(data), 1]


@pytest.mark.parametrize("data", [[], [[]], [["a"], ["b"]]])
@pytest.mark.parametrize("options", [{}, {"top_k": 3}, {"kind": "closed", "max_gap": 1}])
def test_an_empty_result_has_its_columns(data, options):
    found = pm.mine_sequences(data, min_count=2, **options)
    assert (len(found), found.to_arrow().column_names) == (0, ["pattern", "count", "support"])
    assert len(found.rules().predict(["a"])) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_gap": "1h"}, "no times"),
        ({"max_gap": -1}, "max_gap must be"),
        ({"min_gap": 3, "max_span": 2}, "above max_span"),
        ({"kind": "generators"}, "Unknown kind"),
        ({"maxgap": 1}, "max_gap"),
        ({"algorithm": "gsp"}, "dspdbv"),
        ({"algorithm": "dspdbv", "max_gap": 1}, "dspdbv .* max_gap"),
        ({"algorithm": "spamc", "kind": "closed", "top_k": 3}, "spamc .* top_k or kind='closed'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pm.OptionError, match=message):
        pm.mine_sequences(letters("ab"), min_count=1, **options)
