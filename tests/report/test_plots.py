import collections
import itertools

import numpy as np
import pytest

import patternmill as pm
from patternmill.report.chart import NARROW, WIDE, percent, top_rows
from patternmill.report.network import rule_network
from patternmill.report.sentences import sentence
from tests.cli.shell import EXAMPLES

BASKETS = [["a", "b", "c"], ["a", "b"], ["a", "b"], ["a"], ["d"]]
VISITS = [["a", ["b", "c"], "d"], ["a", ["b", "c"]], ["a", "e"], ["e"], []]


@pytest.fixture(scope="module")
def rules():
    return pm.mine_rules(pm.read_baskets(EXAMPLES / "orders.csv", basket="order_id", item="product"), 0.01)


def test_the_scatter_plot_shows_the_top_rules_and_says_so(rules):
    figure, best = rules.plot(top=30), list(rules.sort("lift").head(30))
    points = figure.data[0]
    assert list(zip(points.x, points.y, points.marker.color, strict=True)) == [
        (rule.support, rule.confidence, rule.lift) for rule in reversed(best)
    ]
    assert f"The 30 of {len(rules)} rules" in figure.layout.title.subtitle.text.replace("<br>", " ")


def test_top_rows_break_ties_as_a_full_sort_does():
    itemsets = pm.mine_itemsets([range(8), range(3)], min_count=1)
    assert top_rows(itemsets, 20) == list(itemsets.sort().head(20))


def test_bars_are_the_commonest_patterns():
    bars, names = pm.mine_itemsets(BASKETS, min_count=2).plot().data
    assert [(name.strip(), count) for name, count in zip(names.text, bars.x, strict=True)] == [
        ("a", 4),
        ("b", 3),
        ("a, b", 3),
    ]


def test_arrows_lead_from_antecedents_to_consequents():
    *arrows, _, nodes = (
        pm.mine_rules(BASKETS, min_count=1, min_confidence=1, max_length=2).plot("network").data
    )
    names = dict(zip(zip(nodes.x, nodes.y, strict=True), nodes.text, strict=True))
    drawn = {"".join(names[end] for end in zip(arrow.x, arrow.y, strict=True)) for arrow in arrows}
    assert drawn == {"ba", "ca", "cb"}


@pytest.mark.parametrize("width", [WIDE, NARROW])
def test_the_network_keeps_its_items_apart_and_inside(rules, width):
    nodes = rule_network(rules, width=width).traces[-1]
    places = np.column_stack([nodes["x"], nodes["y"]])
    assert len(places) > 15
    assert ((places[:, 0] > 0) & (places[:, 0] < width)).all()
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(places, 2)) > 25


def test_the_flow_counts_each_step_of_each_sequence():
    diagram = pm.mine_sequences(VISITS, min_count=2).plot("flow", top=1).data[0]
    flows = collections.Counter()
    for source, target, count in zip(
        diagram.link.source, diagram.link.target, diagram.link.value, strict=True
    ):
        flows[diagram.node.label[source], diagram.node.label[target]] += count
    assert flows == {
        ("a", "{b, c}"): 2,
        ("a", "(other)"): 1,
        ("(other)", "(end)"): 2,
        ("{b, c}", "d"): 1,
        ("{b, c}", "(end)"): 1,
        ("d", "(end)"): 1,
    }


@pytest.mark.parametrize("min_count", [1, 9])
def test_every_kind_of_result_plots_also_when_empty(min_count):
    itemsets, patterns = (
        pm.mine_itemsets(BASKETS, min_count=min_count),
        pm.mine_sequences(VISITS, min_count=min_count),
    )
    kinds = [
        (itemsets, ["bars"]),
        (itemsets.rules(), ["scatter", "network"]),
        (patterns, ["bars", "flow"]),
        (patterns.rules(), ["scatter", "network", "flow"]),
    ]
    for result, names in kinds:
        assert all(result.plot(name).layout.title.text for name in names)


def test_a_plot_that_a_result_lacks_is_refused():
    with pytest.raises(pm.OptionError, match="Choose from: bars"):
        pm.mine_itemsets(BASKETS, min_count=1).plot("network")


def test_sentences():
    def first(result):
        return sentence(result, next(iter(result.sort())))

    patterns = pm.mine_sequences(VISITS, min_count=2, min_length=3)
    assert first(pm.mine_itemsets(BASKETS, min_count=1, min_length=3)) == "1 basket (20.0%) holds a, b and c."
    assert first(pm.mine_rules(BASKETS, min_count=3)) == (
        "Of 4 baskets with a, 3 (75.0%) also hold b, against 60.0% of all baskets."
    )
    assert first(patterns) == "2 sequences (40.0%) hold a, then b and c."
    assert first(patterns.rules()) == (
        "Of 3 sequences with a, 2 (66.7%) later reach b and c, against 40.0% of all sequences."
    )


def test_only_all_is_100_percent_and_only_none_is_0():
    assert list(map(percent, [1, 0.99999, 0.000012, 0])) == ["100%", "99.9%", "0.0012%", "0%"]
