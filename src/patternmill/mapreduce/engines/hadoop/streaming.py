"""Running `mapred streaming`, following its progress, and stopping it."""

import collections
import contextlib
import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from patternmill.errors import notify
from patternmill.formats.hadoop_installation import program
from patternmill.runtime.progress import ProgressBar
from patternmill.runtime.work import Work

_PROGRESS = re.compile(r" map (\d+)% reduce (\d+)%")
_CLUSTER_JOB = re.compile(r"\bjob_\d+_\d+\b")
_EXIT_CODE = re.compile(r"subprocess failed with code (\d+)")
_NOISE = re.compile(r"\s+(at |\.\.\. \d+ more|[^=]*=\d+$)|\s*$")
_KEPT_LINES = 25
_REFRESH_SECONDS = 0.1


class Log:
    """What the Hadoop client has said so far."""

    def __init__(self) -> None:
        self.percent = 0
        self.cluster_job: str | None = None
        self.task_exit_codes: set[int] = set()
        self.last_lines: collections.deque[str] = collections.deque(maxlen=_KEPT_LINES)

    def follow(self, lines: Iterable[str]) -> None:
        for line in lines:
            if progress := _PROGRESS.search(line):
                self.percent = int(progress[1]) + int(progress[2])
            elif not _NOISE.match(line):
                self.last_lines.append(line)
            if job := _CLUSTER_JOB.search(line):
                self.cluster_job = job[0]
            self.task_exit_codes.update(map(int, _EXIT_CODE.findall(line)))


def stream(arguments: Sequence[str], folder: Path, work: Work, name: str, stages: int) -> Log | None:
    """Run a job with `folder` as the working folder. Returns the log if it fails."""
    log = Log()
    bar = ProgressBar(name if work.progress else None, 100 * stages)
    with subprocess.Popen(
        [program("mapred"), "streaming", *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as client:
        listener = threading.Thread(target=log.follow, args=(client.stdout,), daemon=True)
        try:
            listener.start()
            while listener.is_alive():
                listener.join(_REFRESH_SECONDS)
                work.check()
                bar.update(log.percent)
        except BaseException:
            # With the local job runner, the tasks are in the client's process group.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(client.pid, signal.SIGKILL)
            listener.join()
            if log.cluster_job:
                _kill(log.cluster_job)
            raise
        finally:
            bar.close()
    return log if client.returncode else None


def _kill(job: str) -> None:
    """A job on YARN outlives its client. Asking the cluster takes seconds, which Ctrl-C does not wait for."""
    notify(f"Running `mapred job -kill {job}` in the background.")
    command, quiet = [program("mapred"), "job", "-kill", job], subprocess.DEVNULL
    killer = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    threading.Thread(target=killer.wait, daemon=True).start()
