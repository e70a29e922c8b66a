"""Sizes in bytes, and how much memory a job may take."""

import functools
import re
import time
from pathlib import Path

from patternmill.errors import OptionError

_LOOKS_A_SECOND = 4
_UNITS = ("", "K", "M", "G", "T")
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([KMGT]?)(I?)B?\s*")
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def parse_size(size: int | str, option: str = "memory_limit") -> int:
    """Bytes in a number, or in text such as "1GB" (10^9) or "512MiB"."""
    match = _SIZE.fullmatch(str(size).upper())
    count = int(float(match[1]) * (1024 if match[3] else 1000) ** _UNITS.index(match[2])) if match else 0
    if count <= 0:
        raise OptionError(f"{option} must be a number of bytes or a size such as '2GB', not {size!r}.")
    return count


def format_size(count: float) -> str:
    for unit in _UNITS:
        if count < 999.5 or unit == _UNITS[-1]:
            break
        count /= 1000
    return f"{count:.3g} {unit}B"


def default_memory_limit() -> int:
    """A quarter of what the machine, the container and the process's own limits have left.

    The rest is room to use a result: sorting one holds it about three times over.
    """
    return _quarter_of_room(int(time.monotonic() * _LOOKS_A_SECOND))


@functools.lru_cache(maxsize=1)
def _quarter_of_room(moment: int) -> int:
    """Looking costs as much as a small search, so calls in one moment share a look."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for file in map(Path, _CONTAINER_LIMITS):
        if file.exists() and (limit := file.read_text().strip()).isdigit():
            room.append(int(limit) - used.rss)
    if psutil.LINUX:
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(cap - taken)
    return max(int(min(room)) // 4, 1)
