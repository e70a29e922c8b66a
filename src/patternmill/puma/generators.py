"""Seeded inputs for the jobs.

Data is drawn in batches of numbers, each from its own random stream, and then spelt as text. So any task
on any engine can make any part file, and the suite can work out the right answers from the numbers.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Bytes, Counts, offsets_of
from patternmill.data.strings.printing import as_text, decimal, paste
from patternmill.data.strings.spans import Spans
from patternmill.mapreduce import Batches, Job, Task
from patternmill.puma.records import RECORD_BYTES, make_records
from patternmill.puma.shuffle import TEXT, text_row

Drawn = TypeVar("Drawn")

_BATCH_BYTES = 2_000_000
_BATCHES_A_PART = 32
_LEAST_PARTS = 4


@dataclass(frozen=True)
class Generator(ABC, Generic[Drawn]):
    size: int
    seed: int = 0

    @property
    def parts(self) -> int:
        return max(math.ceil(self.size / (_BATCH_BYTES * _BATCHES_A_PART)), _LEAST_PARTS)

    @property
    def batches(self) -> int:
        return self.parts * math.ceil(self.size / (_BATCH_BYTES * self.parts))

    def part(self, number: int) -> Iterator[Drawn]:
        each = self.batches // self.parts
        for batch in range(number * each, (number + 1) * each):
            yield self.draw(np.random.default_rng([self.seed, batch]), batch)

    def _how_many(self, bytes_each: float) -> int:
        """In one batch."""
        return max(round(self.size / self.batches / bytes_each), 1)

    def _own_numbers(self, batch: int, count: int) -> Counts:
        """Numbers that no other batch has."""
        return batch + self.batches * np.arange(count)

    @abstractmethod
    def draw(self, random: np.random.Generator, batch: int) -> Drawn: ...

    @abstractmethod
    def spell(self, drawn: Drawn) -> Bytes: ...


def writing(generator: Generator[Any]) -> Job:
    """A job on `Numbers(generator.parts)`."""
    return Job("generate", TEXT, _write_part, side=generator)


def _write_part(batches: Batches, task: Task) -> Iterator[pa.Table]:
    return (text_row(task.side.spell(drawn)) for drawn in task.side.part(task.number))


def distinct_pairs(firsts: Array, seconds: Array) -> tuple[Counts, Counts]:
    """By rising first and then second number."""
    bits = int(seconds.max(initial=0)).bit_length()
    pairs = np.sort(firsts.astype(np.int64) << bits | seconds)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return pairs >> bits, pairs & (1 << bits) - 1


def _favouring_low(random: np.random.Generator, limit: int, count: int) -> Counts:
    """Numbers below `limit`, of which the nth is as likely as one over the root of n."""
    return (random.random(count) ** 2 * limit).astype(np.int64)


class Words(NamedTuple):
    ranks: Counts
    ends_line: Array


class Text(Generator[Words]):
    """Zipf's law: the nth word is about 1/n as common as the first. The vocabulary grows as √size."""

    _WORDS_A_LINE = 12
    _MOST_WORDS = 2_000_000

    @property
    def vocabulary(self) -> Spans:
        return _vocabulary(min(30 * math.isqrt(self.size), self._MOST_WORDS))

    @functools.cached_property
    def _word_bytes(self) -> float:
        chances = np.diff(np.log(np.arange(1, self.vocabulary.size + 2)))
        return float(np.average(self.vocabulary.lengths(), weights=chances)) + 1

    def draw(self, random: np.random.Generator, batch: int) -> Words:
        count, known = self._how_many(self._word_bytes), self.vocabulary.size
        ranks = np.minimum(np.exp(random.random(count) * math.log(known + 1)).astype(np.int64), known) - 1
        ends_line = random.integers(self._WORDS_A_LINE, size=count, dtype=np.uint8) == 0
        ends_line[-1] = True
        return Words(ranks, ends_line)

    def spell(self, drawn: Words) -> Bytes:
        text = paste(self.vocabulary.take(drawn.ranks), b" ")
        text.data[text.ends[drawn.ends_line] - 1] = ord("\n")
        return text.data


@functools.lru_cache(maxsize=1)
def _vocabulary(size: int) -> Spans:
    """A word is its rank with syllables for digits, and an ending without a vowel, so no two are alike."""
    syllables = Spans.of(
        [b"", *(bytes([first, second]) for first in b"tnsrhldcmfpgwbvk" for second in b"eaoiu")]
    )
    endings = Spans.of([b"", b"", b"s", b"n", b"ng", b"", b"st", b"r", b",", b"nths", b"."])
    rest = np.arange(1, size + 1)
    words = endings.take(rest % endings.size)
    while rest.any():
        digits = np.where(rest > 0, (rest - 1) % (syllables.size - 1) + 1, 0)
        words = paste(syllables.take(digits), words)
        rest = (rest - digits) // (syllables.size - 1)
    return words


