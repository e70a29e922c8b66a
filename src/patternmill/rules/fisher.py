"""Fisher's exact test, one-sided: how often chance alone puts a rule's sides together this often or more.

The p-value is the upper tail of a hypergeometric distribution. SciPy's takes up to a millisecond for each
rule and underflows where corrected thresholds lie, so the tail is summed here, and kept as a logarithm.
"""

import math

import numpy as np

from patternmill.data.arrays import Floats
from patternmill.rules.measures import Cells
from patternmill.runtime.compiler import helper, inline, kernel

_NEGLIGIBLE = 1e-17
_STIRLING_FROM = 32
_HALF_LOG_TAU = 0.5 * math.log(math.tau)
_SMALL_LOG_FACTORIALS = np.array([math.lgamma(number + 1) for number in range(_STIRLING_FROM)])


def log_p_values(cells: Cells, against: Floats | None = None) -> Floats:
    """The logarithm of each p-value.

    Given logarithms to hold them `against`, each is only made exact enough to be on the right side.
    """
    logs = np.empty(len(cells.both))
    _log_p_values(cells, np.full(len(logs), np.nan) if against is None else against, logs)
    return logs


@inline
def _log_factorial(number: float) -> float:
    if number < _STIRLING_FROM:
        return float(_SMALL_LOG_FACTORIALS[int(number)])
    inverse = 1 / number
    series = inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 * (1 / 1260 - inverse**2 / 1680)))
    return (number + 0.5) * math.log(number) - number + _HALF_LOG_TAU + series


@helper
def _log_choose(total: float, chosen: float) -> float:
    return _log_factorial(total) - _log_factorial(chosen) - _log_factorial(total - chosen)


@helper
def _log_tail(both: float, left: float, right: float, n: float, against: float) -> float:
    """The tail from a count above the mean. Its terms fall, and so do the ratios between them."""
    log_first = _log_choose(left, both) + _log_choose(n - left, right - both) - _log_choose(n, right)
    if log_first > against:
        return log_first
    total = term = 1.0
    while term > _NEGLIGIBLE * total:
        ratio = (left - both) * (right - both) / ((both + 1) * (n - left - right + both + 1))
        if total == 1 and log_first - math.log(1 - ratio) < against:  # even a geometric series stays below
            return log_first
        term *= ratio
        total += term
        both += 1
    return log_first + math.log(total)


@kernel
def _log_p_values(cells: Cells, against: Floats, logs: Floats) -> None:
    n = cells.n
    for rule in range(len(logs)):
        both, left, right = cells.both[rule], cells.antecedent[rule], cells.consequent[rule]
        if both <= max(left + right - n, 0):
            logs[rule] = 0.0
        elif both * n > left * right:
            logs[rule] = _log_tail(both, left, right, n, against[rule])
        elif against[rule] < -math.log(2):  # at or below the mean, which is within 1 of the median
            logs[rule] = -math.log(2)
        else:  # one minus the chance of more baskets that hold the antecedent alone
            logs[rule] = math.log1p(-math.exp(_log_tail(left - both + 1, left, n - right, n, math.nan)))
