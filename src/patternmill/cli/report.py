"""`patternmill report`: mine, and write the page."""

from pathlib import PurePath

import click

import patternmill as pm
from patternmill.cli import options
from patternmill.cli.parameters import Command, Keywords
from patternmill.errors import OptionError


@click.command(cls=Command)
@options.source
@options.basket_reading
@options.spelling
@options.log_instead
@options.log_gaps
@options.thresholds
@options.itemset_constraints
@options.rule_strength
@options.rule_sides
@options.rule_pruning
@options.resources
@click.option("-o", "--output", metavar="FILE", default="report.html", help="The page. Default: report.html.")
@click.option("--title", metavar="TEXT", help="The heading of the page. Default: the input's name.")
def report(
    source: str,
    reading: Keywords,
    log_reading: Keywords,
    gaps: Keywords,
    query: Keywords,
    strength: Keywords,
    sides: Keywords,
    pruning: Keywords,
    running: Keywords,
    output: str,
    title: str | None,
) -> None:
    """Write one HTML page of charts and rules that works offline.

    INPUT holds baskets. It is an event log if it is an SPMF file, or if an option for event logs is given.

    \b
      patternmill report orders.csv --basket order_id --item product --min-support 1%
      patternmill report events.csv --sequence user --time at --item page --min-support 5%
    """
    from patternmill.cli.either import scan_either
    from patternmill.cli.job import Job, Pruning, basket_query, sequence_query
    from patternmill.cli.output import found
    from patternmill.formats.output import check_target
    from patternmill.formats.paths import shown
    from patternmill.formats.scan import SequenceScan
    from patternmill.report.page import write_report

    if not output.lower().endswith((".html", ".htm")):
        raise OptionError(f"A report is a web page, so end its name with .html, unlike {shown(output)}.")
    job, prune = Job(**running), Pruning(**pruning)
    scan = scan_either(source, reading, log_reading, gaps, sides | pruning)
    check_target(output, scan.files)
    if isinstance(scan, SequenceScan):
        patterns = job.mine(pm.mine_sequences, scan, sequence_query(query, gaps, strength))
        results = [patterns, patterns.rules(**strength)]
    else:
        results = [
            prune.apply(job.mine(pm.mine_rules, scan, basket_query(query, "rules", strength | sides)), job)
        ]
    write_report(results, output, title=title or PurePath(shown(source)).name)
    job.tell(f"Wrote a report on {found(results[-1], len(results[-1]))} to {shown(output)}.")
