import gzip
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import patternmill as pm
from patternmill.mapreduce import ParquetFiles, RecordFiles, TextFiles, text_blocks
from patternmill.mapreduce.sources import TableSource


def read_all(source, count):
    """As a task on another machine would."""
    return [rows for split in source.splits(count) for rows in pickle.loads(pickle.dumps(split)).read()]


TEXT = st.lists(st.sampled_from([b"\n", b"\r\n", b"a", b"\xff", b"long" * 1500]), max_size=12).map(b"".join)


@given(
    st.lists(TEXT, min_size=1, max_size=3), st.integers(1, 9), st.sampled_from([1, 5, 5000]), st.booleans()
)
def test_each_line_is_read_once_and_whole(tmp_path_factory, texts, count, block_bytes, compress):
    folder = tmp_path_factory.mktemp("text")
    files = {str(folder / f"{n}.{'gz' if compress and n else 'txt'}"): text for n, text in enumerate(texts)}
    for name, text in files.items():
        (folder / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)

    found = dict.fromkeys(files, b"")
    for file, position, data in text_blocks(read_all(TextFiles(folder, block_bytes), count)):
        assert position == len(found[file])
        assert data[-1] == ord("\n")
        found[file] += data.tobytes()

    assert found == {name: text and text.removesuffix(b"\n") + b"\n" for name, text in files.items()}


def test_folders_and_patterns_leave_out_hidden_files(tmp_path):
    for name in ("a.txt", "b.log", "_SUCCESS", ".a.txt.crc", "day/c.txt", "_temporary/d.txt", "odd[1].txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")

    def names(paths):
        return [file.path.removeprefix(f"{tmp_path}/") for file in TextFiles(paths).files]

    assert names(tmp_path) == names(tmp_path.as_uri()) == ["a.txt", "b.log", "day/c.txt", "odd[1].txt"]
    assert names(tmp_path / "*.txt") == ["a.txt", "odd[1].txt"]
    assert names([tmp_path / "d?y", tmp_path / "odd[1].txt"]) == ["day/c.txt", "odd[1].txt"]
    with pytest.raises(pm.InputError, match="no files to read"):
        names(tmp_path / "*.csv")
    with pytest.raises(pm.InputError, match="There is no file"):
        names(tmp_path / "missing")
    (tmp_path / "packed.xz").write_text("x")
    with pytest.raises(pm.InputError, match="Unpack"):
        names(tmp_path)


@pytest.mark.parametrize("count", [1, 3, 50])
def test_records_and_row_groups_and_tables_are_read_once(tmp_path, count):
    records = [b"%05d" % number for number in range(23)]
    table = pa.table({"record": pa.array(records, pa.binary(5))})
    (tmp_path / "1.raw").write_bytes(b"".join(records[:10]))
    (tmp_path / "2.raw").write_bytes(b"".join(records[10:]))
    pq.write_table(table, tmp_path / "all.parquet", row_group_size=4)

    for source in (
        RecordFiles(tmp_path / "*.raw", 5),
        ParquetFiles(tmp_path / "*.parquet"),
        TableSource(table),
    ):
        assert [cell for rows in read_all(source, count) for cell in rows["record"].to_pylist()] == records


def test_files_that_are_cut_short_are_refused(tmp_path):
    (tmp_path / "records").write_bytes(b"x" * 250)
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"line\n" * 1000)[:-9])
    with pytest.raises(pm.InputError, match="ends in 50 bytes at byte 200"):
        RecordFiles(tmp_path / "records", 100)
    with pytest.raises(pm.InputError, match=r"Cannot read .*text\.gz"):
        read_all(TextFiles(tmp_path / "text.gz"), 1)
    with pytest.raises(pm.InputError, match="records as Parquet"):
        read_all(ParquetFiles(tmp_path / "records"), 1)


def test_a_file_that_shrinks_under_a_job_is_an_error(tmp_path):
    (tmp_path / "data").write_bytes(b"line\n" * 100)
    sources = [TextFiles(tmp_path / "data"), RecordFiles(tmp_path / "data", 5)]
    (tmp_path / "data").write_bytes(b"line\n" * 50)
    for source in sources:
        with pytest.raises(pm.InputError, match="changed"):
            read_all(source, 2)
