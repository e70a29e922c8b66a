from pathlib import Path

import pytest

from patternmill import OutputError
from patternmill.puma import JOBS, run_suite, suite


def test_all_thirteen_are_valid_and_nothing_is_left(tmp_path):
    report = run_suite("300KB", seed=1, folder=tmp_path / "work", reducers=3)
    assert [(entry.report.job, entry.valid) for entry in report.entries] == [(job, True) for job in JOBS]
    assert all(job["output_bytes"] and job["bytes_shuffled"] for job in report.to_dict()["jobs"])
    assert not (tmp_path / "work").exists()


DAMAGE = {
    "lost": lambda data, size: data[size:],
    "repeated": lambda data, size: data[:size] + data,
    "changed": lambda data, size: data[: size - 3] + bytes([data[size - 3] ^ 1]) + data[size - 2 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("victim", JOBS)
def test_one_wrong_record_is_found(victim, damage, monkeypatch):
    run_job = suite.run_job

    def run_and_damage(job, source, output, **options):
        report = run_job(job, source, output, **options)
        if job == victim:
            part = Path(output, "part-00000")
            data = part.read_bytes()
            part.write_bytes(DAMAGE[damage](data, 100 if job == "terasort" else data.index(b"\n") + 1))
        return report

    monkeypatch.setattr(suite, "run_job", run_and_damage)
    assert not run_suite("100KB", reducers=1, jobs=[victim]).valid


def test_an_existing_folder_is_refused_and_kept(tmp_path):
    (tmp_path / "mine").touch()
    with pytest.raises(OutputError, match="already exists"):
        run_suite("1KB", folder=tmp_path)
    assert (tmp_path / "mine").exists()


def test_a_tiny_size():
    assert run_suite(1).valid


def test_on_every_engine(make_engine, tmp_path):
    assert run_suite("20KB", jobs=["histogram_movies"], engine=make_engine(), folder=tmp_path / "work").valid
