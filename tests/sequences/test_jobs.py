import random
import time

import pyarrow as pa
import pytest

import patternmill as pm
from patternmill.data.generators import QuestSequences
from tests.interrupts import interrupted_once
from tests.needs import shared
from tests.oracles.sequences import sequential_patterns
from tests.sequences.cases import letters, random_data, random_query, rows, spmf_lists

PUBLISHED = [pm.DSPDBV, pm.SPAMC]
VISITS = [["a", ["b", "c"], "a"], [["a", "b"], "c"], ["b", ["b", "c"]], [], ["a", ["b", "c"]], ["d"]]


def shuffling(seed):
    chance = random.Random(seed)
    return pm.LocalEngine(splits=chance.randint(1, 5), reducers=chance.randint(1, 6), force_shuffle=True)


def test_auto_agrees_with_the_definition():
    for seed in range(300):
        plain, data = random_data(seed)
        query = random_query(seed, data)
        found = pm.mine_sequences(data, engine=shuffling(seed), **query)
        assert rows(found) == sequential_patterns(plain, **query), (seed, query)


@pytest.mark.parametrize("algorithm", PUBLISHED)
def test_published_algorithms_agree_with_the_definition(algorithm):
    for seed in range(80):
        plain, data = random_data(seed)
        known = ("min_count", "min_length", "max_length", "include", "exclude")
        query = {name: value for name, value in random_query(seed, data).items() if name in known}
        found = pm.mine_sequences(
            data, algorithm=algorithm(depth=seed % 3 + 1), engine=shuffling(seed), **query
        )
        assert rows(found) == sequential_patterns(plain, **query), (seed, query)


