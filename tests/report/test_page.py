import contextlib
import shutil

import pytest

import patternmill as pm
from patternmill.report import page as report_page
from tests.cli.shell import EVENTS, ORDERS, run
from tests.needs import need

pytestmark = pytest.mark.browser

DESKTOP, PHONE = 1280, 375
MARKUP = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<b>$x$</b>",
    "<!--",
    "%{x}&amp;",
]


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "chromium on PATH")
    from playwright.sync_api import sync_playwright

    offline = [
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", *offline]
        )


@contextlib.contextmanager
def opened(browser, file, width=DESKTOP):
    """The page, which must fit the width, fetch nothing, and raise no error or dialog."""
    with browser.new_context(viewport={"width": width, "height": 900}, offline=True) as context:
        page, trouble = context.new_page(), []
        page.set_default_timeout(180_000)
        page.on(
            "console", lambda message: message.type in ("error", "warning") and trouble.append(message.text)
        )
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url != file.as_uri() and trouble.append(request.url))
        page.goto(file.as_uri())
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert trouble == []


def column(page, measure):
    cells = page.locator(f"td[data-measure={measure}]").all_text_contents()
    return [float(cell.strip("%").replace(",", "")) for cell in cells]


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_rules_can_be_searched_sorted_and_paged(browser, tmp_path, width):
    assert run(f"report {ORDERS} --min-support 2% -o {tmp_path / 'report.html'}").code == 0
    rules = run(f"rules {ORDERS} --min-support 2%").rows
    with opened(browser, tmp_path / "report.html", width) as page:
        assert page.locator(".figures dd").all_text_contents() == ["1,500", "53", "4.3", str(len(rules))]
        assert page.locator(".js-plotly-plot").count() == 3
        assert column(page, "count") == [int(rule["count"]) for rule in rules[:15]]
        page.get_by_role("button", name="Next").click()
        assert column(page, "count") == [int(rule["count"]) for rule in rules[15:30]]

        page.get_by_role("searchbox").fill("MILK, bread")
        page.get_by_role("combobox").select_option("0")
        page.get_by_role("button", name="count").click()
        found = [
            int(rule["count"]) for rule in rules if {"milk", "bread"} <= set(rule["antecedent"].split(", "))
        ]
        assert len(found) > 1
        assert column(page, "count") == sorted(found, reverse=True)
        page.get_by_role("button", name="count").click()
        assert column(page, "count") == sorted(found)

        page.get_by_role("searchbox").fill("caviar")
        assert page.get_by_role("status").text_content() == "Nothing matches."


def test_an_event_log_gets_a_flow_diagram_and_two_tables(browser, tmp_path):
    assert run(f"report {EVENTS} --split-after 30min --min-support 5% -o {tmp_path / 'log.html'}").code == 0
    with opened(browser, tmp_path / "log.html", PHONE) as page:
        assert {"home", "search", "(end)"} <= set(page.locator(".sankey .node-label").all_text_contents())
        assert page.locator(".listing h2").all_text_contents() == ["Sequential patterns", "Sequential rules"]


def test_labels_stay_text(browser, tmp_path):
    itemsets = pm.mine_itemsets([MARKUP, MARKUP, ["x" * 300]], min_count=1, max_length=2, exclude="x" * 300)
    patterns = pm.mine_sequences([MARKUP], min_count=1, max_length=2)
    report_page.write_report([patterns, itemsets.rules()], tmp_path / "report.html", title=MARKUP[0])
    with opened(browser, tmp_path / "report.html") as page:
        assert page.title() == page.locator("h1").text_content() == MARKUP[0]
        assert set(page.locator(".chip").all_text_contents()) == set(MARKUP)
        assert set(MARKUP) <= {text.strip() for text in page.locator(".textpoint").all_text_contents()}
        assert "<b>$x$</b>" in page.locator(".sankey .node-label").all_text_contents()
        assert page.locator("main img, main a, main b").count() == 0


def test_a_table_of_only_the_top_rows_and_an_empty_one_say_so(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "MOST_TABLE_ROWS", 5)
    itemsets = pm.mine_itemsets([range(4)], min_count=1)
    report_page.write_report([itemsets, itemsets.rules(min_lift=2)], tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        capped, empty = page.locator(".listing .note").all_text_contents()
        assert capped.startswith("The 5 of 15 itemsets")
        assert empty.startswith("No rules")
