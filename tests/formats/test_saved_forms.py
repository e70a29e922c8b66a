"""Files as people really save them give the clean file's baskets."""

import bz2
import gzip
import io
import lzma
import os
import sys
import threading
import unicodedata
import zipfile

import pyarrow as pa
import pytest

import patternmill as pm
from patternmill.formats.files import find_files
from tests.formats.reading import baskets, refusal

LONG = "order,product,price\n1,café,2.5\n1,007,1.0\n2,NA,3.5\n2,café,2.5\n3,007,1.0\n3,007,1.0\n"
LONG_BASKETS = [["007", "café"], ["NA", "café"], ["007"]]
NAMED = {"basket": "order", "item": "product"}
LINES = "tea,café,jam\ncafé\njam,tea\ncafé,tea\n"
LINES_BASKETS = [["café", "jam", "tea"], ["café"], ["jam", "tea"], ["café", "tea"]]


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", text)
        archive.writestr("__MACOSX/._data.csv", "noise")
    return buffer.getvalue()


COMPRESSED = {
    "gz": lambda text: gzip.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zst": lambda text: pa.compress(text.encode(), "zstd", asbytes=True),
    "lz4": lambda text: pa.compress(text.encode(), "lz4", asbytes=True),
    "zip": zipped,
}
ANY_LAYOUT = {
    "clean": str,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "separator hint": lambda text: "sep=;\r\n" + text.replace(",", ";"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line break": str.rstrip,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n  \n,,\n"),
    "padded rows": each_line(lambda line: line + "," * (5 - line.count(","))),
    "spaces": each_line(lambda line: " {}\xa0".format(line.replace(",", " , "))),
    "all quoted": each_line(lambda line: '"{}"'.format(line.replace(",", '", "'))),
    "control characters": lambda text: text.replace("café", "ca\x00f\u200bé", 1) + "\x1a",
} | COMPRESSED
WITH_HEADER = {
    "title rows": lambda text: "Sales, by day\nExported 2024-01-05\n\n" + text,
    "a long title": lambda text: "Note, on this, export\n" * 60 + text.replace(",", ";"),
    "padded title": lambda text: "Sales,,\n,,\n" + text,
    "header in another case": lambda text: text.replace("order,product", " ORDER , Product"),
    "repeated header": lambda text: text + text,
    "optional last column": lambda text: text.replace(",1.0", ""),
    "trailing separators": lambda text: text.replace("5\n", "5,,\n"),
    "quoted separators and line breaks": lambda text: text.replace("2.5", '"2,5\n9,""jam"",1\n"'),
    "inch marks": lambda text: text.replace("3.5", '3.5"'),
}


@pytest.mark.parametrize("form", [*ANY_LAYOUT, *WITH_HEADER])
def test_a_long_table(saved, form):
    path = saved((ANY_LAYOUT | WITH_HEADER)[form](LONG))
    assert baskets(path, **NAMED) == LONG_BASKETS
    assert "Cannot tell" in refusal(path)


@pytest.mark.parametrize("form", ANY_LAYOUT)
def test_a_basket_a_line(saved, form):
    assert baskets(saved(ANY_LAYOUT[form](LINES))) == LINES_BASKETS


@pytest.mark.parametrize("form", [*ANY_LAYOUT, "title rows", "padded title"])
def test_a_one_hot_table(saved, form):
    text = (ANY_LAYOUT | WITH_HEADER)[form]("id,tea,café\n7,1,0\n8,0,0\n9,1,1\n")
    assert baskets(saved(text)) == [["tea"], [], ["café", "tea"]]


