"""Turning a job into one run of Hadoop Streaming, and its receipts into datasets.

Hadoop schedules, retries, shuffles and commits. Its input is a list of task numbers, one for each map
task, which then reads its own split. No row is ever a Hadoop record.
"""

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from patternmill.errors import EngineError, OptionError
from patternmill.formats.hadoop_installation import site_settings
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine, Plan
from patternmill.mapreduce.engines.hadoop import start
from patternmill.mapreduce.engines.hadoop.folder import Folder, HadoopDataset, Lease
from patternmill.mapreduce.engines.hadoop.records import ADDRESS_BYTES
from patternmill.mapreduce.engines.hadoop.streaming import Log, stream
from patternmill.mapreduce.engines.hadoop.worker import FAILURE, Assignment, Orders, Receipt, assignment_name
from patternmill.mapreduce.job import MAIN, TaskReport
from patternmill.mapreduce.tasks import sizes_of
from patternmill.runtime.memory import parse_size
from patternmill.runtime.options import check_whole, refuses_unknown_keywords
from patternmill.runtime.shipping import pack, package_zip, unpack_error

_SCRIPT = "patternmill-start.py"
_LIBRARIES = ("numpy", "pyarrow", "numba", "cloudpickle", "lazy_loader")
_CLUSTER_SLOTS = 8
_HEAP_MB = 512
#: What a container needs beyond the task's rows: the JVM, and Python with its libraries.
_OVERHEAD_MB = _HEAP_MB + 512


