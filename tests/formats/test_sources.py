"""Parquet, JSON Lines, Excel, data frames and matrices."""

import datetime
import json
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import xlsxwriter

import patternmill as pm
from patternmill.formats import files, output
from patternmill.formats.baskets import as_baskets
from tests.formats.reading import baskets, refusal, sequences

LAYOUTS = {
    "long": (
        {"order": [5, 5, 6, None, 7], "item": ["b", "a", None, "c", "a"]},
        {"basket": "Order", "item": "item"},
    ),
    "lists": ({"id": [1, 2, 3], "items": ["b;a", None, "a"]}, {"item": "items"}),
    "onehot": ({"id": ["x", "y", "z"], "a": [True, False, True], "b": [1, 0, None]}, {}),
}
EXPECTED = [["a", "b"], [], ["a"]]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def parquet(table, folder):
    pq.write_table(table, folder / "t.parquet", row_group_size=2)
    return folder / "t.parquet"


def json_lines(table, folder):
    pl.DataFrame(table).write_ndjson(folder / "t.jsonl")
    return folder / "t.jsonl"


def excel(table, folder):
    rows = [["Report"], [], table.column_names, *(list(row.values()) for row in table.to_pylist())]
    return workbook(folder / "t.xlsx", data=rows, blank=[])


SOURCES = {
    "parquet": parquet,
    "jsonl": json_lines,
    "excel": excel,
    "arrow": lambda table, _: pa.concat_tables([table[:1], table[1:]]),
    "arrow stream": lambda table, _: table.to_reader(),
    "dict": lambda table, _: table.to_pydict(),
    "records": lambda table, _: table.to_pylist(),
    "pandas": lambda table, _: table.to_pandas(),
    "categories": lambda table, _: table.to_pandas().astype("category"),
    "polars": lambda table, _: pl.DataFrame(table),
    "lazy polars": lambda table, _: pl.LazyFrame(table).cast({pl.String: pl.Categorical}),
    "duckdb": lambda table, _: duckdb.from_arrow(table),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("source", SOURCES)
def test_each_layout_from_each_source(tmp_path, source, layout):
    columns, options = LAYOUTS[layout]
    assert baskets(SOURCES[source](pa.table(columns), tmp_path), **options) == EXPECTED


@pytest.mark.parametrize("source", SOURCES)
def test_attributes_from_each_source(tmp_path, source):
    table = pa.table({"colour": ["red", None] * 6, "size": range(12)})
    found = baskets(SOURCES[source](table, tmp_path), layout="table", bins=2)
    assert found[:2] + found[-1:] == [["colour=red", "size=[0, 5]"], ["size=[0, 5]"], ["size=(5, 11]"]]


@pytest.mark.parametrize("source", sorted(SOURCES.keys() - {"excel", "categories", "lazy polars"}))
def test_list_columns_keep_their_type(tmp_path, source):
    table = pa.table({"id": [1, 2, 3], "items": [[10, 9, None, 9], None, []]})
    assert baskets(SOURCES[source](table, tmp_path)) == [[9, 10], [], []]
    events = pa.table({"events": [[["b", "a"], ["a"]], []]})
    assert sequences(SOURCES[source](events, tmp_path)) == [[["a", "b"], ["a"]], []]


def test_only_text_from_a_file_is_tidied(tmp_path):
    table = pa.table({"items": [[" a", "a", "e\u0301"]]})
    assert baskets(parquet(table, tmp_path)) == [["a", "é"]]
    assert baskets(table) == [[" a", "a", "e\u0301"]]


def test_pandas_as_people_have_it():
    mixed = pd.DataFrame({"order": [1.0, 1.0, np.nan], "code": [71053, "85123A", 1], "junk": [object()] * 3})
    assert baskets(mixed, basket="order", item="code") == [["71053", "85123A"]]
    long = pd.DataFrame({"order": [5, 5, 7], "item": ["b", "a", "a"]})
    assert baskets(long.groupby("order")["item"].apply(set)) == [["a", "b"], ["a"]]
    crossed = pd.crosstab(long["order"], long["item"])
    assert baskets(crossed) == baskets(crossed.astype(pd.SparseDtype(bool))) == [["a", "b"], ["a"]]
    assert pm.read_baskets(crossed).ids.to_pylist() == [5, 7]
    assert baskets(pd.DataFrame([[True, False], [True, True]])) == [[0], [0, 1]]
    assert baskets(pd.DataFrame([["a", "b"], ["b", None], ["b", "a"]])) == [["a", "b"], ["b"], ["a", "b"]]
    assert baskets(pd.DataFrame([[1, 2], [2, None]]), layout="lines") == [[1, 2], [2]]


@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_matrices(kind):
    matrix = kind(np.array([[1, 1, 0], [0, 0, 0], [1, 0, 0]]))
    assert baskets(matrix) == list(as_baskets(matrix)) == [[0, 1], [], [0]]
    assert baskets(matrix, columns=["a", "b", "c"]) == EXPECTED
    assert "2 names" in refusal(matrix, columns=["a", "b"])
    assert "row 2 holds 3" in refusal(kind(np.array([[1, 0], [0, 3]])))


def test_arrays_that_are_not_one_hot():
    assert baskets(np.array([[5, 3], [3, 3]]), layout="lines") == [[3, 5], [3]]
    assert baskets(np.array([["a", "b"], ["a", ""]])) == [["a", "b"], ["a"]]
    assert baskets(np.array([[5, 3]]), layout="table", columns=["x", "y"]) == [["x=5", "y=3"]]


def test_what_is_no_source():
    assert "Cannot read 'int'" in refusal(7)
    assert "read_baskets" in refusal(pm.Sequences.from_lists([["a"]]), as_baskets)
    assert "lists of lists" in refusal(pa.table({"x": [[["a"]]]}))
    assert 'engine="spark"' in refusal("dbfs:/orders.parquet")


def test_parquet_files_of_different_types(tmp_path):
    pq.write_table(pa.table({"order": pa.array([1], pa.int8()), "item": [7]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"item": ["x", "7"], "order": [1, 300]}), tmp_path / "2.parquet")
    assert baskets(tmp_path, basket="order", item="item") == [["7", "x"], ["7"]]


@pytest.mark.parametrize("source", ["parquet", "excel"])
def test_a_cut_off_file_is_refused(tmp_path, source):
    path = SOURCES[source](pa.table(LAYOUTS["lists"][0]), tmp_path)
    path.write_bytes(path.read_bytes()[:-40])
    assert "damaged" in refusal(path, item="items")


def test_json_lines(saved):
    assert baskets(saved('{"items": ["2024-01-05"]}\n\n{}\n', "x.jsonl")) == [["2024-01-05"], []]
    assert "line 3" in refusal(saved('{"items": ["a"]}\n\n{"items": [\n', "x.jsonl"))
    assert "line 30,001" in refusal(saved('{"items": ["a"]}\n' * 30_000 + '{"items": [1]}\n', "x.jsonl"))
    assert "one JSON document" in refusal(saved('[{"items": ["a"]}]', "x.json"))


def test_json_lines_as_python_writes_them(saved):
    records = [
        {"id": 1, "item": "a, NaN, b", "note": 1.5},
        {"id": 1, "item": float("nan"), "note": "n/a"},
        {"id": 2, "item": "Infinity", "note": [float("-inf")]},
    ]
    path = saved("".join(f"{json.dumps(record)}\n" for record in records), "x.jsonl")
    assert baskets(path, basket="ID", item="item") == [["a, NaN, b"], ["Infinity"]]
    assert "id, item, note" in refusal(path, item="product")


def test_excel_sheets(tmp_path):
    path = workbook(
        tmp_path / "x.xlsx",
        notes=[["Read me"]],
        May=[["a", "b"], ["b"], [], ["b", "a"]],
        orders=[["order", "item"], [1, 1001], [1, "007"]],
    )
    assert baskets(path, basket="order", item="item") == [["007", "1001"]]
    assert baskets(path, sheet="may") == [["a", "b"], ["b"], ["a", "b"]]
    assert "several sheets" in refusal(path)
    assert "Did you mean 'orders'?" in refusal(path, sheet="order")


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "tea")
        sheet.write("XFD1048576", "jam")
    assert "reaches to cell XFD1048576" in refusal(tmp_path / "x.xlsx")