@pytest.mark.parametrize("extension", COMPRESSED)
def test_a_cut_off_compressed_file_is_refused(saved, extension):
    whole = COMPRESSED[extension](LONG + "".join(f"{number},item {number},1\n" for number in range(9000)))
    for kept in (len(whole) // 2, len(whole) - 3):
        assert "cut off" in refusal(saved(whole[:kept], f"data.csv.{extension}"), **NAMED)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(saved, encoding):
    text = "order,product\n" + "1,tea\n" * 600_000 + "2,crème\n"
    assert list(pm.read_baskets(saved(text.encode(encoding)), **NAMED)) == [["tea"], ["crème"]]


def test_a_byte_past_the_sample_that_is_not_utf_8_is_named_with_the_option(saved):
    path = saved(b"order,product\n" + b"1,tea\n" * 800_000 + b"2,cr\xe8me\n")
    assert 'line 800,002: this is not UTF-8. Give its encoding, such as encoding="cp1252"' in refusal(
        path, **NAMED
    )
    assert list(pm.read_baskets(path, **NAMED, encoding="cp1252")) == [["tea"], ["crème"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_the_sample_may_end_inside_a_letter(saved, monkeypatch, encoding, shift):
    monkeypatch.setattr("patternmill.formats.text.SAMPLE_BYTES", 100 + 2 * shift)
    path = saved(("order,product\n" + "1,🍞é🍞\n" * 40).encode(encoding))
    assert baskets(path, **NAMED) == [["🍞é🍞"]]


@pytest.mark.parametrize("label", ["£€™½°", "ÉàÜñçœ", "“”‰†…"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_labels_need_not_look_like_words(saved, caplog, label, encoding):
    assert baskets(saved(f"{label},a\n{label}\n".encode(encoding)), layout="lines") == [["a", label], [label]]
    assert ("read as Windows-1252" in caplog.text) == (encoding == "cp1252")


def test_utf_16_without_its_mark_needs_naming(saved):
    path = saved(LONG.encode("utf-16-le"))
    assert 'encoding="utf-16-le"' in refusal(path, **NAMED)
    assert baskets(path, **NAMED, encoding="utf-16-le") == LONG_BASKETS


@pytest.mark.parametrize(
    "text", ["id,items\n" + "1,a|b|c\n" * 9, "items\na;b;c\n", 'id;"Items"\n1;a, b, c\n']
)
def test_what_separates_items_need_not_separate_cells(saved, text):
    assert baskets(saved(text), item="items")[0] == ["a", "b", "c"]


def test_the_first_separator_may_come_late(saved):
    assert baskets(saved("tea\n" * 300 + "tea;jam\n"), layout="lines")[-1] == ["jam", "tea"]


def test_an_unusual_separator_is_asked_for(saved, caplog):
    assert "set separator=" in refusal(saved("order:product\n1:tea\n"), **NAMED)
    pm.read_baskets(saved("tea jam\njam\n"), layout="lines")
    assert "one item each" in caplog.text


def test_a_given_encoding_and_separator(saved):
    path = saved("注文:商品\n1:牛乳\n1:パン\n".encode("shift_jis"))
    assert baskets(path, basket="注文", item="商品", encoding="shift_jis", separator=":") == [
        ["パン", "牛乳"]
    ]
    assert "Unknown encoding" in refusal(path, encoding="klingon")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("4,tea, green,1.0", "has 4 cells, but the table has 3"),
        ("4", "has 1 cell, but"),
        ('4,"a \\"b\\" c",1.0', 'a quote is written as ""'),
        ('4,"tea,1.0', "a quote opens here"),
        ('4,"tea,1.0\n5,"jam",1.0', "a quote opens here"),
    ],
)
@pytest.mark.parametrize(
    ("form", "filler"), [("clean", 0), ("CRLF", 250_000), ("gz", 250_000), ("UTF-16", 9)]
)
def test_a_broken_row_is_named_by_file_and_line(saved, row, complaint, form, filler):
    text = "Title\n\n" + LONG + '3,007,"\n"\n' * filler + row + "\n6,jam,1\n"
    message = refusal(saved(ANY_LAYOUT[form](text)), **NAMED)
    assert f"data.csv, line {10 + 2 * filler:,}: " in message
    assert complaint in message


def test_a_line_past_the_limit_is_refused(saved):
    path = saved(gzip.compress(b"a,b\nb\n" + b"x" * (70 << 20), 1))
    assert "line 3: a line may hold at most 64 MiB" in refusal(path)


def test_missing_things_get_a_suggestion(saved):
    path = saved(LONG, "orders.csv")
    assert "Did you mean 'product'?" in refusal(path, basket="order", item="prodcut")
    assert "Did you mean 'orders.csv'?" in refusal(path.with_name("order.csv"))
    assert "Did you mean 'basket'?" in refusal(path, baskets="order")
    assert "is empty" in refusal(saved(" \n\n"))
    assert "2 columns called" in refusal(saved("order,product,product\n1,a,b\n"), **NAMED)


def test_a_header_alone_is_no_baskets(saved):
    assert baskets(saved("order,product\n"), **NAMED) == []


def test_columns_without_a_header_go_by_number(saved):
    assert baskets(saved("1,tea\n1,jam\n"), header=False, basket="1", item="2") == [["jam", "tea"]]


def test_folders_globs_and_lists_of_files(saved, tmp_path):
    first = saved("order,product\n1,tea\n2,tea\n", "in/part-2.csv")
    second = saved(gzip.compress(b"PRODUCT;Order\njam;2\negg;3\n"), "in/part-10.csv.gz")
    for noise in ("_SUCCESS", ".part-2.csv.crc", "part-11.csv"):
        saved("", f"in/{noise}")
    for source in (tmp_path / "in", f"{tmp_path}/in/part-*", [first, second], (tmp_path / "in").as_uri()):
        assert baskets(source, **NAMED) == [["tea"], ["jam", "tea"], ["egg"]]
    assert {str(first), str(second)} <= set(pm.read_baskets(tmp_path / "in", **NAMED).origin.files)
    assert "no files" in refusal(f"{tmp_path}/in/*.parquet")
    saved("order,product\n4\n", "in/part-12.csv")
    assert "part-12.csv, line 2" in refusal(tmp_path / "in", **NAMED)


def test_a_folder_gives_its_data_files_but_a_glob_all_that_match(saved, tmp_path, caplog):
    saved("1\n", "in/a.dat")
    saved("2 3\n", "in/a.dat.1")
    assert baskets(f"{tmp_path}/in/a.dat*") == [[1], [2, 3]]
    assert len(find_files(tmp_path / "in", any_kind=True)) == 2
    assert not caplog.text
    assert baskets(tmp_path / "in") == [[1]]
    assert "a.dat.1" in caplog.text


def test_folder_names_are_columns(saved, tmp_path):
    for store in ("a", "b"):
        saved(f"order,product\n1,tea {store}\n", f"in/store={store}/part.csv")
    assert baskets(tmp_path / "in", basket=["store", "order"], item="product") == [["tea a"], ["tea b"]]


def test_files_with_other_one_hot_columns_are_refused(saved, tmp_path):
    saved("a,b\n1,0\n", "in/1.csv")
    saved("b,a\n1,0\n", "in/2.csv")
    assert baskets(tmp_path / "in") == [["a"], ["b"]]
    saved("a,b\n1,0\n1,7\n", "in/3.csv")
    assert "3.csv, line 3" in refusal(tmp_path / "in")
    saved("a,b,c\n1,0,1\n", "in/3.csv")
    assert "3.csv has other columns" in refusal(tmp_path / "in")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (LINES.encode(), LINES_BASKETS),
        (gzip.compress(b"1 2\n0\n"), [[1, 2], [0]]),
        (b'["a", "b"]\n[]\n', [["a", "b"], []]),
    ],
)
def test_standard_input_shows_its_own_format(monkeypatch, content, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert baskets("-") == expected


def test_open_files_and_named_pipes(tmp_path):
    assert baskets(io.StringIO(LINES)) == baskets(io.BytesIO(LINES.encode())) == LINES_BASKETS
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[LINES.encode()], daemon=True).start()
    assert baskets(pipe) == LINES_BASKETS
