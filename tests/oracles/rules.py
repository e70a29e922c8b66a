from itertools import combinations


def count(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def splits(items):
    for size in range(1, len(items)):
        for antecedent in combinations(items, size):
            yield antecedent, tuple(item for item in items if item not in antecedent)


def rules(
    baskets,
    itemsets,
    min_confidence=0.5,
    min_lift=0,
    antecedent=None,
    consequent=None,
    max_consequent=99,
    top_k=None,
):
    """{(antecedent, consequent): their count together and of each} for these itemsets, in canonical order."""
    found = {}
    for items in itemsets:
        both = count(baskets, items)
        for left, right in splits(items):
            leading, following = count(baskets, left), count(baskets, right)
            if (
                both / leading >= min_confidence
                and both * len(baskets) / (leading * following) >= min_lift
                and set(left) <= set(antecedent or left)
                and set(right) <= set(consequent or right)
                and len(right) <= max_consequent
            ):
                found[left, right] = (both, leading, following)
    canonical = sorted(found, key=lambda rule: (-found[rule][0], len(rule[0] + rule[1]), rule))
    return {rule: found[rule] for rule in canonical[:top_k]}


def more_general(rule, found):
    """The confidences of the rules with the same consequent and a proper subset of the antecedent."""
    return [
        both / leading
        for (left, right), (both, leading, _) in found.items()
        if right == rule[1] and set(left) < set(rule[0])
    ]


def non_redundant(found):
    return {
        rule: counts
        for rule, counts in found.items()
        if not any(other >= counts[0] / counts[1] for other in more_general(rule, found))
    }


def recommend(ranked, basket, top):
    """[(item, rule)], from rules that are listed from the best down."""
    best = {}
    for left, right in ranked:
        if set(left) <= set(basket):
            for item in right:
                if item not in basket:
                    best.setdefault(item, (left, right))
    return list(best.items())[:top]


def stored(result):
    """A result in the form that `rules` gives, in its own order."""
    rows = list(result.with_measures("antecedent_count", "consequent_count"))
    found = {(r.antecedent, r.consequent): (r.count, r.antecedent_count, r.consequent_count) for r in rows}
    assert len(found) == len(rows), "a rule is repeated"
    return found
