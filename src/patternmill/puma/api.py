"""Running a PUMA job, and making its input."""

import importlib
import inspect
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from patternmill.errors import OptionError, check_choice, check_keywords
from patternmill.mapreduce import Engine, Numbers, PartFiles, resolve_engine
from patternmill.mapreduce.files import Paths, list_files
from patternmill.puma.generators import GENERATORS, writing
from patternmill.puma.jobs.terasort import Validation, validate
from patternmill.puma.records import RECORD_BYTES
from patternmill.puma.run import Run
from patternmill.runtime.memory import parse_size
from patternmill.runtime.options import check_whole, refuses_unknown_keywords
from patternmill.runtime.record import Round
from patternmill.runtime.work import Work

#: Each job, and the module in `jobs` that holds the function of its name.
JOBS = {
    "wordcount": "words",
    "invertedindex": "words",
    "termvectorperhost": "words",
    "sequencecounts": "words",
    "rankedinvertedindex": "words",
    "grep": "grep",
    "selfjoin": "lists",
    "adjlist": "lists",
    "histogram_ratings": "histograms",
    "histogram_movies": "histograms",
    "classification": "clustering",
    "kmeans": "clustering",
    "terasort": "terasort",
}
_ALIASES = {"kmeans_itertxt_hr": "kmeans"}
_SETTINGS = ("engine", "maps", "reducers", "threads", "memory_limit", "progress")


@dataclass(frozen=True)
class Report:
    """How a job went. `seconds` runs from its first look at the input to `_SUCCESS`."""

    job: str
    engine: str
    seconds: float
    input_bytes: int
    output_bytes: int
    rounds: tuple[Round, ...]

    @property
    def bytes_per_second(self) -> float:
        return self.input_bytes / self.seconds

    @property
    def bytes_shuffled(self) -> int:
        return sum(step.bytes_shuffled for step in self.rounds)

    @property
    def records_shuffled(self) -> int:
        return sum(step.records_shuffled for step in self.rounds)


@refuses_unknown_keywords
def engine_for(
    engine: str | Engine | None = None,
    maps: int | None = None,
    reducers: int | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
) -> Engine:
    """The engine for one call. As in PUMA, one map means as many as the engine chooses."""
    bound = resolve_engine(engine, None, Work(threads, memory_limit, progress))
    if maps is not None and check_whole("maps", maps) > 1:
        bound.splits = int(maps)
    if reducers is not None:
        bound.reducers = check_whole("reducers", reducers)
    return bound


def run_job(job: str, input: Paths, output: str | os.PathLike[str], **options: Any) -> Report:
    """Run a job on files, folders or patterns, and write part files into the new folder `output`.

    `options` are the job's own, and `engine`, `maps`, `reducers`, `threads`, `memory_limit` and `progress`.
    """
    check_choice("job", job, JOBS | _ALIASES)
    job = _ALIASES.get(job, job)
    function: Callable[..., None] = getattr(importlib.import_module(f"{__package__}.jobs.{JOBS[job]}"), job)
    own = list(inspect.signature(function).parameters.values())[1:]
    check_keywords(options, [*(option.name for option in own), *_SETTINGS])
    for option in own:
        if option.default is option.empty and options.get(option.name) is None:
            raise OptionError(f"{job} needs the option {option.name!r}.")
    engine = engine_for(**{name: options.pop(name) for name in _SETTINGS if name in options})
    started = time.perf_counter()
    files = list_files(input)
    run = Run(engine, [file.path for file in files], output)
    function(run, **options)
    sizes = sum(file.size for file in files), _size_of(output)
    return Report(job, engine.name, time.perf_counter() - started, *sizes, tuple(run.rounds))


def generate(
    kind: str, output: str | os.PathLike[str], size: int | str, *, seed: int = 0, **settings: Any
) -> int:
    """Write about `size` bytes of text, candidates, graph, ratings or records, and return how many exactly.

    The files depend on `kind`, `size` and `seed` alone.
    """
    check_choice("kind", kind, GENERATORS)
    generator = GENERATORS[kind](parse_size(size, "size"), check_whole("seed", seed, least=0))
    engine_for(**settings).run(writing(generator), Numbers(generator.parts), into=PartFiles(output, "bytes"))
    return _size_of(output)


def teragen(records: int, output: str | os.PathLike[str], *, seed: int = 0, **settings: Any) -> int:
    """Write so many records. With seed 0 they are those of Hadoop's TeraGen."""
    return generate("records", output, check_whole("records", records) * RECORD_BYTES, seed=seed, **settings)


def teravalidate(input: Paths, **settings: Any) -> Validation:
    """The number and checksum of sorted records. An InputError names the first one that is out of order."""
    return validate(input, engine_for(**settings))


def _size_of(folder: str | os.PathLike[str]) -> int:
    return sum(file.size for file in list_files(folder))
