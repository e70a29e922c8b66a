"""Numbering labels on an engine. Only the distinct labels come to the driver."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, single, to_arrow, to_numpy
from patternmill.data.labels import Labels, number_values, translate, vocabulary
from patternmill.mapreduce.engines.base import Outcome
from patternmill.mapreduce.feeds import Feed
from patternmill.mapreduce.grouping import sum_by_key
from patternmill.mapreduce.job import Job, Stage


class Numbering(NamedTuple):
    """The vocabulary, for each measure its total by id, and how the job went."""

    labels: Labels
    totals: dict[str, Counts]
    outcome: Outcome


def number_labels(
    feed: Feed, name: str, label_type: pa.DataType, mapper: Stage, measures: Sequence[str] = ("count",)
) -> Numbering:
    """Run one job, whose `mapper` yields `label_totals` for each batch, with these measures."""
    stored_type = vocabulary(pa.nulls(0, label_type))[1].type
    output = pa.schema([("label", stored_type), *((measure, pa.int64()) for measure in measures)])
    done = feed.run(Job(name, output, mapper, key=("label",), combine=sum_by_key), fetch=True)
    found = done.output.collect()
    ids, labels = vocabulary(single(found["label"]))
    totals = {measure: np.zeros(len(labels), np.int64) for measure in measures}
    for measure, total in totals.items():
        np.add.at(total, ids, to_numpy(found[measure]))
    return Numbering(labels, totals, done)


def label_totals(labels: Labels, **measures: Counts) -> pa.Table:
    """What a mapper found of the labels of one batch."""
    return pa.Table.from_arrays([labels, *map(to_arrow, measures.values())], names=["label", *measures])


def codes_among(items: pa.Array | pa.ChunkedArray, wanted: Labels) -> tuple[Ids, Ids]:
    """A code for each item, and each code's position in `wanted` or DROPPED: what `Ragged.recode` takes."""
    codes, distinct = number_values(items)
    return codes, translate(distinct, wanted)
