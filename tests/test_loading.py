import dataclasses
import datetime
import decimal
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import patternmill as pm
from patternmill.mapreduce import Job
from patternmill.results.cluster import ClusterStore

BASKETS = [["milk", "tea"], ["jam", "milk", "tea"], ["jam", "milk"], ["egg"], []]
SEQUENCES = [[["a", "b"], "c"], ["a", "c"], ["c"]]
RESULTS = {
    "itemsets": lambda: pm.mine_itemsets(BASKETS, min_count=2),
    "rules": lambda: pm.mine_rules(BASKETS, min_count=1).with_measures("leverage"),
    "sequential-patterns": lambda: pm.mine_sequences(SEQUENCES, min_count=1, max_gap=1),
    "sequential-rules": lambda: pm.mine_sequences(SEQUENCES, min_count=1).rules(),
    "subset-counts": lambda: pm.count_subsets(BASKETS, max_length=2),
}
VERSION_1 = Path(__file__).parent / "formats" / "version-1"


@pytest.mark.parametrize("kind", RESULTS)
@pytest.mark.parametrize("rows", [0, 100])
def test_a_loaded_result_is_equal(tmp_path, kind, rows):
    result = RESULTS[kind]().head(rows)
    result.write(tmp_path / "x.parquet")
    loaded = pm.load(tmp_path / "x.parquet")
    assert (type(loaded), loaded, loaded.run, loaded.n_items) == (
        type(result),
        result,
        result.run,
        result.n_items,
    )
    assert list(loaded) == list(result)
    assert getattr(loaded, "max_length", None) == getattr(result, "max_length", None)


@pytest.mark.parametrize("kind", RESULTS)
def test_files_of_version_1_still_open(kind):
    assert list(pm.load(VERSION_1 / f"{kind}.parquet").sort()) == list(RESULTS[kind]().sort())


@pytest.mark.parametrize(
    "labels",
    [
        pa.array([-5, 2**40]),
        pa.array([1, 2], pa.uint8()),
        pa.array([0.5, 2.0]),
        pa.array([False, True]),
        pa.array([b"\xff", b"a"]),
        pa.array([datetime.date(2024, 1, 5), datetime.date(2023, 1, 5)]),
        pa.array([1, 2], pa.timestamp("s", "Europe/Oslo")),
        pa.array([1, 2], pa.duration("s")),
        pa.array([decimal.Decimal("1.5"), decimal.Decimal("2.5")]),
    ],
    ids=lambda labels: str(labels.type),
)
def test_labels_keep_their_type(tmp_path, labels):
    result = pm.mine_itemsets(pa.table({"items": pa.ListArray.from_arrays([0, 2], labels)}), min_count=1)
    result.write(tmp_path / "x.parquet")
    assert pm.load(tmp_path / "x.parquet") == result


