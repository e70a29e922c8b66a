from collections import Counter, defaultdict
from itertools import combinations


def subset_counts(baskets):
    """The count of every non-empty subset of any basket, keyed by its sorted tuple."""
    return Counter(
        subset
        for basket in baskets
        for length in range(1, len(set(basket)) + 1)
        for subset in combinations(sorted(set(basket)), length)
    )


def itemsets(
    baskets, min_count=1, kind="all", min_length=1, max_length=99, include=(), exclude=(), top_k=None
):
    """{items: count}, in canonical order."""
    counts = subset_counts([set(basket) - set(exclude) for basket in baskets])
    frequent = {items: count for items, count in counts.items() if count >= min_count}
    counts[()] = len(baskets)

    # Counts only fall as a set grows, so the sets one item away decide for all others.
    above, below = defaultdict(list), defaultdict(list)
    for items, count in frequent.items():
        for subset in combinations(items, len(items) - 1):
            above[subset].append(count)
            below[items].append(counts[subset])

    def is_of_kind(items, count):
        if kind == "maximal":
            return not above[items]
        return kind == "all" or count not in (above if kind == "closed" else below)[items]

    chosen = [
        (items, count)
        for items, count in frequent.items()
        if min_length <= len(items) <= max_length and set(include) <= set(items) and is_of_kind(items, count)
    ]
    return dict(sorted(chosen, key=lambda row: (-row[1], len(row[0]), row[0]))[:top_k])
