"""What tests need from outside the project. Without it they skip and say so; with CI=true they fail."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("PATTERNMILL_SHARED", Path(__file__).parents[2] / "shared"))


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def shared(*parts):
    """A path in the folder of public data sets and known answers."""
    need(SHARED.is_dir(), "the shared data folder (set PATTERNMILL_SHARED)")
    return SHARED.joinpath(*parts)
