"""Runs the command line inside the test's process."""

import contextlib
import csv
import io
import shlex
from pathlib import Path
from typing import NamedTuple

from patternmill.cli.main import program

EXAMPLES = Path(__file__).parents[2] / "examples"
ORDERS = f"{shlex.quote(str(EXAMPLES / 'orders.csv'))} --basket order_id --item product"
EVENTS = f"{shlex.quote(str(EXAMPLES / 'events.csv'))} --sequence user --time at --item page"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))


def run(command, *, terminal=False):
    """On a terminal, `out` and `err` are both all that the screen shows."""
    screen = io.BytesIO()
    buffers = screen, screen if terminal else io.BytesIO()
    out, err = (io.TextIOWrapper(buffer, "utf-8", write_through=True) for buffer in buffers)
    out.isatty = lambda: terminal
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            program.main(shlex.split(command), "patternmill")
        except SystemExit as ending:
            return Outcome(ending.code, *(buffer.getvalue().decode() for buffer in buffers))
