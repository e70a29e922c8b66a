"""The options of the mining commands. Each has the name of the Python keyword that it sets."""

import click

from patternmill.cli.parameters import OptionGroup, names, option, share

source = click.argument("source", metavar="INPUT")

_item = option("--item", "COLUMN", "The column of items.")

basket_reading = OptionGroup(
    "reading",
    "Input",
    option("--basket", "COLUMN", "The column of basket ids. Repeat it for a compound id.", multiple=True),
    _item,
    option("--layout", "NAME", "long, lists, lines, onehot or table. Most files show theirs."),
    option("--columns", "COLUMN", "For onehot and table, a column to use. Repeatable.", multiple=True),
    option("--bins", "N", "For table, the bins of a numeric column. Default: 4.", type=int),
)
_log_columns = (
    option("--sequence", "COLUMN", "The column of sequence ids. Repeat it for a compound id.", multiple=True),
    option("--time", "COLUMN", "The column of times. Without it, rows count in file order."),
)
_log_times = (
    option("--time-format", "FORMAT", "How times are spelt, such as '%d/%m/%Y %H:%M'."),
    option("--split-after", "GAP", "Start a new sequence after such a pause, such as 30min."),
)
log_reading = OptionGroup("reading", "Input", *_log_columns, _item, *_log_times)
log_instead = OptionGroup("log_reading", "Event logs", *_log_columns, *_log_times)

spelling = OptionGroup(
    "reading",
    "Input",
    option("--item-separator", "TEXT", "What separates several items in one cell."),
    option("--ignore-case", None, "Merge items that differ only in case."),
    option("--format", "NAME", "csv, tsv, parquet, jsonl, xlsx, dat or spmf. Default: by extension."),
    option("--separator", "CHAR", "What separates the cells of a row, such as ';' or tab."),
    option("--decimal", "CHAR", "The decimal mark: '.' or ','."),
    option("--encoding", "NAME", "The encoding of the text, such as cp1252."),
    option("--skip-rows", "N", "The rows above the header to skip.", type=int),
    option("--no-header header", None, "The columns have no names: call them 1, 2, ...", flag_value=False),
    option("--sheet", "NAME", "The sheet of a workbook."),
)

thresholds = OptionGroup(
    "query",
    "Thresholds (given none, the top 100 are shown)",
    option("--min-support", "SHARE", "The least share of baskets or sequences: 0.01 or 1%.", type=share),
    option("--min-count", "N", "The least number of baskets or sequences.", type=int),
    option("--top-k", "N", "Only the N most frequent.", type=int),
)

itemset_kind = option("--kind", "NAME", "all, closed, maximal or generators.")
max_length = option("--max-length", "N", "The most items in a pattern.", type=int)
_constraints = (
    option("--min-length", "N", "The fewest items in a pattern.", type=int),
    max_length,
    option("--include", "ITEM", "Only patterns with this item. Repeatable.", multiple=True),
    option("--exclude", "ITEM", "Leave this item out of the data. Repeatable.", multiple=True),
)
itemset_constraints = OptionGroup("query", "Patterns", itemset_kind, *_constraints)
sequence_constraints = OptionGroup(
    "query", "Patterns", option("--kind", "NAME", "all, closed or maximal."), *_constraints
)
_gaps = (
    option("--min-gap", "GAP", "The least time between neighbouring events: 10s, 5min, 1h, 2d or a number."),
    option("--max-gap", "GAP", "The most time between neighbouring events."),
    option("--max-span", "GAP", "The most time from the first event to the last."),
)
gaps = OptionGroup("gaps", "Patterns", *_gaps)
log_gaps = OptionGroup("gaps", "Event logs", *_gaps)

rule_strength = OptionGroup(
    "strength",
    "Rules",
    option("--min-confidence", "SHARE", "The least confidence: 0.8 or 80%. Default: 0.5.", type=share),
    option("--min-lift", "NUMBER", "The least lift.", type=float),
)
rule_sides = OptionGroup(
    "sides",
    "Rules",
    option("--antecedent", "ITEM", "An item allowed on the left. Repeatable.", multiple=True),
    option("--consequent", "ITEM", "An item allowed on the right. Repeatable.", multiple=True),
    option("--max-consequent", "N", "The most items on the right.", type=int),
)
rule_pruning = OptionGroup(
    "pruning",
    "Rules",
    option("--non-redundant", None, "Drop rules that a simpler rule matches in confidence."),
    option("--significant", None, "Drop rules that chance could explain."),
    option("--alpha", "SHARE", "The level of --significant, which it implies. Default: 0.05.", type=share),
)

destination = OptionGroup(
    "writing",
    "Output",
    option("-o --output", "FILE", "Write a .csv, .tsv, .parquet, .jsonl, .xlsx or .spmf file."),
    option("--output-format", "NAME", "One of those, or table. Default: csv, or on a terminal 100 rows."),
)
order = OptionGroup(
    "writing",
    "Output",
    option("--sort", "MEASURES", "Sort by these, highest first, such as confidence,lift.", type=names),
    option("--stream", None, "Write rows as they are found, unsorted. For results larger than memory."),
)
measures = OptionGroup(
    "writing",
    "Output",
    option("--measures", "NAMES", "More columns, such as leverage,conviction.", type=names),
)

engine = OptionGroup(
    "running",
    "Running",
    option("--engine", "NAME", "local, spark, hadoop or mongodb. It reads the input split by split."),
    option("--algorithm", "NAME", "auto, or a published one such as apriori or dspdbv."),
)
resources = OptionGroup(
    "running",
    "Running",
    option("--memory-limit", "SIZE", "Such as 2GB. Default: half of what is free."),
    option("--threads", "N", "Default: one for each core.", type=int),
    option("-q --quiet", None, "Show no progress and no summary. Warnings remain."),
)
