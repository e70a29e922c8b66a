"""The job contract, on every engine. Each test asks much of few jobs, as a job on a cluster takes seconds."""

import collections
import itertools
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import patternmill as pm
from patternmill.mapreduce import (
    ByColumn,
    Job,
    Numbers,
    ParquetFiles,
    PartFiles,
    Range,
    TextFiles,
    concat,
    key_starts,
    sum_by_key,
    text_blocks,
)

COUNTS = pa.schema([("word", pa.binary()), ("count", pa.int64())])
NUMBERS = pa.schema([("number", pa.int64())])


def rows_of(table):
    return list(zip(*table.to_pydict().values(), strict=True))


def split_words(batches, task):
    for block in text_blocks(batches):
        words = block.data.tobytes().split()
        task.count("words", len(words))
        yield pa.table([pa.array(words, pa.binary()), np.ones(len(words), np.int8)], ["word", "count"])
        yield "places", pa.table({"number": [block.position]})


def sift(batches, task):
    for rows in batches:
        common = rows["count"].to_numpy() >= task.side["least"]
        yield rows.filter(common)
        yield "rare", rows.filter(~common)


def test_counting_words_with_side_data_counters_and_named_outputs(engine, tmp_path):
    choose = random.Random(1)
    lines = [b" ".join(b"w%d" % choose.paretovariate(0.4) for _ in range(5)) for _ in range(300)]
    (tmp_path / "text").write_bytes(b"\n".join(lines))
    expected = collections.Counter(b" ".join(lines).split())
    job = Job(
        "words",
        COUNTS,
        split_words,
        key="word",
        combine=sum_by_key,
        reduce=sift,
        side={"least": 3},
        map_outputs={"places": NUMBERS},
        reduce_outputs={"rare": COUNTS},
    )

    done = engine.run(job, TextFiles(tmp_path / "text", block_bytes=500))

    assert sorted(rows_of(done.output.collect())) == sorted(row for row in expected.items() if row[1] >= 3)
    assert sorted(rows_of(done.named["rare"].collect())) == sorted(r for r in expected.items() if r[1] < 3)
    places = done.named["places"].collect()["number"].to_pylist()
    assert places == sorted(places)
    assert set(places) <= set(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
    assert (done.output.partitions, done.named["places"].partitions) == (engine.reducers, engine.splits)
    assert done.round.counters == {"words": 1500}
    assert len(expected) <= done.round.records_shuffled < 1500 < done.round.bytes_shuffled
    assert [task.number for task in done.tasks if task.stage == "map"] == list(range(engine.splits))


def test_range_partitions_sort_the_whole_output_into_files(engine, tmp_path):
    choose = random.Random(2)
    rows = [([choose.randrange(-3, 3) for _ in range(choose.randrange(4))], 2**63 + n) for n in range(900)]
    schema = pa.schema([("items", pa.large_list(pa.int32())), ("serial", pa.uint64())])
    table = pa.table(list(zip(*rows, strict=True)), schema=schema)
    job = Job("sort", schema, key="items", sort=("items", "-serial"), partitioner=Range())

    done = engine.run(job, table, into=PartFiles(tmp_path / "out", extras={"_about": b"this"}))

    parts = [f"part-{number:05}.parquet" for number in range(engine.reducers)]
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["_SUCCESS", "_about", *parts]
    written = [rows_of(pq.read_table(tmp_path / "out" / name)) for name in parts]
    assert list(itertools.chain(*written)) == sorted(rows, key=lambda row: (row[0], -row[1]))
    assert max(map(len, written)) < 2.5 * len(rows) / engine.reducers
    assert (done.counters["rows written"], done.output.count()) == (900, 0)


def keep_and_send_on(batches, task):
    """Keeps its rows at home, and sends their sum to the next partition."""
    rows = concat(batches)
    yield "kept", rows
    yield pa.table({"home": [(task.number + 1) % task.side], "number": [sum(rows["number"].to_pylist())]})


def add_what_came(batches, task):
    came = sum(sum(rows["number"].to_pylist()) for rows in task.beside["sent"])
    yield pa.table({"number": [number + came for rows in batches for number in rows["number"].to_pylist()]})
    task.count("came", came)


def test_a_partition_meets_what_was_sent_to_it(make_engine):
    engine = make_engine(splits=4)  # more splits than rows: the first is empty
    sent = pa.schema([("home", pa.int64()), ("number", pa.int64())])
    job = Job(
        "send", sent, keep_and_send_on, partitioner=ByColumn("home", 4), side=4, map_outputs={"kept": NUMBERS}
    )
    first = engine.run(job, pa.table({"number": [1, 10, 100]}))

    second = engine.run(
        Job("add", NUMBERS, add_what_came), first.named["kept"], beside={"sent": first.output}
    )

    assert [size.rows for size in second.output.sizes] == [0, 1, 1, 1]
    assert second.output.collect()["number"].to_pylist() == [1, 11, 110]
    assert second.counters["came"] == 111


def list_groups(batches, task):
    for rows in batches:
        starts = key_starts(rows, ["key"])
        members = pa.LargeListArray.from_arrays(starts, rows["number"].combine_chunks())
        yield pa.table({"key": rows["key"].take(starts[:-1]), "members": members})


def by_remainder(batches, task):
    for rows in batches:
        yield rows.append_column("key", pa.array(rows["number"].to_numpy() % 3))


def test_several_inputs_arrive_grouped_and_in_their_order(make_engine, tmp_path):
    pq.write_table(
        pa.table({"number": range(30, 20, -1), "other": range(10)}), tmp_path / "a", row_group_size=3
    )
    engine = make_engine(splits=2, reducers=2)
    schema = pa.schema([("key", pa.int64()), ("members", pa.list_(pa.int64()))])
    job = Job("group", schema, by_remainder, key="key", sort="key", reduce=list_groups)

    done = engine.run(job, [ParquetFiles(tmp_path, ["number"]), Numbers(2)], fetch=True)

    assert sorted(rows_of(done.output.collect())) == [
        (0, [30, 27, 24, 21, 0]),
        (1, [28, 25, 22, 1]),
        (2, [29, 26, 23]),
    ]


def test_no_rows_give_empty_outputs(make_engine, tmp_path):
    engine = make_engine(splits=1, reducers=1)
    done = engine.run(Job("nothing", NUMBERS, refuse, key="number"), NUMBERS.empty_table())
    done.output.write(tmp_path / "out")

    assert done.output.collect().equals(NUMBERS.empty_table())
    assert pq.read_table(tmp_path / "out").equals(NUMBERS.empty_table())
    assert (tmp_path / "out" / "_SUCCESS").exists()


def refuse(batches, task):
    yield from batches
    raise pm.TooManyPatterns("Far too many.", min_count=7)


def test_a_failed_job_raises_its_own_error_and_leaves_no_output(make_engine, tmp_path):
    engine = make_engine(splits=1, reducers=1)
    job = Job("refuse", NUMBERS, key="number", reduce=refuse)

    with pytest.raises(pm.TooManyPatterns, match=r"^Far too many\.$") as raised:
        engine.run(job, pa.table({"number": [1, 2]}), into=PartFiles(tmp_path / "out"))

    assert raised.value.min_count == 7
    assert not list(tmp_path.iterdir())


def test_an_existing_folder_is_refused_and_kept(make_engine, tmp_path):
    (tmp_path / "mine").write_text("kept")
    with pytest.raises(pm.OutputError, match="already exists"):
        make_engine().run(Job("copy", NUMBERS), Numbers(1), into=PartFiles(tmp_path))
    assert [file.name for file in tmp_path.iterdir()] == ["mine"]


def test_without_combining_in_the_mapper_every_row_is_shuffled(local_engine):
    table = pa.table({"word": [b"a", b"b"] * 50, "count": [1] * 100})
    job = Job("sum", COUNTS, key="word", combine=sum_by_key, combine_in_mapper=False)
    done = local_engine.run(job, table)
    assert sorted(rows_of(done.output.collect())) == [(b"a", 50), (b"b", 50)]
    assert done.round.records_shuffled == 100


def yielding(*emitted):
    return lambda batches, task: emitted


ONE = pa.table({"number": [1]})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"map": yielding([1])}, "must yield Arrow tables, not list"),
        ({"map": yielding(("rar", ONE)), "map_outputs": {"rare": NUMBERS}}, "Did you mean 'rare'"),
        ({"map": yielding(pa.table({"other": [1]}))}, r"columns \['other'\] for an output of \['number'\]"),
        ({"map": yielding(pa.table({"number": ["one"]}))}, "do not fit the output"),
        ({"key": "numbr"}, "no column 'numbr'. Did you mean 'number'"),
        ({"key": "number", "map": yielding(pa.table({"number": [1, None]}))}, "may hold no nulls"),
        ({"key": "number", "map": yielding(pa.table({"number": [[[1]]]}))}, "A key must be"),
        ({"key": "number", "map": yielding(ONE, pa.table({"number": [1.5]}))}, "the same columns"),
        ({"partitioner": ByColumn("number", 2), "map": yielding(pa.table({"number": [2]}))}, "from 0 to 1"),
        ({"partitioner": ByColumn("numbr", 2)}, "no column 'numbr'"),
        ({"reduce": refuse}, "needs a key or a partitioner"),
        ({"combine": sum_by_key}, "needs a key"),
        ({"key": "number", "partitioner": Range()}, "sort must start with its key"),
    ],
)
def test_a_faulty_job_is_told_why(settings, message):
    with pytest.raises(pm.PatternmillError, match=message):
        pm.LocalEngine().run(Job("faulty", NUMBERS, **settings), ONE)
