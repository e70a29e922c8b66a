import shutil
from pathlib import Path

import pytest

from patternmill.cli.main import program
from patternmill.cli.messages import in_option_names
from tests.cli.shell import EVENTS, EXAMPLES, ORDERS, run


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("itemsets missing.csv", "missing.csv"),
        (f"itemsets {ORDERS} --item prodcut", "Did you mean 'product'?"),
        (f"itemsets {ORDERS} --min-support 30", "use --min-count"),
        (f"itemsets {ORDERS} --min-support 0", "--min-support must"),
        (f"itemsets {ORDERS} --min-support nan", "--min-support must"),
        (f"itemsets {ORDERS} --min-support 1,5%", "percentage such as 1%"),
        (f"itemsets {ORDERS} --min-support 1% --min-count 3", "--min-support or --min-count, not both"),
        (f"itemsets {ORDERS} --min-suport 1%", "--min-support"),
        (f"itemsets {ORDERS} --kind closd", "Did you mean 'closed'?"),
        (f"itemsets {ORDERS} --kind maximal", "need a threshold"),
        (f"itemsets {ORDERS} --sort lift", "Unknown measure 'lift'"),
        (f"itemsets {ORDERS} --threads 0", "--threads must"),
        (f"itemsets {ORDERS} --memory-limit lots", "--memory-limit must"),
        (f"itemsets {ORDERS} --top-k 5 --engine sprak", "Did you mean 'spark'?"),
        (f"itemsets {ORDERS} --top-k 5 --algorithm apriori", "--algorithm auto"),
        (f"itemsets {ORDERS} --stream --sort count", "--stream"),
        (f"itemsets {ORDERS} -o out.docx", ".parquet"),
        (f"itemsets {ORDERS} -o nowhere/out.csv", "no folder"),
        (f"rules {ORDERS} --min-confidence 60", "--min-confidence must"),
        (f"rules {ORDERS} --measures leverge", "Did you mean 'leverage'?"),
        (f"rules {ORDERS} --alpha 5", "--alpha must"),
        (f"rules {ORDERS} --stream --significant", "--stream"),
        (f"sequences {EVENTS} --max-gap soon", "--max-gap must"),
        (f"report {ORDERS} -o report.pdf", ".html"),
        (f"report {ORDERS} --sequence customer", "--basket is for baskets"),
        ("recommend rules.parquet", "either"),
        ("generate baskets --count 0", "--count must"),
        ("generate baskets -o out.spmf", ".dat"),
    ],
)
def test_a_mistake_gets_one_message_before_any_data_is_read(command, named):
    outcome = run(command)
    assert outcome.code in (1, 2)
    assert outcome.err.count("Error:") == 1
    assert named in outcome.err
    assert "Read " not in outcome.err
    assert outcome.out == ""
    assert not list(Path().iterdir())


def test_a_misspelt_item_gets_the_nearest():
    outcome = run(f"rules {ORDERS} --min-count 20 --consequent mlik")
    assert outcome.code == 2
    assert "--consequent names 'mlik'" in outcome.err
    assert "Did you mean 'milk'?" in outcome.err


@pytest.mark.parametrize("name", ["baskets.csv.gz", "baskets.parquet"])
def test_an_input_that_is_cut_off_gives_no_result(name):
    assert run(f"generate baskets --count 20000 -o {name}").code == 0
    Path(name).write_bytes(Path(name).read_bytes()[:-100])
    outcome = run(f"itemsets {name} {'--basket basket --item item' * ('csv' in name)} --top-k 5 -o out.csv")
    assert outcome.code == 1
    assert f"Cannot read {name}, which may be cut off" in outcome.err
    assert list(Path().iterdir()) == [Path(name)]


def test_the_input_is_never_replaced():
    shutil.copy(EXAMPLES / "orders.csv", "orders.csv")
    outcome = run("rules orders.csv --basket order_id --item product -o ./orders.csv")
    assert outcome.code == 1
    assert "is an input" in outcome.err
    assert Path("orders.csv").read_bytes() == (EXAMPLES / "orders.csv").read_bytes()


def test_a_message_cannot_steer_the_terminal():
    assert "\x1b" not in run("itemsets \x1b[2Jgone.csv").err


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("min_count=12 (support 0.1) fits.", "--min-count 12 (support 0.1) fits."),
        ("Use kind='closed', max_length or top_k.", "Use --kind closed, --max-length or --top-k."),
        ('Pass basket="Order ID", item="sku".', "Pass --basket 'Order ID' --item sku."),
        ('basket=["a", "b"]', "--basket a --basket b"),
        ("Try header=False or ignore_case=True.", "Try --no-header or --ignore-case."),
        ("include names 'top_k', no item.", "--include names 'top_k', no item."),
        ("The file's item is in data/min_count.csv or top_k.csv.", None),
    ],
)
def test_messages_name_options_but_leave_the_users_words(python, shell):
    assert in_option_names(python, program) == (shell or python)
