"""Each job against its oracle, on every engine."""

import itertools

import pytest

from patternmill.mapreduce import LocalEngine
from patternmill.puma import JOBS, run_job, teravalidate
from patternmill.puma.centroids import read_model
from tests.needs import shared
from tests.oracles import puma as oracle
from tests.puma import samples
from tests.puma.samples import output_lines, read_parts, write_files, write_model

CASES = {
    "wordcount": (samples.text, {}),
    "invertedindex": (samples.text, {}),
    "termvectorperhost": (samples.text, {}),
    "sequencecounts": (samples.text, {}),
    "rankedinvertedindex": (samples.sequence_counts, {}),
    "grep": (samples.text, {"regex": r"(?i)\bthe[ \t]+(\w)|caf.|^a"}),
    "selfjoin": (samples.candidates, {}),
    "adjlist": (samples.graph, {}),
    "histogram_ratings": (samples.ratings, {}),
    "histogram_movies": (samples.ratings, {}),
}
#: For the jobs that rank: the key and the count of a line.
RANKS = {
    "termvectorperhost": lambda line: (line.split(b"\t")[0], int(line.rsplit(b":", 1)[1])),
    "rankedinvertedindex": lambda line: (
        line.rsplit(b"\t", 1)[0],
        int(line.rsplit(b"\t", 1)[1].split(b"|")[0]),
    ),
    "grep": lambda line: (b"", int(line.rsplit(b"\t", 1)[1])),
}


def check(job, files, folder, engine=None, **options):
    run_job(job, write_files(folder / "in", files), folder / "out", engine=engine, **options)
    lines = output_lines(folder / "out")
    assert sorted(lines) == sorted(getattr(oracle, job)(files, **options))
    if job in RANKS:
        groups = [
            (key, [count for _, count in group])
            for key, group in itertools.groupby(map(RANKS[job], lines), lambda pair: pair[0])
        ]
        assert len(groups) == len(dict(groups))
        assert all(counts == sorted(counts, reverse=True) for _, counts in groups)
    return lines


def test_every_job_has_a_case():
    assert {*CASES, "classification", "kmeans", "terasort"} == set(JOBS)


@pytest.mark.parametrize("job", CASES)
def test_job_matches_oracle(job, engine, tmp_path):
    sample, options = CASES[job]
    assert check(job, sample(), tmp_path, engine, **options)
    assert len(read_parts(tmp_path / "out")) == (1 if job == "grep" else engine.reducers)


def test_classification_matches_oracle(engine, tmp_path):
    files = samples.ratings()
    model = write_model(tmp_path / "centroids")
    run_job(
        "classification",
        write_files(tmp_path / "in", files),
        tmp_path / "out",
        centroids=model,
        engine=engine,
    )
    lines = output_lines(tmp_path / "out")
    assert sorted(lines) == sorted(oracle.classification(files, samples.CENTROIDS))
    assert {line.split(b"\t")[0] for line in lines} == {b"0", b"2", b"5"}


def test_kmeans_matches_oracle(engine, tmp_path):
    files, limit = samples.ratings(), {"max_rounds": 1 if engine.remote else 10}
    start = write_model(tmp_path / "centroids")
    run_job(
        "kmeans",
        write_files(tmp_path / "in", files),
        tmp_path / "out",
        centroids=start,
        engine=engine,
        **limit,
    )
    members, model = oracle.kmeans(files, samples.CENTROIDS, **limit)
    assert sorted(output_lines(tmp_path / "out")) == sorted(members)
    assert {one.cluster: one[1:4] for one in read_model(tmp_path / "out")} == model


def test_terasort_matches_oracle(engine, tmp_path):
    files = samples.records()
    run_job("terasort", write_files(tmp_path / "in", files), tmp_path / "out", engine=engine)
    parts = read_parts(tmp_path / "out")
    assert b"".join(parts) == b"".join(oracle.terasort(files))
    assert len(parts) == engine.reducers
    assert max(map(len, parts)) < 2.5 * sum(map(len, parts)) / len(parts)
    assert teravalidate(tmp_path / "out").records == 620


@pytest.mark.parametrize("job", CASES)
def test_little_memory_changes_nothing(job, tmp_path):
    """Tables fill, runs are many, windows are small and the shuffle spills."""
    sample, options = CASES[job]
    check(
        job, sample(lines=6000), tmp_path, LocalEngine(splits=9, reducers=2, memory_limit="100KB"), **options
    )


