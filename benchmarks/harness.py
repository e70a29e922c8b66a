"""Races: each contender runs in a process of its own, and the answers must agree.

A contender is a module-level function that does its untimed set-up, and returns `Entry(run, answer)`.
"""

import argparse
import gc
import multiprocessing
import os
import signal
import statistics
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

SHARED = Path(os.environ.get("PATTERNMILL_SHARED", Path(__file__).parents[2] / "shared"))
#: Generated inputs are kept here between runs.
INPUTS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "patternmill" / "benchmarks"


class Entry(NamedTuple):
    """`run` is timed. `answer` turns its outcome into a small value that contenders must agree on."""

    run: Callable[[], Any]
    answer: Callable[[Any], Any] = len


class Timing(NamedTuple):
    """The best time, and the process's peak resident memory. If `cut_off`, the time is a lower bound."""

    seconds: float
    peak_bytes: int = 0
    answer: Any = None
    cut_off: bool = False

    def __str__(self):
        return f"{'over ' if self.cut_off else ''}{self.seconds:.3g}"


def measure(contender, *args, repeats=3, enough_seconds=1.0, cut_off=600.0):
    """Time `contender(*args).run()` with the garbage collector off.

    It is the best of `repeats` runs, or of fewer once they have taken `enough_seconds`. A run that
    passes `cut_off` seconds is ended.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_compete, args=(theirs, contender, args, repeats, enough_seconds))
    process.start()
    theirs.close()
    try:
        while (message := ours.recv()) in ("starting", "finished"):
            if message == "starting" and not ours.poll(cut_off):
                return Timing(cut_off, cut_off=True)
        process.join(10)
        return message
    except EOFError:
        sys.exit(f"{contender.__name__}{args} failed")
    finally:
        if process.is_alive():
            os.killpg(process.pid, signal.SIGKILL)  # its group, so that a JVM goes with it
        process.join()


def _compete(pipe, contender, args, repeats, enough_seconds):
    os.setpgid(0, 0)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    entry = contender(*args)
    gc.collect()
    gc.disable()
    times, outcome = [], None
    while len(times) < repeats and sum(times) < enough_seconds:
        outcome = None
        pipe.send("starting")
        started = time.perf_counter()
        outcome = entry.run()
        times.append(time.perf_counter() - started)
        pipe.send("finished")
    pipe.send(Timing(min(times), peak_memory(), entry.answer(outcome)))


def _end_with_parent():
    multiprocessing.parent_process().join()
    os.killpg(0, signal.SIGKILL)


def peak_memory():
    """This process's peak resident bytes. getrusage would include its parent's from before the exec."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def check_agreement(case, timings):
    """`timings` maps contenders' names to their Timing."""
    answers = {name: timing.answer for name, timing in timings.items() if not timing.cut_off}
    if any(answer != next(iter(answers.values())) for answer in answers.values()):
        sys.exit(f"{case}: the answers differ: {answers}")


def chosen(names, description):
    """The names that hold a word of the command line; all of them if it has none."""
    parser = argparse.ArgumentParser(description=description, epilog=f"Cases: {', '.join(names)}")
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    words = parser.parse_args().words
    return [name for name in names if not words or any(word in name for word in words)]


def shared_file(*parts):
    path = SHARED.joinpath("data", *parts)
    if not path.exists():
        print(f"Skipped: {path} is missing. Set PATTERNMILL_SHARED to the folder of public data sets.")
        sys.exit(os.environ.get("CI") == "true")
    return path


def fimi_lists(path):
    """A FIMI file as Python lists, each item once, as every peer accepts them."""
    with Path(path).open() as lines:
        return [list(dict.fromkeys(map(int, line.split()))) for line in lines if line.strip()]


def print_header(*columns):
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    """One row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def print_verdict(what, ratios, mean_target=None, least_target=None):
    """The geometric mean and the least of some ratios, beside their targets."""
    if not ratios:
        return
    figures = [
        ("geometric mean", statistics.geometric_mean(ratios), mean_target),
        ("least", min(ratios), least_target),
    ]
    verdicts = [
        f"{name} {value:.2f}x"
        + (f" (target {target}x: {'met' if value >= target else 'SHORT'})" if target else "")
        for name, value, target in figures
    ]
    print(f"\n{what}: {', '.join(verdicts)}", flush=True)
