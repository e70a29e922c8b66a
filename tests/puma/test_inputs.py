"""Input as people save it, input that is broken, and options that are wrong."""

import contextlib
import gzip
import random
import re

import pytest

from patternmill import InputError, OptionError, OutputError
from patternmill.data.strings.spans import as_bytes
from patternmill.mapreduce import Block
from patternmill.puma import parsing, run_job
from patternmill.puma.centroids import read_model
from tests.puma.samples import output_lines, write_files

CLEAN = {
    "wordcount": b"a b\nb c\n",
    "sequencecounts": b"a b c\nb c d\n",
    "rankedinvertedindex": b"a|b|c|f\t2\na|b|c|g\t10\n",
    "selfjoin": b"a,b,c\na,b,d\n",
    "adjlist": b"1,2\n2,3\n",
    "histogram_movies": b"1:1_5,2_4\n2:1_1\n",
}
SAVED = {
    "crlf": lambda text: {"in": text.replace(b"\n", b"\r\n")},
    "cr": lambda text: {"in": text.replace(b"\n", b"\r")},
    "byte order mark": lambda text: {"in": b"\xef\xbb\xbf" + text},
    "mark on an empty line": lambda text: {"in": b"\xef\xbb\xbf\n" + text},
    "no last line end": lambda text: {"in": text.rstrip()},
    "blank lines and spaces": lambda text: {"in": b"\n " + text.replace(b"\n", b" \n\t\n")},
    "hidden files": lambda text: {"in": text, "_SUCCESS": b"", ".in.crc": b"\x01\x02"},
}


@pytest.fixture
def run(tmp_path):
    folders = (tmp_path / str(number) for number in range(9))

    def lines_for(job, files, **options):
        source, output = write_files(next(folders), files), next(folders)
        run_job(job, source, output, **options)
        return output_lines(output)

    return lines_for


@pytest.mark.parametrize("job", CLEAN)
@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(job, way, run):
    assert run(job, SAVED[way](CLEAN[job])) == run(job, {"in": CLEAN[job]}) != []


@pytest.mark.parametrize(
    "text",
    [b"# Nodes: 3\n#\n1\t2\n2  3\n", b'"1","2"\n,\n"2" "3"\n', b"{1, 2}\n{2,3},\n"],
    ids=["snap", "csv", "braces"],
)
def test_spellings_of_edges(text, run):
    assert run("adjlist", {"in": text}) == [b"1\tfrom{}:to{2}", b"2\tfrom{1}:to{3}", b"3\tfrom{2}:to{}"]


def test_text_that_is_not_utf8_passes_through(run):
    files = {"latin": "café caf\xe9 caf\xe8\xa0x\n".encode("latin-1"), "utf8": "café\n".encode()}
    assert run("wordcount", files) == [b"caf\xc3\xa9\t1", b"caf\xe8\xa0x\t1", b"caf\xe9\t2"]
    assert run("grep", files, regex="f.") == [b"f\xe9\t2", b"f\xc3\xa9\t1", b"f\xe8\t1"]


def test_compressed_input(run):
    assert run("invertedindex", {"in.gz": gzip.compress(b"a a")}) == [b"a\tin.gz"]
    with pytest.raises(InputError, match=r"cut\.gz"):
        run("wordcount", {"cut.gz": gzip.compress(random.Random(0).randbytes(5000))[:2000]})


MALFORMED = {
    "adjlist": [
        b"1",
        b"1,2,3",
        b"1;2",
        b"1,,2",
        b",1,2",
        b'"1,2"',
        b"1\x00,2",
        b"New York,Boston",
        b"My title,",
    ],
    "selfjoin": [b"a", b"a b c", b"a,,c", b'"a,b",c', b"a,b\tc", b"{a,b}{c,d}"],
    "histogram_movies": [
        b"1",
        b":1_5",
        b"1:1_6",
        b"1:1_0",
        b"1:1_4.5",
        b"1:1_5;2_3",
        b"1:1_",
        b"1:_5",
        b"1:1_55",
    ],
    "rankedinvertedindex": [
        b"a|b|c|f",
        b"a|b|c|f\tx",
        b"a|b|c|f\t-1",
        b"abc\t1",
        b"a|\t1",
        b"a|f\t" + b"9" * 19,
    ],
}


@pytest.mark.parametrize(("job", "line"), [(job, line) for job in MALFORMED for line in MALFORMED[job]])
def test_a_malformed_line_is_named(job, line, tmp_path):
    source = write_files(tmp_path / "in", {"good": CLEAN[job], "bad": CLEAN[job] + line + b"\n" + CLEAN[job]})
    with pytest.raises(InputError) as refusal:
        run_job(job, source, tmp_path / "out")
    assert str(refusal.value).startswith(f"{source}/bad, line 3, byte {len(CLEAN[job])}: expected ")
    assert repr(line.decode()) in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_the_place_of_a_malformed_line_in_a_later_split(engine, tmp_path):
    source = write_files(tmp_path / "in", {"edges": b"1,2\r\n" * 999 + b"oops\r\n"})
    with pytest.raises(InputError, match=r"edges, line 1000, byte 4995: expected an edge.*'oops'"):
        run_job("adjlist", source, tmp_path / "out", engine=engine)
    assert not (tmp_path / "out").exists()


def test_an_existing_output_is_refused_and_kept(tmp_path):
    source, output = (write_files(tmp_path / name, {"in": b"1:1_5"}) for name in ("in", "out"))
    for job in ("wordcount", "termvectorperhost", "kmeans"):
        with pytest.raises(OutputError, match="already exists"):
            run_job(job, source, output)
    assert [(file.name, file.read_bytes()) for file in output.iterdir()] == [("in", b"1:1_5")]


