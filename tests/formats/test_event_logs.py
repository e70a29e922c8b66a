import datetime

import pyarrow as pa
import pytest

import patternmill as pm
from tests.formats.reading import refusal, sequences
from tests.needs import shared

NAMED = {"sequence": "user", "time": "at", "item": "page"}
MOMENTS = [datetime.datetime(2024, 2, 1, 0, 5), datetime.datetime(2023, 12, 25, 12, 30)]


@pytest.fixture
def log(saved):
    return lambda *times: saved(
        "user,at,page\n" + "".join(f'1,"{at}",p{row}\n' for row, at in enumerate(times))
    )


def times_in(path, **options):
    return pm.read_sequences(path, **NAMED, **options).times.to_pylist()


def test_rows_in_any_order(saved, caplog):
    path = saved("user,at,page\n2,10,c\n1,9,b\n1,10,c\n,,x\n1,9,a\n3,1,\n")
    assert sequences(path, **NAMED) == [[["a", "b"], ["c"]], [["c"]], [[]]]
    assert "1 row with no sequence id was left out" in caplog.text
    assert sequences(path, sequence="user", item="page") == [[["b"], ["c"], ["a"]], [["c"]], [[]]]
    assert pm.read_sequences(path, sequence="user", item="page").times is None


def test_a_list_of_items_is_one_event(saved):
    path = saved("user,page\n1,a;b\n1,\n1,a\n")
    assert sequences(path, sequence="user", item="page", item_separator=";") == [[["a", "b"], [], ["a"]]]
    assert sequences(path, item="page") == [[["a"], ["b"]], [], [["a"]]]


def test_split_after(log):
    path = log("2024-01-05 10:00", "2024-01-05 10:30", "2024-01-05 11:01")
    assert list(pm.read_sequences(path, **NAMED, split_after="30min")) == [[["p0"], ["p1"]], [["p2"]]]
    assert "needs a unit" in refusal(path, pm.scan_sequences, **NAMED, split_after=30)
    assert "needs times" in refusal(path, pm.scan_sequences, sequence="user", item="page", split_after=3)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y, %H:%M:%S",
        "%d-%b-%Y %H:%M",
        "%A, %B %d, %Y at %I:%M%p",
    ],
)
def test_the_usual_spellings(log, spelling):
    path = log(*(moment.strftime(spelling) for moment in MOMENTS))
    assert times_in(path) == times_in(path, time_format=spelling) == sorted(MOMENTS)


def test_offsets_compare_as_instants(log):
    path = log("2024-01-05T12:00:00+02:00", "2024-01-05 10:00:00Z", "05/Jan/2024:05:30:00 -0400")
    assert sequences(path, **NAMED) == [[["p2"], ["p0", "p1"]]]
    mixed = log("2024-01-05 12:00+02:00", "2024-01-05 12:00")
    assert "line 3: '2024-01-05 12:00' in column 'at' has no UTC" in refusal(
        mixed, pm.read_sequences, **NAMED
    )


def test_day_or_month_first(log):
    path = log("01/02/2024 10:00", "02/01/2024 10:00")
    assert 'time_format="%d/%m/%Y %H:%M" or' in refusal(path, pm.read_sequences, **NAMED)
    assert sequences(path, **NAMED, time_format="%d/%m/%Y %H:%M") == [[["p1"], ["p0"]]]
    assert sequences(log("01/02/2024 10:00", "01/02/2024 09:00"), **NAMED) == [[["p1"], ["p0"]]]
    late_proof = log(*["01/02/2024"] * 150_000, "01/13/2024")
    assert times_in(late_proof) == [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 13)]
    assert "day first" in refusal(log("13/01/2024", "01/13/2024"), pm.read_sequences, **NAMED)
    assert "day or the month" in refusal(
        log(*["2024-01-05"] * 2000, "01/02/2024"), pm.read_sequences, **NAMED
    )


@pytest.mark.parametrize("cell", ["", "soon", "2023-02-29", "2024-01-05 25:00", "2024-01-05 10:00 CEST"])
def test_a_bad_time_is_named_by_line(log, cell):
    assert "data.csv, line 3: " in refusal(log("2024-01-05", cell, "2024-01-06"), pm.read_sequences, **NAMED)


def test_numbers_and_other_times(log):
    assert times_in(log("10", "9,5")) == times_in(log("10", "9.5")) == [9.5, 10]
    assert times_in(log(2**60 + 1, f" {2**60} ")) == [2**60, 2**60 + 1]
    assert "decimal" in refusal(log("1,500", "2"), pm.read_sequences, **NAMED)
    assert times_in(log("1,500", "2"), decimal=".") == [2, 1500]
    assert times_in(log("86400.5"), time_format="%s")[0].isoformat() == "1970-01-02T00:00:00.500000+00:00"
    assert sequences(log("1:00 PM", "9:15"), **NAMED) == [[["p1"], ["p0"]]]
    fine = log("2024-01-05 10:00:00.000000002", "2024-01-05 10:00:00.000000001")
    assert list(pm.read_sequences(fine, **NAMED)) == [[["p1"], ["p0"]]]
    assert "cannot hold %Q" in refusal(fine, pm.read_sequences, **NAMED, time_format="%Q")


@pytest.mark.parametrize(
    "times",
    [
        pa.array([2, 1], pa.int8()),
        pa.array([0.2, 0.1], pa.float32()),
        pa.array([2, 1], pa.date32()),
        pa.array([2, 1], pa.timestamp("s", "Europe/Oslo")),
        pa.array([2, 1], pa.time32("s")),
    ],
)
def test_typed_times(times):
    assert sequences(pa.table({"user": [1, 1], "at": times, "page": [7, 8]}), **NAMED) == [[[8], [7]]]
    gap = pa.table({"user": [1, 1], "at": times.take([0, None]), "page": [7, 8]})
    assert "row 2: this row has no time" in refusal(gap, pm.read_sequences, **NAMED)


def test_whole_numbers_as_dates():
    table = pa.table({"user": [1], "at": [20240105], "page": ["a"]})
    assert times_in(table, time_format="%Y%m%d") == [datetime.datetime(2024, 1, 5)]


def test_a_real_log():
    path = shared("data", "tables", "receipt.csv")
    options = {"sequence": "case:concept:name", "time": "time:timestamp", "item": "concept:name"}
    assert len(sequences(path, **options)) == 1_434
    assert ", ".join(f'{name}="{column}"' for name, column in options.items()) in refusal(
        path, pm.read_sequences
    )
