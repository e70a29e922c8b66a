"""The parsers written here, against plain Python."""

import contextlib
import csv
import datetime
import io
import re
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternmill as pm
from patternmill.data.strings.spans import Spans
from patternmill.formats.columns import texts
from patternmill.formats.dates import ANY_DATE, Parts
from patternmill.formats.distinct import number_strings
from patternmill.formats.lists import Splitter
from patternmill.formats.numbered import parse_numbered
from patternmill.formats.source import BadRow
from patternmill.formats.tokens import Rows
from tests.formats.reading import baskets, baskets_of, refusal, rows_of, sequences

CELLS = st.text('ab,;"\n\r é', max_size=6)
TABLES = st.lists(st.lists(CELLS, min_size=1, max_size=5), max_size=25)
NOISE = st.lists(st.sampled_from([*'ab1,,;"""\n\n\r \x00[]{}:', "é", "-1", "x" * 60]), max_size=60).map(
    "".join
)


def written(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


def without_padding(table):
    return [[cell.strip() for cell in row] for row in table if "".join(row).strip(' \r\n,"')]


@settings(max_examples=300)
@given(TABLES, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_cells_are_what_the_csv_module_wrote(table, quoting):
    text = written(table, quoting=quoting).encode()
    rows = Rows(text, ",")
    assert (rows.consumed, rows.open_quote) == (len(text), -1)
    assert without_padding(rows.lists().to_pylist()) == without_padding(table)


@settings(max_examples=200)
@given(st.one_of(NOISE, TABLES.map(written)), st.integers(2, 40))
def test_splits_agree_on_any_text(text, n):
    def outcome(n):
        with contextlib.suppress(pm.InputError):
            scan = pm.scan_baskets(io.StringIO(text), layout="lines", separator=",", format="csv")
            return baskets_of(scan, rows_of(scan, n))

    assert outcome(n) == outcome(1)


@pytest.mark.parametrize(
    "cell", ['"\n"', '",\n,"', '"x\n1,b\n"', '""', '5"', f'"{"1,b," * 6000}\n1,b\n"', "plain"], ids=len
)
def test_splits_far_from_the_start_know_whether_they_are_in_quotes(saved, cell):
    count = 1_500_000 // (len(cell) + 60)
    path = saved("order,item,note,more\n" + "".join(f"{row},a,{cell},{'y' * 50}\n" for row in range(count)))
    splits = pm.scan_baskets(path, basket="order", item="item").splits(13)
    assert [key for split in splits for rows in split.read() for key in rows["key"].to_pylist()] == list(
        map(str, range(count))
    )


@settings(max_examples=250)
@given(
    st.one_of(NOISE.map(str.encode), st.binary(max_size=40)),
    st.sampled_from([None, "csv", "jsonl", "dat", "parquet", "xlsx"]),
    st.sampled_from(
        [{}, {"layout": "table"}, {"layout": "onehot"}, {"item": "a"}, {"basket": "a", "item": "b"}]
    ),
    st.sampled_from([b"", b"a,b\n", b'{"a":']),
)
def test_any_bytes_give_baskets_or_a_clear_error(content, format, options, start):
    with contextlib.suppress(pm.PatternmillError):
        data = pm.read_baskets(io.BytesIO(start + content), format=format, **options)
        data.to_arrow().validate(full=True)


@given(st.lists(st.tuples(st.sampled_from([0, 5, 6, 7, 14, 30]), st.text("a\0\x07", max_size=3))))
def test_strings_get_the_codes_that_a_dictionary_gives(shapes):
    strings = [(f"{'a' * length}{ending}" * (1 + length % 2)).encode() for length, ending in shapes]
    codes, firsts = number_strings(Spans.from_arrow(pa.array(strings, pa.binary())))
    distinct = list(dict.fromkeys(strings))
    assert codes.tolist() == list(map(distinct.index, strings))
    assert firsts.tolist() == list(map(strings.index, distinct))


@given(st.lists(st.tuples(st.integers(0, 6), st.sampled_from(["a", "b", '" a"', "", "long label"]))))
def test_rows_are_grouped_in_any_order(rows):
    text = "order,item\n" + "".join(f"{order},{item}\n" for order, item in rows)
    expected = {order: {item.strip('" ') for each, item in rows if each == order} for order, _ in rows}
    found = baskets(io.StringIO(text), basket="order", item="item")
    assert found == [sorted(items - {""}) for items in expected.values()]


def test_what_changing_bytes_at_random_found(saved):
    assert baskets(saved('id,items\n1,a\x1fb;c\n2,"""d"""\n'), item="items") == [["ab", "c"], ["d"]]
    assert refusal(saved('{"\\ud800": 1, "items": ["a"]}\n', "x.jsonl"), item="items")
    assert "no column" in refusal(saved("a,b\n1,2\n"), item="\udcff")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", "a,b\nb\n")
        archive.filelist[0].compress_type = 9
    assert "not supported" in refusal(saved(packed.getvalue()))


def plainly_parsed(text, as_sequences):
    found = []
    for line in re.split(r"[\r\n]", text):
        if not (words := line.split()) or words[0][0] in "#%@":
            continue
        if not all(
            (word.isdigit() and int(word) < 2**63) or (as_sequences and word == "-1") for word in words
        ):
            return None
        if as_sequences and "-1" not in words:
            return None
        events = [list(map(int, event.split())) for event in line.split("-1") if event.strip()]
        found.append(events if as_sequences else events[0])
    return found


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"07  \t\n\r#x", " -1 ", " -1\n", "-", str(2**63 - 1), f" {2**63} "])).map(
        "".join
    ),
    st.booleans(),
)
def test_numbers_are_what_python_reads(text, as_sequences):
    try:
        found = parse_numbered(f"{text}\n".encode(), as_sequences).column(0).to_pylist()
    except BadRow:
        found = None
    assert found == plainly_parsed(text, as_sequences)


