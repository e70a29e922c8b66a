"""Agreement with Hadoop's own examples."""

import pytest

from patternmill.puma import run_job, teragen, teravalidate
from tests.hadoop import run_example
from tests.needs import shared
from tests.puma.samples import output_lines, read_parts

pytestmark = pytest.mark.hadoop


def test_wordcount_of_the_books_is_the_same_file(tmp_path):
    books = shared("data", "puma", "text")
    run_example("wordcount", books, tmp_path / "theirs")
    run_job("wordcount", books, tmp_path / "ours", reducers=1)
    assert output_lines(tmp_path / "ours") == output_lines(tmp_path / "theirs")


@pytest.mark.parametrize(
    ("regex", "group"), [(r"^\S+|[A-Z]\w+\s+[a-z]+ed\b|\W$", 0), (r"(?i)(mr|miss)\.? (\w+)", 2)]
)
def test_grep_of_the_books(regex, group, tmp_path):
    books = shared("data", "puma", "text")
    run_example("grep", books, tmp_path / "theirs", regex, str(group))
    run_job("grep", books, tmp_path / "ours", regex=regex, group=group)
    theirs = [line.split(b"\t", 1) for line in output_lines(tmp_path / "theirs")]
    theirs.sort(key=lambda pair: (-int(pair[0]), pair[1]))
    assert output_lines(tmp_path / "ours") == [match + b"\t" + count for count, match in theirs] != []


def test_terasort_between_teragen_and_teravalidate(tmp_path):
    run_example("teragen", "50000", tmp_path / "in")
    teragen(50_000, tmp_path / "own")
    assert b"".join(read_parts(tmp_path / "own")) == b"".join(read_parts(tmp_path / "in"))
    run_job("terasort", tmp_path / "in", tmp_path / "out", reducers=3, memory_limit="1MB")
    run_example("teravalidate", tmp_path / "out", tmp_path / "report")
    ours = teravalidate(tmp_path / "out")
    assert ours.records == 50_000
    assert output_lines(tmp_path / "report") == [b"checksum\t%x" % ours.checksum]
