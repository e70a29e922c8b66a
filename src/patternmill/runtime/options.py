"""Checks on the numbers that users give as options."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from patternmill.errors import OptionError, check_keywords

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# Fits a machine word, and means the same as any larger number.
_BEYOND_ANY_COUNT = 2**62
_OF_READERS = ("basket", "sequence", "item", "time", "layout")


def check_whole(option: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise OptionError(f"{option} must be a whole number of at least {least}, not {value!r}.")
    return min(int(value), _BEYOND_ANY_COUNT)


def check_number(option: str, value: object, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise OptionError(f"{option} must be a number {allowed}, not {value!r}.")
    return float(value)


def refuses_unknown_keywords(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Answer a misspelt keyword with an OptionError that suggests the nearest one."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]

    @functools.wraps(function)
    def checked(*args: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        if "data" in known and (misplaced := [name for name in _OF_READERS if name in keywords]):
            raise OptionError(
                f"{misplaced[0]} is a keyword of read_baskets or read_sequences. Read the data with it "
                f"first, and pass the result to {function.__name__}."
            )
        check_keywords(keywords, known)
        return function(*args, **keywords)

    return checked