def test_uuids_are_ids_and_items(tmp_path):
    uuids = pa.array([bytes(16), bytes(16), b"1" * 16], pa.uuid())
    path = parquet(pa.table({"uuid": uuids, "text": ["a", "b", "a"]}), tmp_path)
    assert baskets(path, basket="uuid", item="text") == [["a", "b"], ["a"]]
    assert baskets(path, basket="text", item="uuid") == [[bytes(16), b"1" * 16], [bytes(16)]]


def test_excel_dates_and_row_numbers(tmp_path):
    noon = datetime.datetime(2024, 2, 1, 12)
    rows = [[], ["user", "at", "page"], [1, noon, "b"], [], [1, noon - datetime.timedelta(minutes=7), "a"]]
    options = {"sequence": "user", "time": "at", "item": "page"}
    data = pm.read_sequences(workbook(tmp_path / "x.xlsx", log=rows), **options)
    assert (list(data), data.times[1].as_py()) == ([[["a"], ["b"]]], noon)
    broken = workbook(tmp_path / "y.xlsx", log=[*rows, [1, "soon", "c"]])
    assert "sheet 'log', row 6" in refusal(broken, pm.read_sequences, **options)


def test_another_file_system(saved, tmp_path, monkeypatch):
    """A real Arrow file system, rooted in a folder, stands behind the URI."""
    system = pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
    for module in (files, output):
        monkeypatch.setattr(module, "resolve", lambda uri: (system, uri.removeprefix("box://")))
    for name in ("top/a/1.dat", "top/b/2.dat", "top/b/_SUCCESS"):
        saved("" if "_" in name else f"{name[6]} 0\n", name)
    assert (
        baskets("box://top")
        == baskets("box://top/*/?.dat")
        == baskets("box://top/**/*.dat")
        == [[0, 1], [0, 2]]
    )
    result = pm.mine_itemsets("box://top/b/2.dat", min_count=1)
    result.write("box://top/found.parquet")
    assert pm.load("box://top/found.parquet") == result
    with pytest.raises(pm.OutputError, match="is an input"):
        result.write("box://top/b/2.dat", format="csv")


@pytest.mark.process
def test_files_are_read_and_written_without_pandas(saved, tmp_path):
    saved("user;at;page\n1;13/01/2024;a, b\n1;14/01/2024;é\n")
    parquet(pa.table({"items": [["a"]]}), tmp_path)
    script = """if True:
        import sys, patternmill as pm
        pm.read_sequences("data.csv", sequence="user", time="at", item="page")
        pm.read_baskets("data.csv", item="page"), pm.read_baskets("data.csv", layout="table")
        found = pm.mine_itemsets("t.parquet", min_count=1)
        for name in ("x.csv", "x.jsonl", "x.xlsx", "x.parquet"):
            found.write(name)
        pm.load("x.parquet")
        assert "pandas" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
