"""Kernels in fresh processes, on a copy of the package that has no compiled code yet."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import patternmill

pytestmark = pytest.mark.process

RECODE = """
import numpy as np
from patternmill.data.ragged import Ragged
print(Ragged.from_lists([[1, 2, 0]]).recode(np.arange(3, dtype=np.int32)).values.tolist())
"""


@pytest.fixture
def package(tmp_path):
    source = Path(patternmill.__file__).parent
    return shutil.copytree(source, tmp_path / "patternmill", ignore=shutil.ignore_patterns("__pycache__"))


def start(package, script=RECODE, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {"PYTHONPATH": str(package.parent)} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes)


def test_first_runs_at_once_say_that_they_compile_and_leave_a_cache_that_follows_edits(package):
    for first in [start(package), start(package)]:
        assert first.communicate()[0] == "[0, 1, 2]\n"
    assert start(package).communicate() == ("[0, 1, 2]\n", "")

    callee = package / "runtime" / "vectors.py"
    callee.write_text(callee.read_text() + "\n# edited\n")
    notice = start(package).communicate()[1]
    assert notice.count("Compiling kernels") == 1


def test_bounds_checks_are_not_lost_to_a_warm_cache(package):
    start(package).communicate()
    checked = start(package, RECODE.replace("arange(3", "arange(2"), NUMBA_BOUNDSCHECK="1")
    assert "IndexError" in checked.communicate()[1]


def test_kernels_run_where_no_folder_can_be_written(package):
    blocked = package / "data" / "__pycache__"
    blocked.touch()  # a file in a folder's place stops root too, as permissions would not
    output, notice = start(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).communicate()
    assert output == "[0, 1, 2]\n"
    assert "NUMBA_CACHE_DIR" in notice
