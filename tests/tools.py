"""Where scripts/install-hadoop and scripts/install-mongodb put their programs."""

import os
from pathlib import Path

SCRIPTS = Path(__file__).parents[1] / "scripts"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("PATTERNMILL_TOOLS") or _CACHE / "patternmill-tools")
HADOOP_HOME = TOOLS / "hadoop"
MONGOD = TOOLS / "mongodb" / "bin" / "mongod"
