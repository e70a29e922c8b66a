"""Small awkward inputs, and ways to write them and read a job's output."""

import random

WORDS = [
    *b"the The the, a a| |a b ab a\x00 a\x01b caf\xe9 \xff\xfe na\xc3\xafve x:1".split(),
    b"fifteen_letters",
    b"sixteen_letters_",
    b"a_long_word_that_differs_only_at_its_end_1",
    b"a_long_word_that_differs_only_at_its_end_2",
]


def write_files(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def read_parts(folder):
    assert (folder / "_SUCCESS").exists()
    return [part.read_bytes() for part in sorted(folder.glob("part-*"))]


def output_lines(folder):
    parts = read_parts(folder)
    assert all(part.endswith(b"\n") for part in parts if part)
    return b"".join(parts).split(b"\n")[:-1]


def _as_files(lines, draw):
    """Three files, with all kinds of line end, blank lines, and no end to the last line."""
    endings = [b"\n", b"\n", b"\r\n", b"\r", b"\n\n", b"\n \n"]
    names = ["a.txt", "b c.txt", "z"]
    texts = [b"".join(line + draw.choice(endings) for line in lines[at::3]) for at in range(3)]
    return dict(zip(names, [*texts[:2], texts[2].rstrip()], strict=True)) | {"empty": b""}


def text(lines=300, seed=1):
    draw = random.Random(seed)

    def line():
        words = draw.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=draw.randrange(9))
        return b"".join(word + draw.choice([b" ", b" ", b"  ", b"\t", b"\f", b"\v"]) for word in words)

    return _as_files([line() for _ in range(lines)], draw)


def sequence_counts(lines=300, seed=2):
    draw = random.Random(seed)
    sequences = [b"a|b|c", b"a|b|c|", b"a|b|cd", b"\xff|tab\there|c"]
    counts = [0, 1, 2, 9, 10, 11, 99, 100, 10**17]
    rows = [(draw.choice(sequences), draw.randrange(40), draw.choice(counts)) for _ in range(lines)]
    return _as_files([b"%b|file %d\t%d" % row for row in rows], draw)


def _padded(fields, draw):
    joined = draw.choice([b",", b",", b", ", b" ,\t"]).join(fields)
    return draw.choice([b"%b", b"%b", b"{%b}", b" { %b } "]) % joined


def candidates(lines=300, seed=3):
    draw = random.Random(seed)
    fields = [b"1", b"10", b"2", b"whole milk", b"whole", b"\xe9"]
    return _as_files([_padded(draw.choices(fields, k=draw.randint(2, 4)), draw) for _ in range(lines)], draw)


def graph(lines=300, seed=4):
    draw = random.Random(seed)
    edges = [[b"%d" % int(draw.paretovariate(0.4)) for _ in range(2)] for _ in range(lines)]
    edges += [[b"#tag", b"t"], [b"f", b"\xe9"]]
    spellings = [lambda edge: _padded(edge, draw), b" ".join, b"\t".join]
    return _as_files([draw.choice(spellings)(edge) for edge in edges], draw)


def ratings(lines=120, seed=5):
    draw = random.Random(seed)

    def line(movie):
        reviews = [
            b"%d_%d" % (user, draw.randint(1, 5)) for user in draw.sample(range(14), draw.randrange(7))
        ]
        return draw.choice([b"%d:%b", b"%d:%b", b"{%d: %b}"]) % (
            movie,
            draw.choice([b",", b", "]).join(reviews),
        )

    return _as_files([*map(line, range(lines)), b"best_of:1_5,2_5", b"edge:1_1,2_2"], draw)


def records(count=600, seed=6):
    draw = random.Random(seed)
    keys = [bytes(10), b"\xff" * 10, b"\n" * 10, b"\x80" * 9 + b"\x00", b"\x80" * 9 + b"\x7f"]
    made = [draw.choice([draw.choice(keys), draw.randbytes(10)]) + draw.randbytes(90) for _ in range(count)]
    return {"first": b"".join(made[:7]), "second": b"".join(made[7:] + made[:20])}


#: The third is the first again, so that their movies tie.
CENTROIDS = {2: b"a:1_5,2_3,3_1", 0: b"b:4_2,5_2,6_5,7_1", 11: b"c:1_5,2_3,3_1", 5: b"d:8_4,9_4,1_1"}


def write_model(path, centroids=CENTROIDS):
    rows = [(cluster, *line.split(b":")) for cluster, line in centroids.items()]
    path.write_bytes(b"".join(b"%d 1.0 %b 0 %b\n" % row for row in rows))
    return path
