"""What the command line says on standard error."""

import ast
import contextlib
import logging
import re
import shlex
from collections.abc import Iterator

import click

from patternmill.runtime.wording import printable

_TEXT = r"""(?:'[^'\n]*'|"[^"\n]*")"""
_VALUE = rf"{_TEXT}|\[{_TEXT}(?:, {_TEXT})*\]|\d+(?:\.\d+)?(?:e-?\d+)?|True|False"
# Quoted text is matched first, and so left alone: it is the user's. So is a word within a path.
_KEYWORD = re.compile(
    rf"(?<!\w){_TEXT}|(?<![\w/\\.-])(?P<name>[a-z_]+)"
    rf"(?:=(?P<value>{_VALUE})(?:,(?= [a-z_]+=))?|(?![\w/\\-]|\.\w))"
)
_SUBJECT_OF = re.compile(r" (?:must|names) ")
_FUNCTIONS = dict.fromkeys(("scan_baskets", "scan_sequences"), "--memory-limit")


def say(message: str) -> None:
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


def in_option_names(message: str, program: click.Group) -> str:
    """A message of the library, with `min_count=5` as `--min-count 5` and `top_k` as `--top-k`."""
    flags = _flags(program)

    def rewrite(match: re.Match[str]) -> str:
        name = match["name"]
        if name not in flags:
            return _FUNCTIONS.get(name, match[0])
        if match["value"]:
            return _with_values(flags[name], match["value"])
        is_keyword = "_" in name or (match.start() == 0 and _SUBJECT_OF.match(message, match.end()))
        return flags[name] if is_keyword else name

    return _KEYWORD.sub(rewrite, message)


def _with_values(flag: str, spelt: str) -> str:
    try:
        value = ast.literal_eval(spelt)
    except (SyntaxError, ValueError):
        return f"{flag} {spelt}"
    if isinstance(value, bool):
        return flag if value != flag.startswith("--no-") else f"no {flag}"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)


def _flags(command: click.Command) -> dict[str, str]:
    """The flag of each keyword, in this command and those below it."""
    flags = {str(option.name): max(option.opts, key=len) for option in command.params}
    for below in getattr(command, "commands", {}).values():
        flags = _flags(below) | flags
    return {name: flag for name, flag in flags.items() if flag.startswith("--")}


class _Notices(logging.Handler):
    def __init__(self, program: click.Group) -> None:
        super().__init__()
        self._program = program

    def emit(self, record: logging.LogRecord) -> None:
        say(in_option_names(record.getMessage(), self._program))


@contextlib.contextmanager
def notices(program: click.Group) -> Iterator[None]:
    """Show the library's notices in the words of the command line."""
    logger, handler = logging.getLogger("patternmill"), _Notices(program)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
