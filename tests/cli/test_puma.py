import json

import pytest
from click.testing import CliRunner

from patternmill.cli.main import program
from patternmill.cli.puma import puma
from patternmill.puma import JOBS
from tests.puma import samples
from tests.puma.samples import output_lines, read_parts, write_files


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(program, ["puma", *line.split()], catch_exceptions=False)


def test_every_job_is_a_command():
    assert set(JOBS) < set(puma.commands)


def test_a_job_in_pumas_form(run, tmp_path):
    write_files(tmp_path / "in", {"doc": b"a b a"})
    done = run("wordcount -m 1 -r 3 in out")
    assert (done.exit_code, done.stdout) == (0, "")
    assert done.stderr.endswith(" s.\n") and "wordcount: read 5 B" in done.stderr
    assert sorted(output_lines(tmp_path / "out")) == [b"a\t2", b"b\t1"]
    assert len(read_parts(tmp_path / "out")) == 3
    again = run("wordcount in out")
    assert again.exit_code == 1 and "already exists" in again.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("4(0)", b"40"),
        ("4(0) 1", b"0"),
        ("2 4(0)", b"40"),
        ("2 4(0) 1", b"0"),
        ("404", b"404"),
        ("-r 2 404 0", b"404"),
    ],
)
def test_the_forms_of_grep(words, expected, run, tmp_path):
    write_files(tmp_path / "in", {"log": b"404 2\n"})
    assert run(f"grep -q in out {words}").exit_code == 0
    assert output_lines(tmp_path / "out") == [expected + b"\t1"]


def test_teragen_terasort_teravalidate(run, tmp_path):
    assert run("teragen 500 in").exit_code == run("terasort in out 3").exit_code == 0
    assert len(read_parts(tmp_path / "out")) == 3
    assert run("teravalidate out").stdout.startswith("records\t500\nchecksum\t")
    assert run("teravalidate in").exit_code == 1
    assert run("terasort -r 2 in other 3").exit_code == 2


def test_the_model_of_kmeans_classifies(run, tmp_path):
    write_files(tmp_path / "in", samples.ratings())
    assert run("kmeans -k 3 --max-rounds 2 in clusters").exit_code == 0
    assert run("classification --centroids clusters/model in out").exit_code == 0
    assert {line.split(b"\t")[0] for line in output_lines(tmp_path / "out")} == {b"0", b"1", b"2"}


def test_generate(run, tmp_path):
    assert (
        run("generate graph edges --size 10KB --seed 2").exit_code == run("adjlist edges out").exit_code == 0
    )
    assert "Did you mean 'graph'" in run("generate graf other --size 10KB").stderr


def test_suite_as_table_and_json(run, tmp_path):
    table = run(
        "suite --size 50KB --jobs terasort,rankedinvertedindex --json report.json"
    ).stdout.splitlines()
    assert [(row.split()[0], row.split()[-1]) for row in table[2:]] == [
        ("rankedinvertedindex", "yes"),
        ("terasort", "yes"),
    ]
    assert json.loads((tmp_path / "report.json").read_text())["jobs"][1]["records_shuffled"] == 500
    assert json.loads(run("suite --size 1KB --jobs grep --json -").stdout)["valid"] is True
