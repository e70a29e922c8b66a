"""The script that Hadoop starts for a task. It needs only the standard library, of any Python 3.

Until the libraries load, all that reaches the driver is an exit code, so each lack has its own.
"""

import gc
import importlib.util
import json
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

SETTINGS, ORDERS, PACKAGE = "patternmill-settings.json", "patternmill-orders.pickle", "patternmill.zip"
OTHER_PYTHON = 70
#: The exit code for the first of the libraries. The others follow.
LACKS_LIBRARY = 71


def has_package(archive: str) -> bool:
    """Whether this very source is installed. If so, its compiled kernels outlast the task."""
    found = importlib.util.find_spec("patternmill")
    if found is None or found.origin is None:
        return False
    root = Path(found.origin).parents[1]
    with zipfile.ZipFile(archive) as shipped:
        files = {root / name: shipped.read(name) for name in shipped.namelist()}
    return all(file.is_file() and file.read_bytes() == source for file, source in files.items())


def main(stage: str) -> int:
    # A reducer starts even if it has no input, and Hadoop then drops what it prints.
    if stage == "reduce" and not sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        return 0
    settings = json.loads(Path(SETTINGS).read_text())
    if list(sys.version_info[:2]) != settings["python"]:
        return OTHER_PYTHON
    sys.path[:1] = [str(Path(name).absolute()) for name in settings["modules"]] + settings["path"]
    for number, library in enumerate(settings["libraries"]):
        if importlib.util.find_spec(library) is None:
            return LACKS_LIBRARY + number
    if not has_package(PACKAGE):
        sys.path.insert(0, tempfile.mkdtemp(dir=Path.cwd()))
        shutil.unpack_archive(PACKAGE, sys.path[0])
    # A container may run as YARN's own user, while the job's files are its owner's.
    os.environ.setdefault("HADOOP_USER_NAME", os.environ["mapreduce_job_user_name"])  # noqa: SIM112
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a task has one core
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # what a job prints must not become records
        gc.disable()  # imports leave no garbage, and looking for it takes a fifth of their time
        from patternmill.mapreduce.engines.hadoop import folder, worker

        gc.freeze()
        gc.enable()
        worker.main(stage, folder.Folder(settings["folder"]), Path(ORDERS), output)
    return 0


if __name__ == "__main__":
    code = main(sys.argv[1])
    sys.stdout.flush()
    os._exit(code)  # all is written, and unloading the libraries takes longer than a small task