@pytest.mark.parametrize("algorithm", ["auto", pm.DSPDBV(depth=2), pm.SPAMC()], ids=str)
def test_long_sequences_and_many_of_them(algorithm, local_engine):
    """Position bitmaps of several words, and bit vectors with words to trim."""
    chance = random.Random(0)
    data = [
        [chance.sample(range(number // 40, number // 40 + 25), chance.randint(1, 2)) for _ in range(length)]
        for number in range(400)
        for length in [chance.choice([1, 2, 3, 8, 9, 63, 64, 65, 200] if number % 3 == 0 else [1, 5])]
    ]
    query = {"min_count": 30, "max_length": 3}
    expected = pm.mine_sequences(data, **query).sort()
    assert len(expected) > 1000
    assert pm.mine_sequences(data, algorithm=algorithm, engine=local_engine, **query).sort() == expected


@pytest.mark.parametrize("algorithm", ["dspdbv", "spamc"])
def test_the_example_of_the_spade_paper(algorithm):
    found = pm.mine_sequences(
        spmf_lists(shared("data", "sequences", "zaki.spmf")), min_count=2, algorithm=algorithm
    )
    assert (len(found), found.run.algorithm) == (18, algorithm)


@pytest.mark.parametrize("algorithm", [pm.DSPDBV(depth=3), pm.SPAMC(depth=3)], ids=str)
def test_published_algorithms_on_every_engine(algorithm, engine):
    found = pm.mine_sequences(VISITS, min_count=2, algorithm=algorithm, engine=engine)
    assert sorted(found) == sorted(pm.mine_sequences(VISITS, min_count=2))
    assert [step.name for step in found.run.rounds] == ["convert", "return blocks", "extend to 4 items"]


def test_an_event_log_on_every_engine(engine, tmp_path):
    chance = random.Random(2)
    lines = [
        f"u{chance.randrange(25)},2024-03-01 10:{chance.randrange(60):02}:00,{chance.choice('abcd')}"
        for _ in range(300)
    ]
    path = tmp_path / "log.csv"
    path.write_text("\n".join(["user,at,page", *lines]))
    columns = {"sequence": "user", "time": "at", "item": "page", "split_after": "12min"}
    query = {"min_count": 4, "kind": "closed", "max_gap": "6min"}
    found = pm.mine_sequences(pm.scan_sequences(path, **columns), engine=engine, **query)
    expected = pm.mine_sequences(pm.read_sequences(path, **columns), **query)
    assert found.n == expected.n > 25
    assert sorted(found) == sorted(expected)


def test_a_log_without_times_keeps_its_file_order(local_engine):
    chance = random.Random(3)
    log = pa.table(
        {"user": chance.choices(range(9), k=90), "page": chance.choices(["a", "b", "c", None], k=90)}
    )
    query, columns = {"min_count": 3, "max_gap": 2}, {"sequence": "user", "item": "page"}
    found = pm.mine_sequences(pm.scan_sequences(log, **columns), engine=local_engine, **query)
    assert found.sort() == pm.mine_sequences(pm.read_sequences(log, **columns), **query).sort()


@pytest.mark.spark
@pytest.mark.parametrize("query", [{}, {"kind": "maximal", "max_span": 1}, {"top_k": 7}], ids=str)
def test_rules_of_a_spark_frame_are_made_on_spark(spark, query):
    data = [[event if isinstance(event, list) else [event] for event in events] for events in VISITS]
    frame = spark.createDataFrame([(events,) for events in data], "events: array<array<string>>")
    rules = pm.mine_sequences(pm.scan_sequences(frame, item="events"), min_count=2, **query).rules(0.1)
    assert (rules.run.engine, rules.store.engine.name) == ("spark", "spark")
    assert sorted(rules) == sorted(pm.mine_sequences(data, min_count=2, **query).rules(0.1)) != []


@pytest.mark.parametrize("options", [{}, {"kind": "closed"}])
def test_data_larger_than_a_task_is_cut_into_more_shards(options):
    data = QuestSequences(count=20_000, items=2000, patterns=500, length=6).to_sequences()
    found = pm.mine_sequences(data, 0.01, engine=pm.LocalEngine(), memory_limit="4MB", **options)
    assert found.sort() == pm.mine_sequences(data, 0.01, **options).sort()


def test_bit_vectors_shuffle_less_than_bitmaps():
    data = QuestSequences(count=1000, items=2000, patterns=500, length=6).to_sequences()
    dspdbv, spamc = (pm.mine_sequences(data, 0.02, algorithm=name) for name in ("dspdbv", "spamc"))
    assert dspdbv.sort() == spamc.sort()
    sent = [
        sum(step.counters.get("block bytes", 0) for step in found.run.rounds) for found in (dspdbv, spamc)
    ]
    assert 0 < sent[0] < sent[1]


@pytest.mark.parametrize("algorithm", ["auto", "dspdbv"])
def test_a_runaway_is_refused_with_a_threshold_that_fits(algorithm):
    data, engine = [list(range(40))] * 2 + [[1, 2, 3]] * 5, pm.LocalEngine(force_shuffle=True)
    with pytest.raises(pm.TooManyPatterns) as refusal:
        pm.mine_sequences(data, min_count=1, algorithm=algorithm, engine=engine, memory_limit="4MB")
    assert refusal.value.min_count == 3


@pytest.mark.parametrize("algorithm", ["auto", pm.DSPDBV(depth=60), pm.SPAMC(depth=60)], ids=str)
def test_ctrl_c_stops_endless_work(algorithm):
    endless = {"min_length": 30} | ({"max_gap": 2, "include": [0, 60]} if algorithm == "auto" else {})
    pm.mine_sequences(VISITS, min_count=2, algorithm=algorithm, engine=shuffling(0))
    started = time.monotonic()
    with interrupted_once(lambda: time.monotonic() > started + 0.3):
        data = [[*range(60), None, None, 60]]
        pm.mine_sequences(data, min_count=1, algorithm=algorithm, engine=shuffling(0), **endless)


@pytest.mark.parametrize("algorithm", ["auto", "dspdbv", "spamc"])
@pytest.mark.parametrize("data", [[], [[]], letters("a", "b")])
def test_empty_results(algorithm, data):
    assert len(pm.mine_sequences(data, min_count=2, algorithm=algorithm, engine=pm.LocalEngine())) == 0
