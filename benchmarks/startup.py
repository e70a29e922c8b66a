"""Whole command-line runs, from start to exit, against the time that importing mlxtend takes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def verdict(figure, most, unit):
    return f"{most}{unit}: {'met' if figure <= most else 'SHORT'}"


def main():
    cases = chosen([f"cached {name}" for name in WARM] + list(FIRST_RUNS), __doc__)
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


if __name__ == "__main__":
    main()
