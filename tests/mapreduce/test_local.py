"""The embedded engine past its memory limit, and when things go wrong."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import numpy as np
import psutil
import pyarrow as pa
import pytest

import patternmill as pm
import patternmill.mapreduce.disk_sort as disk_sort
from patternmill.mapreduce import ByColumn, Job, Numbers, PartFiles, resolve_engine, sum_by_key
from patternmill.runtime.work import Work

PAIRS = pa.schema([("key", pa.int64()), ("count", pa.int64())])


def random_pairs(count, distinct):
    keys = np.random.default_rng(0).integers(0, distinct, count)
    return pa.table({"key": keys, "count": np.arange(count)})


def spilled_in(folder):
    """The spill files that this process has open. They have no names."""
    handles = [f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd")]  # noqa: PTH208
    return [handle for handle in handles if os.path.realpath(handle).startswith(str(folder))]


on_linux = pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")


@on_linux
def test_a_dataset_spills_and_is_freed_with_its_last_reference(tmp_path):
    table = random_pairs(100_000, 10)
    dataset = (
        pm.LocalEngine(memory_limit="2MB", splits=9, temp_dir=tmp_path).run(Job("copy", PAIRS), table).output
    )
    assert len(spilled_in(tmp_path)) == 1
    assert dataset.collect().equals(table)
    del dataset
    assert not spilled_in(tmp_path)


def test_a_dropped_dataset_says_so():
    dataset = pm.LocalEngine().run(Job("copy", PAIRS), random_pairs(3, 3)).output
    dataset.drop()
    with pytest.raises(pm.EngineError, match="dropped"):
        dataset.collect()


@pytest.mark.parametrize("distinct", [50, 3_000, 10**9])
@pytest.mark.parametrize("in_mapper", [True, False])
def test_sums_are_exact_however_few_keys_fit(tmp_path, distinct, in_mapper):
    table = random_pairs(60_000, distinct)
    engine = pm.LocalEngine(memory_limit="1MB", splits=12, reducers=2, temp_dir=tmp_path)
    job = Job("sum", PAIRS, key="key", combine=sum_by_key, combine_in_mapper=in_mapper)
    expected = table.group_by("key").aggregate([("count", "sum")]).rename_columns(PAIRS.names)
    assert engine.run(job, table).output.collect().sort_by("key").equals(expected.sort_by("key"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("count", "width"), [(20_000, 1), (300, 9000)])
def test_a_sort_on_disk_is_stable_and_keeps_every_type(tmp_path, count, width):
    numbers = np.arange(count)
    table = pa.table(
        {
            "key": np.random.default_rng(1).integers(-20, 20, count),
            "home": np.zeros(count, np.uint8),
            "text": [None if n % 7 == 0 else str(n) * width for n in numbers],
            "record": pa.array([b"%06d" % n for n in numbers], pa.binary(6)),
            "at": pa.array(numbers, pa.timestamp("ns", "Asia/Tokyo")),
            "gaps": pa.array([[n] * (n % 3) for n in range(count)], pa.large_list(pa.duration("ns"))),
            "half": numbers.astype(np.float16),
            "pair": [{"flag": bool(n % 2), "bytes": b"\0"} for n in numbers],
            "kind": pa.array(["a", "b"] * (count // 2)).dictionary_encode(),
        }
    )
    engine = pm.LocalEngine(memory_limit="1MB", splits=3, temp_dir=tmp_path)
    job = Job("sort", table.schema, partitioner=ByColumn("home", 1), sort="-key")
    found, expected = engine.run(job, table).output.collect(), table.sort_by([("key", "descending")])
    assert found.drop_columns("kind").equals(expected.drop_columns("kind"))
    assert found["kind"].to_pylist() == expected["kind"].to_pylist()
    assert not list(tmp_path.iterdir())


def test_an_engine_works_again_after_a_failure():
    engine = resolve_engine("local", None, Work(2))
    with pytest.raises(ZeroDivisionError):
        engine.run(Job("fail", PAIRS, lambda batches, task: [1 / 0]), Numbers(5))
    assert engine.run(Job("copy", PAIRS), random_pairs(3, 3)).output.count() == 3


@on_linux
@pytest.mark.parametrize("fault", ["reducer", "disk"])
def test_a_fault_during_a_sort_on_disk_leaves_nothing_and_the_next_run_is_right(tmp_path, monkeypatch, fault):
    keys = np.random.default_rng(0).integers(0, 2**62, 1_200_000)
    table, faults = pa.table({"key": keys, "filler": pa.repeat("x" * 100, len(keys))}), [fault]

    def fail_once(batches, task):
        for rows in batches:
            if "reducer" in faults:
                assert any(tmp_path.glob("patternmill-spill-*/*"))
                raise ConnectionError("a passing fault")
            yield rows.select(["key"])

    monkeypatch.setattr(disk_sort, "disk_room", lambda folder: 10**6 if "disk" in faults else 10**12)
    engine = pm.LocalEngine(memory_limit="50MB", reducers=1, temp_dir=tmp_path)
    job = Job("sort", pa.schema([("key", pa.int64())]), key="key", sort="key", reduce=fail_once)
    with pytest.raises((ConnectionError, pm.EngineError), match=r"passing fault|Cannot keep") as raised:
        engine.run(job, table)
    assert raised.type is (ConnectionError if faults.pop() == "reducer" else pm.EngineError)
    assert not list(tmp_path.iterdir())
    assert not spilled_in(tmp_path)
    assert np.array_equal(engine.run(job, table).output.collect()["key"], np.sort(keys))


def test_engines_are_chosen_by_name_and_checked(tmp_path):
    assert resolve_engine(None, [[1]]).name == "local"
    assert resolve_engine("local", None, Work(3, "6MB"), reducers=4).reducers_for(10**12) == 4
    assert resolve_engine(pm.LocalEngine(threads=1), None, Work(3, "6MB")).task_memory == 3_000_000
    with pytest.raises(pm.OptionError, match="Did you mean 'spark'"):
        resolve_engine("sparc")
    with pytest.raises(pm.OptionError, match="Did you mean 'reducers'"):
        pm.LocalEngine(reduces=2)
    with pytest.raises(pm.OptionError, match="not list"):
        pm.LocalEngine().run(Job("copy", PAIRS), [[1]])
    with pytest.raises(pm.PatternmillError, match="temp_dir"):
        pm.LocalEngine(temp_dir=tmp_path / "missing")


@on_linux
@pytest.mark.parametrize("stage", ["map", "reduce"])
def test_ctrl_c_stops_an_endless_task_and_leaves_nothing(tmp_path, stage):
    table, ended = random_pairs(10_000, 9), threading.Event()

    def endless(batches, task):
        try:
            yield from [table] * 20
            os.kill(os.getpid(), signal.SIGINT)
            while True:
                yield table
        finally:
            ended.set()

    job = Job("endless", PAIRS, key="key", **{stage: endless})
    engine = pm.LocalEngine(memory_limit="1MB", splits=1, reducers=1, temp_dir=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        engine.run(job, table, into=PartFiles(tmp_path / "out"))
    assert ended.wait(30)
    deadline = time.monotonic() + 30  # the task has yet to close its part
    while spilled_in(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(tmp_path.iterdir())
    assert not spilled_in(tmp_path)


SORT_THEN_WAIT = """
    import sys, time, numpy as np, pyarrow as pa, patternmill as pm
    from patternmill.mapreduce import Job, Numbers, PartFiles

    def rows(batches, task):
        keys = np.random.default_rng(0).integers(0, 2**62, 100_000)
        yield from [pa.table({"key": keys, "filler": pa.repeat("x" * 100, len(keys))})] * int(sys.argv[2])

    def wait(batches, task):
        for rows in batches:
            if "wait" in sys.argv:
                print("sorting", flush=True)
                time.sleep(600)
            yield rows.select(["filler"])

    job = Job("sort", pa.schema([("filler", pa.string())]), rows, key="key", sort="key", reduce=wait)
    engine = pm.LocalEngine(memory_limit=sys.argv[3], reducers=1, temp_dir=sys.argv[1])
    try:
        engine.run(job, Numbers(1), into=PartFiles(sys.argv[1] + "/out", "bytes"))
    except pm.PatternmillError as error:
        print(type(error).__name__, error)
