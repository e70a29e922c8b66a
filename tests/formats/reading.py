"""Reads a source in memory and split by split, as an engine does, and checks that the two agree."""

import pickle
from collections import defaultdict

import pytest

import patternmill as pm

SPLITS = (1, 3, 17)


def rows_of(scan, n):
    for split in scan.splits(n):
        for batch in pickle.loads(pickle.dumps(split)).read():
            assert batch.schema == scan.schema
            yield from batch.to_pylist()


def as_set(items):
    return sorted(set(items) - {None})


def baskets_of(scan, rows):
    if scan.grouped:
        return [as_set(row["items"]) for row in rows]
    groups = defaultdict(list)
    for row in rows:
        groups[row["key"]].append(row["item"])
    return list(map(as_set, groups.values()))


def sequences_of(scan, rows):
    if scan.grouped:
        return sorted(list(map(as_set, row["events"])) for row in rows)
    groups = defaultdict(lambda: defaultdict(list))
    for row in rows:
        groups[row["key"]][row["time"]].append(row["item"])
    return sorted([as_set(events[time]) for time in sorted(events)] for events in groups.values())


def baskets(source, **options):
    scan = pm.scan_baskets(source, **options)
    loaded = scan.read()
    found = list(loaded)
    assert loaded.labels.to_pylist() == as_set(item for basket in found for item in basket)
    for n in SPLITS:
        assert baskets_of(scan, rows_of(scan, n)) == found
    return found


def sequences(source, **options):
    scan = pm.scan_sequences(source, **options)
    found = list(scan.read())
    for n in SPLITS:
        assert sequences_of(scan, rows_of(scan, n)) == sorted(found)
    return found


def refusal(source, read=pm.read_baskets, **options):
    with pytest.raises(pm.PatternmillError) as caught:
        read(source, **options)
    return str(caught.value)
