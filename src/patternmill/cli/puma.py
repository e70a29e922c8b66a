"""`patternmill puma`: the PUMA jobs, their generators and the suite."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from patternmill import puma as library
from patternmill.cli import options
from patternmill.cli.messages import say
from patternmill.cli.parameters import Command, Keywords, OptionGroup, names, option
from patternmill.runtime.memory import format_size

if TYPE_CHECKING:
    from patternmill.puma import SuiteReport

_engine = OptionGroup(
    "running",
    "Running",
    option("--engine", "NAME", "local, spark or hadoop. Default: local."),
    option("-m --maps", "N", "The number of map tasks. With 1, or by default, the engine chooses.", type=int),
    option("-r --reducers", "N", "The number of reducers, and so of part files.", type=int),
)
_seed = OptionGroup(
    "own", "Data", option("--seed", "N", "Another seed gives other data. Default: 0.", type=int)
)
_input, _output = click.argument("source", metavar="INPUT"), click.argument("output", metavar="OUTPUT")

_centroids = "--centroids", "FILE"
_KMEANS_OPTIONS = (
    option("-k --k", "N", "The number of clusters. Default: 16.", type=int),
    option("--seed", "N", "Chooses the movies to start from. Default: 0.", type=int),
    option(*_centroids, "A model to start from instead."),
    option(
        "--threshold",
        "NUMBER",
        "Stop once similarities change by less on average. Default: 0.01.",
        type=float,
    ),
    option("--max-rounds", "N", "Stop after so many rounds. Default: 10.", type=int),
)
_PLAIN_JOBS: dict[str, tuple[Any, ...]] = {
    "wordcount": ("Count each word.",),
    "invertedindex": ("List the files that hold each word.",),
    "termvectorperhost": (
        "List each file's most frequent words.",
        option("--cutoff", "N", "The least count of a listed word. Default: 10.", type=int),
    ),
    "sequencecounts": ("Count each run of three words, by file.",),
    "rankedinvertedindex": ("Rank the files for each run of words, from the output of sequencecounts.",),
    "selfjoin": (
        "Join lists that differ only in their last field.",
        option("--all-pairs", None, "Pair all last fields, not only neighbours."),
    ),
    "adjlist": ("List each vertex's in- and out-neighbours.",),
    "histogram_ratings": ("Count the reviews with each rating.",),
    "histogram_movies": ("Count movies by their mean rating.",),
    "classification": (
        "Assign each movie to the most similar centroid.",
        option(*_centroids, "A model file, or the output folder of kmeans.", required=True),
    ),
    "kmeans": ("Cluster movies by their ratings.", *_KMEANS_OPTIONS),
    "kmeans_itertxt_hr": ("The same as kmeans, under its name in PUMA.", *_KMEANS_OPTIONS),
}


@click.group()
def puma() -> None:
    """Run the PUMA MapReduce benchmarks.

    \b
    Start with:
      patternmill puma suite --size 100MB
      patternmill puma wordcount -r 4 books/ counts/

    INPUT is a file, a folder or a pattern. OUTPUT is a new folder, which gets part files and _SUCCESS.
    """


def _command(name: str | None = None, **settings: Any) -> Callable[[Callable[..., None]], click.Command]:
    return lambda function: puma.command(name, cls=Command, **settings)(_engine(options.resources(function)))


def _settings(running: Keywords) -> Keywords:
    """The options for running, as the library takes them."""
    settings = dict(running)
    return settings | {"progress": False} if settings.pop("quiet", False) else settings


def _tell(running: Keywords, message: str) -> None:
    if "quiet" not in running:
        say(message)


def _run(job: str, source: str, output: str, running: Keywords, own: Keywords) -> None:
    report = library.run_job(job, source, output, **_settings(running), **own)
    sizes = map(format_size, (report.input_bytes, report.bytes_shuffled, report.output_bytes))
    _tell(
        running,
        "{}: read {}, shuffled {} and wrote {} in {:.2f} s.".format(report.job, *sizes, report.seconds),
    )


def _add_job(job: str, summary: str, *own_options: Any) -> None:
    @_command(job, help=summary)
    @_input
    @_output
    @OptionGroup("own", "Job", *own_options)
    def run(source: str, output: str, running: Keywords, own: Keywords | None = None) -> None:
        _run(job, source, output, running, own or {})


for _job, _declaration in _PLAIN_JOBS.items():
    _add_job(_job, *_declaration)


@_command()
@_input
@_output
@click.argument("words", nargs=-1, required=True, metavar="[REDUCES] REGEX [GROUP]")
def grep(source: str, output: str, words: tuple[str, ...], running: Keywords) -> None:
    """Count the matches of a regular expression, or of one of its groups.

    Without -r, a number before another word is REDUCES. Put -- before a REGEX that starts with a dash.
    """
    if len(words) > 1 and words[0].isdecimal() and "reducers" not in running:
        running["reducers"], words = int(words[0]), words[1:]
    regex, *group = words
    if len(group) > 1 or not all(map(str.isdecimal, group)):
        raise click.UsageError(f"Only the number of a group can follow REGEX, not {' '.join(group)!r}.")
    _run("grep", source, output, running, {"regex": regex, "group": int(group[0]) if group else 0})


@_command()
@_input
@_output
@click.argument("reduces", type=int, required=False)
def terasort(source: str, output: str, reduces: int | None, running: Keywords) -> None:
    """Sort records of 100 bytes by their first 10."""
    if reduces is not None and running.setdefault("reducers", reduces) != reduces:
        raise click.UsageError("REDUCES and -r differ. Give one of them.")
    _run("terasort", source, output, running, {})


@_command()
@click.argument("records", type=int)
@_output
@_seed
def teragen(records: int, output: str, running: Keywords, own: Keywords) -> None:
    """Write so many records for terasort. They are those of Hadoop's TeraGen."""
    _tell(
        running,
        f"Wrote {format_size(library.teragen(records, output, **own, **_settings(running)))} to {output}.",
    )


