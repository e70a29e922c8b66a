import inspect
import io
from pathlib import Path

import pytest

import patternmill as pm
from patternmill.cli.main import program
from tests.cli.shell import EVENTS, EXAMPLES, ORDERS, run


@pytest.fixture(scope="module")
def orders():
    return pm.read_baskets(EXAMPLES / "orders.csv", basket="order_id", item="product")


def as_csv(result):
    written = io.BytesIO()
    result.write(written)
    return written.getvalue().decode()


@pytest.mark.parametrize(
    ("command", "functions"),
    [
        ("itemsets", ["scan_baskets", "mine_itemsets"]),
        ("rules", ["scan_baskets", "mine_rules"]),
        ("sequences", ["scan_sequences", "mine_sequences"]),
    ],
)
def test_every_python_keyword_is_an_option(command, functions):
    keywords = {name for each in functions for name in inspect.signature(getattr(pm, each)).parameters}
    assert keywords - {option.name for option in program.commands[command].params} == {"data", "progress"}


def test_itemsets_come_in_canonical_order(orders):
    mined = pm.mine_itemsets(
        orders, 0.01, kind="closed", min_length=2, include="milk", exclude=["eggs", "jam"]
    )
    options = "--min-support 1% --kind closed --min-length 2 --include milk --exclude eggs --exclude jam"
    assert len(mined) > 10
    assert run(f"itemsets {ORDERS} {options}").out == as_csv(mined.sort())


def test_rules_come_by_lift_unless_sorted_otherwise(orders):
    mined = pm.mine_rules(orders, min_count=20, min_confidence=0.6)
    assert run(f"rules {ORDERS} --min-count 20 --min-confidence 60%").out == as_csv(mined.sort("lift"))
    resorted = run(f"rules {ORDERS} --min-count 20 --min-confidence 0.6 --sort confidence")
    assert resorted.out == as_csv(mined.sort("confidence", "lift"))


def test_rules_are_pruned_and_measured(orders):
    mined = pm.mine_rules(orders, min_count=5)
    kept = mined.non_redundant().significant(0.01).with_measures("leverage", "added_value")
    outcome = run(f"rules {ORDERS} --min-count 5 --non-redundant --alpha 1% --measures leverage,added-value")
    assert 0 < len(kept) < len(mined.non_redundant()) < len(mined)
    assert outcome.out == as_csv(kept.sort("lift"))


def test_sequences_and_their_rules():
    visits = pm.read_sequences(
        EXAMPLES / "events.csv", sequence="user", time="at", item="page", split_after="30min"
    )
    mined = pm.mine_sequences(visits, 0.05, max_gap="2min")
    command = f"sequences {EVENTS} --split-after 30min --min-support 5% --max-gap 2min"
    assert run(command).out == as_csv(mined.sort())
    assert run(f"{command} --rules").out == as_csv(mined.rules().sort("lift"))
    assert run(f"{command} --min-confidence 0.7").out == as_csv(mined.rules(0.7).sort("lift"))


def test_a_percentage_is_a_decimal():
    Path("b.dat").write_text("1\n" * 11 + "2\n" * 989)
    assert [row["count"] for row in run("itemsets b.dat --min-support 1.1%").rows] == ["989", "11"]


@pytest.mark.parametrize("command", [f"itemsets {ORDERS}", f"rules {ORDERS}", f"sequences {EVENTS}"])
def test_no_threshold_gives_the_top_100_and_says_so_even_when_quiet(command):
    outcome = run(f"{command} --quiet")
    assert outcome.rows == run(f"{command} --top-k 100").rows
    assert len(outcome.rows) == 100
    assert "top 100" in outcome.err
    assert "--min-support" in outcome.err
    assert "Read" not in outcome.err


