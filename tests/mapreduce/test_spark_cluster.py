"""Spark with executors in processes of their own, whose Python has the libraries but not the package."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import patternmill
from tests.engines import need_spark

pytestmark = [pytest.mark.spark, pytest.mark.process]

SUMS = {str(key): sum(range(key, 1000, 5)) for key in range(5)}


def python_without_the_package(folder):
    """A .pth file adds the libraries, but not the editable installs that other .pth files there name."""
    venv.create(folder, symlinks=True)
    own = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (own / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"


def spark_home(folder):
    """Spark's workers write below its home."""
    import pyspark

    folder.mkdir()
    for name in ("bin", "jars", "python"):
        (folder / name).symlink_to(Path(pyspark.__file__).parent / name)
    (folder / "RELEASE").touch()
    return folder


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    need_spark()
    folder = tmp_path_factory.mktemp("cluster")
    paths = [str(Path(patternmill.__file__).parents[1]), str(Path(__file__).parents[2])]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYSPARK_PYTHON": str(python_without_the_package(folder / "python")),
        "SPARK_HOME": str(spark_home(folder / "spark")),
    }
    command = [sys.executable, Path(__file__).with_name("spark_cluster.py"), folder]
    ended = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=900)
    assert ended.returncode == 0, ended.stderr[-5000:]
    return json.loads((folder / "report.json").read_text())


def test_the_package_is_shipped_to_each_executor(report):
    places = report["classic"]["places"]
    assert len(set(places["executor"])) == 2
    assert all(
        "/patternmill-" in package and package != patternmill.__file__ for package in places["package"]
    )


def test_killing_an_executor_leaves_the_answer_unchanged(report):
    seen = report["classic"]
    assert seen["killed"]
    assert seen["sums after the kill"] == seen["earlier sums after the kill"] == SUMS
    assert seen["rows shuffled"] == 2 * len(SUMS)


def test_connect_carries_side_data_past_its_message_limit_and_a_task_s_own_error(report):
    assert report["connect"]["sums"] == SUMS
    assert report["connect"]["error"] == "Line 3 is broken."
    assert report["connect"]["slots"] == 2


def test_connect_mines_rules_from_a_data_frame_to_a_data_frame(report):
    assert report["connect"]["rules"] == [[["milk"], ["bread"], 2]]
