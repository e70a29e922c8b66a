import shlex

import pytest

from tests.cli.shell import run
from tests.needs import shared

RECEIPT = "--sequence case:concept:name --time time:timestamp --item concept:name --min-count 30"


def table(name):
    return shlex.quote(str(shared("data", "tables", name)))


def totals(outcome):
    return len(outcome.rows), sum(int(row["count"]) for row in outcome.rows)


@pytest.mark.parametrize(
    ("name", "reading", "baskets", "items", "min_count", "answer"),
    [
        ("groceries.csv", "", 9835, 169, 10, (13_492, 339_547)),
        ("Market_Basket_Optimisation.csv", "", 7501, 119, 20, (1745, 102_480)),
        (
            "Groceries_dataset.csv",
            "--basket Member_number --basket Date --item itemDescription",
            *(14_963, 167, 10, (1149, 62_056)),
        ),
        ("online_retail.csv.gz", "--basket InvoiceNo --item StockCode", 25_900, 4070, 200, (2070, 685_493)),
        ("basket_analysis_bool.csv", "", 999, 16, 50, (947, 90_702)),
        ("mushrooms.csv", "--layout table", 8124, 119, 3000, (931, 3_395_780)),
    ],
)
def test_tables(name, reading, baskets, items, min_count, answer):
    outcome = run(f"itemsets {table(name)} {reading} --min-count {min_count}")
    assert totals(outcome) == answer
    assert f"Read {baskets:,} baskets of {items:,} distinct items" in outcome.err


@pytest.mark.parametrize("name", ["online_retail.csv.gz", "mushrooms.csv"])
def test_a_table_that_could_be_read_several_ways_is_refused_with_the_options_for_each(name):
    outcome = run(f"itemsets {table(name)} --min-count 200")
    assert (outcome.code, outcome.out) == (1, "")
    assert all(option in outcome.err for option in ("--basket ", "--item ", "--layout table"))


@pytest.mark.parametrize(
    ("constraint", "answer"),
    [("", (703, 101_492)), ("--max-gap 1h", (134, 51_421)), ("--max-span 1d", (169, 60_199))],
)
def test_event_log(constraint, answer):
    assert totals(run(f"sequences {table('receipt.csv')} {RECEIPT} {constraint}")) == answer


def test_closed_patterns_of_the_event_log():
    assert len(run(f"sequences {table('receipt.csv')} {RECEIPT} --kind closed").rows) == 80


@pytest.mark.parametrize(
    ("options", "count"),
    [("--min-support 0.1%", 5668), ("--min-count 20", 1098), ("--min-count 20 --non-redundant", 1047)],
)
def test_groceries_rules(options, count):
    outcome = run(f"rules {table('groceries.csv')} {options} --min-confidence 0.5 --max-consequent 1")
    assert len(outcome.rows) == count
