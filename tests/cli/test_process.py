"""What only a real process shows: signals, pipes and imports."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.shell import run

pytestmark = pytest.mark.process

# 2^40 itemsets, so a stream of them ends only when it is stopped.
ENDLESS = "itemsets long.dat --min-count 1 --stream"


@pytest.fixture
def start():
    Path("long.dat").write_text(" ".join(map(str, range(40))) + "\n")
    run("itemsets long.dat --min-count 1 --max-length 2")  # compiles the kernels
    started = []

    def start(command, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        started.append(
            subprocess.Popen([sys.executable, "-m", "patternmill", *command.split()], text=True, **pipes)
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_mining_and_leaves_the_old_output(start, stop, code):
    Path("out.csv").write_text("old")
    process = start(f"{ENDLESS} -o out.csv")
    assert any(line.startswith("Read 1 basket") for line in process.stderr)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(stop)
    assert process.wait(120) == code
    assert "Traceback" not in process.stderr.read()
    assert sorted(path.name for path in Path().iterdir()) == ["long.dat", "out.csv"]
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("command", [f"{ENDLESS} -q", f"{ENDLESS} -q --output-format table"])
def test_a_closed_pipe_ends_the_run_quietly(start, command):
    process = start(command)
    assert process.stdout.readline().startswith("items")
    process.stdout.close()
    assert process.wait(120) == 141
    assert [line for line in process.stderr if not line.startswith("Compiling")] == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_an_error(start):
    with Path("/dev/full").open("wb") as full:
        process = start("itemsets long.dat --top-k 3 -q", stdout=full)
    assert process.wait(120) == 1
    assert process.stderr.read().endswith("No space left on device.\n")


def test_standard_input_is_read(start):
    process = start("itemsets - --basket id --item item --min-count 2")
    out, _ = process.communicate("id,item\n1,a\n1,b\n2,a\n", timeout=120)
    assert out == 'items,count,support\n"a",2,1\n'


@pytest.mark.parametrize(
    ("command", "too_slow"),
    [
        ("--help", {"numpy", "numba", "pyarrow", "rich"}),
        (
            "rules long.dat --min-count 1 --max-length 2",
            {"pandas", "plotly", "scipy.special", "scipy.linalg"},
        ),
    ],
)
def test_start_up_imports_nothing_slow_that_it_does_not_need(start, monkeypatch, command, too_slow):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    process = start(command)
    _, log = process.communicate(timeout=120)
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert process.returncode == 0
    assert "click" in imported
    assert not imported & too_slow
