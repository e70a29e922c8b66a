"""The options that say how a file was saved."""

from dataclasses import dataclass

from patternmill.errors import OptionError, check_choice
from patternmill.formats.paths import FORMATS
from patternmill.runtime.options import check_whole

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Reading:
    """How to open a source. What is None is worked out from the source.

    `wanted` are the columns that the caller named, and `all_columns` says that the others are read too.
    `lines` says whether each row is a list of items,
    with no header. `sequences` says that a file of numbers holds sequences.
    """

    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool = True
    skip_rows: int = 0
    sheet: str | int | None = None
    wanted: tuple[object, ...] = ()
    all_columns: bool = False
    lines: bool | None = False
    sequences: bool = False
    #: Whether a row may end before a column that is read.
    short_rows: bool = False

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.decimal is not None and self.decimal not in (".", ","):
            raise OptionError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.header, bool):
            raise OptionError(f"header must be True or False, not {self.header!r}.")
        check_whole("skip_rows", self.skip_rows, least=0)
        if self.separator is not None:
            separator = spelt_out(self.separator, "separator")
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise OptionError(f"separator must be one ASCII character, such as ';', not {separator!r}.")
            object.__setattr__(self, "separator", separator)


def spelt_out(separator: object, option: str) -> str:
    """A separator, which a command line may give by name."""
    if not isinstance(separator, str) or not separator:
        raise OptionError(f"{option} must be text such as ';', not {separator!r}.")
    return _SEPARATOR_NAMES.get(separator, separator)
