import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import patternmill as pm
from patternmill.formats import bins
from tests.formats.reading import baskets, refusal
from tests.needs import shared

RETAIL = {"basket": "InvoiceNo", "item": "StockCode"}
MEMBERS = {"basket": ["Member_number", "Date"], "item": "itemDescription"}


@pytest.mark.parametrize(
    ("file", "options", "layout", "expected"),
    [
        ("groceries.csv", {}, "lines", (9_835, 169, 10, 13_492, 339_547)),
        ("Market_Basket_Optimisation.csv", {}, "lines", (7_501, 119, 20, 1_745, 102_480)),
        ("Groceries_dataset.csv", MEMBERS, "long", (14_963, 167, 10, 1_149, 62_056)),
        ("online_retail.csv.gz", RETAIL, "long", (25_900, 4_070, 200, 2_070, 685_493)),
        ("basket_analysis_bool.csv", {}, "onehot", (999, 16, 50, 947, 90_702)),
        ("mushrooms.csv", {"layout": "table"}, "table", (8_124, 119, 3_000, 931, 3_395_780)),
    ],
)
def test_known_answers(file, options, layout, expected):
    data = pm.read_baskets(shared("data", "tables", file), **options)
    counts = pm.mine_itemsets(data, min_count=expected[2]).to_arrow()["count"].to_pylist()
    assert (len(data), data.n_items, expected[2], len(counts), sum(counts)) == expected
    assert data.origin.layout == layout


@pytest.mark.parametrize("file", ["online_retail.csv.gz", "mushrooms.csv", "receipt.csv"])
def test_real_tables_are_not_guessed(file):
    message = refusal(shared("data", "tables", file))
    assert all(
        reading in message for reading in ('basket="', 'layout="table"', 'layout="lines"', "columns are")
    )


def test_padded_groceries(saved):
    path = shared("data", "tables", "groceries.csv")
    padded = "".join(line + "," * (31 - line.count(",")) + "\n" for line in path.read_text().splitlines())
    assert list(pm.read_baskets(saved(padded))) == list(pm.read_baskets(path))


@pytest.mark.parametrize(
    "text",
    [
        "Orders\norder,item\n1,2\n1,3\n2,1\n3,2\n",
        "order,item,qty\n1,2,1\n1,3\n2,1,2\n3,2\n",
        "1,2,1\n1,3\n2,1,2\n3,2\n",
        "1,tea,2\n1,jam\n2,tea,1,gift\n",
        "from,to,via\nrome,oslo\noslo,rome,bern\nbern,oslo\n",
        "Item 1,Item 2,Item 3\ntea,jam,\njam,,\ntea,egg,jam\n",
        "Baskets of May\n\ntea,jam\njam\ntea,egg,jam\n",
        "tea,jam\njam,tea\n",
        "product,promo,returned\ntea,1,0\ntea,0,0\n",
        "0,1\n1,1\n",
        "tea\njam\n",
    ],
)
def test_what_could_be_a_table_is_not_read_as_lines(saved, text):
    assert "Cannot tell" in refusal(saved(text))


def test_lines_when_asked(saved):
    assert baskets(saved("a,b\ntea,,jam\n,,\njam,jam\n"), layout="lines", skip_rows=1) == [
        ["jam", "tea"],
        ["jam"],
    ]
    assert baskets(saved("tea  jam\n", "x.txt"), layout="lines", separator=" ") == [["jam", "tea"]]


def test_long_rows_with_blanks(saved, caplog):
    path = saved("shop,order,item\nA,1,tea\nA,,jam\nB,1, \n,,\nA,1,None\n,2,egg\n")
    assert baskets(path, basket=["shop", "order"], item="item") == [["None", "tea"], []]
    assert "2 rows with no basket id were left out" in caplog.text
    data = pm.read_baskets(path, basket=["shop", "order"], item="item")
    assert (data.ids.to_pylist(), data.origin.rows_left_out) == (["A, 1", "B, 1"], 2)


def test_a_row_of_totals_is_no_basket(saved, caplog):
    path = saved("order,item,price\n1,tea,2\n2,,0\nsum,jam,3\nGrand Total,,5\n")
    assert baskets(path, basket="order", item="item") == [["tea"], [], ["jam"]]
    assert "1 row with no basket id was left out" in caplog.text


def test_labels_that_differ_in_case(saved, caplog):
    path = saved("order,item\n1,Tea\n1,tea\n2,TEA\n")
    assert baskets(path, basket="order", item="item", ignore_case=True) == [["tea"], ["tea"]]
    assert not caplog.text
    assert baskets(path, basket="order", item="item") == [["Tea", "tea"], ["TEA"]]
    assert "'TEA' and 'Tea' and 'tea'" in caplog.text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a, b", "", "b,b"], [["a", "b"], [], ["b"]]),
        (["a|b", "c"], [["a", "b"], ["c"]]),
        (['a, "b, c", "5"" d"', '7" e,f'], [['5" d', "a", "b, c"], ['7" e', "f"]]),
        (["['a', \"kid's, toy\"]", "[]", "{'b'}", "('c',)"], [["a", "kid's, toy"], [], ["b"], ["c"]]),
        (['["caf\\u00e9", "a\\"b", null]'], [['a"b', "café"]]),
        (["['a b' 'c']", "['d']"], [["a b", "c"], ["d"]]),
        (["1 2", "3"], [["1", "2"], ["3"]]),
    ],
)
def test_lists_in_text(saved, cells, expected):
    path = saved(pd.DataFrame({"id": range(len(cells)), "items": cells}).to_csv(index=False))
    assert baskets(path, item="items") == expected


