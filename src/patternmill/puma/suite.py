"""Generating inputs, running the jobs on them and validating their outputs, in one call."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from patternmill.data.strings.spans import as_bytes
from patternmill.errors import InputError, check_choice
from patternmill.mapreduce import Engine, PartFiles
from patternmill.mapreduce.files import locate
from patternmill.puma import checks
from patternmill.puma.api import JOBS, Report, engine_for, generate, run_job
from patternmill.puma.centroids import model_text
from patternmill.puma.generators import GENERATORS, Ratings
from patternmill.puma.jobs.terasort import validate
from patternmill.puma.shuffle import TEXT, text_row
from patternmill.runtime.memory import parse_size
from patternmill.runtime.options import check_whole

# The kind of input for each module of jobs.
_KINDS = {
    "words": "text",
    "grep": "text",
    "histograms": "ratings",
    "clustering": "ratings",
    "terasort": "records",
}
_OWN_KINDS = {"selfjoin": "candidates", "adjlist": "graph"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "grep": {"regex": checks.REGEX},
    "termvectorperhost": {"cutoff": checks.CUTOFF},
}


class Entry(NamedTuple):
    report: Report
    valid: bool


@dataclass(frozen=True)
class SuiteReport:
    engine: str
    size: int
    seed: int
    entries: tuple[Entry, ...]

    @property
    def valid(self) -> bool:
        return all(entry.valid for entry in self.entries)

    def to_dict(self) -> dict[str, Any]:
        derived = ("bytes_per_second", "bytes_shuffled", "records_shuffled")
        jobs = [
            {**asdict(report), **{name: getattr(report, name) for name in derived}, "valid": valid}
            for report, valid in self.entries
        ]
        return {
            "engine": self.engine,
            "size": self.size,
            "seed": self.seed,
            "valid": self.valid,
            "jobs": jobs,
        }


def run_suite(
    size: int | str = "100MB",
    *,
    jobs: Iterable[str] = JOBS,
    seed: int = 0,
    folder: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> SuiteReport:
    """Run the jobs on inputs of about `size` bytes each. Only the jobs themselves are timed.

    The files go into a temporary folder, or into the new `folder`, which a cluster must be able to reach.
    Each is removed once no job needs it.
    """
    chosen = [jobs] if isinstance(jobs, str) else list(jobs)
    for job in chosen:
        check_choice("job", job, JOBS)
    engine, size, seed = engine_for(**settings), parse_size(size, "size"), check_whole("seed", seed, least=0)
    with _scratch(folder) as root:
        bench = _Bench(settings | {"engine": engine}, root, size, seed)
        entries = tuple(bench.run(job) for job in JOBS if job in chosen)
    return SuiteReport(engine.name, size, seed, entries)


@contextlib.contextmanager
def _scratch(folder: str | os.PathLike[str] | None) -> Iterator[str]:
    root = tempfile.mkdtemp(prefix="patternmill-puma-") if folder is None else os.fspath(folder).rstrip("/")
    if folder is not None:
        PartFiles(root).refuse_existing()
    try:
        yield root
    finally:
        _remove(root)


def _remove(folder: str) -> None:
    system, inner = locate(folder)
    with contextlib.suppress(OSError):
        system.delete_dir(inner)


class _Bench:
    def __init__(self, settings: dict[str, Any], root: str, size: int, seed: int) -> None:
        self._settings, self._root, self._size, self._seed = settings, root, size, seed
        self._engine: Engine = settings["engine"]
        self._made: set[str] = set()

    def run(self, job: str) -> Entry:
        kind = _OWN_KINDS.get(job) or _KINDS[JOBS[job]]
        source = "sequencecounts" if job == "rankedinvertedindex" else kind
        self._keep_only(kind, source)
        report = self._run(job, self._folder(source))
        return Entry(report, self._is_valid(job, kind))

    def _run(self, job: str, source: str) -> Report:
        self._made.add(job)
        return run_job(job, source, f"{self._root}/{job}", **self._settings, **self._options(job))

    def _options(self, job: str) -> dict[str, Any]:
        """k-means runs one round from fixed centroids, as PUMA's job does."""
        if JOBS[job] == "clustering":
            return {"centroids": self._folder("centroids")} | ({"max_rounds": 1} if job == "kmeans" else {})
        return _OPTIONS.get(job, {})

    def _folder(self, name: str) -> str:
        """Where an input or output is, made first if need be."""
        folder = f"{self._root}/{name}"
        if name not in self._made:
            self._made.add(name)
            if name in GENERATORS:
                generate(name, folder, self._size, seed=self._seed, **self._settings)
            elif name in JOBS:
                self._run(name, self._folder("text"))
            else:
                model = model_text(checks.start_model(Ratings(self._size, self._seed)))
                with PartFiles(folder, "bytes").creating(1, TEXT) as parts, parts.part(0, TEXT) as write:
                    write(text_row(as_bytes(model)))
        return folder

    def _keep_only(self, *names: str) -> None:
        for name in self._made.difference(names):
            _remove(f"{self._root}/{name}")
            self._made.remove(name)

    def _is_valid(self, job: str, kind: str) -> bool:
        if job in checks.CHECKS:
            return checks.CHECKS[job].passes(
                self._engine, GENERATORS[kind](self._size, self._seed), self._folder(job)
            )
        unsorted = validate(self._folder(kind), self._engine, ordered=False)
        try:
            return validate(self._folder(job), self._engine) == unsorted
        except InputError:
            return False
