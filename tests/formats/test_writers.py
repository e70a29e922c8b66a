import csv
import io
import json
import resource
import shutil
import signal
import subprocess
import sys
import zipfile

import fastexcel
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import patternmill as pm
from patternmill.formats import excel, output
from patternmill.formats.writers import check_output, write_table

AWKWARD = ["=1+1", "+a", "@b", "-c", "a, b", 'say "hi"', "two\nlines", "tab\there", "é", "<r>x</r>", "a -> b"]
FORMATS = ["csv", "tsv", "jsonl", "parquet", "xlsx", "spmf"]


def text_of(result, format="csv"):
    stream = io.BytesIO()
    result.write(stream, format=format)
    return stream.getvalue().decode()


@pytest.fixture(scope="module")
def awkward():
    return pm.mine_itemsets([AWKWARD], min_count=1, max_length=2)


@pytest.fixture(scope="module")
def large():
    return pm.mine_itemsets([list(range(18))], min_count=1)


@pytest.mark.parametrize("name", ["x.csv", "x.tsv", "x.csv.gz", "x.tsv.zst", "x.jsonl.bz2", "x.parquet"])
def test_labels_can_be_told_apart_and_read_back(awkward, tmp_path, name):
    awkward.write(tmp_path / name)
    separator = {} if name[2] in "jp" else {"item_separator": ","}
    assert list(pm.read_baskets(tmp_path / name, item="items", **separator)) == [
        list(row.items) for row in awkward
    ]


def test_no_cell_is_a_formula_or_moves_a_terminal(awkward):
    for format, separator in (("csv", ","), ("tsv", "\t")):
        rows = list(csv.reader(io.StringIO(text_of(awkward, format)), delimiter=separator))
        assert rows[0] == ["items", "count", "support"]
        assert [cell for row in rows for cell in row if cell[0] in "=+-@"] == []
    escape = pm.mine_itemsets([["\x1b[2J"]], min_count=1)
    assert not any("\x1b" in text_of(escape, format) for format in ("csv", "jsonl", "spmf"))


def test_other_tables(tmp_path):
    table = pa.table({"basket": ["=1", None], "item": ["a,b", "c"], "score": [float("nan"), None]})
    write_table([table], tmp_path / "x.csv")
    write_table([table], tmp_path / "x.jsonl")
    assert (tmp_path / "x.csv").read_text() == 'basket,item,score\n"""=1""","a,b",nan\n,c,\n'
    assert json.loads((tmp_path / "x.jsonl").read_text().splitlines()[1]) == {
        "basket": None,
        "item": "c",
        "score": None,
    }


def test_json_lines_hold_exact_values():
    rules = pm.mine_rules([AWKWARD[:3], AWKWARD[3:6], AWKWARD[:2]], min_count=1)
    assert list(map(json.loads, text_of(rules, "jsonl").splitlines())) == rules.to_arrow().to_pylist()


def test_sequences_and_spmf_text():
    patterns = pm.mine_sequences([[[1, 2], [0]]], min_count=1, min_length=3)
    assert text_of(patterns).splitlines()[1] == '"{1, 2} -> 0",1,1'
    assert text_of(patterns, "spmf") == "1 2 -1 0 -1 #SUP: 1\n"
    assert json.loads(text_of(patterns, "jsonl"))["pattern"] == [[1, 2], [0]]
    rules = pm.mine_rules([["a", "b"], ["b"]], min_count=1, min_confidence=1)
    assert (
        text_of(rules, "spmf")
        == "@CONVERTED_FROM_TEXT\n@ITEM=1=a\n@ITEM=2=b\n1 ==> 2 #SUP: 1 #CONF: 1 #LIFT: 1\n"
    )


def test_excel_has_typed_numbers_a_frozen_header_and_no_formula(awkward, tmp_path):
    awkward.sort().write(path := tmp_path / "x.xlsx")
    rows = fastexcel.read_excel(path).load_sheet(0, eager=True).to_pylist()
    assert len(rows) == len(awkward)
    assert {"items": "=1+1", "count": 1, "support": 1} in rows
    assert {"items": '"<r>x</r>"', "count": 1, "support": 1} in rows
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").decode()
    assert 'state="frozen"' in sheet
    assert "<f>" not in sheet


