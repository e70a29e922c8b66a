"""The known answers on public data sets, and their checksum."""

import csv
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.needs import SHARED, shared


class Answer(NamedTuple):
    file: str
    kind: str
    min_count: int
    options: dict
    patterns: int
    checksum: int

    @property
    def path(self):
        return shared("data", self.file)


def answers(folder, *kinds):
    """Test parameters: the known answers of these kinds for the files in this folder."""
    if not SHARED.is_dir():
        return [Answer("", "", 1, {}, 0, 0)]  # its path skips the test, or fails it in CI
    with (SHARED / "reference" / "answers.tsv").open() as lines:
        rows = [row for row in csv.DictReader(lines, delimiter="\t") if row["file"].startswith(folder)]
    return [
        pytest.param(_answer(row), id=f"{row['file'].split('/')[1]}-{row['kind']}-{row['min_count']}")
        for row in rows
        if row["kind"] in kinds
    ]


def _answer(row):
    name, _, value = row["option"].partition("=")
    options = {name: int(value) if value.isdigit() else float(value)} if value else {}
    return Answer(
        row["file"], row["kind"], int(row["min_count"]), options, int(row["patterns"]), int(row["checksum"])
    )


def checksum(table):
    """The sum of count x w^2 modulo 2^64, where w sums (event number) x (item + 1) over a pattern."""
    total = 0
    sides = [field.name for field in table.schema if pa.types.is_nested(field.type)]
    for batch in table.to_batches():
        weight = sum(number * _weights(batch[side]) for number, side in enumerate(sides, 1))
        total += int((batch["count"].to_numpy().astype(np.uint64) * weight * weight).sum())
    return total % 2**64


def _weights(lists):
    lengths = pc.list_value_length(lists).to_numpy()
    starts = np.cumsum(lengths) - lengths
    values = lists.flatten()
    if pa.types.is_nested(values.type):
        numbers = np.arange(len(values)) - np.repeat(starts, lengths) + 1
        terms = _weights(values) * numbers.astype(np.uint64)
    else:
        terms = values.cast(pa.uint64()).to_numpy() + np.uint64(1)
    return np.add.reduceat(terms, starts) if len(starts) else terms
