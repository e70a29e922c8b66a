"""A progress bar on standard error that only long work shows."""

import time
from typing import Any

_QUIET_SECONDS = 0.7


class ProgressBar:
    def __init__(self, label: str | None, total: int | None) -> None:
        self._label = label
        self._total = total
        self._started = time.monotonic()
        self._display: Any = None

    def update(self, done: int) -> None:
        if self._label is None or time.monotonic() - self._started < _QUIET_SECONDS:
            return
        if self._display is None:
            self._display = _open_display(self._label, self._total)
        self._display.update(self._display.task_ids[0], completed=done, refresh=True)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


def _open_display(label: str, total: int | None) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    display.add_task(label, total=total)
    display.start()
    return display
