"""The commands that mine: itemsets, rules, sequences and explore."""

import click

import patternmill as pm
from patternmill.cli import options
from patternmill.cli.parameters import Command, Keywords, OptionGroup, option
from patternmill.errors import OptionError

_as_rules = OptionGroup(
    "strength",
    "Rules",
    option("--rules", None, "Turn the patterns into rules. The next two options imply it."),
)
_counting = OptionGroup(
    "counting",
    "Counting",
    option("--seconds", "N", "How long to spend counting patterns. Default: 3.", type=float),
    options.itemset_kind,
    options.max_length,
)


@click.command(cls=Command)
@options.source
@options.basket_reading
@options.spelling
@options.thresholds
@options.itemset_constraints
@options.destination
@options.order
@options.engine
@options.resources
def itemsets(source: str, reading: Keywords, query: Keywords, writing: Keywords, running: Keywords) -> None:
    """Find items that occur together.

    INPUT is a file, a folder, a quoted glob, a URI, or - for standard input.

    \b
      patternmill itemsets orders.csv --basket order_id --item product --min-support 1%
    """
    from patternmill.cli.job import Job, basket_query
    from patternmill.cli.output import Output

    job, scan = Job(**running), pm.scan_baskets(source, **reading)
    output = Output(job, scan.files, **writing).of(pm.Itemsets)
    query = basket_query(query, "itemsets")
    if output.stream:
        output.write_stream(job.stream(pm.stream_itemsets, scan, query))
    else:
        output.write_sorted(job.mine(pm.mine_itemsets, scan, query))


@click.command(cls=Command)
@options.source
@options.basket_reading
@options.spelling
@options.thresholds
@options.itemset_constraints
@options.rule_strength
@options.rule_sides
@options.rule_pruning
@options.destination
@options.order
@options.measures
@options.engine
@options.resources
def rules(
    source: str,
    reading: Keywords,
    query: Keywords,
    strength: Keywords,
    sides: Keywords,
    pruning: Keywords,
    writing: Keywords,
    running: Keywords,
) -> None:
    """Find rules: baskets with these items also hold those.

    INPUT is a file, a folder, a quoted glob, a URI, or - for standard input. Rules come highest lift first.

    \b
      patternmill rules orders.csv --basket order_id --item product --min-support 1% -o rules.xlsx
    """
    from patternmill.cli.job import Job, Pruning, basket_query
    from patternmill.cli.output import Output

    if "stream" in writing and (pruning or "measures" in writing):
        raise OptionError("--stream cannot be combined with --non-redundant, --significant or --measures.")
    job, scan, prune = Job(**running), pm.scan_baskets(source, **reading), Pruning(**pruning)
    output = Output(job, scan.files, **writing).of(pm.Rules)
    query = basket_query(query, "rules", strength | sides)
    if output.stream:
        output.write_stream(job.stream(pm.stream_rules, scan, query))
    else:
        found = prune.apply(job.mine(pm.mine_rules, scan, query), job)
        output.write_sorted(found.with_measures(output.measures) if output.measures else found, "lift")


@click.command(cls=Command)
@options.source
@options.log_reading
@options.spelling
@options.thresholds
@options.sequence_constraints
@options.gaps
@_as_rules
@options.rule_strength
@options.destination
@options.order
@options.engine
@options.resources
def sequences(
    source: str,
    reading: Keywords,
    query: Keywords,
    gaps: Keywords,
    strength: Keywords,
    writing: Keywords,
    running: Keywords,
) -> None:
    """Find events that follow one another.

    INPUT is an event log or an SPMF file: a path, a folder, a quoted glob, a URI, or - for standard input.

    \b
      patternmill sequences events.csv --sequence user --time at --item page --min-support 5% --max-gap 1h
    """
    from patternmill.cli.job import Job, sequence_query
    from patternmill.cli.output import Output

    as_rules = strength.pop("rules", False) or bool(strength)
    if "stream" in writing and as_rules:
        raise OptionError("--stream cannot be combined with --rules.")
    job, scan = Job(**running), pm.scan_sequences(source, **reading)
    output = Output(job, scan.files, **writing).of(pm.SequentialRules if as_rules else pm.SequentialPatterns)
    query = sequence_query(query, gaps, strength)
    if output.stream:
        output.write_stream(job.stream(pm.stream_sequences, scan, query))
    elif as_rules:
        output.write_sorted(job.mine(pm.mine_sequences, scan, query).rules(**strength), "lift")
    else:
        output.write_sorted(job.mine(pm.mine_sequences, scan, query))


@click.command(cls=Command)
@options.source
@options.basket_reading
@options.spelling
@options.log_instead
@options.log_gaps
@_counting
@options.resources
def explore(
    source: str,
    reading: Keywords,
    log_reading: Keywords,
    gaps: Keywords,
    counting: Keywords,
    running: Keywords,
) -> None:
    """Size up the data, and see how many patterns each support gives.

    INPUT holds baskets. It is an event log if it is an SPMF file, or if an option for event logs is given.

    \b
      patternmill explore orders.csv --basket order_id --item product
      patternmill explore events.csv --sequence user --time at --item page
    """
    from patternmill.cli.either import scan_either
    from patternmill.cli.job import Job
    from patternmill.cli.output import print_lines

    job = Job(**running)
    data = job.read(scan_either(source, reading, log_reading, gaps))
    overview = pm.explore(data, **counting, **gaps, threads=job.threads, progress=job.work().progress)
    print_lines([str(overview)])