def test_excel_refuses_what_it_cannot_hold(awkward, tmp_path, monkeypatch):
    with pytest.raises(pm.OutputError, match="too long for an Excel cell"):
        pm.mine_itemsets([["x" * 40_000]], min_count=1).write(tmp_path / "x.xlsx")
    monkeypatch.setattr(excel, "MOST_ROWS", 5)
    for rows in (awkward, pm.stream_itemsets([AWKWARD], min_count=1)):
        with pytest.raises(pm.OutputError, match="at most 5 rows"):
            rows.write(tmp_path / "x.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_result(awkward, tmp_path, format):
    awkward.head(0).write(tmp_path / f"x.{format}")
    assert [path.name for path in tmp_path.iterdir()] == [f"x.{format}"]
    assert text_of(awkward.head(0)) == "items,count,support\n"


def test_a_stream_writes_what_the_result_does(large, tmp_path):
    stream = pm.stream_itemsets([list(range(18))], min_count=1)
    assert text_of(stream) == text_of(large)
    stream.write(tmp_path / "x.parquet")
    assert pm.load(tmp_path / "x.parquet") == large
    assert pq.read_schema(tmp_path / "x.parquet").types[0] == pa.list_(pa.int64())


def test_an_input_is_never_replaced(saved, tmp_path):
    path = saved("a,b\nb\n")
    (link := tmp_path / "link.csv").symlink_to(path)
    for data in (path, pm.scan_baskets(path)):
        for result in (pm.mine_rules(data, min_count=1).sort(), pm.stream_itemsets(path, min_count=1)):
            with pytest.raises(pm.OutputError, match="is an input"):
                result.write(link)
    assert path.read_text() == "a,b\nb\n"


def test_replacing_keeps_links_and_permissions(awkward, saved, tmp_path):
    (old := saved("old")).chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(old)
    awkward.write(link)
    assert (link.is_symlink(), old.stat().st_mode & 0o777, old.read_text()) == (True, 0o600, text_of(awkward))


@pytest.mark.parametrize(
    "name", ["x.pdf", "x", "x.xls", "x.json", "x.parquet.gz", "x.csv.zip", "missing/x.csv", "folder.csv"]
)
def test_targets_that_are_refused_early(tmp_path, name):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(pm.PatternmillError):
        check_output(tmp_path / name)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("unnamed_files", [True, False])
def test_a_write_that_fails_leaves_the_old_file(large, saved, tmp_path, monkeypatch, format, unnamed_files):
    if not unnamed_files:
        monkeypatch.setattr(output, "_unnamed_file", lambda folder: None)
    old, rows = saved("old", f"x.{format}"), large.head(9000)
    rows.head(1).write(io.BytesIO(), format=format)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(pm.OutputError, match="too large"):
            rows.write(old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("format", FORMATS)
def test_a_full_device(awkward, format):
    with pytest.raises(pm.OutputError, match="No space left"):
        awkward.write("/dev/full", format=format)


def test_a_disk_that_would_fill_is_left_alone(large, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(total=10**7, free=10**6))
    for rows in (large, pm.stream_itemsets([list(range(60))], min_count=1)):
        with pytest.raises(pm.TooManyPatterns, match="would fill its disk"):
            rows.write(tmp_path / "x.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.process
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hidden draft is left")
def test_a_kill_during_a_write_leaves_nothing(saved, tmp_path):
    old = saved("old")
    script = """if True:
        import os, sys
        from patternmill.formats.output import atomic_output
        with atomic_output(sys.argv[1]) as stream:
            stream.write(bytes(100_000))
            os.kill(os.getpid(), 9)
    """
    assert subprocess.run([sys.executable, "-c", script, old], check=False).returncode == -signal.SIGKILL
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")
