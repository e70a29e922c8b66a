"""`patternmill generate`: synthetic data of any size."""

import sys
from typing import TYPE_CHECKING

import click

from patternmill.cli.parameters import Command, Keywords, OptionGroup, option

if TYPE_CHECKING:
    from patternmill.data.generators import Quest

_baskets = OptionGroup(
    "shape",
    "Data (the defaults give T10I4D100K)",
    option("--count", "D", "The number of baskets. Default: 100000.", type=int),
    option("--length", "T", "The mean number of items in a basket. Default: 10.", type=float),
    option("--pattern-length", "I", "The mean number of items in a planted itemset. Default: 4.", type=float),
    option("--items", "N", "The number of distinct items. Default: 1000.", type=int),
    option("--patterns", "L", "The number of planted itemsets. Default: 2000.", type=int),
)
_sequences = OptionGroup(
    "shape",
    "Data (the defaults give C10-T2.5-S4-I1.25)",
    option("--count", "D", "The number of sequences. Default: 100000.", type=int),
    option("--length", "C", "The mean number of events in a sequence. Default: 10.", type=float),
    option("--event-length", "T", "The mean number of items in an event. Default: 2.5.", type=float),
    option(
        "--pattern-length", "S", "The mean number of events in a planted pattern. Default: 4.", type=float
    ),
    option("--pattern-event-length", "I", "The mean number of items in those. Default: 1.25.", type=float),
    option("--items", "N", "The number of distinct items. Default: 10000.", type=int),
    option("--patterns", "NS", "The number of planted patterns. Default: 5000.", type=int),
)
_seed = OptionGroup("shape", "Other", option("--seed", "N", "The same seed gives the same data.", type=int))
_output = click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="Write a file: .csv, .tsv, .parquet, .jsonl, or as on standard output .dat (baskets) or .spmf.",
)


@click.group()
def generate() -> None:
    """Make synthetic baskets or sequences, as IBM Quest does."""


@generate.command(cls=Command)
@_baskets
@_seed
@_output
def baskets(shape: Keywords, output: str) -> None:
    """Make baskets with planted itemsets."""
    from patternmill.data.generators import QuestBaskets

    _write(QuestBaskets(**shape), output)


@generate.command(cls=Command)
@_sequences
@_seed
@_output
def sequences(shape: Keywords, output: str) -> None:
    """Make sequences with planted patterns."""
    from patternmill.data.generators import QuestSequences

    _write(QuestSequences(**shape), output)


def _write(quest: "Quest", output: str) -> None:
    from patternmill.formats.generated import write_generated, write_text
    from patternmill.runtime.work import Work

    if output == "-":
        write_text(quest, sys.stdout.buffer, Work(progress=False if sys.stdout.isatty() else None))
    else:
        write_generated(quest, output, Work())