def test_fimi_and_spmf_files(saved):
    assert baskets(saved("@ITEM=1=tea\n3 0 3 \r\n\n 4000000000\t1", "x.dat")) == [[0, 3], [1, 4_000_000_000]]
    assert sequences(saved("2 1 -1 3 -1 -2\n-2\n# note\n4 -1 5 -2 6 -1\n", "x.spmf")) == [
        [[1, 2], [3]],
        [],
        [[4], [5]],
        [[6]],
    ]
    assert "x.dat, line 3: '2.5' is not" in refusal(saved("1\n\n1 2.5\n", "x.dat"))
    assert "holds sequences" in refusal(saved("1 -1 -2\n", "x.spmf"))
    assert "looks like a basket" in refusal(saved("1 2\n", "x.dat"), pm.read_sequences)


@given(st.lists(st.lists(st.text("ab,'\"\\ [é", min_size=1, max_size=4), max_size=4), min_size=1, max_size=4))
def test_printed_lists_are_read_back(lists):
    found = Splitter(",", bracketed=True)(texts(map(repr, lists))).to_pylist()
    assert [list(filter(None, items)) for items in found] == lists


@given(
    st.lists(st.datetimes(datetime.datetime(1000, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        ["%Y/%m/%d %H:%M:%S", "%d.%m.%Y %I:%M:%S %p", "%b %d, %Y %H:%M:%S", "%a, %d %B %Y %H:%M:%S"]
    ),
)
def test_dates_are_what_strftime_wrote(moments, spelling):
    found = Parts(texts(moment.strftime(spelling) for moment in moments), ANY_DATE).moments(day_first=True)
    since = [(moment - datetime.datetime(1970, 1, 1)) // datetime.timedelta(seconds=1) for moment in moments]
    assert found.valid.all()
    assert found.seconds.tolist() == since
