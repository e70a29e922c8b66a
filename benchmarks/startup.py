"""Whole command-line runs, from start to exit, against the time that importing mlxtend takes.

Also how long a first run takes, and how soon Ctrl-C ends a run.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import file_inputs
from benchmarks.harness import INPUTS, chosen, print_header, print_row

EXAMPLES = Path(__file__).parents[1] / "examples"
ORDERS = [EXAMPLES / "orders.csv", "--basket", "order_id", "--item", "product", "--min-support", "1%"]
EVENTS = [
    EXAMPLES / "events.csv",
    "--sequence",
    "user",
    "--time",
    "at",
    "--item",
    "page",
    "--min-support",
    "5%",
]
PEER = ["-c", "import mlxtend.frequent_patterns, mlxtend.preprocessing"]

# Each command, and the most that it may take as a share of the peer's time.
WARM = {
    "help": (["--help"], 0.2),
    "itemsets": (["itemsets", *ORDERS], 1),
    "rules": (["rules", *ORDERS], 1),
    "sequences": (["sequences", *EVENTS], 1),
}
FIRST_RUNS = {f"first {name}": WARM[name][0] for name in ("rules", "sequences")}
MOST_FIRST_SECONDS = 15
# Each of these is still at work when it is stopped. The input is generated, and the stream has no end.
ENDLESS = [
    "itemsets",
    ("very-long-lines.csv", 1000),
    "--layout",
    "lines",
    "--min-count",
    "1",
    "--stream",
    "-o",
]
STOPPED = {
    "stop reading": [
        "sequences",
        ("log-day-first.csv", 10_000_000),
        "--sequence",
        "order",
        "--time",
        "at",
        "--item",
        "product",
    ],
    "stop writing gzip": [*ENDLESS, "out.csv.gz"],
    "stop writing Parquet": [*ENDLESS, "out.parquet"],
    "stop writing Excel": [*ENDLESS, "out.xlsx"],
}
SECONDS_BEFORE_STOP, MOST_STOP_SECONDS = 2, 1
REPEATS = 4
# Both sides run from cached bytecode, as installed packages do. The first repeat writes it.
BYTECODE = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(INPUTS / "bytecode")}


def seconds(arguments, **environment):
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], env=os.environ | BYTECODE | environment, capture_output=True, check=True
    )
    return time.perf_counter() - started


def best(arguments):
    return min(seconds(arguments) for _ in range(REPEATS))


def seconds_to_stop(command):
    arguments = [file_inputs.made(*each) if isinstance(each, tuple) else each for each in command]
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            [sys.executable, "-m", "patternmill", *arguments], cwd=folder, stderr=subprocess.DEVNULL
        )
        time.sleep(SECONDS_BEFORE_STOP)
        started = time.perf_counter()
        process.send_signal(signal.SIGINT)
        if process.wait() != 130:
            sys.exit(f"{command} was not at work when it was stopped")
        return time.perf_counter() - started


def verdict(figure, most, unit):
    return f"{most}{unit}: {'met' if figure <= most else 'SHORT'}"


def main():
    cases = chosen([f"cached {name}" for name in WARM] + [*FIRST_RUNS, *STOPPED], __doc__)
    if warm := [name for name in WARM if f"cached {name}" in cases]:
        peer = best(PEER)
        print_header("Kernels cached", "Seconds", f"Against importing mlxtend ({peer:.2f} s)", "Target")
        for name in warm:
            command, most = WARM[name]
            ours = best(["-m", "patternmill", *command])
            print_row(name, f"{ours:.2f}", f"{ours / peer:.2f}x", verdict(ours / peer, most, "x"))
    if first := [name for name in FIRST_RUNS if name in cases]:
        print_header("Nothing compiled", "Seconds", "Target")
        for name in first:
            with tempfile.TemporaryDirectory() as empty:
                ours = seconds(["-m", "patternmill", *FIRST_RUNS[name]], NUMBA_CACHE_DIR=empty)
            print_row(name, f"{ours:.1f}", verdict(ours, MOST_FIRST_SECONDS, " s"))
    if stopped := [name for name in STOPPED if name in cases]:
        print_header("From Ctrl-C to the exit", "Seconds", "Target")
        for name in stopped:
            ours = seconds_to_stop(STOPPED[name])
            print_row(name, f"{ours:.2f}", verdict(ours, MOST_STOP_SECONDS, " s"))


if __name__ == "__main__":
    main()
