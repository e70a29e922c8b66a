"""A result on an engine behaves as the same result in memory does."""

import random
from dataclasses import replace

import pytest

import patternmill as pm
from patternmill.mapreduce import Job
from patternmill.results.cluster import ClusterStore, store_of
from patternmill.results.store import LocalStore
from patternmill.runtime.work import Work


@pytest.fixture(scope="module")
def in_memory():
    choose = random.Random(0)
    return pm.mine_itemsets([choose.sample("abcdefghijk", 6) for _ in range(60)], min_count=2)


def moved_to(engine, result):
    """In two datasets, as the levels of Apriori are."""
    rows, job = result.store.collect(), Job("copy", result.schema)
    datasets = [engine.run(job, half).output for half in (rows[:100], rows[100:])]
    return replace(result, store=ClusterStore(datasets))


def test_the_verbs_agree_with_those_in_memory(engine, in_memory, tmp_path):
    def verbs(result):
        return result.filter(min_length=2, exclude="c").sort("length").head(150)

    held = moved_to(engine, in_memory)
    assert len(held) == len(in_memory) > 500
    assert list(held) == list(in_memory)

    narrowed = verbs(held)
    assert isinstance(narrowed.store, ClusterStore if engine.remote else LocalStore)
    assert narrowed == verbs(in_memory)

    held.write(tmp_path / "saved.parquet")
    assert (tmp_path / "saved.parquet" / "_SUCCESS").exists()
    assert pm.load(tmp_path / "saved.parquet") == in_memory


def test_a_result_past_the_memory_limit_is_sorted_and_streamed_but_not_collected(in_memory):
    held = moved_to(pm.LocalEngine(memory_limit="10KB", splits=3), in_memory)
    assert isinstance(store_of(held.store.datasets), ClusterStore)
    with pytest.raises(pm.TooManyPatterns, match="memory limit of 10 KB"):
        held.to_arrow()
    assert list(held.sort()) == list(in_memory.sort())
    assert held.head(3) == in_memory.head(3)
    assert len(held.head(0)) == len(held.filter(min_count=999).sort()) == 0


def test_parts_that_would_fill_their_disk_are_refused(in_memory, tmp_path, monkeypatch):
    monkeypatch.setattr("patternmill.results.cluster.room_for", lambda folder: 1000)
    with pytest.raises(pm.TooManyPatterns, match="would fill its disk"):
        moved_to(pm.LocalEngine(), in_memory).write(tmp_path / "saved.parquet")
    assert not list(tmp_path.iterdir())


def test_a_result_outlives_the_call_that_made_it(in_memory):
    work = Work()
    held = moved_to(pm.LocalEngine().using(work), in_memory)
    work.stop[0] = 1
    assert held.sort() == in_memory.sort()


@pytest.mark.spark
def test_to_spark_keeps_the_rows_and_their_order(spark, in_memory):
    expected = [(list(row.items), row.count, row.support) for row in in_memory.sort()]
    on_spark = moved_to(pm.SparkEngine(spark, reducers=11), in_memory).sort()
    for result in (in_memory.sort(), on_spark):
        frame = result.to_spark()
        assert frame.dtypes == [("items", "array<string>"), ("count", "bigint"), ("support", "double")]
        assert list(map(tuple, frame.collect())) == expected
