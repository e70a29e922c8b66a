import math
import random
from dataclasses import replace

import pyarrow as pa
import pytest

import patternmill as pm
from tests.oracles.sequences import pattern_counts, patterns_in, sequential_rules
from tests.sequences.cases import letters, random_data, random_query, random_timing

TIMING = ("min_gap", "max_gap", "max_span")


def test_rules_agree_with_the_definition():
    for seed in range(250):
        plain, data = random_data(seed)
        query = random_query(seed, data)
        found, timing = (
            pm.mine_sequences(data, **query),
            {name: query[name] for name in TIMING if name in query},
        )
        rules = {row[:2]: (row.count, row.confidence, row.lift) for row in found.rules(min_confidence=0.5)}
        assert rules == sequential_rules(plain, [row.pattern for row in found], 0.5, **timing), (seed, query)


def test_holders_features_and_scores_on_other_data_agree_with_the_definition():
    for seed in range(120):
        timing = random_timing(random.Random(seed))
        found = pm.mine_sequences(random_data(seed)[1], min_count=2, **timing).sort()
        plain, data = random_data(seed + 1000)
        held = [patterns_in(sequence, **timing) for sequence in plain]
        patterns = [row.pattern for row in found]
        holders = [
            [number for number, inside in enumerate(held) if pattern in inside] for pattern in patterns
        ]
        assert found.holders(data).to_pylist() == holders, seed
        assert found.features(data).toarray().tolist() == [
            [each in inside for each in patterns] for inside in held
        ]
        assert [row.count for row in found.score(data)] == list(map(len, holders))
        counts = pattern_counts(plain, **timing)
        for rule in found.rules(0).score(data):
            assert rule.count == counts[(*rule.antecedent, rule.consequent)]
            assert (
                rule.confidence == rule.count / n
                if (n := counts[rule.antecedent])
                else math.isnan(rule.confidence)
            )


def test_holders_are_the_ids_of_the_log():
    log = pm.Sequences.from_log(pa.array(["v", "u", "v", "u", "w"]), pa.array(list("abbab")))
    found = pm.mine_sequences(log, min_count=1).sort()
    assert found.holders().to_pylist() == [["u", "v", "w"], ["u", "v"], ["v"], ["u"]]
    assert found.rules(0).sort().holders(side="antecedent").to_pylist() == [["u", "v"], ["u", "v", "w"]]


def test_a_result_without_its_data_asks_for_it():
    data = letters("abc", "abc", "c")
    assert len(replace(pm.mine_sequences(data, min_count=2), data=None).rules()) == 4
    closed = replace(pm.mine_sequences(data, min_count=2, kind="closed"), data=None)
    with pytest.raises(pm.OptionError, match=r"rules\(data="):
        closed.rules()
    with pytest.raises(pm.OptionError, match="from 3 sequences"):
        closed.rules(data=data[:2])
    assert list(closed.rules(data=data)) == [((("a",), ("b",)), ("c",), 2, 2 / 3, 1.0, 1.0)]


def test_min_lift_passes_at_equality():
    found = pm.mine_sequences(letters("ab", "ab", "c", "c"), min_count=1)
    assert (len(found.rules(min_lift=2)), len(found.rules(min_lift=2.01))) == (1, 0)
    assert found.rules().run.options["min_confidence"] == 0.5


def predicted(rules, history, **options):
    return [("".join(rule.consequent), rule.confidence) for rule in rules.predict(history, **options)]


def test_each_next_event_comes_once_with_its_best_rule():
    rules = pm.mine_sequences(letters("abc", "abc", "abd", "bd", "a"), min_count=1).rules(0)
    assert predicted(rules, ["a"]) == [("b", 3 / 4), ("c", 2 / 4), ("d", 1 / 4)]
    assert predicted(rules, ["a", "unseen", "b"]) == [("c", 2 / 3), ("d", 2 / 4)]
    assert predicted(rules, ["a", "b", "a"], top=1) == [("b", 3 / 4)]
    assert predicted(rules, []) == predicted(rules, [7]) == []


def test_predictions_keep_to_gaps_in_positions():
    rules = pm.mine_sequences(letters("ab", "ab", "xy"), min_count=1, max_gap=1).rules()
    assert predicted(rules, ["a", "x"]) == [("y", 1)]
    assert predicted(rules, ["a", "unseen"]) == []


def test_saved_results_keep_their_time_constraints(tmp_path):
    data = letters("ab", "axb", "ab")
    found = pm.mine_sequences(data, min_count=2, max_gap=1)
    for name, result in (("patterns", found), ("rules", found.rules())):
        result.write(tmp_path / f"{name}.parquet")
        assert pm.load(tmp_path / f"{name}.parquet").score(data) == result