class Pairs(NamedTuple):
    firsts: Counts
    seconds: Counts


class Candidates(Generator[Pairs]):
    """Sorted lists of four fields, such as a17,b402,c3,d5120. Four lists share a prefix, on average."""

    _LINE_BYTES = 19
    _LISTS_A_PREFIX = 4

    def draw(self, random: np.random.Generator, batch: int) -> Pairs:
        """The number of each list's prefix, and its last field."""
        count = self._how_many(self._LINE_BYTES)
        prefixes = self._own_numbers(batch, math.ceil(count / self._LISTS_A_PREFIX))
        return Pairs(random.choice(prefixes, count), random.integers(1000, 10_000, count))

    @staticmethod
    def spell_prefixes(numbers: Counts) -> Spans:
        return paste(
            b"a",
            decimal(numbers % 1000),
            b",b",
            decimal(numbers // 1000 % 1000),
            b",c",
            decimal(numbers // 10**6),
        )

    def spell(self, drawn: Pairs) -> Bytes:
        return as_text(self.spell_prefixes(drawn.firsts), b",d", decimal(drawn.seconds))


class Graph(Generator[Pairs]):
    """Out-degrees follow a power law with mean 7.2, and low-numbered vertices attract more edges."""

    MEAN_DEGREE = 7.2
    _MOST_DEGREE = 1000

    @functools.cached_property
    def _degree_chances(self) -> Array:
        """Bisection finds the skew that gives the mean."""
        degrees = np.arange(1.0, self._MOST_DEGREE + 1)
        low, high = 1.0, 3.0
        for _ in range(30):
            skew = (low + high) / 2
            chances: Array = degrees**-skew / np.sum(degrees**-skew)
            low, high = (skew, high) if chances @ degrees > self.MEAN_DEGREE else (low, skew)
        return chances

    def draw(self, random: np.random.Generator, batch: int) -> Pairs:
        digits = math.log10(max(self.size / 100, 10))
        count = self._how_many(self.MEAN_DEGREE * (2 * digits + 1.5))
        degrees = 1 + random.choice(self._MOST_DEGREE, count, p=self._degree_chances)
        owners = np.repeat(np.arange(count), degrees)
        owners, targets = distinct_pairs(owners, _favouring_low(random, count * self.batches, len(owners)))
        order = random.permutation(len(owners))
        return Pairs(self._own_numbers(batch, count)[owners[order]], targets[order])

    def spell(self, drawn: Pairs) -> Bytes:
        return as_text(decimal(drawn.firsts), b",", decimal(drawn.seconds))


class Reviews(NamedTuple):
    movies: Counts
    offsets: Counts
    users: Counts
    ratings: Counts


class Ratings(Generator[Reviews]):
    """Movies with a log-normal number of reviews, scattered around a quality that is uniform from 1 to 5."""

    _REVIEWS_A_MOVIE = 200
    _MOST_USERS = 500_000

    @property
    def users(self) -> int:
        return min(max(self.size // 2000, 10_000), self._MOST_USERS)

    def draw(self, random: np.random.Generator, batch: int) -> Reviews:
        count = self._how_many(self._REVIEWS_A_MOVIE * (math.log10(self.users) + 2.5))
        wanted = 1 + random.lognormal(math.log(self._REVIEWS_A_MOVIE) - 0.5, 1, count).astype(np.int64)
        owners = np.repeat(np.arange(count), wanted)
        owners, users = distinct_pairs(owners, _favouring_low(random, self.users, len(owners)))
        ratings = np.clip(np.rint(random.normal(random.uniform(1, 5, count)[owners])), 1, 5).astype(np.int64)
        return Reviews(self._own_numbers(batch, count), offsets_of(np.bincount(owners)), users, ratings)

    @staticmethod
    def spell_reviews(drawn: Reviews) -> Spans:
        """What follows each movie's colon."""
        reviews = paste(decimal(drawn.users), b"_", decimal(drawn.ratings), b",")
        return Spans(
            reviews.data, reviews.starts[drawn.offsets[:-1]], reviews.ends[drawn.offsets[1:] - 1] - 1
        )

    def spell(self, drawn: Reviews) -> Bytes:
        return as_text(decimal(drawn.movies), b":", self.spell_reviews(drawn))


class Records(Generator[range]):
    def draw(self, random: np.random.Generator, batch: int) -> range:
        count = math.ceil(self.size / RECORD_BYTES)
        return range(batch * count // self.batches, (batch + 1) * count // self.batches)

    def spell(self, drawn: range) -> Bytes:
        return make_records(drawn.start, len(drawn), self.seed)


GENERATORS: dict[str, type[Generator[Any]]] = {
    "text": Text,
    "candidates": Candidates,
    "graph": Graph,
    "ratings": Ratings,
    "records": Records,
}
