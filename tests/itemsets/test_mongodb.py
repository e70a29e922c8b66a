"""AprioriS and AprioriPMR as pipelines on a real server."""

import itertools
import math
import random

import pytest

import patternmill as pm
from tests.interrupts import interrupted_once
from tests.oracles import itemsets as oracle

pytestmark = pytest.mark.mongodb

ALGORITHMS = [kind(combine=combine) for kind in (pm.AprioriS, pm.AprioriPMR) for combine in (True, False)]
ODD_LABELS = ["$items", "$$ROOT", "$", "a.b", "Milk", "milk", "é", "z", "😀", "\uffee", " ", "0", "NA"]


def scan_of(database, baskets, name="input", **options):
    return pm.scan_baskets(
        database.holding(({"items": one} for one in baskets), name, **options), item="items"
    )


def mined(scan, algorithm="auto", **query):
    found = pm.mine_itemsets(scan, algorithm=algorithm, engine="mongodb", **query)
    return {row.items: row.count for row in found}


@pytest.mark.parametrize("seed", range(24))
def test_agrees_with_brute_force(database, seed):
    chance = random.Random(seed)
    labels = ODD_LABELS if seed % 3 else [-2, 0, 1, 2, 9, 10, 11, 12, 13, 14, 2**40]
    baskets = [chance.choices(labels, k=chance.randrange(7)) for _ in range(15)] * 2 + [labels]
    include, exclude = chance.sample(labels, 2)
    options = {
        "min_length": 2,
        "max_length": chance.randint(2, 4),
        "include": [include],
        "exclude": [exclude],
    }
    query = dict(chance.sample(sorted(options.items()), seed % 5)) | {"min_count": chance.choice([1, 3, 8])}
    expected = {
        items: count
        for items, count in oracle.subset_counts(
            [set(one) - set(query.get("exclude", ())) for one in baskets]
        ).items()
        if count >= query["min_count"]
        and query.get("min_length", 1) <= len(items) <= query.get("max_length", math.inf)
        and set(query.get("include", ())) <= set(items)
    }
    assert mined(scan_of(database, baskets), ALGORITHMS[seed % 4], **query) == expected


def test_blanks_count_as_they_do_on_other_engines(database, caplog):
    rows = [
        (1, 1, "a"),
        (1, 1, "b"),
        (1, 2, "a"),
        (2, 1, None),
        (3, 1, ""),
        (None, 1, "c"),
        (1, 1, "a"),
        (4, None, "a"),
    ]
    uri = database.holding(
        [*({"shop": shop, "bill": bill, "item": item} for shop, bill, item in rows), {"shop": 9, "bill": 1}]
    )
    texts = database.holding(({"bill": bill, "item": "a"} for bill in ["x", "", " ", None, "X"]), "texts")
    parts = database.holding(
        ({"bill": n % 3, "item": part} for n, part in enumerate([[1, 2], [], [2], 3])), "parts"
    )
    scans = [
        pm.scan_baskets(parts, basket="bill", item="item"),
        pm.scan_baskets(uri, basket=["shop", "bill"], item="item"),
        pm.scan_baskets(uri, basket="shop", item="item"),
        pm.scan_baskets(texts, basket="bill", item="item"),
        scan_of(database, [[1.5, math.nan, None], None, [], 1.5, [2, 2.0]], "lists"),
    ]
    for scan in scans:
        caplog.clear()
        there = pm.mine_itemsets(scan, min_support=0.2, engine="mongodb")
        notices = [message for message in caplog.messages if "Compiling" not in message]
        caplog.clear()
        assert there == pm.mine_itemsets(scan.read(), min_support=0.2).sort()
        assert notices == [message for message in caplog.messages if "Compiling" not in message]


def test_the_collation_of_the_collection_merges_no_labels(database):
    scan = scan_of(database, [["Milk"], ["milk"]], collation={"locale": "en", "strength": 1})
    assert mined(scan, min_count=1) == {("Milk",): 1, ("milk",): 1}


