"""Whether a job's output on generated data is right.

A check states the answer as facts, which are strings with weights, in two ways. The expected ones are
worked out from the generator's numbers, without parsing, counting table or shuffle; the observed ones
are read from the output. Both sides sum weight times hash, so no fact has to be kept or moved.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, to_arrow, to_numpy
from patternmill.data.strings.printing import decimal, paste, whole_numbers
from patternmill.data.strings.spans import Spans, split
from patternmill.errors import InputError
from patternmill.mapreduce import Batches, Engine, Job, Numbers, PartFiles, Task, TextFiles, text_blocks
from patternmill.puma.centroids import IDENTICAL, MODEL_FILE, Centroid
from patternmill.puma.generators import Candidates, Generator, Graph, Ratings, Reviews, Text, distinct_pairs
from patternmill.puma.parsing import lines_of

Facts: TypeAlias = Iterator[tuple[Spans, Array | int]]

#: What the suite searches for. It matches within words, so each word of the vocabulary is searched once.
REGEX = "ka[a-z]+ng"
CUTOFF = 10
CLUSTERS = 16

_DIGEST = pa.schema([("weight", pa.uint64()), ("hash", pa.uint64())])
_NOT_DIGITS = ((0, ord("0") - 1), (ord("9") + 1, 255))
_OUT, _IN = 1, 2


class Check(NamedTuple):
    #: Takes the generator and the number of a part file.
    expected: Callable[[Any, int], Facts]
    observed: Callable[[Spans], Facts]

    def passes(self, engine: Engine, generator: Generator[Any], output: str) -> bool:
        parts = TextFiles(
            [file.path for file in TextFiles(output).files if not file.path.endswith(MODEL_FILE)]
        )
        expecting = Job("work out the answer", _DIGEST, _digest_expected, side=(self.expected, generator))
        observing = Job("read the output", _DIGEST, _digest_observed, side=self.observed)
        try:
            return _total(engine, expecting, Numbers(generator.parts)) == _total(engine, observing, parts)
        except InputError:
            return False


def _total(engine: Engine, job: Job, data: Any) -> list[int]:
    return [int(to_numpy(column).sum()) for column in engine.run(job, data).output.collect().columns]


def _digest_expected(batches: Batches, task: Task) -> Iterator[pa.Table]:
    expected, generator = task.side
    yield _digest(expected(generator, task.number), task)


def _digest_observed(batches: Batches, task: Task) -> Iterator[pa.Table]:
    yield _digest((fact for block in text_blocks(batches) for fact in task.side(lines_of(block))), task)


def _digest(facts: Iterable[tuple[Spans, Array | int]], task: Task) -> pa.Table:
    sums = np.zeros((2, 1), np.uint64)
    for strings, weight in facts:
        task.work.check()
        weights = np.broadcast_to(weight, strings.size).astype(np.uint64)
        sums += np.array([[weights.sum()], [weights @ strings.hashes()]], np.uint64)
    return pa.Table.from_arrays([to_arrow(column) for column in sums], schema=_DIGEST)


def _require(holds: Array) -> None:
    if not holds.all():
        raise InputError("The output has lines out of order, or a key twice.")


def _require_falling(counts: Counts, keys: Spans | None = None) -> None:
    _require((np.diff(counts) <= 0) | (False if keys is None else keys.changes()[1:]))


def _lines(lines: Spans) -> Facts:
    yield lines, 1


def _counts(lines: Spans) -> Facts:
    keys, digits = lines.rpartition(b"\t")
    _require(keys.changes())
    yield keys, whole_numbers(digits)


def _ranked_counts(lines: Spans) -> Facts:
    _require_falling(whole_numbers(lines.rpartition(b"\t")[1]))
    return _counts(lines)


def _ranked_terms(lines: Spans) -> Facts:
    _require_falling(whole_numbers(lines.rpartition(b":")[1]), lines.partition(b"\t")[0])
    return _lines(lines)


def _ranked_files(lines: Spans) -> Facts:
    triples, rest = lines.partition(b"\t")
    digits, files = rest.partition(b"|")
    _require_falling(whole_numbers(digits), triples)
    yield paste(triples, b"|", files), whole_numbers(digits)


def _neighbours(lines: Spans) -> Facts:
    numbers = split(lines.data, _NOT_DIGITS)
    owners = np.searchsorted(lines.starts, numbers.starts, "right") - 1
    vertices = lines.partition(b"\t")[0]
    _require(vertices.changes())
    sides = np.where(numbers.starts > lines.partition(b":")[0].ends[owners], _OUT, _IN)
    yield paste(vertices.take(owners), b",", numbers), sides * (numbers.starts > lines.starts[owners])


def _file(part: int) -> bytes:
    return PartFiles("", "bytes").name_of(part).encode()


def _word_counts(text: Text, part: int) -> Counts:
    counts = np.zeros(text.vocabulary.size, np.int64)
    for words in text.part(part):
        np.add.at(counts, words.ranks, 1)
    return counts


def _words(text: Text, part: int) -> Facts:
    yield text.vocabulary, _word_counts(text, part)


def _index(text: Text, part: int) -> Facts:
    yield paste(text.vocabulary, b"\t" + _file(part)), _word_counts(text, part) > 0


def _terms(text: Text, part: int) -> Facts:
    counts = _word_counts(text, part)
    yield paste(_file(part) + b"\t", text.vocabulary, b":", decimal(counts)), counts >= CUTOFF


def _triples(text: Text, part: int) -> Facts:
    for ranks, ends_line in text.part(part):
        firsts = np.flatnonzero(~(ends_line[:-2] | ends_line[1:-1]))
        first, second, third = (text.vocabulary.take(ranks[firsts + place]) for place in range(3))
        yield paste(first, b"|", second, b"|", third, b"|" + _file(part)), 1


def _matches(text: Text, part: int) -> Facts:
    matches, ranks = _search_vocabulary(text)
    yield matches, _word_counts(text, part)[ranks]


@functools.lru_cache(maxsize=1)
def _search_vocabulary(text: Text) -> tuple[Spans, Array]:
    """With Python's own regular expressions, as a second opinion."""
    words = paste(text.vocabulary, b" ")
    found = [match.span() for match in re.finditer(REGEX.encode(), words.data.tobytes())]
    starts, ends = np.array(found, np.int64).reshape(-1, 2).T.copy()
    return Spans(words.data, starts, ends), np.searchsorted(words.starts, starts, "right") - 1


