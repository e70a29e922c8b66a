"""The user's Hadoop: its programs and its settings, found without starting a JVM."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from patternmill.errors import EngineError

_SITE_FILES = ("core-site.xml", "mapred-site.xml")


def program(name: str) -> str:
    """The path of `hadoop` or `mapred`."""
    home = os.environ.get("HADOOP_HOME")
    if home:
        found = shutil.which(name, path=Path(home, "bin"))
    else:  # the PATH may hold only a link to `hadoop`
        hadoop = shutil.which("hadoop")
        found = shutil.which(name) or (hadoop and shutil.which(name, path=Path(hadoop).resolve().parent))
    if found:
        return os.fspath(Path(found).absolute())
    if home:
        raise EngineError(f"HADOOP_HOME is {home}, which has no bin/{name}.")
    raise EngineError(f"Hadoop was not found. Put `{name}` on the PATH, or set HADOOP_HOME.")


def configuration_folder() -> Path:
    if folder := os.environ.get("HADOOP_CONF_DIR"):
        return Path(folder)
    told = subprocess.run([program("hadoop"), "envvars"], capture_output=True, text=True, errors="replace")
    if found := re.search(r"^HADOOP_CONF_DIR='(.*)'$", told.stdout, re.MULTILINE):
        return Path(found[1])
    raise EngineError(f"`hadoop envvars` names no HADOOP_CONF_DIR. It said: {told.stderr.strip()}")


def site_settings() -> dict[str, str]:
    """The properties that the installation sets for file systems and for MapReduce."""
    folder = configuration_folder()
    settings = {}
    for file in filter(Path.is_file, map(folder.joinpath, _SITE_FILES)):
        try:
            for setting in ElementTree.parse(file).iter("property"):
                settings[setting.findtext("name", "").strip()] = setting.findtext("value", "").strip()
        except (OSError, ElementTree.ParseError) as error:
            raise EngineError(f"Cannot read {file}: {error}") from error
    return settings