def test_lists_that_need_their_separator_named(saved, caplog):
    path = saved('id,items\n1,"milk, 2%;tea"\n1,jam\n2,\n')
    assert "item_separator" in refusal(path, item="items")
    assert baskets(path, item="items", item_separator=";") == [["milk, 2%", "tea"], ["jam"], []]
    assert baskets(path, basket="id", item="items", item_separator=";") == [["jam", "milk, 2%", "tea"], []]
    assert baskets(saved("id,items\n1,tea\n1,jam\n"), item="items") == [["tea"], ["jam"]]
    assert "seems to hold one item" in caplog.text


def test_one_hot_spellings_and_ids(saved):
    path = saved(",a,b,never\n0,Yes,FALSE,0\n1,,1.0,no\n")
    assert baskets(path) == [["a"], ["b"]]
    assert pm.read_baskets(path).ids.to_pylist() == ["0", "1"]
    assert baskets(path, columns=["B", "never"]) == [[], ["b"]]
    assert baskets(saved("a,order,b\n1,7,0\n0,7,1\n0,8,0\n"), basket="order") == [["a", "b"], []]
    assert "line 3: column 'b' holds '2'" in refusal(saved("a,b\n1,0\n0,2\n"), layout="onehot")


def test_one_hot_as_numpy_saves_it_with_the_ids_last(saved):
    assert baskets(saved("a,b,order_id\n1.00e+00,0.00e+00,7\n0.00e+00,1.00e+00,8\n")) == [["a"], ["b"]]


def test_a_table_that_is_nearly_one_hot_is_told_why_not(saved):
    assert "nearly one-hot, but column 'b' holds '#REF!'" in refusal(saved("a,b\n1,0\n0,#REF!\n1,1\n"))


@pytest.mark.parametrize("amount", ["{}", "${}", "{} €", "{}%"])
def test_amounts_are_binned_despite_a_few_words(saved, amount):
    rows = "kind,price\n" + "".join(f"a,{amount.format(number)}\n" for number in range(20))
    found = baskets(saved(rows + "a,#DIV/0!\n"), layout="table", bins=2, columns="price")
    assert found == [["price=[0, 9]"]] * 10 + [["price=(9, 19]"]] * 10 + [["price=#DIV/0!"]]
    assert baskets(saved(rows + "a,85123A\n" * 3), layout="table")[0][1] == f"price={amount.format(0)}"


def test_a_table_bins_numbers_as_qcut_does(saved):
    ages = np.random.default_rng(0).integers(18, 80, 200)
    frame = pd.DataFrame({"age": ages, "kids": ages % 10, "zip": [f"0{age}" for age in ages]})
    found = baskets(saved(frame.to_csv()), layout="table")
    assert found == baskets(frame, layout="table")
    pairs = {(basket[0], code) for basket, code in zip(found, pd.qcut(ages, 4, labels=False), strict=True)}
    assert len(pairs) == 4
    assert [basket[1:] for basket in found] == [[f"kids={age % 10}", f"zip=0{age}"] for age in ages]


def test_bins_with_decimal_commas_and_gaps(saved):
    clean = "price,size\n" + "".join(f"{number}.5,1.5\n" for number in range(12)) + "NA,\n"
    found = baskets(saved(clean), layout="table", bins=2)
    assert found == [["price=[0.5, 5.5]", "size=1.5"]] * 6 + [["price=(5.5, 11.5]", "size=1.5"]] * 6 + [
        ["price=NA"]
    ]
    assert baskets(saved(clean.replace(",", ";").replace(".", ",")), layout="table", bins=2) == found


def test_numbers_that_could_be_thousands_are_refused(saved):
    path = saved("price;kind\n" + "".join(f"{number},250;a\n" for number in range(1, 13)))
    assert 'decimal=","' in refusal(path, layout="table")
    assert baskets(path, layout="table", bins=1, decimal=".")[0] == ["kind=a", "price=[1250, 12250]"]


def test_bins_of_many_values_do_not_depend_on_batches(monkeypatch):
    monkeypatch.setattr(bins, "MOST_EXACT", 500)
    values = np.random.default_rng(0).normal(size=8000)
    whole = bins._Histogram.of(values, np.ones(8000, int))
    parts = [bins._Histogram.of(part, np.ones(1000, int)) for part in np.split(values, 8)]
    assert sum(parts[1:], parts[0]).edges(4) == whole.edges(4)
    assert whole.edges(4) == pytest.approx(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]), abs=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"layout": "wide"},
        {"layout": "long", "item": "a"},
        {"layout": "table", "item": "a"},
        {"layout": "table", "bins": 0},
        {"basket": "a", "item": "a"},
        {"separator": "::"},
        {"decimal": ";"},
        {"header": 0},
        {"format": "xml"},
        {"basket": 1.5},
    ],
)
def test_wrong_options(options):
    with pytest.raises(pm.OptionError):
        pm.read_baskets(pa.table({"a": [1], "b": [2]}), **options)