def test_a_terminal_gets_a_table_in_which_labels_are_only_text():
    Path("b.csv").write_text('id,item\n1,"a, b"\n1,x\u202ey\n2,"a, b"\n', encoding="utf-8")
    screen = run("itemsets b.csv --basket id --item item --min-count 1", terminal=True).out
    assert screen.splitlines()[-7:] == [
        "Read 2 baskets of 2 distinct items (long layout).",
        "items             count  support",
        "────────────────  ─────  ───────",
        '"a, b"                2   1.0000',
        "x\\u202ey              1   0.5000",
        '"a, b", x\\u202ey      1   0.5000',
        "Found 3 itemsets (min-count 1).",
    ]


def test_a_terminal_gets_the_best_rows_and_is_told_of_the_rest():
    command = f"itemsets {ORDERS} --min-support 1% --quiet"
    short, whole = (run(f"{command} {more}", terminal=True).out for more in ("", "--output-format table"))
    assert len(whole.splitlines()) == 2 + 340
    assert list(map(str.split, short.splitlines()[2:-1])) == list(map(str.split, whole.splitlines()[2:102]))
    assert short.splitlines()[-1].startswith("… and 240 more.")


def test_an_empty_result_keeps_its_columns():
    outcome = run(f"rules {ORDERS} --min-support 90%")
    assert (outcome.code, outcome.out) == (0, "antecedent,consequent,count,support,confidence,lift\n")
    assert "Found 0 rules" in outcome.err
    assert "min-confidence 0.5" in outcome.err


def test_a_saved_result_loads_again(orders):
    outcome = run(f"rules {ORDERS} --min-support 2% -o rules.parquet")
    assert (outcome.code, outcome.out) == (0, "")
    assert pm.load("rules.parquet") == pm.mine_rules(orders, 0.02).sort("lift")


@pytest.mark.parametrize("command", [f"itemsets {ORDERS}", f"rules {ORDERS}", f"sequences {EVENTS}"])
def test_a_stream_holds_the_same_rows(command):
    assert run(f"{command} --min-support 5% --stream -o all.csv").code == 0
    in_memory = run(f"{command} --min-support 5%").out
    assert sorted(Path("all.csv").read_text().splitlines()) == sorted(in_memory.splitlines())


def test_a_result_past_the_memory_limit_is_refused_but_can_be_streamed():
    Path("b.dat").write_text(" ".join(map(str, range(17))) + "\n" + "1 2\n" * 5)
    command = "itemsets b.dat --min-count 1 --memory-limit 2MB -o all.parquet"
    refusal = run(command)
    assert refusal.code == 1
    assert all(advice in refusal.err for advice in ("--min-count 2", "--kind closed", "--stream"))
    assert not Path("all.parquet").exists()
    assert run(f"{command} --stream").code == 0
    assert len(pm.load("all.parquet")) == 2**17 - 1


@pytest.mark.parametrize("options", ["--engine local", "--algorithm apriori-tr"])
def test_an_engine_or_an_algorithm_scans_the_input(options):
    outcome = run(f"rules {ORDERS} --min-support 2% {options}")
    assert outcome.rows == run(f"rules {ORDERS} --min-support 2%").rows
    assert "Scanned 1,500 baskets of 53 distinct items" in outcome.err


def test_an_input_too_large_for_the_memory_limit_is_scanned():
    assert run("generate baskets --count 100000 -o big.dat").code == 0
    outcome = run("itemsets big.dat --min-support 1% --memory-limit 20MB")
    assert outcome.rows == run("itemsets big.dat --min-support 1%").rows
    assert "Scanned 100,000 baskets" in outcome.err


def test_explore_names_the_commonest_items():
    outcome = run(f"explore {ORDERS} --seconds 0.2")
    assert outcome.code == 0
    assert all(fact in outcome.out for fact in ("1,500", "milk", "support"))


def test_explore_takes_an_event_log():
    outcome = run(f"explore {EVENTS} --split-after 30min --max-gap 5min --seconds 0.2")
    assert outcome.code == 0
    assert all(fact in outcome.out for fact in ("1,200 sequences", "checkout", "support"))
