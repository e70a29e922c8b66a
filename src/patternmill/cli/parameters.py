"""Groups of options that commands share, and the types of their values."""

import decimal
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import click

from patternmill.errors import TooManyPatterns

#: The options of one group that were given, by their Python keywords.
Keywords: TypeAlias = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Declaration: TypeAlias = tuple[list[str], dict[str, Any]]


def option(flags: str, metavar: str | None, help: str, **settings: Any) -> Declaration:
    """An option that takes a value, or with no `metavar` a flag."""
    return flags.split(), ({"metavar": metavar} if metavar else {"is_flag": True}) | {"help": help} | settings


class _GroupedOption(click.Option):
    def __init__(self, *flags: Any, group: "OptionGroup", **settings: Any) -> None:
        super().__init__(*flags, **settings)
        self.group = group


class OptionGroup:
    """Decorates a command, which then gets the options that were given as one dictionary, `parameter`.

    Options that were not given are left out, so their defaults are the library's.
    """

    def __init__(self, parameter: str, heading: str, *options: Declaration) -> None:
        self.parameter = parameter
        self.heading = heading
        self._options = options

    def __call__(self, function: Function) -> Function:
        for flags, settings in reversed(self._options):
            click.option(*flags, cls=_GroupedOption, group=self, **settings)(function)
        return function


class Command(click.Command):
    """A command whose options come in groups."""

    def invoke(self, ctx: click.Context) -> Any:
        for each in self.params:
            if isinstance(each, _GroupedOption) and each.name:
                value, keywords = ctx.params.pop(each.name), ctx.params.setdefault(each.group.parameter, {})
                if ctx.get_parameter_source(each.name) is click.core.ParameterSource.COMMANDLINE:
                    keywords[each.name] = list(value) if each.multiple else value
        try:
            return super().invoke(ctx)
        except TooManyPatterns as refusal:
            if "stream" in ctx.params.get("writing", {}) or all(
                each.name != "stream" for each in self.params
            ):
                raise
            raise TooManyPatterns(f"{refusal} With --stream, a result need not fit in memory.") from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and (record := each.get_help_record(ctx)):
                heading = each.group.heading if isinstance(each, _GroupedOption) else "Other"
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def share(text: str) -> float:
    """A fraction or a percentage. float("1.1") / 100 lies above 11 / 1000, so the decimal is divided."""
    number = text.strip().removesuffix("%")
    try:
        return float(decimal.Decimal(number) / (100 if "%" in text else 1))
    except (ArithmeticError, ValueError):
        raise ValueError(
            f"{text!r} is neither a fraction such as 0.01 nor a percentage such as 1%."
        ) from None


def names(text: str) -> list[str]:
    """Names with commas between them, as Python spells them."""
    return [name.strip().replace("-", "_") for name in text.split(",") if name.strip()]
