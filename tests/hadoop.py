"""Real Hadoop for tests, with its local job runner."""

import contextlib
import shutil
import subprocess

import pytest

from tests.needs import need
from tests.tools import HADOOP_HOME

QUICK_START = {"HADOOP_CLIENT_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"}


def need_hadoop():
    need(shutil.which("java") and (HADOOP_HOME / "installed").exists(), "Hadoop (run scripts/install-hadoop)")


@contextlib.contextmanager
def _installation():
    need_hadoop()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HADOOP_CONF_DIR", raising=False)
        for name, value in (QUICK_START | {"HADOOP_HOME": str(HADOOP_HOME)}).items():
            patch.setenv(name, value)
        yield


@contextlib.contextmanager
def local_hadoop(**settings):
    """A HadoopEngine with these settings."""
    from patternmill import HadoopEngine

    with _installation():
        yield HadoopEngine(**settings)


def hadoop_engine(request, **settings):
    """A HadoopEngine that lasts for one test."""
    lifetime = contextlib.ExitStack()
    request.addfinalizer(lifetime.close)
    return lifetime.enter_context(local_hadoop(**settings))


def run_example(*arguments):
    """Run one of Hadoop's own examples, such as wordcount or teragen."""
    with _installation():
        command = [HADOOP_HOME / "bin" / "mapred", "examples", *map(str, arguments)]
        ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
