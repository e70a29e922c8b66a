import pytest
from rich.cells import cell_len

import patternmill as pm
from patternmill.results.display import number_text, side_text, text_table
from patternmill.results.store import LocalStore


def test_a_result_says_what_was_mined_and_with_which_thresholds():
    rules = pm.mine_rules([["a", "b"], ["a", "b"], ["a"], ["c"]], min_count=2).sort("confidence")
    assert repr(rules).splitlines() == [
        "2 rules from 4 baskets (min_count=2, min_confidence=0.5)",
        "antecedent  consequent  count  support  confidence    lift",
        "──────────  ──────────  ─────  ───────  ──────────  ──────",
        "b           a               2   0.5000      1.0000  1.3333",
        "a           b               2   0.5000      0.6667  1.3333",
    ]


def test_an_empty_result_is_one_line():
    assert (
        repr(pm.mine_sequences([["a"]], min_count=2)) == "0 sequential patterns from 1 sequence (min_count=2)"
    )


def test_only_the_head_is_fetched():
    class Distant(LocalStore):
        collect = parts = None

    itemsets = pm.mine_itemsets([range(11)], min_count=1)
    distant = pm.Itemsets(Distant(itemsets.store.collect()), itemsets.labels, 1, itemsets.run)
    assert repr(distant).splitlines()[13:] == ["… and 2,037 more"]
    assert distant._repr_html_().count("<tr>") == 11


def test_labels_are_never_markup_or_control_codes():
    label = "<img src=x>\x1b[31m\n"
    itemsets = pm.mine_itemsets([[label]], min_count=1, include=label)
    assert "<img src=x>\\x1b[31m\\n" in repr(itemsets)
    assert "\x1b" not in repr(itemsets)
    assert "<img" not in itemsets._repr_html_()
    assert "&lt;img src=x&gt;" in itemsets._repr_html_()


@pytest.mark.parametrize(
    ("side", "text"),
    [(("a", "b"), "a, b"), (("a, b",), '"a, b"'), ((("a",), ("b", "c")), "a → {b, c}"), ((0, 7), "0, 7")],
)
def test_sides(side, text):
    assert side_text(side) == text


def test_small_and_undefined_numbers_stay_readable():
    values = [1234, 0.5, 0.00002, float("inf"), float("nan")]
    assert list(map(number_text, values)) == ["1,234", "0.5000", "2.00e-05", "inf", "nan"]


def test_long_and_wide_text_wraps_and_keeps_the_numbers_in_line():
    rows = [["牛乳, パン", "1"], [", ".join(["bread"] * 12), "22"]]
    lines = list(text_table(["items", "count"], rows, 1, 30))
    assert "".join(lines).count("bread") == 12
    assert [cell_len(line) for line in lines[:4]] == [30] * 4
    assert max(map(cell_len, lines)) == 30
