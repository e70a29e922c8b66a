"""Classification by given centroids, and k-means."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Bytes, Counts, single, to_arrow, to_numpy
from patternmill.data.strings.printing import as_text, decimal, paste
from patternmill.data.strings.sorting import least_rows
from patternmill.data.strings.spans import Spans
from patternmill.errors import InputError, notify
from patternmill.mapreduce import Batches, Dataset, Emitted, Hash, Job, Task, text_blocks
from patternmill.puma.centroids import IDENTICAL, MODEL_FILE, Centroid, Classifier, model_text, read_model
from patternmill.puma.parsing import Movies, movies_of
from patternmill.puma.run import Run
from patternmill.puma.shuffle import SEPARATOR, SortedShuffle, print_pairs
from patternmill.runtime.options import check_number, check_whole

_MEMBERS = pa.schema([("group", pa.int64()), ("similarity", pa.int64()), ("line", pa.large_binary())])
# From each task, a row for each centroid.
_TOTALS = pa.schema([("similarity", pa.int64()), ("members", pa.int64())])


class _Members(NamedTuple):
    """Movies by their line. A group is the place of a centroid or, while the start is drawn, a lot."""

    groups: Counts
    similarities: Counts
    lines: Spans

    @classmethod
    def from_arrow(cls, rows: pa.Table) -> "_Members":
        return cls(
            to_numpy(rows["group"]), to_numpy(rows["similarity"]), Spans.from_arrow(single(rows["line"]))
        )

    def to_arrow(self) -> pa.Table:
        columns = [to_arrow(self.groups), to_arrow(self.similarities), paste(self.lines).to_arrow()]
        return pa.Table.from_arrays(columns, schema=_MEMBERS)

    def take(self, rows: Array | slice) -> "_Members":
        return _Members(self.groups[rows], self.similarities[rows], self.lines.take(rows))

    def lowest(self, count: int) -> "_Members":
        """Of each of the lowest groups, the member whose line sorts first, whatever the order of input."""
        members = self.take(np.argsort(self.groups))
        firsts = np.unique(members.groups, return_index=True)[1]
        return members.take(least_rows(members.lines, np.append(firsts, len(self.groups))[: count + 1]))


def classification(run: Run, *, centroids: str | os.PathLike[str]) -> None:
    model, text = read_model(centroids), run.text()
    classifying = SortedShuffle(_classify, print_pairs, _reducers(run, text.nbytes, model))
    run.finish(classifying.job("classification", side=model), text)


def _classify(batches: Batches, task: Task) -> Iterator[Bytes]:
    classifier, clusters = Classifier(task.side), _cluster_names(task.side)
    for movies in map(movies_of, text_blocks(batches)):
        yield as_text(clusters.take(classifier.nearest(movies)[0]), SEPARATOR, movies.names)


def _reducers(run: Run, nbytes: int, model: Sequence[Centroid]) -> int:
    return run.engine.reducers or min(run.engine.reducers_for(nbytes), len(model))


def _cluster_names(model: Sequence[Centroid]) -> Spans:
    return decimal(np.array([centroid.cluster for centroid in model], np.int64))


def kmeans(
    run: Run,
    *,
    k: int = 16,
    seed: int = 0,
    centroids: str | os.PathLike[str] | None = None,
    threshold: float = 0.01,
    max_rounds: int = 10,
) -> None:
    k, seed = check_whole("k", k), check_whole("seed", seed, least=0)
    threshold, max_rounds = check_number("threshold", threshold), check_whole("max_rounds", max_rounds)
    model = _draw_start(run, k, seed) if centroids is None else read_model(centroids)
    for _ in range(max_rounds):
        earlier = model
        members, model = _improve(run, earlier)
        change = sum(abs(new.similarity - old.similarity) for new, old in zip(model, earlier, strict=True))
        if change < threshold * IDENTICAL * len(model):
            break
    listing = SortedShuffle(_label_members, print_pairs, _reducers(run, members.nbytes, model))
    run.finish(listing.job("list members", side=model), members, **{MODEL_FILE: model_text(model)})


def _draw_start(run: Run, k: int, seed: int) -> list[Centroid]:
    """Each movie draws a lot from its name and the seed, and the k lowest win."""
    job = Job(
        "draw centroids",
        _MEMBERS,
        _draw_lots,
        key=("group",),
        partitioner=Hash(1),
        reduce=_keep_winners,
        side=(k, seed),
    )
    drawn = run.step(job, run.text()).output
    if not drawn.count():
        raise InputError(f"{run.input} holds no movie with a review, so there is nothing to cluster.")
    if drawn.count() < k:
        notify(f"Only {drawn.count()} movies have reviews, so there are that many clusters and not {k}.")
    lines = _Members.from_arrow(drawn.collect()).lines.items()
    return [Centroid.of(cluster, IDENTICAL, 0, line) for cluster, line in enumerate(lines)]


def _draw_lots(batches: Batches, task: Task) -> Iterator[pa.Table]:
    k, seed = task.side

    def draw(movies: Movies) -> _Members:
        lots = paste(b"%d:" % seed, movies.names).hashes().view(np.int64)
        return _Members(lots, np.zeros_like(lots), movies.lines).take(np.diff(movies.offsets) > 0)

    yield _best_of_all(map(draw, map(movies_of, text_blocks(batches))), lambda drawn: drawn.lowest(k))


def _keep_winners(batches: Batches, task: Task) -> Iterator[pa.Table]:
    yield _best_of_all(map(_Members.from_arrow, batches), lambda drawn: drawn.lowest(task.side[0]))


def _best_of_all(batches: Iterable[_Members], best: Callable[[_Members], _Members]) -> pa.Table:
    kept: list[pa.Table] = []
    for members in batches:
        kept = [best(_Members.from_arrow(pa.concat_tables([*kept, best(members).to_arrow()]))).to_arrow()]
    return kept[0]


def _improve(run: Run, model: list[Centroid]) -> tuple[Dataset, list[Centroid]]:
    """One round: each movie's cluster, and the new centroids. A cluster without members keeps its own."""
    assigned = run.step(
        Job("assign movies", _MEMBERS, _assign, side=model, map_outputs={"totals": _TOTALS}), run.text()
    )
    by_task = assigned.named["totals"].collect()
    sums, sizes = (to_numpy(column).reshape(-1, len(model)).sum(axis=0) for column in by_task.columns)
    choosing = Job(
        "choose centroids",
        _MEMBERS,
        _keep_typical,
        key=("group",),
        partitioner=Hash(1),
        reduce=_keep_typical,
        side=(sums, sizes),
    )
    groups, similarities, lines = _Members.from_arrow(run.step(choosing, assigned.output).output.collect())
    improved = [centroid._replace(members=0) for centroid in model]
    for place, similarity, line in zip(groups.tolist(), similarities.tolist(), lines.items(), strict=True):
        improved[place] = Centroid.of(model[place].cluster, similarity, int(sizes[place]), line)
    return assigned.output, improved