"""


def sorter(folder, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(SORT_THEN_WAIT), folder, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


@on_linux
@pytest.mark.process
def test_a_kill_during_a_spill_leaves_no_success_and_the_next_sort_clears_up(tmp_path):
    with sorter(tmp_path, "12", "10MB", "wait") as process:
        assert process.stdout.readline() == "sorting\n"
        [folder] = tmp_path.glob("patternmill-spill-*")
        sort = Job("sort", PAIRS, key="key", sort="key")
        engine = pm.LocalEngine(memory_limit="100KB", reducers=1, temp_dir=tmp_path)
        engine.run(sort, random_pairs(10_000, 9))
        assert list(folder.iterdir()), "the files of a process that lives are left alone"
        process.kill()
    assert not list((tmp_path / "out").iterdir())
    engine.run(sort, random_pairs(10_000, 9))
    assert [left.name for left in tmp_path.iterdir()] == ["out"]


@on_linux
@pytest.mark.process
@pytest.mark.parametrize(
    ("memory", "message"),
    [("10MB", "EngineError Cannot keep temporary data in"), ("1GB", "OutputError Cannot write")],
)
def test_a_disk_that_fills_gives_a_clear_error_and_leaves_nothing(tmp_path, memory, message):
    import resource

    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))

    with sorter(tmp_path, "2", memory, preexec_fn=cap_files) as process:
        assert process.stdout.read().startswith(message)
    assert not list(tmp_path.iterdir())
