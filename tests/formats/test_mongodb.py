"""Reading and writing collections on a real server."""

import datetime
import pickle
import re
import traceback
import uuid
from pathlib import Path

import pytest

import patternmill as pm
from tests.cli.shell import run

pytestmark = pytest.mark.mongodb

ORDERS = [["milk", "bread"], ["$price", "milk"], [], ["$$ROOT", "Milk", "milk", "milk"]]
BASKETS = [sorted(set(order)) for order in ORDERS]


def test_the_examples_in_the_docs(database):
    database.holding(({"lines": [{"sku": item} for item in order]} for order in ORDERS), "orders")
    page = (Path(__file__).parents[2] / "docs" / "mongodb.md").read_text()
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block.replace("mongodb://localhost/shop.", database.uri("")), {"pm": pm})
    assert database.pymongo["rules"].count_documents({}) == len(pm.mine_rules(ORDERS, min_support=0.01)) > 0


def test_arrays_of_items(database):
    uri = database.holding({"Items": order} for order in ORDERS)
    assert list(pm.read_baskets(uri, item="items")) == BASKETS
    assert list(pm.read_baskets(database.pymongo["input"], item="Items")) == BASKETS


def test_items_within_documents(database):
    uri = database.holding({"lines": [{"sku": item, "n": 1} for item in order]} for order in ORDERS)
    assert list(pm.read_baskets(uri, item="lines.sku")) == BASKETS
    with pytest.raises(pm.InputError, match=r"'lines' .* object\. Name a field within it"):
        pm.read_baskets(uri, item="lines")


@pytest.mark.parametrize("name", ["$price", "$$ROOT", "a.b", "a b"])
def test_a_field_name_stays_a_name(database, name):
    uri = database.holding({name: order, "price": ["no"], "a": {"c": "no"}} for order in ORDERS)
    assert list(pm.read_baskets(uri, item=name)) == BASKETS


def test_a_document_for_each_item(database):
    from bson import Binary, ObjectId

    first, second, sku = ObjectId(), ObjectId(), uuid.uuid4()
    rows = [(first, "a"), (second, Binary.from_uuid(sku)), (first, "b"), (None, "c")]
    uri = database.holding({"order": order, "product": product} for order, product in rows)
    baskets = pm.read_baskets(uri, basket="order", item="product")
    assert sorted(baskets) == sorted([["a", "b"], [str(sku)]])
    assert baskets.origin.rows_left_out == 1


def test_late_documents_count_as_much_as_early_ones(database):
    uri = database.holding(
        [*[{"a": True}] * 300, {"items": [1, 2.5], "a": False}, {"items": 7}, {"items": None}]
    )
    assert list(pm.read_baskets(uri, item="items"))[-4:] == [[], [1, 2.5], [7], []]
    flags = database.holding([*[{"a": True}] * 300, {"b": True}], "flags")
    assert list(pm.read_baskets(flags, layout="onehot"))[-2:] == [["a"], ["b"]]
    mixed = database.holding([*[{"items": [1]}] * 300, {"items": ["1"]}], "mixed")
    with pytest.raises(pm.InputError, match=r"'items' of .*mixed holds values of type int and string"):
        pm.read_baskets(mixed, item="items")


@pytest.mark.parametrize("splits", [1, 2, 5, 40])
def test_splits_hold_each_document_once_whatever_the_type_of_its_id(database, splits):
    from bson import ObjectId

    ids = [None, *range(4), "$items", "b", "B", {"a": "$x"}, ObjectId(), ObjectId(), True]
    uri = database.holding({"_id": name, "items": [number]} for number, name in enumerate(ids))
    cut = pickle.loads(pickle.dumps(pm.scan_baskets(uri, item="items").splits(splits)))
    rows = [row for split in cut for batch in split.read() for row in batch["items"].to_pylist()]
    assert sorted(rows) == [[number] for number in range(len(ids))]
    assert min(splits, 4) <= len(cut) <= splits


def test_an_event_log(database):
    noon = datetime.datetime(2024, 5, 1, 12)
    events = [("u", 5, "b"), ("u", 0, "a"), ("v", 0, "a"), ("v", 90, "b")]
    uri = database.holding(
        {"user": user, "at": noon + datetime.timedelta(minutes=minutes), "page": page}
        for user, minutes, page in events
    )
    visits = pm.read_sequences(uri, sequence="user", time="at", item="page")
    found = pm.mine_sequences(visits, min_count=1, min_length=2, max_gap="1h")
    assert [(row.pattern, row.count) for row in found] == [((("a",), ("b",)), 1)]


