"""The centroids of k-means: their model file, and the nearest one to each movie."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Array, Bytes, Counts, Ids
from patternmill.data.ragged import Ragged
from patternmill.data.strings.printing import decimal, paste
from patternmill.data.strings.spans import Spans
from patternmill.data.strings.tally import ABSENT, Table
from patternmill.errors import InputError
from patternmill.mapreduce import Block, TextFiles, text_blocks
from patternmill.puma.parsing import Movies, filled_lines_of, malformed, parse_movies
from patternmill.runtime.compiler import kernel

MODEL_FILE = "model"
#: Similarities are whole billionths, so that their sums do not depend on the order of adding.
IDENTICAL = 10**9

_MODEL_LINE = re.compile(
    rb"[\s{]*(\d{1,9})[\s{}]+(\d+\.?\d*(?:[eE]-?\d{1,2})?)[\s{}]+([^\s{}:]+)[\s{}]+(\d{1,18})(?:[\s{}](.*))?"
)


class Centroid(NamedTuple):
    """A movie that stands for a cluster. `similarity` is the one it had to the centroid before it."""

    cluster: int
    similarity: int
    movie: bytes
    members: int
    reviews: bytes

    @classmethod
    def of(cls, cluster: int, similarity: int, members: int, line: bytes) -> "Centroid":
        movies, broken = parse_movies(Spans.of([line]))
        if broken >= 0:
            raise ValueError(line)
        reviews = paste(movies.users, b"_", decimal(movies.ratings), b",").data[:-1].tobytes()
        return cls(cluster, similarity, movies.names.item(0), members, reviews)


def model_text(centroids: Sequence[Centroid]) -> bytes:
    return b"".join(
        b"%d %.9f %b %d %b\n" % (cluster, similarity / IDENTICAL, movie, members, reviews)
        for cluster, similarity, movie, members, reviews in centroids
    )


def read_model(path: str | os.PathLike[str]) -> list[Centroid]:
    """The centroids, by rising cluster, of a model file or of the output folder of k-means."""
    files = [file.path for file in TextFiles(path).files]
    source = TextFiles([file for file in files if file.endswith(f"/{MODEL_FILE}")] or files)
    centroids: dict[int, Centroid] = {}
    for block in text_blocks(source.splits(1)[0].read()):
        lines = filled_lines_of(block)
        for row in range(lines.size):
            centroid = _read_centroid(block, lines, row)
            if centroids.setdefault(centroid.cluster, centroid) is not centroid:
                raise malformed(block, lines, row, "each cluster once")
    if not centroids:
        raise InputError(f"{path} holds no centroids.")
    return sorted(centroids.values())


def _read_centroid(block: Block, lines: Spans, row: int) -> Centroid:
    try:
        if fields := _MODEL_LINE.fullmatch(lines.item(row)):
            cluster, similarity, movie, members, reviews = fields.groups(b"")
            return Centroid.of(
                int(cluster), round(float(similarity) * IDENTICAL), int(members), movie + b":" + reviews
            )
    except (ValueError, OverflowError):
        pass
    raise malformed(block, lines, row, "a centroid: cluster similarity movie members user_rating,...")


class _Reviews(NamedTuple):
    """All reviews of the centroids. `by_user` lists them for each entry of the table of users."""

    by_user: Ragged
    centroids: Ids
    ratings: Bytes
    squared_lengths: Counts


class Classifier:
    def __init__(self, centroids: Sequence[Centroid]) -> None:
        movies, _ = parse_movies(Spans.of(one.movie + b":" + one.reviews for one in centroids))
        rated = Ragged(movies.offsets, np.arange(len(movies.ratings), dtype=np.int32))
        self._users = Table.of(movies.users)
        by_user = Ragged.group(self._users.look_up(movies.users), rated.values, int(self._users.entries[0]))
        self._reviews = _Reviews(by_user, rated.owners(), movies.ratings, rated.row_sums(movies.ratings**2))

    def nearest(self, movies: Movies) -> tuple[Counts, Counts]:
        """For each movie, the place of the first most similar centroid, and that similarity."""
        places, similarities = np.empty((2, movies.lines.size), np.int64)
        products = np.zeros(len(self._reviews.squared_lengths), np.int64)
        users = self._users.look_up(movies.users)
        _find_nearest(movies.offsets, users, movies.ratings, self._reviews, products, places, similarities)
        return places, similarities


@kernel
def _find_nearest(
    offsets: Counts,
    users: Ids,
    ratings: Bytes,
    known: _Reviews,
    products: Array,
    places: Counts,
    similarities: Counts,
) -> None:
    """Compares squared cosines. Each takes one division of whole numbers, so equal ones come out equal."""
    for movie in range(len(places)):
        squared_length = 0
        for review in range(offsets[movie], offsets[movie + 1]):
            user, rating = users[np.uint64(review)], int(ratings[np.uint64(review)])
            squared_length += rating * rating
            if user != ABSENT:
                for other in known.by_user.values[
                    known.by_user.offsets[user] : known.by_user.offsets[user + 1]
                ]:
                    products[np.uint32(known.centroids[np.uint32(other)])] += (
                        rating * known.ratings[np.uint32(other)]
                    )
        best, places[movie] = 0.0, 0
        for place in range(len(products)):
            score = float(products[place]) * float(products[place]) / max(known.squared_lengths[place], 1)
            products[place] = 0
            if score > best:
                best, places[movie] = score, place
        similarities[movie] = np.int64(np.sqrt(best / max(squared_length, 1)) * IDENTICAL + 0.5)