def _joined(candidates: Candidates, part: int) -> Facts:
    for drawn in candidates.part(part):
        prefixes, lasts = distinct_pairs(*drawn)
        left = np.flatnonzero(np.diff(prefixes) == 0)
        names = candidates.spell_prefixes(prefixes[left])
        yield paste(names, b"\td", decimal(lasts[left]), b",d", decimal(lasts[left + 1])), 1


def _edges(graph: Graph, part: int) -> Facts:
    for drawn in graph.part(part):
        sources, targets = map(decimal, drawn)
        yield paste(sources, b",", targets), _OUT
        yield paste(targets, b",", sources), _IN


def _ratings(ratings: Ratings, part: int) -> Facts:
    for drawn in ratings.part(part):
        yield decimal(np.arange(6)), np.bincount(drawn.ratings, minlength=6)


def _means(ratings: Ratings, part: int) -> Facts:
    edges = np.arange(1.5, 5.5, 0.5)
    for drawn in ratings.part(part):
        means = np.add.reduceat(drawn.ratings, drawn.offsets[:-1]) / np.diff(drawn.offsets)
        yield Spans.of(b"%.1f" % edge for edge in edges), np.histogram(means, [1, *edges])[0]


def start_model(ratings: Ratings) -> list[Centroid]:
    """The first movies, as the centroids that the suite classifies by."""
    drawn = next(ratings.part(0))
    reviews = ratings.spell_reviews(drawn).take(slice(CLUSTERS)).items()
    return [
        Centroid(place, IDENTICAL, b"%d" % drawn.movies[place], 0, text) for place, text in enumerate(reviews)
    ]


def _clustered(ratings: Ratings, part: int) -> Iterator[tuple[Spans, Reviews]]:
    from scipy.sparse import csr_array

    def matrix(drawn: Reviews) -> Any:
        return csr_array((drawn.ratings, drawn.users, drawn.offsets), (len(drawn.movies), ratings.users))

    centroids = matrix(next(ratings.part(0)))[:CLUSTERS]
    for drawn in ratings.part(part):
        products = (matrix(drawn) @ centroids.T).toarray()
        yield decimal(np.argmax(products**2 / centroids.power(2).sum(axis=1), axis=1)), drawn


def _classes(ratings: Ratings, part: int) -> Facts:
    for clusters, drawn in _clustered(ratings, part):
        yield paste(clusters, b"\t", decimal(drawn.movies)), 1


def _members(ratings: Ratings, part: int) -> Facts:
    for clusters, drawn in _clustered(ratings, part):
        yield paste(clusters, b"\t", decimal(drawn.movies), b":", ratings.spell_reviews(drawn)), 1


CHECKS = {
    "wordcount": Check(_words, _counts),
    "invertedindex": Check(_index, _lines),
    "termvectorperhost": Check(_terms, _ranked_terms),
    "sequencecounts": Check(_triples, _counts),
    "rankedinvertedindex": Check(_triples, _ranked_files),
    "grep": Check(_matches, _ranked_counts),
    "selfjoin": Check(_joined, _lines),
    "adjlist": Check(_edges, _neighbours),
    "histogram_ratings": Check(_ratings, _counts),
    "histogram_movies": Check(_means, _counts),
    "classification": Check(_classes, _lines),
    "kmeans": Check(_members, _lines),
}
