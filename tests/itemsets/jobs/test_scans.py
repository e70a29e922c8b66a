"""A scan gives what reading the same source gives, on every engine."""

import datetime
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import patternmill as pm
from patternmill.itemsets.algorithms import ALGORITHMS
from tests.itemsets.jobs.cases import as_dict, random_baskets

BASKETS = random_baskets(6, count=40)
NAMES = ["007", "NA", "café", "milk", "bread", "jam", "tea", "7", "$x"]


def long_csv(folder):
    """The rows of a basket lie apart. One row has no basket, and one basket no item."""
    rows = sorted((NAMES[item], number) for number, basket in enumerate(BASKETS) for item in basket)
    lines = ["order,product", *(f"o{number},{name}" for name, number in rows), ",milk", "lonely,"]
    (path := folder / "orders.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path, {"basket": "order", "item": "product"}


def fimi(folder):
    (path := folder / "baskets.dat").write_text("".join(" ".join(map(str, b)) + "\n" for b in BASKETS))
    return path, {}


def gzipped_lines(folder):
    text = "".join(",".join(NAMES[item] for item in basket) + "\n" for basket in BASKETS)
    (path := folder / "baskets.csv.gz").write_bytes(gzip.compress(text.encode()))
    return path, {"layout": "lines"}


def parquet_lists(folder):
    lists = [[NAMES[item] for item in basket] + [None] for basket in BASKETS] + [None, []]
    pq.write_table(pa.table({"goods": lists}), path := folder / "baskets.parquet", row_group_size=7)
    return path, {"item": "goods"}


def onehot(folder):
    lines = [",".join(NAMES[2:]), *(",".join(str(int(item in b)) for item in range(2, 9)) for b in BASKETS)]
    (path := folder / "flags.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path, {"layout": "onehot"}


def typed(label):
    def table(folder):
        pairs = [(number, label(item)) for number, basket in enumerate(BASKETS) for item in basket]
        numbers, items = zip(*pairs, strict=True)
        return pa.table({"b": numbers, "i": items}), {"basket": "b", "item": "i"}

    return table


def assert_scan_equals_read(source, options, engine):
    read = pm.mine_itemsets(pm.read_baskets(source, **options), min_count=3)
    scanned = pm.mine_itemsets(pm.scan_baskets(source, **options), min_count=3, engine=engine)
    assert len(read) > 1
    assert (scanned.n, scanned.labels, as_dict(scanned)) == (read.n, read.labels, as_dict(read))
    return scanned


@pytest.mark.parametrize(
    "make",
    [
        *(long_csv, fimi, gzipped_lines, parquet_lists, onehot),
        typed(lambda item: item * 10**12 - 5),
        typed(lambda item: item / 2),
        typed(lambda item: item % 2 == 0),
        typed(lambda item: datetime.date(2024, 1, item + 1)),
    ],
)
def test_every_layout_and_type_of_label(local_engine, make, tmp_path):
    assert_scan_equals_read(*make(tmp_path), local_engine)


def test_long_rows_on_every_engine(make_engine, tmp_path, caplog):
    scanned = assert_scan_equals_read(*long_csv(tmp_path), make_engine(splits=2, reducers=2))
    (grouping,) = scanned.run.preparation
    assert (grouping.name, grouping.counters["rows_left_out"]) == ("group rows", 1)
    assert len([message for message in caplog.messages if "left out" in message.lower()]) == 2


def test_lines_on_every_engine(make_engine, tmp_path):
    assert_scan_equals_read(*fimi(tmp_path), make_engine(splits=2, reducers=1))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_input_that_changes_between_rounds_is_refused(algorithm, tmp_path):
    (path := tmp_path / "baskets.dat").write_text("1 2\n3 4\n" * 3)

    class Meddling(pm.LocalEngine):
        def run(self, *arguments, **options):
            done = super().run(*arguments, **options)
            path.write_text("1 2 3 4\n" * 3)
            return done

    with pytest.raises(pm.InputError, match="changed"):
        pm.mine_itemsets(pm.scan_baskets(path), min_count=2, algorithm=algorithm, engine=Meddling())