def test_long_baskets_with_a_length_limit(database):
    scan = scan_of(database, [list(range(100)), list(range(98, 103))])
    pairs = {pair for one in (range(100), range(98, 103)) for pair in itertools.combinations(one, 2)}
    assert mined(scan, min_count=1, min_length=2, max_length=2) == dict.fromkeys(pairs, 1) | {(98, 99): 2}
    with pytest.raises(pm.OptionError, match=r"longest has 100.*auto"):
        mined(scan, "apriori-s", min_count=2)
    assert mined(scan, "apriori-pmr", min_count=2) == {(98,): 2, (99,): 2, (98, 99): 2}


def test_rounds_and_subsets_are_recorded(database):
    scan = scan_of(database, [["a", "b"], ["a", "b"], ["a", "c"]])
    runs = [pm.mine_itemsets(scan, min_count=2, algorithm=one, engine="mongodb").run for one in ALGORITHMS]
    assert [(len(run.rounds), run.rounds[-1].records_shuffled) for run in runs] == [
        (1, 6),
        (1, 9),
        (2, 4),
        (2, 7),
    ]
    assert database.pymongo.list_collection_names() == ["input"]


def test_rules_and_subset_counts(database):
    baskets = [list("abc")] * 3 + [list("ab"), list("bc")]
    scan = scan_of(database, baskets)
    for query in ({}, {"include": "c"}, {"min_length": 3}, {"consequent": "b"}):
        there = pm.mine_rules(scan, min_support=0.4, engine="mongodb", **query)
        assert there.sort() == pm.mine_rules(baskets, min_support=0.4, **query).sort()
    counted = pm.count_subsets(scan, engine="mongodb")
    assert counted.itemsets(min_count=4).sort() == pm.mine_itemsets(baskets, min_count=4).sort()


def test_a_result_past_the_memory_limit_names_a_threshold_that_fits(database):
    scan = scan_of(database, [list(range(length)) for length in range(14)])
    with pytest.raises(pm.TooManyPatterns) as raised:
        mined(scan, min_count=1, memory_limit="100KB")
    assert len(mined(scan, min_count=raised.value.min_count, memory_limit="100KB")) > 100


def test_ctrl_c_ends_the_pipeline_in_the_server(database):
    scan = scan_of(database, [list(range(29))])

    def counting():
        ours = {"command.comment": {"$regex": "count subsets"}, "ns": database.pymongo["input"].full_name}
        return list(database.pymongo.client.admin.aggregate([{"$currentOp": {}}, {"$match": ours}]))

    with interrupted_once(counting):
        mined(scan, min_count=1)
    assert all(operation.get("killPending") for operation in counting())


@pytest.mark.parametrize(
    ("reading", "mining", "message"),
    [
        ({"item": "items"}, {"algorithm": "apriori"}, "not apriori"),
        ({"item": "items"}, {"kind": "closed"}, "no option for kind"),
        ({"item": "items"}, {"top_k": 3}, "no option for kind or top_k"),
        ({"item": "items", "ignore_case": True}, {}, "ignore_case"),
        ({"item": "text"}, {}, "does not split"),
    ],
)
def test_what_the_server_cannot_do_is_refused(database, reading, mining, message):
    scan = pm.scan_baskets(database.holding([{"items": ["a,b"], "text": "a,b"}]), **reading)
    with pytest.raises(pm.OptionError, match=message):
        mined(scan, min_count=1, **mining)


def test_other_data_and_sequences_are_refused(database):
    with pytest.raises(pm.OptionError, match="mines a collection"):
        mined([["a"]], min_count=1)
    log = pm.scan_sequences(database.holding([{"user": 1, "page": "a"}]), sequence="user", item="page")
    with pytest.raises(pm.OptionError, match=r"mongodb engine .*only.* itemsets"):
        pm.mine_sequences(log, min_count=1, engine="mongodb")