@pytest.mark.parametrize("name", ["x.parquet", "x.spmf", "parts.parquet"])
def test_a_file_holds_no_label_that_is_in_none_of_its_rows(tmp_path, name):
    baskets = [["a", "b", "skipped"]] * 200 + [["c", "d"]] * 200 + [["private"]]
    rules = pm.mine_rules(baskets, min_count=2, exclude="skipped")
    if name == "parts.parquet":
        with_parts = pm.LocalEngine(reducers=2, force_shuffle=True)
        stored = with_parts.run(
            Job("copy", rules.schema, lambda batches, task: batches), rules.store.collect()
        )
        rules = dataclasses.replace(rules, store=ClusterStore([stored.output]))
    rules.write(tmp_path / name)
    assert not any(b"private" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    if name != "x.spmf":
        pm.load(tmp_path / name).write(tmp_path / "again.parquet")
        for loaded in map(pm.load, (tmp_path / name, tmp_path / "again.parquet")):
            assert (loaded.labels.to_pylist(), loaded.n_items) == (["a", "b", "c", "d", "skipped"], 6)
            assert len(loaded) == 4


def test_a_loaded_result_is_as_strict_about_significance(tmp_path):
    rules = pm.mine_rules([["a", "b"]] * 2 + [[f"rare {number}"] for number in range(40)], min_count=2)
    rules.write(tmp_path / "x.parquet")
    loaded = pm.load(tmp_path / "x.parquet")
    assert len(loaded.significant()) == len(rules.significant()) == 0
    assert len(dataclasses.replace(loaded, unlisted=0).significant()) == 2


def test_improvement_survives_without_the_rules_it_was_measured_against(tmp_path):
    rules = RESULTS["rules"]().with_measures("improvement").filter(min_antecedent_length=2)
    rules.write(tmp_path / "x.parquet")
    assert list(pm.load(tmp_path / "x.parquet").sort("improvement")) == list(rules.sort("improvement"))


def test_a_folder_of_parts(tmp_path):
    engine = pm.LocalEngine(splits=2, reducers=3, force_shuffle=True)
    result = pm.mine_itemsets(BASKETS, min_count=1, engine=engine)
    result.write(tmp_path / "whole.parquet")
    (folder := tmp_path / "parts.parquet").mkdir()
    result.write(folder / "_patternmill.parquet")
    for number in range(2):
        pq.write_table(
            pq.read_table(tmp_path / "whole.parquet").slice(number * 5, 5), folder / f"part-{number}.parquet"
        )
    with pytest.raises(pm.InputError, match="not a whole result"):
        pm.load(folder)
    (folder / "_SUCCESS").touch()
    assert pm.load(folder) == result


def changed(path, columns=(), **described):
    table = pq.read_table(VERSION_1 / "rules.parquet").slice(0, 1)
    saved = json.loads(pq.read_metadata(VERSION_1 / "rules.parquet").metadata[b"patternmill"]) | described
    table = pa.table(table.to_pydict() | dict(columns))
    pq.write_table(table.replace_schema_metadata({"patternmill": json.dumps(saved)}), path)
    return path


@pytest.mark.parametrize(
    "change",
    [
        {"columns": {"antecedent": [["unknown"]]}},
        {"columns": {"antecedent": [["tea", "jam"]]}},
        {"columns": {"antecedent": [["tea", None]]}},
        {"columns": {"antecedent": [[]]}},
        {"columns": {"antecedent": [[["tea"]]]}},
        {"columns": {"antecedent": ["tea"]}},
        {"columns": {"count": [-1]}},
        {"columns": {"count": [5]}},
        {"columns": {"count": [1.0]}},
        {"n": 0},
        {"unlisted": -1},
        {"type": "load"},
        {"type": "Itemsets"},
        {"labels": "AAAA"},
        {"run": {}},
        {"fields": {"extra_measures": ["luck"]}},
    ],
    ids=str,
)
def test_a_changed_file_is_refused(tmp_path, change):
    assert len(pm.load(changed(tmp_path / "x.parquet"))) == 1
    with pytest.raises(pm.InputError, match="damaged"):
        pm.load(changed(tmp_path / "x.parquet", **change))


def test_other_files_are_refused(tmp_path):
    with pytest.raises(pm.InputError, match="format version 2"):
        pm.load(changed(tmp_path / "x.parquet", version=2))
    with pytest.raises(pm.TooManyPatterns, match="memory limit"):
        pm.load(VERSION_1 / "rules.parquet", memory_limit=100)
    pq.write_table(pa.table({"a": [1]}), tmp_path / "other.parquet")
    RESULTS["rules"]().write(tmp_path / "x.csv")
    for name in ("other.parquet", "x.csv"):
        with pytest.raises(pm.InputError, match="not a result"):
            pm.load(tmp_path / name)
    (tmp_path / "cut.parquet").write_bytes((VERSION_1 / "rules.parquet").read_bytes()[:-20])
    with pytest.raises(pm.InputError, match="cut off"):
        pm.load(tmp_path / "cut.parquet")
