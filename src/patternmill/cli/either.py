"""For commands whose input may hold either baskets or an event log."""

from collections.abc import Iterable

import patternmill as pm
from patternmill.cli.parameters import Keywords
from patternmill.errors import OptionError
from patternmill.formats.paths import naming
from patternmill.formats.scan import Scan

_BASKET_KEYWORDS = {"basket", "layout", "columns", "bins"}


def scan_either(
    source: str, reading: Keywords, log_reading: Keywords, gaps: Keywords, for_baskets: Iterable[str] = ()
) -> Scan:
    """An SPMF file, or any option for event logs, means sequences. `for_baskets` then may not be given."""
    if not (log_reading or gaps or naming(source, reading.get("format")).format == "spmf"):
        return pm.scan_baskets(source, **reading)
    if unfit := [*reading.keys() & _BASKET_KEYWORDS, *for_baskets]:
        flag = f"--{min(unfit).replace('_', '-')}"
        raise OptionError(f"{flag} is for baskets, but the input is read as an event log.")
    return pm.scan_sequences(source, **reading, **log_reading)
