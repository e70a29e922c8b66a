import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hadoop import need_hadoop
from tests.needs import need
from tests.tools import SCRIPTS


@pytest.mark.hadoop
def test_on_hdfs_and_yarn():
    """The cluster has a network of its own, so its tests run in a second pytest, inside that network."""
    need_hadoop()
    need(shutil.which("ip") or Path("/usr/sbin/ip").exists(), "ip, from iproute2")
    private = shutil.which("unshare") and not subprocess.call(["unshare", "--map-root-user", "--net", "true"])
    need(private, "network namespaces, for HDFS and YARN")
    inner = [sys.executable, "-m", "pytest", "-q", "--tb=short", Path(__file__).with_name("on_cluster.py")]
    ended = subprocess.run([SCRIPTS / "with-cluster", *inner], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