def test_what_is_missing_is_named(database):
    uri = database.holding([{"products": ["a"]}])
    with pytest.raises(pm.PatternmillError, match="Did you mean 'products'"):
        pm.read_baskets(uri, item="product")
    with pytest.raises(pm.InputError, match="absent does not exist"):
        pm.read_baskets(database.uri("absent"), item="products")
    with pytest.raises(pm.OptionError, match="as a URI"):
        pickle.dumps(pm.scan_baskets(database.pymongo["input"], item="products").splits(1))


def test_results_are_written_as_documents(database):
    rules = pm.mine_rules(ORDERS, min_count=1).sort("lift")
    rules.write(database.uri("rules"))
    assert list(database.pymongo["rules"].find({}, {"_id": 0}).sort("_id")) == rules.to_arrow().to_pylist()
    pm.mine_itemsets(ORDERS, min_count=99).write(database.pymongo["none"])
    pm.mine_itemsets([[datetime.date(2024, 5, 1)]], min_count=1).write(database.uri("days"))
    assert database.pymongo["days"].find_one()["items"] == [datetime.datetime(2024, 5, 1)]
    assert sorted(database.pymongo.list_collection_names()) == ["days", "none", "rules"]


def test_a_collection_is_replaced_only_on_request_and_only_whole(database):
    from patternmill.formats.mongodb import write_parts

    uri, itemsets = database.holding([{"precious": 1}]), pm.mine_itemsets(ORDERS, min_count=2)

    def breaking_off():
        yield itemsets.to_arrow()
        raise KeyboardInterrupt

    with pytest.raises(pm.OutputError, match="already exists"):
        itemsets.write(uri)
    with pytest.raises(KeyboardInterrupt):
        write_parts(uri, breaking_off(), replace=True)
    assert database.pymongo["input"].distinct("precious") == [1]
    itemsets.write(uri, replace=True)
    assert list(database.pymongo["input"].find()) == [
        {"_id": 0, "items": ["milk"], "count": 3, "support": 0.75}
    ]
    assert database.pymongo.list_collection_names() == ["input"]


def test_a_collection_that_appears_during_the_write_is_kept(database):
    from patternmill.formats.mongodb import write_parts

    def overtaken():
        yield pm.mine_itemsets(ORDERS, min_count=2).to_arrow()
        database.holding([{"precious": 1}])

    with pytest.raises(pm.OutputError, match="exists"):
        write_parts(database.uri("input"), overtaken())
    assert database.pymongo["input"].distinct("precious") == [1]
    assert database.pymongo.list_collection_names() == ["input"]


@pytest.mark.parametrize("password", ["secret", "secret@secret", "secret:secret", "secret%secret"])
def test_no_error_shows_the_password(database, password):
    uri = database.uri("input", f"ann:{password}@")
    for attempt in (pm.read_baskets, pm.mine_itemsets(ORDERS, min_count=2).write):
        with pytest.raises(pm.PatternmillError) as raised:
            attempt(uri)
        assert "secret" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("credentials", ["ann:1/secret.secret@", "ann:1?secret@", "ann:1/a.b?secret@"])
def test_a_password_that_would_be_taken_for_a_path_is_refused_unshown(database, credentials):
    from patternmill.formats.mongodb.connection import Connection

    with pytest.raises(pm.OptionError, match="percent-encoded") as raised:
        Connection(database.uri("input", credentials))
    assert "secret" not in str(raised.value)


def test_the_command_line(database):
    database.holding({"items": order} for order in ORDERS)
    database.pymongo.command("createUser", "ann", pwd="secret", roles=["readWrite"])
    source, target = (database.uri(name, "ann:secret@") for name in ("input", "found"))
    command = f"itemsets {source} --item items --min-count 2 -o {target}"
    lines = (f"{command} --engine mongodb", command, command.replace("--item items", "--item itms") + "2")
    outcomes = [run(line, terminal=True) for line in lines]
    assert [bool(outcome.code) for outcome in outcomes] == [False, True, True]
    assert "already exists" in outcomes[1].out
    assert not any("secret" in outcome.out for outcome in outcomes)
    assert database.pymongo["found"].distinct("items") == ["milk"]


def test_no_result_holds_the_password(database, tmp_path):
    database.holding({"items": order} for order in ORDERS)
    database.pymongo.command("createUser", "ann", pwd="secret", roles=["read"])
    scan = pm.scan_baskets(database.uri("input", "ann:secret@"), item="items")
    for engine in ("local", "mongodb"):
        found = pm.mine_itemsets(scan, min_count=1, engine=engine)
        found.write(file := tmp_path / f"{engine}.parquet")
        assert "secret" not in f"{scan!r} {vars(scan.source)} {found!r} {found.run} {file.read_bytes()}"