@pytest.mark.parametrize(
    ("job", "options", "message"),
    [
        ("wordcont", {}, "Did you mean 'wordcount'"),
        ("wordcount", {"reducer": 2}, "Did you mean 'reducers'"),
        ("wordcount", {"reducers": 0}, "at least 1"),
        ("grep", {}, "needs the option 'regex'"),
        ("grep", {"regex": "a("}, "missing \\)"),
        ("grep", {"regex": "a(?=b)"}, "RE2"),
        ("grep", {"regex": "(a)", "group": 2}, "has no group 2"),
        ("classification", {}, "needs the option 'centroids'"),
        ("kmeans", {"k": 0}, "at least 1"),
    ],
)
def test_wrong_options(job, options, message, run):
    with pytest.raises(OptionError, match=message):
        run(job, {"in": b"a"}, **options)


@pytest.mark.parametrize(
    ("job", "files", "message"),
    [
        ("terasort", {"in": bytes(250)}, "50 bytes at byte 200"),
        ("invertedindex", {"two\nlines": b"a"}, "line break"),
        ("kmeans", {"in": b"1:\n"}, "no movie with a review"),
    ],
)
def test_unusable_input(job, files, message, run):
    with pytest.raises(InputError, match=message):
        run(job, files)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "holds no centroids"),
        (b"0 1.0 7 3 1_5\n1:1_5\n", "line 2, byte 14: expected a centroid"),
        (b"0 1.0 7 3 1_9\n", "line 1, byte 0: expected a centroid"),
        (b"0 1.0 7 3 1_5\n0 1.0 8 3 1_5\n", "line 2, byte 14: expected each cluster once"),
    ],
)
def test_a_broken_model(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_model(write_files(tmp_path / "in", {"centroids": text}) / "centroids")


def test_a_model_in_braces(tmp_path):
    (tmp_path / "centroids").write_bytes(b"3\t{0.25}{77}{12}{1_5, 2_3}\r\n")
    assert read_model(tmp_path / "centroids") == [(3, 250_000_000, b"77", 12, b"1_5,2_3")]


# The formats again, as regular expressions.
PAD = rb"[ \t{}]*"
VERTEX, FIELD = rb'[^\x00- {}",]+', rb'[^\x00-\x1f{}",]+'
QUOTED_VERTEX, QUOTED_FIELD = rb'(?:"%b"|%b)' % (VERTEX, VERTEX), rb'(?:"%b"|(?! )%b)' % (FIELD, FIELD)
REVIEW = rb'[^\x00- {}",:_]+_[1-5]' + PAD
GRAMMARS = {
    parsing.edges_of: rb"%b%b(?:%b,%b%b[ \t{},]*|[ \t]%b%b%b)"
    % (PAD, QUOTED_VERTEX, PAD, PAD, QUOTED_VERTEX, PAD, QUOTED_VERTEX, PAD),
    parsing.lists_of: rb"%b%b(?:%b,%b%b)+[ \t{},]*" % (PAD, QUOTED_FIELD, PAD, PAD, QUOTED_FIELD),
    parsing.movies_of: rb'%b[^\x00- {}",:]+%b:%b(?:%b,%b)*(?:%b)?' % (PAD, PAD, PAD, REVIEW, PAD, REVIEW),
    parsing.sequence_counts_of: rb"[ \t]*[^ \t].*\|[^|]+\t *\d{1,18}[ \t]*",
}


def strings_parsed(parser, parsed):
    if parser is parsing.edges_of:
        return [*parsed[0].items(), *parsed[1].items()]
    if parser is parsing.lists_of:
        return parsed.fields.items()
    if parser is parsing.movies_of:
        reviews = zip(parsed.users.items(), parsed.ratings, strict=True)
        return [*parsed.names.items(), *(b"%b_%d" % review for review in reviews)]
    return None


@pytest.mark.parametrize(
    ("parser", "sound", "tokens"),
    [
        (parsing.edges_of, b'{12, "345"}', VERTEX),
        (
            parsing.lists_of,
            b'{a b, "c",d}',
            rb'(?<=")[^{}",\t]+(?="[ \t{}]*(?:,|$))|[^{}",\t ](?:[^{}",\t]*[^{}",\t ])?',
        ),
        (parsing.movies_of, b"{7: 12_5, 3_1}", rb"[^\s{},:]+"),
        (parsing.sequence_counts_of, b"a|b|c|file\t12", None),
    ],
)
def test_fuzzed_lines_are_read_as_the_grammar_says(parser, sound, tokens, monkeypatch):
    monkeypatch.setattr(parsing, "_line_number", lambda file, position: 1)
    draw = random.Random(0)
    pieces = [bytes([byte]) for byte in b'\x00\t ,,:_"{}|0156x\xff'] + [b"", b"", b"y" * 40]
    accepted = 0
    for _ in range(3000):
        line = sound
        for _ in range(draw.randint(1, 3)):
            at = draw.randint(0, len(line))
            line = line[:at] + draw.choice(pieces) + line[at + draw.randrange(3) :]
        if not line.strip(b" \t{},"):
            continue
        parsed = None
        with contextlib.suppress(InputError):
            parsed = parser(Block("fuzzed", 0, as_bytes(line + b"\n" * draw.choice([1, 40]))))
        assert (parsed is not None) == bool(re.fullmatch(GRAMMARS[parser], line, re.DOTALL)), line
        if parsed is not None and tokens:
            assert strings_parsed(parser, parsed) == re.findall(tokens, line), line
        accepted += parsed is not None
    assert 300 < accepted < 2700
