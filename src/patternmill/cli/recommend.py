"""`patternmill recommend`: put saved rules to use."""

from typing import TYPE_CHECKING, Any

import click

import patternmill as pm
from patternmill.cli import options
from patternmill.cli.parameters import Command, Keywords, OptionGroup, names, option
from patternmill.errors import InputError, OptionError, notify, suggestion
from patternmill.runtime.wording import counted

if TYPE_CHECKING:
    from patternmill.results.base import Result

_ranking = OptionGroup(
    "ranking",
    "Ranking",
    option("--top", "N", "The most items to recommend for a basket. Default: 5.", type=int),
    option("--by", "MEASURES", "What makes a rule the best. Default: confidence,lift.", type=names),
)
_table = OptionGroup(
    "reading", "Input", option("--for source", "INPUT", "A table of baskets, in place of ITEMs.")
)


@click.command(cls=Command)
@click.argument("saved", metavar="RULES")
@click.argument("items", metavar="[ITEM]...", nargs=-1)
@_ranking
@_table
@options.basket_reading
@options.spelling
@options.destination
@options.resources
def recommend(
    saved: str,
    items: tuple[str, ...],
    ranking: Keywords,
    reading: Keywords,
    writing: Keywords,
    running: Keywords,
) -> None:
    """Recommend items from saved rules.

    RULES is a Parquet file that `rules -o` wrote, and the ITEMs are one basket. With rules from
    `sequences --rules -o`, the ITEMs are the events so far, and the likely next ones are shown.

    \b
      patternmill recommend rules.parquet milk "greek yogurt"
      patternmill recommend rules.parquet --for carts.csv --basket cart_id --item product -o offers.csv
    """
    from patternmill.cli.job import Job
    from patternmill.cli.output import Output

    source = reading.pop("source", None)
    if bool(items) == (source is not None) or (items and reading):
        raise OptionError(
            "Give either the items of one basket, or --for with a table of baskets and its options."
        )
    job, rules = Job(**running), _load_rules(saved)
    scan = None if source is None else pm.scan_baskets(source, **reading)
    output = Output(job, (saved, *(scan.files if scan else ())), **writing)
    _warn_of_unknown(items, rules)
    if isinstance(rules, pm.Rules):
        baskets = job.read(scan) if scan else list(items)
        offers = rules.recommend(baskets, **ranking, threads=job.threads, progress=job.work().progress)
        output.write_recommendations(offers)
    elif scan or "by" in ranking:
        raise OptionError("Sequential rules take one history as ITEMs, and no --for or --by.")
    else:
        likely = rules.predict(items, **ranking)
        output.write(likely, counted(len(likely), "likely next events"))


def _load_rules(saved: str) -> Any:
    rules = pm.load(saved)
    if not isinstance(rules, pm.Rules) and not isinstance(rules, pm.SequentialRules):
        raise InputError(f"{saved} holds no rules. Save some with: patternmill rules INPUT -o rules.parquet")
    return rules


def _warn_of_unknown(items: tuple[str, ...], rules: "Result") -> None:
    known = set(map(str, rules.labels.to_pylist())) if items else set()
    for item in dict.fromkeys(items):
        if item not in known:
            is_list = {part.strip() for part in item.split(",")} <= known
            hint = " Put spaces between items, not commas." if is_list else suggestion(item, known)
            notify(f"{item!r} is in no rule.{hint}")
