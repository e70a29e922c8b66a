"""The string kernels against Python's own bytes methods."""

import re
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patternmill.data.ragged import Ragged
from patternmill.data.strings.printing import NOT_A_NUMBER, decimal, falling, paste, whole_numbers
from patternmill.data.strings.sorting import least_rows, sort_order
from patternmill.data.strings.spans import LINE_ENDS, WHITE_SPACE, Spans, as_bytes, split
from patternmill.data.strings.tally import ABSENT, Table, tally

PIECES = [b"a", b"b", b"\0", b"\xff", b" ", b"\t", b"\n", b"\r", b"|", b"7", b"a" * 7, b"a" * 31]
strings = st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join)
columns = st.lists(strings, max_size=80)
numbers = st.lists(st.integers(0, 10**18 - 1) | st.integers(0, 1000)).map(
    lambda drawn: np.array(drawn, np.int64)
)


def tight(items):
    """Without a byte to spare, so that the last strings take the paths for the end of an array."""
    spans = Spans.of(items)
    return spans._replace(data=as_bytes(b"".join(items)))


@given(columns.map(b"".join))
def test_split(text):
    assert split(as_bytes(text), WHITE_SPACE).items() == text.split()
    assert split(as_bytes(text), LINE_ENDS).items() == list(filter(None, text.splitlines()))


@given(columns)
def test_methods(items):
    spans = tight(items)
    for method in ("partition", "rpartition"):
        before, after = getattr(spans, method)(b"|")
        assert list(zip(before.items(), after.items(), strict=True)) == [
            getattr(item, method)(b"|")[::2] for item in items
        ]
    assert spans.strip().items() == [item.strip(b" \t") for item in items]
    assert spans.changes().tolist() == [row == 0 or item != items[row - 1] for row, item in enumerate(items)]
    assert Spans.from_arrow(paste(spans).to_arrow()[1:]).items() == items[1:]


@given(columns)
def test_hashes_tell_strings_apart_wherever_they_lie(items):
    hashes = tight(items).hashes().tolist()
    assert hashes == [Spans.of([item]).hashes()[0] for item in items]
    assert len(set(hashes)) == len(set(items))


@given(columns, strings, strings)
def test_paste(items, before, between):
    pasted = paste(before, tight(items), between, b"!", tight(items[::-1]))
    expected = [before + one + between + b"!" + other for one, other in zip(items, items[::-1], strict=True)]
    assert pasted.items() == expected
    assert pasted.data.tobytes() == b"".join(expected)


@given(numbers)
def test_numbers(values):
    assert decimal(values).items() == [b"%d" % value for value in values]
    assert whole_numbers(decimal(values)).tolist() == values.tolist()
    assert [value for _, value in sorted(zip(falling(values).items(), values, strict=True))] == sorted(
        values, reverse=True
    )


@given(st.lists(st.text("0123456789/:- ", max_size=20).map(str.encode)))
def test_only_digits_are_numbers(items):
    expected = [int(item) if re.fullmatch(rb"\d{1,18}", item) else NOT_A_NUMBER for item in items]
    assert whole_numbers(tight(items)).tolist() == expected


@given(st.lists(columns, max_size=4), st.sampled_from([1, 1000, 10**6]))
def test_tally(batches, memory):
    counted = Counter()
    for keys, counts in tally(map(tight, batches), memory):
        counted.update(dict(zip(keys.items(), counts.tolist(), strict=True)))
    assert counted == Counter(item for items in batches for item in items)


@given(columns, columns)
def test_look_up(known, sought):
    entries = {key: entry for entry, key in enumerate(dict.fromkeys(known))}
    found = Table.of(tight(known)).look_up(tight(sought + known))
    assert found.tolist() == [entries.get(key, ABSENT) for key in sought + known]


@given(columns)
def test_sort_is_stable(items):
    assert sort_order(tight(items)).tolist() == sorted(range(len(items)), key=items.__getitem__)
    if items:
        assert items[least_rows(tight(items), np.array([0, len(items)]))[0]] == min(items)


def test_sort_of_many_ties_in_groups():
    random = np.random.default_rng(0)
    items = [b"%d-vertex-%d" % (first, second) for first, second in random.integers(4000, size=(30_000, 2))]
    homes = random.integers(3, size=len(items), dtype=np.int32)
    groups = Ragged.group(homes, np.arange(len(items), dtype=np.int32), 4)
    exact = sort_order(tight(items), groups)
    assert exact.tolist() == sorted(range(len(items)), key=lambda row: (homes[row], items[row]))
    rough = sort_order(tight(items), groups, tolerance=20)
    assert 0 < np.abs(np.argsort(rough) - np.argsort(exact)).max() < 20
