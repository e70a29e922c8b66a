"""What only a real process shows: signals, pipes and imports."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

import patternmill as pm
from tests.cli.shell import run

pytestmark = pytest.mark.process

# 2^40 itemsets, so a stream of them ends only when it is stopped.
ENDLESS = "itemsets long.dat --min-count 1 --stream"
ON_LINUX = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's devices, or its files with no name"
)


@pytest.fixture
def start(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").absolute()))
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


def stopped(process, stop, after):
    """Send a signal soon after this line of standard error, and give the exit code and last words."""
    assert any(line.startswith(after) for line in process.stderr)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(stop)
    return process.wait(120), "".join(line for line in process.stderr if not line.startswith("Compiling"))


def files():
    return sorted(str(path) for path in Path().rglob("*") if path.name != "temporary")


@pytest.mark.parametrize(
    ("stop", "ending", "name"),
    [
        (signal.SIGINT, (130, "Stopped.\n"), "out.csv"),
        (signal.SIGINT, (130, "Stopped.\n"), "out.parquet"),
        (signal.SIGINT, (130, "Stopped.\n"), "out.xlsx"),
        (signal.SIGTERM, (143, ""), "out.xlsx"),
        pytest.param(signal.SIGKILL, (-9, ""), "out.csv.gz", marks=ON_LINUX),
    ],
)
def test_a_signal_while_writing_leaves_the_old_output_and_nothing_else(start, stop, ending, name):
    Path(name).write_text("old")
    assert stopped(start(f"{ENDLESS} -o {name}"), stop, after="Read 1 basket") == ending
    assert files() == ["long.dat", name]
    assert Path(name).read_text() == "old"


def test_ctrl_c_stops_reading(start):
    blank_lines = pa.compress(b"\n" * 2**26, "zstd", asbytes=True)
    Path("endless.dat.zst").write_bytes(pa.compress(b"1 2\n", "zstd", asbytes=True) + blank_lines * 5000)
    process = start("itemsets endless.dat.zst -o out.csv")
    assert stopped(process, signal.SIGINT, after="No threshold") == (130, "Stopped.\n")
    assert files() == ["endless.dat.zst", "long.dat"]


def test_ctrl_c_removes_the_copy_of_standard_input(start):
    process = start("itemsets - -o out.csv")
    process.stdin.write("1 2\n" * 100_000)  # more than a pipe holds, so this returns once it is being read
    process.stdin.flush()
    assert len(files()) == 2
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 130
    assert files() == ["long.dat"]


def test_a_run_needs_no_folder_that_it_may_write_to(start, monkeypatch):
    """A file in a folder's place stops root too, as permissions would not."""
    package = shutil.copytree(
        Path(pm.__file__).parent, "site/patternmill", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in {module.parent for module in Path(package).rglob("*.py")}:
        (folder / "__pycache__").touch()
    before = files()
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("PYTHONPATH", "site")
    for home in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(home, str(Path("long.dat").absolute()))
    out, err = start("itemsets long.dat --min-count 1 --max-length 1").communicate(timeout=600)
    assert len(out.splitlines()) == 1 + 40
    assert "NUMBA_CACHE_DIR" in err
    assert files() == before


@pytest.mark.parametrize("command", [f"{ENDLESS} -q", f"{ENDLESS} -q --output-format table"])
def test_a_closed_pipe_ends_the_run_quietly(start, command):
    process = start(command)
    assert process.stdout.readline().startswith("items")
    process.stdout.close()
    assert process.wait(120) == 141
    assert [line for line in process.stderr if not line.startswith("Compiling")] == []


@ON_LINUX
def test_a_full_disk_behind_standard_output_is_an_error(start):
    with Path("/dev/full").open("wb") as full:
        process = start("itemsets long.dat --top-k 3 -q", stdout=full)
    assert process.wait(120) == 1
    assert process.stderr.read().endswith("No space left on device.\n")


def test_standard_input_is_read(start):
    process = start("itemsets - --basket id --item item --min-count 2")
    out, _ = process.communicate("id,item\n1,a\n1,b\n2,a\n", timeout=120)
    assert out == 'items,count,support\n"a",2,1\n'


@ON_LINUX
def test_the_file_behind_standard_input_is_not_replaced(start):
    with Path("long.dat").open() as lines:
        process = start("itemsets - --top-k 1 -o long.dat --output-format csv", stdin=lines)
    assert process.wait(120) == 1
    assert "is an input" in process.stderr.read()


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
    run(command)  # compiling imports more
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    process = start(command)
    _, log = process.communicate(timeout=120)
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert process.returncode == 0
    assert "click" in imported
    assert not imported & too_slow
