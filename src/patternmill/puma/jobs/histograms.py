"""The two histograms of movie ratings. As in MapReduce generally, an empty bin has no line."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts
from patternmill.data.strings.printing import as_text, decimal
from patternmill.data.strings.spans import Spans
from patternmill.mapreduce import Batches, Task, text_blocks
from patternmill.puma.jobs.counting import summing
from patternmill.puma.parsing import Movies, movies_of
from patternmill.puma.run import Run
from patternmill.puma.shuffle import SEPARATOR

_RATINGS = (b"1", b"2", b"3", b"4", b"5")
_UPPER_EDGES = (b"1.5", b"2.0", b"2.5", b"3.0", b"3.5", b"4.0", b"4.5", b"5.0")


class _Histogram(NamedTuple):
    bins: tuple[bytes, ...]
    fill: Callable[[Movies], Counts]


def histogram_ratings(run: Run) -> None:
    _draw(run, "histogram_ratings", _Histogram(_RATINGS, _count_ratings))


def histogram_movies(run: Run) -> None:
    _draw(run, "histogram_movies", _Histogram(_UPPER_EDGES, _count_means))


def _count_ratings(movies: Movies) -> Counts:
    return np.array([np.count_nonzero(movies.ratings == int(rating)) for rating in _RATINGS], np.int64)


def _count_means(movies: Movies) -> Counts:
    """In whole numbers, so that no mean is rounded across an edge. Without reviews there is none."""
    reviews = np.diff(movies.offsets)
    sums = np.add.reduceat(movies.ratings, movies.offsets[:-1][reviews > 0], dtype=np.int64)
    halves_above_one = 2 * sums // reviews[reviews > 0] - 2
    return np.bincount(np.minimum(halves_above_one, len(_UPPER_EDGES) - 1), minlength=len(_UPPER_EDGES))


def _draw(run: Run, name: str, histogram: _Histogram) -> None:
    run.finish(summing(_fill_bins, run.engine.reducers or 1).job(name, side=histogram), run.text())


def _fill_bins(batches: Batches, task: Task) -> Iterator[Bytes]:
    bins, fill = task.side
    counts = np.zeros(len(bins), np.int64)
    for block in text_blocks(batches):
        counts += fill(movies_of(block))
    yield as_text(Spans.of(bins).take(counts > 0), SEPARATOR, decimal(counts[counts > 0]))