@_command()
@_input
def teravalidate(source: str, running: Keywords) -> None:
    """Check that records are sorted, and print their number and checksum."""
    records, checksum = library.teravalidate(source, **_settings(running))
    click.echo(f"records\t{records}\nchecksum\t{checksum:x}")


@_command()
@click.argument("kind", metavar="KIND")
@_output
@OptionGroup("own", "Data", option("--size", "SIZE", "About how much to write, such as 1GB.", required=True))
@_seed
def generate(kind: str, output: str, running: Keywords, own: Keywords) -> None:
    """Write input for the jobs: text, candidates, graph, ratings or records."""
    _tell(
        running,
        f"Wrote {format_size(library.generate(kind, output, **own, **_settings(running)))} to {output}.",
    )


@_command()
@OptionGroup(
    "own",
    "Data",
    option("--size", "SIZE", "Of each input. Default: 100MB."),
    option("--jobs", "NAMES", "Only these jobs, such as wordcount,terasort.", type=names),
    option(
        "--folder", "FOLDER", "A new folder for the files, such as hdfs:///tmp/puma. It is removed after."
    ),
)
@_seed
@click.option(
    "--json",
    "json_file",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True),
    metavar="FILE",
    help="Also write JSON. With -, print it in place of the table.",
)
def suite(json_file: str | None, running: Keywords, own: Keywords) -> None:
    """Generate inputs, then run and validate all thirteen jobs."""
    report = library.run_suite(**own, **_settings(running))
    if json_file != "-":
        _print_table(report)
    if json_file:
        with click.open_file(json_file, "w") as sink:
            click.echo(json.dumps(report.to_dict(), indent=2), sink)
    if wrong := [entry.report.job for entry in report.entries if not entry.valid]:
        raise click.ClickException(f"Wrong output from {', '.join(wrong)}.")


def _print_table(suite: "SuiteReport") -> None:
    from patternmill.results.display import terminal_width, text_table

    header = ["job", "input", "seconds", "MB/s", "shuffled", "records shuffled", "output", "valid"]
    rows = [
        [
            report.job,
            format_size(report.input_bytes),
            f"{report.seconds:.2f}",
            f"{report.bytes_per_second / 1e6:,.1f}",
            format_size(report.bytes_shuffled),
            f"{report.records_shuffled:,}",
            format_size(report.output_bytes),
            "yes" if valid else "NO",
        ]
        for report, valid in suite.entries
    ]
    click.echo("\n".join(text_table(header, rows, 1, max(terminal_width(), 100))))
