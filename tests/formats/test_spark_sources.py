"""DataFrames, and paths that Spark reads, give what local reading gives."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import patternmill as pm
from patternmill.formats import opening
from patternmill.formats.paths import NeedsSpark
from tests.engines import spark  # noqa: F401
from tests.formats.reading import baskets, baskets_of, sequences, sequences_of

pytestmark = pytest.mark.spark


def cleaned_on(session, scan):
    frame, settled = scan.on_spark(session)
    return settled, [row for raw in frame.toArrow().to_batches() for row in settled.clean(raw).to_pylist()]


def leave_paths_to_spark(monkeypatch):
    def unreachable(source):
        raise NeedsSpark("Only Spark reads this.")

    monkeypatch.setattr(opening, "find_files", unreachable)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("x.dat", "1 2\n\n0\n", {}),
        ("x.csv", 'a;"b;c"\n"b;c"\nd;a\n', {}),
        (
            "x.csv",
            '\ufeffOrder;item.name\n1;" a\n""b"""\n;\n1;007\n2;\n',
            {"basket": "order", "item": "item.name"},
        ),
        ("x.jsonl", '{"items": ["a", "b"]}\n{"items": []}\n', {}),
        ("x.parquet", pa.table({"size": range(12), "kind": ["a", None] * 6}), {"layout": "table"}),
    ],
    ids=["fimi", "lines", "long", "json lines", "binned parquet"],
)
def test_a_path_that_only_spark_reads(spark, saved, monkeypatch, name, content, options):  # noqa: F811
    path = saved(content if isinstance(content, str) else "", name)
    if isinstance(content, pa.Table):
        pq.write_table(content, path)
    expected = baskets(path, **options)
    leave_paths_to_spark(monkeypatch)
    scan = pm.scan_baskets(path, **options)
    assert scan.needs_spark
    assert baskets_of(*cleaned_on(spark, scan)) == expected


@pytest.mark.parametrize("time", [None, "at"])
def test_an_event_log_in_a_dataframe(spark, time):  # noqa: F811
    table = pa.table(
        {"user": [1, 1, None, 1], "at": ["02/01/24", "01/02/24", "", "13/01/24"], "page": list("abcd")}
    )
    options = {"sequence": "user", "time": time, "item": "page"}
    scan = pm.scan_sequences(spark.createDataFrame(table), **options)
    assert sequences_of(*cleaned_on(spark, scan)) == sequences(table, **options)
    with pytest.raises(pm.InputError, match="stays on its cluster"):
        scan.read()
