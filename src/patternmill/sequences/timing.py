"""The time constraints of a search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from patternmill.data.times import Gap
from patternmill.errors import OptionError

_OPTIONS = ("min_gap", "max_gap", "max_span")
#: In a run record, this marks constraints on data that had no times.
IN_POSITIONS = {"times": "positions"}


@dataclass(frozen=True)
class Timing:
    """Inclusive bounds on the time between neighbouring matched events, and from the first to the last."""

    min_gap: Gap | None = None
    max_gap: Gap | None = None
    max_span: Gap | None = None

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> "Timing":
        """From a user's keywords, or from the options of a run record."""
        timing = cls(
            **{name: Gap.parse(name, options[name]) for name in _OPTIONS if options.get(name) is not None}
        )
        least = timing.min_gap
        for most in filter(None, (timing.max_gap, timing.max_span)):
            if least and least.is_duration == most.is_duration and least.amount > most.amount:
                raise OptionError(f"min_gap ({least.shown}) is above {most.option} ({most.shown}).")
        return timing

    @property
    def gaps(self) -> list[Gap]:
        return [gap for gap in (self.min_gap, self.max_gap, self.max_span) if gap]

    @property
    def has_upper_bound(self) -> bool:
        """Without one, an earlier match can go on wherever a later one can."""
        return self.max_gap is not None or self.max_span is not None

    def __bool__(self) -> bool:
        return bool(self.gaps)

    def describe(self, time_type: pa.DataType | None) -> dict[str, Any]:
        """The options in force on data with such times. A gap of the wrong sort for them is refused."""
        for gap in self.gaps:
            gap.in_ticks(time_type)
        unit = IN_POSITIONS if self and time_type is None else {}
        return {gap.option: gap.shown for gap in self.gaps} | unit
