"""The `patternmill` command, and the way that its runs end."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

import click

from patternmill import __version__
from patternmill.cli.generate import generate
from patternmill.cli.messages import in_option_names, notices, say
from patternmill.cli.mine import explore, itemsets, rules, sequences
from patternmill.cli.puma import puma
from patternmill.cli.recommend import recommend
from patternmill.cli.report import report
from patternmill.errors import OptionError, PatternmillError

_FAILED, _MISUSED = 1, 2
# What shells report for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """Whatever a user can cause ends in one message and an exit code."""
        try:
            with notices(self):
                super().invoke(ctx)
                sys.stdout.flush()
                return None
        except PatternmillError as error:
            message, code = str(error), _MISUSED if isinstance(error, OptionError) else _FAILED
            message = in_option_names(message, self)
        except MemoryError:
            message, code = "Out of memory. Raise the threshold, or set --memory-limit.", _FAILED
        except BrokenPipeError:
            ctx.exit(_PIPE_CLOSED)
        except OSError as error:
            place = f" ({error.filename})" if error.filename else ""
            message, code = f"{error.strerror or error}{place}.", _FAILED
        except KeyboardInterrupt:
            say("Stopped.")
            ctx.exit(_INTERRUPTED)
        say(f"Error: {message}")
        ctx.exit(code)


@click.group(
    "patternmill",
    cls=_Program,
    commands=[itemsets, rules, sequences, explore, recommend, report, generate, puma],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="patternmill")
def program() -> None:
    """Find frequent itemsets, association rules and sequential patterns.

    \b
    Start with:
      patternmill explore orders.csv --basket order_id --item product
      patternmill rules orders.csv --basket order_id --item product --min-support 1%

    Results go to standard output, as a table on a terminal and as CSV in a pipe, or to a file with -o.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command as a process of its own."""
    # Importing Numba makes so many objects that the collector's passes over them slow a small job by a fifth.
    gc.set_threshold(1_000_000)
    # As an exception, a polite kill removes drafts and spilled files on its way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        program.main(arguments, "patternmill", windows_expand_args=False)
    finally:
        gc.freeze()
        _drop_unwritten_output()


def _drop_unwritten_output() -> None:
    """After a closed pipe or a full disk, Python would try again at exit, and complain."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        return
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