class HadoopEngine(Engine):
    """Runs jobs on the Hadoop 3 that HADOOP_HOME names, or whose `hadoop` is on the PATH.

    `python` is the interpreter on the workers; by default, the path of this one. `archives` (such as
    "env.tar.gz#env") are unpacked beside each task, and `modules` (.py or .zip files) can be imported there.
    `work_dir` holds the rows between rounds. `properties` are passed to Hadoop, and win over the engine's.
    """

    name = "hadoop"

    @refuses_unknown_keywords
    def __init__(
        self,
        *,
        splits: int | None = None,
        reducers: int | None = None,
        force_shuffle: bool = False,
        slots: int | None = None,
        task_memory: int | str = "2GiB",
        python: str = sys.executable,
        archives: Sequence[str] = (),
        modules: Sequence[str | os.PathLike[str]] = (),
        work_dir: str | os.PathLike[str] | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(splits=splits, reducers=reducers, force_shuffle=force_shuffle)
        self._slots = None if slots is None else check_whole("slots", slots)
        self._task_memory = parse_size(task_memory, "task_memory")
        self._python = os.fspath(python)
        self._archives = [_archive_uri(archive) for archive in _several("archives", archives)]
        self._modules = [_existing(module) for module in _several("modules", modules)]
        self._properties = dict(properties or {})
        settings = site_settings() | self._properties
        self._on_cluster = settings.get("mapreduce.framework.name", "local") != "local"
        self._work_dir = _work_dir(work_dir, str(settings.get("fs.defaultFS", "file:///")))

    @property
    def slots(self) -> int:
        return self._slots or (_CLUSTER_SLOTS if self._on_cluster else self.work.threads)

    @property
    def task_memory(self) -> int:
        return self._task_memory

    def _execute(self, plan: Plan) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        job = plan.job
        assignments = [assignment for source in plan.inputs for assignment in self._assignments(source, plan)]
        lease = Lease(self._work_dir)
        parts = plan.partitions_of(MAIN, len(assignments))
        try:
            with plan.into.creating(parts, job.output) if plan.into else contextlib.nullcontext() as into:
                orders = Orders(job, plan.reducers, into, self.task_memory)
                receipts = self._run_tasks(orders, assignments, lease.folder)
        except BaseException:
            lease.release()
            raise
        reports = _all_reports(receipts, len(assignments), plan.reducers)
        datasets: dict[str, Dataset] = {}
        for output, schema in job.schemas.items():
            partitions = plan.partitions_of(output, len(assignments))
            sizes = sizes_of([] if plan.into and output == MAIN else reports, output, partitions)
            files = {report.number: files[output] for report, files in receipts if output in files}
            datasets[output] = HadoopDataset(self, schema, sizes, lease, files)
        return datasets, reports

    def _assignments(self, source: object, plan: Plan) -> Iterator[Assignment | None]:
        """None stands for a task that is known to have no rows, and so needs no container."""
        if not isinstance(source, HadoopDataset):
            yield from (Assignment(split.read, {}) for split in self._splits_of(source))  # type: ignore[arg-type]
            return
        beside = {name: self._as_input(dataset) for name, dataset in plan.beside.items()}
        for number in range(source.partitions):
            readers = {name: dataset.reader(number) for name, dataset in beside.items()}
            has_rows = any(dataset.sizes[number].rows for dataset in (source, *beside.values()))
            yield Assignment(source.reader(number), readers) if has_rows else None

    def _run_tasks(
        self, orders: Orders, assignments: list[Assignment | None], folder: Folder
    ) -> list[Receipt]:
        numbers = [number for number, assignment in enumerate(assignments) if assignment]
        if not numbers:
            return []
        self.work.map(
            lambda number: folder.write(assignment_name(number), pack(assignments[number])), numbers
        )
        folder.write("tasks", "".join(f"{number}\n" for number in numbers).encode())
        with tempfile.TemporaryDirectory(prefix="patternmill-") as scratch:
            shipped = self._ship(orders, folder, Path(scratch))
            arguments = self._arguments(orders, folder, shipped, Path(scratch))
            if log := stream(arguments, Path(scratch), self.work, orders.job.name, 1 + bool(orders.reducers)):
                raise self._failure(orders, folder, log)
        committed = Folder(folder / "receipts")
        lines = [line for name in committed.names("part-") for line in committed.read(name).split()]
        receipts = list(map(Receipt.from_line, lines))
        if sorted(report.number for report, _ in receipts if report.stage == "map") != numbers:
            raise EngineError(f"Hadoop did not run each map task of {orders.job.name!r} exactly once.")
        return receipts

    def _libraries(self, folder: Folder) -> list[str]:
        return [*_LIBRARIES, *(["hdfs_native"] if folder.uri.startswith("hdfs:") else [])]

    def _ship(self, orders: Orders, folder: Folder, scratch: Path) -> list[Path]:
        """The files for the distributed cache, which fetches each once for a machine."""
        settings = {
            "folder": folder.location,
            "python": sys.version_info[:2],
            "libraries": self._libraries(folder),
            "modules": [".", *(module.name for module in self._modules if module.suffix == ".zip")],
            # Another interpreter has libraries of its own.
            "path": [str(Path(entry).absolute()) for entry in sys.path if self._python == sys.executable],
        }
        contents = {
            _SCRIPT: Path(start.__file__).read_bytes(),
            start.SETTINGS: json.dumps(settings).encode(),
            start.ORDERS: pack(orders),
            start.PACKAGE: package_zip(),
        }
        (outbox := scratch / "outbox").mkdir()
        for name, content in contents.items():
            (outbox / name).write_bytes(content)
        return [*map(outbox.joinpath, contents), *self._modules]

    def _arguments(self, orders: Orders, folder: Folder, shipped: list[Path], scratch: Path) -> list[str]:
        # These are the properties that -files and -archives set, but those options undo a URI's escapes.
        cached = {"tmpfiles": [file.as_uri() for file in shipped], "tmparchives": self._archives}
        properties = self._resources(scratch) | _protocol(orders) | self._properties
        properties |= {name: ",".join(uris) for name, uris in cached.items() if uris}
        command = f'"{self._python}" {_SCRIPT}'
        return [
            *(f"-D{name}={_spelt(value)}" for name, value in properties.items()),
            *("-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"),
            *("-partitioner", "org.apache.hadoop.mapred.lib.BinaryPartitioner"),
            *("-input", f"{folder.uri}/tasks", "-output", f"{folder.uri}/receipts"),
            *("-mapper", f"{command} map"),
            *("-reducer", f"{command} reduce" if orders.reducers else "NONE"),
        ]

    def _resources(self, scratch: Path) -> dict[str, object]:
        if not self._on_cluster:
            return {
                "mapreduce.local.map.tasks.maximum": self.slots,
                "mapreduce.local.reduce.tasks.maximum": self.slots,
                "mapreduce.cluster.local.dir": scratch / "local",
                "mapreduce.jobtracker.staging.root.dir": (scratch / "staging").as_uri(),
                "mapreduce.task.io.sort.mb": 32,
                "mapreduce.client.progressmonitor.pollinterval": 20,
            }
        container = -(-self.task_memory >> 20) + _OVERHEAD_MB
        return {
            "mapreduce.map.memory.mb": container,
            "mapreduce.reduce.memory.mb": container,
            "mapreduce.map.java.opts": f"-Xmx{_HEAP_MB}m",
            "mapreduce.reduce.java.opts": f"-Xmx{_HEAP_MB}m",
            "mapreduce.task.io.sort.mb": _HEAP_MB // 4,
            "mapreduce.client.progressmonitor.pollinterval": 200,
        }

    def _failure(self, orders: Orders, folder: Folder, log: Log) -> BaseException:
        if failures := folder.names(FAILURE):
            return unpack_error(folder.read(failures[0]))
        if start.OTHER_PYTHON in log.task_exit_codes:
            version = "{}.{}".format(*sys.version_info)
            return EngineError(f"{self._python} on Hadoop's workers is not Python {version}, as it is here.")
        for code, library in enumerate(self._libraries(folder), start.LACKS_LIBRARY):
            if code in log.task_exit_codes:
                return EngineError(
                    f"{self._python} on Hadoop's workers lacks {library}. Install it there, or ship an "
                    "environment with HadoopEngine(python=..., archives=[...])."
                )
        said = "".join(log.last_lines).rstrip()
        if "Cannot run program" in said:
            return EngineError(f"Hadoop's workers cannot run {self._python}. Set HadoopEngine(python=...).")
        return EngineError(f"Hadoop failed the job {orders.job.name!r}. It said:\n{said}")


def _protocol(orders: Orders) -> dict[str, object]:
    """The settings that the tasks rely on, whatever the installation's are."""
    return {
        "mapreduce.job.name": f"patternmill: {orders.job.name}",
        "mapreduce.job.reduces": orders.reducers,
        "mapreduce.input.lineinputformat.linespermap": 1,
        "mapreduce.partition.binarypartitioner.right.offset": ADDRESS_BYTES - 1,
        "mapreduce.output.fileoutputformat.compress": False,
        "stream.map.output": "rawbytes" if orders.reducers else "text",
        "stream.reduce.input": "rawbytes",
    }


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _all_reports(receipts: list[Receipt], maps: int, reducers: int) -> list[TaskReport]:
    """A report for each task, also for those that had nothing to do."""
    sent = {(report.stage, report.number): report for report, _ in receipts}
    tasks = [
        *(("map", number) for number in range(maps)),
        *(("reduce", number) for number in range(reducers)),
    ]
    return [sent.get(task) or TaskReport(*task, 0.0, {}, {}) for task in tasks]


def _work_dir(given: str | os.PathLike[str] | None, default_system: str) -> str:
    if given is None:
        return (
            tempfile.gettempdir()
            if default_system.startswith("file:")
            else f"{default_system.rstrip('/')}/tmp"
        )
    return os.fspath(given) if "://" in os.fspath(given) else str(Path(given).expanduser().absolute())


def _several(option: str, given: Sequence[str | os.PathLike[str]]) -> list[str]:
    if isinstance(given, str | os.PathLike):
        raise OptionError(f"{option} must be a list of files, not {given!r}.")
    return [os.fspath(file) for file in given]


def _existing(name: str) -> Path:
    if not Path(name).is_file():
        raise OptionError(f"There is no file {name} to send to Hadoop.")
    return Path(name).absolute()


def _archive_uri(archive: str) -> str:
    name, mark, link = archive.partition("#")
    return archive if "://" in archive else _existing(name).as_uri() + mark + link