def _assign(batches: Batches, task: Task) -> Iterator[Emitted]:
    classifier = Classifier(task.side)
    sums, sizes = np.zeros((2, len(task.side)), np.int64)
    for movies in map(movies_of, text_blocks(batches)):
        places, similarities = classifier.nearest(movies)
        np.add.at(sums, places, similarities)
        np.add.at(sizes, places, 1)
        yield _Members(places, similarities, movies.lines).to_arrow()
    yield "totals", pa.Table.from_arrays([to_arrow(sums), to_arrow(sizes)], schema=_TOTALS)


def _keep_typical(batches: Batches, task: Task) -> Iterator[pa.Table]:
    """The member of each cluster that is nearest its mean similarity."""
    sums, sizes = task.side

    def typical(members: _Members) -> _Members:
        distances = np.abs(members.similarities * sizes[members.groups] - sums[members.groups])
        least = np.full(len(sums), np.iinfo(np.int64).max)
        np.minimum.at(least, members.groups, distances)
        return members.take(distances == least[members.groups]).lowest(len(sums))

    yield _best_of_all(map(_Members.from_arrow, batches), typical)


def _label_members(batches: Batches, task: Task) -> Iterator[Bytes]:
    clusters = _cluster_names(task.side)
    for members in map(_Members.from_arrow, batches):
        yield as_text(clusters.take(members.groups), SEPARATOR, members.lines)