@pytest.mark.parametrize(
    "files", [samples.records(20_000), {"same": b"x" * 2_000_000}], ids=["mixed", "identical"]
)
def test_terasort_beyond_its_memory(files, tmp_path):
    run_job(
        "terasort", write_files(tmp_path / "in", files), tmp_path / "out", memory_limit="400KB", reducers=2
    )
    assert b"".join(read_parts(tmp_path / "out")) == b"".join(oracle.terasort(files))


@pytest.mark.parametrize("records", [1, 90_000])
def test_terasort_spreads_keys_that_are_in_order_and_begin_alike(records, tmp_path):
    data = b"".join(b"%010d%090d" % (number // 1000, number) for number in range(records))
    run_job("terasort", write_files(tmp_path / "in", {"in": data}), tmp_path / "out", reducers=5)
    parts = read_parts(tmp_path / "out")
    assert b"".join(parts) == data
    assert max(map(len, parts)) <= 100 + 1.2 * len(data) / 5


@pytest.mark.parametrize("job", CASES)
@pytest.mark.parametrize("content", [b"", b"\n \r\n"])
def test_no_input_gives_no_output(job, content, tmp_path):
    assert check(job, {"nothing": content}, tmp_path, **CASES[job][1]) == []


@pytest.mark.parametrize(
    ("job", "sample", "options"),
    [
        ("selfjoin", samples.candidates, {"all_pairs": True}),
        ("termvectorperhost", samples.text, {"cutoff": 1}),
        ("grep", samples.text, {"regex": r"(t)?(he|a)\b", "group": 1}),
        ("grep", samples.text, {"regex": r"[^ ]+$"}),
        ("grep", samples.text, {"regex": r"na.ve|x*"}),
        ("grep", samples.text, {"regex": r"(?s).+"}),
    ],
)
def test_options(job, sample, options, tmp_path):
    assert check(job, sample(), tmp_path, **options)


def test_all_pairs_of_one_large_group(tmp_path):
    lines = check(
        "selfjoin", {"in": b"".join(b"a,%d\n" % last for last in range(400))}, tmp_path, all_pairs=True
    )
    assert len(lines) == 400 * 399 // 2


def test_a_word_longer_than_a_block(tmp_path):
    word = b"w" * 3_000_000
    check("wordcount", {"in": b" ".join([word, b"short", word + b"x", word])}, tmp_path)


def test_a_hub_and_repeated_edges_in_little_memory(tmp_path):
    edges = b"".join(b"hub,%d\n1,2\n" % vertex for vertex in range(20_000))
    check("adjlist", {"in": edges}, tmp_path, LocalEngine(memory_limit="400KB", reducers=2))


def test_a_part_is_sorted_by_key(tmp_path):
    lines = check("wordcount", {"in": b"b a ab B a! \xc3\xa9 z"}, tmp_path)
    assert lines == [b"B\t1", b"a\t1", b"a!\t1", b"ab\t1", b"b\t1", b"z\t1", b"\xc3\xa9\t1"]


def test_public_graph(tmp_path):
    assert (
        len(check("adjlist", {"votes": shared("data", "puma", "Wiki-Vote.txt").read_bytes()}, tmp_path))
        == 7115
    )


def test_sequence_counts_feed_the_ranked_index(tmp_path):
    files = {"one": b"a b c\na b c d\n", "two": b"a b c\n" * 10}
    run_job("sequencecounts", write_files(tmp_path / "in", files), tmp_path / "counts", reducers=3)
    run_job("rankedinvertedindex", tmp_path / "counts", tmp_path / "out", reducers=1)
    assert output_lines(tmp_path / "out") == [b"a|b|c\t10|two", b"a|b|c\t2|one", b"b|c|d\t1|one"]


def test_seeded_kmeans_depends_on_the_seed_alone(tmp_path):
    source = write_files(tmp_path / "in", samples.ratings())
    results = []
    for number, (seed, maps, reducers) in enumerate([(1, 1, 1), (1, 7, 3), (2, 1, 1)]):
        run_job("kmeans_itertxt_hr", source, tmp_path / str(number), seed=seed, maps=maps, reducers=reducers)
        results.append((sorted(output_lines(tmp_path / str(number))), read_model(tmp_path / str(number))))
    assert results[0] == results[1] != results[2]
    members, model = results[0]
    assert [centroid.cluster for centroid in model] == list(range(16))
    assert sum(centroid.members for centroid in model) == len(members) == 122


def test_kmeans_with_fewer_movies_than_clusters(tmp_path, caplog):
    run_job("kmeans", write_files(tmp_path / "in", {"in": b"1:1_5\n2:2_4\n3:\n"}), tmp_path / "out")
    assert sorted(centroid.members for centroid in read_model(tmp_path / "out")) == [1, 2]
    assert "Only 2 movies" in caplog.text
