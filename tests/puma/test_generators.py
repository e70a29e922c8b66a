import zlib
from collections import Counter

import pytest

from patternmill import InputError
from patternmill.puma import generate, run_job, teragen, teravalidate
from patternmill.puma.generators import GENERATORS
from tests.oracles import puma as oracle
from tests.puma.samples import read_parts, write_files


def generated(kind, folder, size="1MB", **options):
    written = generate(kind, folder, size, **options)
    data = b"".join(read_parts(folder))
    assert len(data) == written
    return data


@pytest.mark.parametrize("kind", GENERATORS)
def test_the_data_depends_on_size_and_seed_alone(kind, tmp_path):
    data = generated(kind, tmp_path / "a", seed=3)
    assert 0.85e6 < len(data) < 1.15e6
    assert data == generated(kind, tmp_path / "b", seed=3, threads=1, maps=7)
    assert data != generated(kind, tmp_path / "c", seed=4)


def test_every_engine_generates_the_same(make_engine, tmp_path):
    expected = generated("ratings", tmp_path / "a", "50KB")
    assert generated("ratings", tmp_path / "b", "50KB", engine=make_engine()) == expected


def test_words_follow_zipfs_law(tmp_path):
    counts = [count for _, count in Counter(generated("text", tmp_path / "out").split()).most_common()]
    assert 8 < counts[9] / counts[99] < 12


def test_out_degrees_follow_a_power_law(tmp_path):
    edges = generated("graph", tmp_path / "out", "5MB").split()
    degrees = Counter(Counter(edge.split(b",")[0] for edge in edges).values())
    assert len(set(edges)) == len(edges)
    assert len(edges) / degrees.total() == pytest.approx(7.2, abs=0.4)
    assert degrees[1] / degrees[2] == pytest.approx(degrees[2] / degrees[4], rel=0.1)


def test_candidate_lists_are_sorted(tmp_path):
    lists = [line.split(b",") for line in generated("candidates", tmp_path / "out", "100KB").split()]
    assert all(len(fields) == 4 and fields == sorted(fields) for fields in lists)


def test_ratings_fill_every_bin_and_name_a_user_once_a_movie(tmp_path):
    data = generated("ratings", tmp_path / "out")
    assert len(oracle.histogram_movies({"": data})) == 8
    assert all(len(oracle.movie(line)[1]) == line.count(b"_") for line in data.split())


def test_teravalidate_keeps_the_checksum_through_a_sort(tmp_path):
    assert teragen(1000, tmp_path / "in") == 100_000
    with pytest.raises(InputError, match=r"part-00000, record \d, byte \d00: this key is below"):
        teravalidate(tmp_path / "in")
    run_job("terasort", tmp_path / "in", tmp_path / "out", reducers=3)
    records = oracle.terasort(dict(enumerate(read_parts(tmp_path / "in"))))
    assert teravalidate(tmp_path / "out") == (1000, sum(map(zlib.crc32, records)))


@pytest.mark.parametrize("maps", [1, 2, 4])
def test_teravalidate_compares_across_files_and_splits(maps, tmp_path):
    low, high = b"\x7f" + bytes(99), b"\x80" + bytes(99)
    with pytest.raises(InputError, match="b, record 1, byte 0"):
        teravalidate(write_files(tmp_path / "in", {"a": low + high, "b": low + high}), maps=maps)
