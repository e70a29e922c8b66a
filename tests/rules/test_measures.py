import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance

import patternmill as pm
from patternmill.rules.fisher import log_p_values
from patternmill.rules.measures import FORMULAS, Cells, measure
from tests.oracles import rules as oracle
from tests.rules.cases import random_baskets

ROWS = random_baskets(0, n=120, n_items=5) + [[0, 1, 2]] * 15


def independent_values(x, y):
    """From the two sides' columns of flags, by SciPy and scikit-learn where they have the measure."""
    from sklearn.metrics import cohen_kappa_score

    table = stats.contingency.crosstab(~x, ~y).count
    forward, backward, against = y[x].mean(), x[y].mean(), y[~x].mean()
    return {
        "antecedent_support": x.mean(),
        "consequent_support": y.mean(),
        "support": (x & y).mean(),
        "confidence": forward,
        "lift": table[0, 0] / stats.contingency.expected_freq(table)[0, 0],
        "representativity": 1,
        "leverage": np.cov(x, y, bias=True)[0, 1],
        "conviction": (~y).mean() / (~y)[x].mean(),
        "zhangs_metric": (forward - against) / max(forward, against),
        "jaccard": 1 - distance.jaccard(x, y),
        "certainty": 1 - (~y)[x].mean() / (~y).mean(),
        "kulczynski": (forward + backward) / 2,
        "cosine": 1 - distance.cosine(x * 1.0, y * 1.0),
        "all_confidence": min(forward, backward),
        "imbalance_ratio": abs((x & ~y).sum() - (y & ~x).sum()) / (x | y).sum(),
        "odds_ratio": stats.contingency.odds_ratio(table, kind="sample").statistic,
        "phi": np.corrcoef(x, y)[0, 1],
        "kappa": cohen_kappa_score(x, y),
        "added_value": forward - y.mean(),
        "chi_squared": stats.chi2_contingency(table, correction=False).statistic,
        "fisher_p": stats.fisher_exact(table, alternative="greater").pvalue,
    }


def test_each_measure_has_its_independent_value():
    rules = pm.mine_rules(ROWS, min_count=15, min_confidence=0).with_measures()
    assert len(rules) > 30
    for rule in rules:
        expected = independent_values(
            *(np.array([set(side) <= set(row) for row in ROWS]) for side in rule[:2])
        )
        assert set(expected) == set(FORMULAS)
        assert {name: getattr(rule, name) for name in expected} == pytest.approx(
            expected, rel=1e-9, abs=1e-12
        )


def cells(both, antecedent, consequent, n):
    return Cells(*np.array([[both], [antecedent], [consequent]], float), float(n))


@pytest.mark.parametrize(
    ("counts", "undefined", "infinite"),
    [
        ((3, 3, 5, 9), "", "conviction odds_ratio"),
        ((3, 3, 9, 9), "conviction certainty odds_ratio phi chi_squared", ""),
        ((3, 9, 3, 9), "zhangs_metric odds_ratio phi chi_squared", ""),
        ((9, 9, 9, 9), "conviction certainty zhangs_metric odds_ratio phi kappa chi_squared", ""),
    ],
)
def test_edge_cases(counts, undefined, infinite, recwarn):
    values = {name: measure(name, cells(*counts))[0] for name in FORMULAS}
    assert {name for name, value in values.items() if math.isnan(value)} == set(undefined.split())
    assert {name for name, value in values.items() if value == math.inf} == set(infinite.split())
    assert not recwarn


def test_no_product_of_large_counts_overflows():
    small, large = cells(3, 4, 5, 10), cells(*(count * 10**11 for count in (3, 4, 5, 10)))
    for name in set(FORMULAS) - {"chi_squared", "fisher_p"}:
        assert measure(name, large) == pytest.approx(measure(name, small))


@given(st.lists(st.integers(0, 40) | st.integers(0, 900), min_size=4, max_size=4), st.floats(-60, -0.01))
def test_fishers_p_value_is_the_exact_sum(table, against):
    both, left, right, n = table[0], table[0] + table[1], table[0] + table[2], sum(table)
    ways = sum(math.comb(left, k) * math.comb(n - left, right - k) for k in range(both, min(left, right) + 1))
    exact = Fraction(ways, math.comb(n, right))
    log_exact = math.log(exact.numerator) - math.log(exact.denominator)
    assert log_p_values(cells(both, left, right, n))[0] == pytest.approx(log_exact, abs=1e-9)
    rough = log_p_values(cells(both, left, right, n), np.array([against]))[0]
    assert (rough <= against) == (log_exact <= against)


@pytest.mark.parametrize("both", [99_000, 100_000, 100_400, 102_000])
def test_fishers_p_value_on_ten_million_baskets(both):
    expected = stats.hypergeom.sf(both - 1, 10**7, 10**6, 10**6)
    assert measure("fisher_p", cells(both, 10**6, 10**6, 10**7))[0] == pytest.approx(expected, rel=1e-6)


def test_improvement_is_over_the_set_that_it_was_asked_of():
    rules = pm.mine_rules(ROWS, min_count=5, min_confidence=0.3)
    found = oracle.stored(rules)
    expected = {
        rule: both / left - max([right / len(ROWS), *oracle.more_general(rule, found)])
        for rule, (both, left, right) in found.items()
    }
    measured = rules.with_measures("improvement")
    assert {rule[:2]: rule.improvement for rule in measured} == expected
    assert all(rule.improvement == expected[rule[:2]] for rule in measured.filter(min_length=4).sort("lift"))
    improving = {rule for rule, gain in expected.items() if gain >= 0.05}
    assert {rule[:2] for rule in rules.filter(min_improvement=0.05)} == improving
    assert [expected[rule[:2]] for rule in rules.sort("improvement")] == sorted(
        expected.values(), reverse=True
    )


def test_measures_are_added_as_columns_once():
    rules = pm.mine_rules(ROWS, 0.2).with_measures("phi", "lift").with_measures(["kappa", "phi"])
    assert rules.sort("cosine").head(3).to_pandas().columns.tolist()[5:] == ["lift", "phi", "kappa"]
    with pytest.raises(pm.OptionError, match="Did you mean 'conviction'"):
        rules.with_measures("convicton")
