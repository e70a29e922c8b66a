from pathlib import Path

import pytest

import patternmill as pm
from patternmill.data import generators
from tests.cli.shell import run


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(generators, "_CHUNK_ITEMS", 300)


def as_numbers(nested):
    return [as_numbers(part) for part in nested] if isinstance(nested[0], list) else sorted(map(int, nested))


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("b.dat", {}),
        ("b.dat.gz", {}),
        ("b.csv", {"basket": "basket", "item": "item"}),
        ("b.parquet", {"item": "items"}),
        ("b.jsonl", {"item": "items"}),
    ],
)
def test_generated_baskets_read_back(name, reading):
    assert run(f"generate baskets --count 400 --length 6 --items 120 --seed 3 -o {name}").code == 0
    expected = generators.QuestBaskets(count=400, length=6, items=120, seed=3).to_lists()
    assert sorted(as_numbers(list(pm.read_baskets(name, **reading)))) == sorted(expected)


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("s.spmf", {}),
        ("s.csv", {"sequence": "sequence", "time": "time", "item": "item"}),
        ("s.parquet", {"item": "events"}),
    ],
)
def test_generated_sequences_read_back(name, reading):
    assert run(f"generate sequences --count 90 --items 50 --patterns 20 -o {name}").code == 0
    expected = generators.QuestSequences(count=90, items=50, patterns=20).to_lists()
    assert sorted(as_numbers(list(pm.read_sequences(name, **reading)))) == sorted(expected)


def test_standard_output_gets_the_text_format():
    run("generate baskets --count 50 -o b.dat")
    assert run("generate baskets --count 50").out == Path("b.dat").read_text()
