from pathlib import Path

import pytest

from tests.cli.shell import EVENTS, ORDERS, run


@pytest.fixture
def saved_rules():
    Path("b.csv").write_text("id,item\n1,tea\n1,jam\n2,tea\n2,jam\n2,bun\n3,tea\n3,jam\n4,tea\n4,bun\n")
    assert run("rules b.csv --basket id --item item --min-count 2 -o rules.parquet").code == 0


def test_one_basket(saved_rules):
    rows = run("recommend rules.parquet tea").rows
    assert [(row["item"], row["confidence"]) for row in rows] == [("jam", "0.75"), ("bun", "0.5")]
    assert [row["item"] for row in run("recommend rules.parquet tea --top 1").rows] == ["jam"]
    assert "0.7500" in run("recommend rules.parquet tea", terminal=True).out


def test_a_table_of_baskets(saved_rules):
    Path("carts.csv").write_text("cart,product\nA,bun\nB,tea\nB,jam\n")
    rows = run("recommend rules.parquet --for carts.csv --basket cart --item product").rows
    assert [(row["basket"], row["item"]) for row in rows] == [("A", "tea"), ("B", "bun")]


def test_a_misspelt_item_is_pointed_out(saved_rules):
    outcome = run("recommend rules.parquet teaa bun")
    assert [row["item"] for row in outcome.rows] == ["tea"]
    assert "Did you mean 'tea'?" in outcome.err
    assert "not commas" in run("recommend rules.parquet tea,bun").err


def test_items_that_are_numbers():
    Path("b.dat").write_text("1 2\n1 2\n3\n")
    run("rules b.dat --min-count 2 -o rules.parquet")
    assert [row["item"] for row in run("recommend rules.parquet 1").rows] == ["2"]


def test_the_saved_rules_are_never_replaced(saved_rules):
    assert "is an input" in run("recommend rules.parquet tea -o rules.parquet").err


def test_saved_itemsets_are_no_rules():
    run(f"itemsets {ORDERS} -o sets.parquet")
    outcome = run("recommend sets.parquet milk")
    assert outcome.code == 1
    assert "holds no rules" in outcome.err


def test_the_next_event_of_a_history():
    run(f"sequences {EVENTS} --split-after 30min --min-support 5% --rules -o next.parquet")
    rows = run("recommend next.parquet cart checkout payment --top 1").rows
    assert [row["consequent"] for row in rows] == ["confirmation"]
