"""What is particular to Hadoop, on its local job runner. The suite for all engines covers the contract."""

import functools
import gc
import io
import stat
import sys
import venv
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import patternmill as pm
from patternmill.formats.hadoop_installation import program
from patternmill.mapreduce import ByColumn, Job, Numbers, PartFiles
from patternmill.mapreduce.engines.hadoop import start
from patternmill.runtime.shipping import package_zip
from tests.hadoop import hadoop_engine
from tests.interrupts import interrupted_once
from tests.mapreduce.hadoop import jobs
from tests.tools import SCRIPTS

NUMBERS = jobs.table(number=np.arange(1005))


@pytest.fixture
def work_dir(tmp_path):
    (folder := tmp_path / "work dir").mkdir()
    return folder


@pytest.fixture
def hadoop(request, work_dir):
    return functools.partial(hadoop_engine, request, work_dir=work_dir)


@pytest.mark.hadoop
def test_rows_stay_in_a_private_folder_until_nothing_refers_to_them(hadoop, work_dir):
    done = hadoop(splits=2, reducers=2).run(jobs.count_digits(), NUMBERS)
    counts = {row["digit"]: row["count"] for row in done.output.collect().to_pylist()}
    assert counts == {digit: 101 if digit < 5 else 100 for digit in range(10)}
    assert (done.counters["numbers"], done.round.records_shuffled) == (1005, 20)
    [folder] = work_dir.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    del done
    gc.collect()
    assert not list(work_dir.iterdir())


@pytest.mark.hadoop
def test_rows_reach_the_reducer_that_was_named_in_their_order(hadoop):
    rows = jobs.table(number=np.arange(3_000_000), to=np.array([0, 32, 0, 34]).repeat(750_000))
    schema = pa.schema([("number", pa.int64()), ("home", pa.int64())])
    job = Job("deal", schema, partitioner=ByColumn("to", 35), reduce=jobs.numbers_of_tasks)
    done = hadoop(splits=2).run(job, rows)
    assert done.output.collect().equals(rows.sort_by("to").rename_columns(schema.names))
    assert len(done.tasks) == 37


@pytest.mark.hadoop
def test_a_reducer_may_leave_its_input_unread(hadoop):
    job = Job("first", NUMBERS.schema, key="number", reduce=jobs.first_table)
    done = hadoop(splits=2, reducers=1).run(job, jobs.table(number=np.arange(100_000)))
    assert (done.output.count(), done.round.records_shuffled) == (50_000, 100_000)


@pytest.mark.hadoop
def test_a_failed_job_raises_the_error_of_the_task_and_leaves_nothing(hadoop, work_dir):
    job = Job("fail", NUMBERS.schema, jobs.fails)
    with pytest.raises(ZeroDivisionError, match="in task 0") as raised:
        hadoop().run(job, Numbers(1), into=PartFiles(work_dir / "out"))
    assert "in fails" in raised.value.__notes__[0]
    assert not list(work_dir.iterdir())


@pytest.mark.hadoop
def test_ctrl_c_ends_the_tasks_and_leaves_nothing(hadoop, work_dir, tmp_path):
    started = tmp_path / "pid"
    with interrupted_once(started.exists):
        hadoop().run(Job("hang", NUMBERS.schema, jobs.hangs, side=str(started)), Numbers(1))
    jobs.wait_for_end(started)
    assert not list(work_dir.iterdir())


@pytest.mark.hadoop
def test_modules_an_environment_and_the_package_are_shipped(hadoop, tmp_path, monkeypatch):
    (module := tmp_path / "my_module.py").write_text("ANSWER = 1")
    with zipfile.ZipFile(archive := tmp_path / "my archive, 100%.zip", "w") as packed:
        packed.writestr("answer", "20")
        packed.writestr("bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    with zipfile.ZipFile(newer := io.BytesIO(package_zip()), "a") as packed:
        packed.writestr("patternmill/newer.py", "ANSWER = 300")
    monkeypatch.setattr("patternmill.mapreduce.engines.hadoop.engine.package_zip", newer.getvalue)

    def answer(batches, task):
        import my_module

        from patternmill import newer

        task.count("answer", my_module.ANSWER + int(Path("unpacked/answer").read_text()) + newer.ANSWER)
        return ()

    engine = hadoop(python="unpacked/bin/python", modules=[module], archives=[f"{archive}#unpacked"])
    assert engine.run(Job("import", NUMBERS.schema, answer), Numbers(1)).counters["answer"] == 321


@pytest.mark.hadoop
def test_what_the_workers_lack_is_named(hadoop, tmp_path):
    venv.create(tmp_path / "bare env", symlinks=True)
    with pytest.raises(pm.EngineError, match="workers lacks numpy"):
        hadoop(python=tmp_path / "bare env/bin/python").run(jobs.count_digits(), NUMBERS)
    with pytest.raises(pm.EngineError, match=r"workers cannot run .*nowhere"):
        hadoop(python=tmp_path / "nowhere").run(jobs.count_digits(), NUMBERS)


@pytest.mark.hadoop
def test_a_refusal_by_hadoop_is_passed_on(hadoop):
    with pytest.raises(pm.EngineError, match=r"Invalid .*io.sort.mb"):
        hadoop(properties={"mapreduce.task.io.sort.mb": 9999}).run(jobs.count_digits(), NUMBERS)


def test_the_same_source_counts_as_installed():
    assert start.has_package(io.BytesIO(package_zip()))


def test_a_link_to_hadoop_on_the_path_is_enough(monkeypatch, tmp_path):
    (tmp_path / "hadoop").symlink_to(SCRIPTS / "hadoop/bin/hadoop")
    monkeypatch.delenv("HADOOP_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Path(program("mapred")).samefile(SCRIPTS / "hadoop/bin/mapred")


def test_a_missing_installation_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("HADOOP_CONF_DIR", raising=False)
    monkeypatch.delenv("HADOOP_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(pm.EngineError, match="on the PATH, or set HADOOP_HOME"):
        pm.HadoopEngine()
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path))
    with pytest.raises(pm.EngineError, match="has no bin/hadoop"):
        pm.HadoopEngine()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"modules": "job.py"}, "list of files"),
        ({"archives": ["absent.tar.gz#env"]}, "no file absent.tar.gz"),
        ({"task_memory": "plenty"}, "task_memory must be"),
        ({"reducer": 2}, "Did you mean 'reducers'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(pm.OptionError, match=message):
        pm.HadoopEngine(**settings)
