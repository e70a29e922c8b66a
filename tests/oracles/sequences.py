"""Sequential patterns by their definition. A sequence is a list of (time, set of items)."""

import itertools
import math
from collections import Counter


def timed(sequences):
    """Lists of events, with their positions as times."""
    return [[(position, set(event)) for position, event in enumerate(events)] for events in sequences]


def _fits(times, min_gap=0, max_gap=math.inf, max_span=math.inf):
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    return all(min_gap <= gap <= max_gap for gap in gaps) and sum(gaps) <= max_span


def _subsets(items):
    return [part for size in range(len(items)) for part in itertools.combinations(sorted(items), size + 1)]


def patterns_in(sequence, **timing):
    return {
        pattern
        for size in range(len(sequence))
        for chosen in itertools.combinations(sequence, size + 1)
        if _fits([time for time, _ in chosen], **timing)
        for pattern in itertools.product(*(_subsets(items) for _, items in chosen))
    }


def pattern_counts(sequences, **timing):
    return Counter(pattern for sequence in sequences for pattern in patterns_in(sequence, **timing))


def length(pattern):
    return sum(map(len, pattern))


def canonical(counts):
    return sorted(counts.items(), key=lambda row: (-row[1], length(row[0]), row[0]))


def sequential_patterns(
    sequences, min_count=1, *, kind="all", top_k=None, min_length=1, max_length=math.inf, include=(),
    exclude=(), **timing,
):  # fmt: skip
    """The pairs of pattern and count, in canonical order."""
    sequences = [[(time, items - set(exclude)) for time, items in sequence] for sequence in sequences]
    counts = {pattern: n for pattern, n in pattern_counts(sequences, **timing).items() if n >= min_count}
    covered = set()
    for larger, count in counts.items() if kind != "all" else ():
        inside = patterns_in(timed([larger])[0], **({"max_gap": 1} if "max_gap" in timing else {})) - {larger}
        covered |= {smaller for smaller in inside if kind == "maximal" or counts.get(smaller) == count}
    kept = {
        pattern: count
        for pattern, count in counts.items()
        if pattern not in covered
        and min_length <= length(pattern) <= max_length
        and set(include) <= set().union(*pattern)
    }
    return canonical(kept)[:top_k]


def sequential_rules(sequences, patterns, min_confidence, **timing):
    """(antecedent, consequent) -> count, confidence and lift, for these patterns."""
    counts, n = pattern_counts(sequences, **timing), len(sequences)
    return {
        (pattern[:-1], pattern[-1]): (
            counts[pattern],
            counts[pattern] / counts[pattern[:-1]],
            counts[pattern] * n / (counts[pattern[:-1]] * counts[pattern[-1:]]),
        )
        for pattern in patterns
        if len(pattern) > 1 and counts[pattern] / counts[pattern[:-1]] >= min_confidence
    }
