"""The errors that a user can cause, and the notices that a user should see."""

import difflib
import logging
from collections.abc import Collection, Iterable


class PatternmillError(Exception):
    """Base of every error that a user can cause. Its message names the cause and the place."""


class InputError(PatternmillError, ValueError):
    """The data is missing, broken, ambiguous or past a limit."""


class OptionError(PatternmillError, ValueError):
    """An option is unknown, out of range or at odds with another."""


class OutputError(PatternmillError):
    """A result could not be written. Nothing half-written is left."""


class EngineError(PatternmillError):
    """An engine is missing, misconfigured or failed."""


class TooManyPatterns(PatternmillError):
    """The result would not fit the memory limit or the disk. `min_count`, if set, is one that would."""

    def __init__(self, message: str, min_count: int | None = None) -> None:
        super().__init__(message)
        self.min_count = min_count


def notify(message: str) -> None:
    """Tell the user something on standard error, through the `patternmill` logger."""
    logging.getLogger("patternmill").warning("%s", message)


def suggestion(word: object, known: Iterable[object]) -> str:
    """The sentence " Did you mean ...?" for the nearest known word, or nothing if none is near."""
    by_folded = {str(name).casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(word).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def check_choice(what: str, given: object, choices: Collection[str]) -> None:
    if not isinstance(given, str) or given not in choices:
        raise OptionError(
            f"Unknown {what} {given!r}.{suggestion(given, choices)} Choose from: {', '.join(choices)}."
        )


def check_keywords(given: Iterable[str], known: Collection[str]) -> None:
    for keyword in given:
        check_choice("keyword", keyword, known)
