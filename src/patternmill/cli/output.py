"""Where a command's rows go: a table on a terminal, CSV in a pipe, or a file."""

import io
import itertools
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from patternmill.cli.job import Job
from patternmill.errors import OptionError, check_choice
from patternmill.formats.paths import is_mongodb, shown
from patternmill.formats.writers import WRITTEN_FORMATS, check_output
from patternmill.mapreduce.tables import empty_table
from patternmill.results.base import Result
from patternmill.results.display import cells_of, option_text, options_in_force, table_lines, terminal_width
from patternmill.results.store import LocalStore
from patternmill.results.stream import ResultStream
from patternmill.runtime.record import RunRecord
from patternmill.runtime.wording import counted

if TYPE_CHECKING:
    from patternmill.rules.recommendations import Recommendations

# More would scroll the best rows off the screen.
_TERMINAL_ROWS = 100


@dataclass(frozen=True)
class Output:
    """It refuses a target that cannot be written when it is made, before any mining."""

    job: Job
    inputs: tuple[str, ...]
    output: str = "-"
    output_format: str | None = None
    sort: list[str] = field(default_factory=list)
    stream: bool = False
    measures: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.stream and self.sort:
            raise OptionError("--stream writes rows as they are found, so it cannot --sort them.")
        if self.output_format is not None:
            check_choice("output format", self.output_format, (*WRITTEN_FORMATS, "table"))
        if self.to_file and self.output_format == "table":
            raise OptionError("A table is for standard output. To keep one, redirect it with >.")
        if self.output_format in ("parquet", "xlsx") and not self.to_file and sys.stdout.isatty():
            raise OptionError(f"A terminal cannot show {self.output_format}. Name a file with -o.")
        if not self.as_table:
            check_output(self.target, self.output_format, self.inputs)

    def of(self, kind: type[Result]) -> Self:
        """Refuse measures that this kind of result lacks."""
        blank = kind(LocalStore(empty_table(kind.schema)), pa.nulls(0), 0, RunRecord("", "", {}))
        for name in self.sort + ([] if self.measures == ["all"] else self.measures):
            check_choice("measure", name, blank.known_measures)
        return self

    @property
    def to_file(self) -> bool:
        return self.output != "-"

    @property
    def as_table(self) -> bool:
        default = "table" if not self.to_file and sys.stdout.isatty() else None
        return (self.output_format or default) == "table"

    @property
    def target(self) -> Any:
        return self.output if self.to_file else sys.stdout.buffer

    def write_sorted(self, result: Result, *by: str) -> None:
        """`by` comes after the measures of --sort, and before the canonical order."""
        self.write(self.job.work().run(lambda: result.sort(*self.sort, *by), "Sorting"))
        if not len(result):
            self.job.tell("Lower thresholds find more. --top-k in place of a support finds the commonest.")

    def write(self, result: Result, what: str | None = None) -> None:
        """`what` is what the rows are, for the last line."""
        count = len(result)
        if not self.as_table:
            self._save(result)
        elif count:
            on_screen = result if self.output_format else result.head(_TERMINAL_ROWS)
            print_lines(table_lines(result, cells_of(on_screen), terminal_width()))
            if rest := count - len(on_screen):
                print_lines([f"… and {rest:,} more. For all rows, add -o FILE or --output-format table."])
        self._conclude(what or found(result, count))

    def write_recommendations(self, offers: "Recommendations") -> None:
        if not self.as_table:
            offers.write(self.target, format=self.output_format, inputs=self.inputs)
        elif len(offers):
            print_lines(offers.lines(terminal_width()))
        self._conclude(counted(len(offers), "recommendations"))

    def write_stream(self, stream: ResultStream[Any]) -> None:
        if self.as_table:
            rows = itertools.chain.from_iterable(map(cells_of, stream))
            print_lines(table_lines(stream.blank, rows, terminal_width()))
        else:
            self._save(stream)
        self._conclude(f"all {stream.blank.noun} {_thresholds(stream.blank)}")

    def _conclude(self, what: str) -> None:
        sys.stdout.flush()
        self.job.tell(f"Wrote {what} to {shown(self.output)}." if self.to_file else f"Found {what}.")

    def _save(self, rows: Result | ResultStream[Any]) -> None:
        if is_mongodb(self.output):
            rows.write(self.output)
        else:
            work = self.job.work()
            running = {"threads": work.threads, "progress": work.progress}
            rows.write(self.target, format=self.output_format, inputs=self.inputs, **running)


def found(result: Result, count: int) -> str:
    """Such as: 12 rules (min-count 30, min-confidence 0.5)."""
    return f"{counted(count, result.noun)} {_thresholds(result)}"


def _thresholds(result: Result) -> str:
    options = (
        f"{name.replace('_', '-')} {option_text(value)}" for name, value in options_in_force(result).items()
    )
    return f"({', '.join(options)})"


def print_lines(lines: Iterable[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has every letter
    sys.stdout.writelines(f"{line}\n" for line in lines)
