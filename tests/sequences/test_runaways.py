import random

import numpy as np
import pytest

import patternmill as pm
from patternmill.sequences.runaways import share_a_pattern
from tests.oracles.sequences import sequential_patterns


@pytest.mark.parametrize("seed", range(30))
def test_the_walk_claims_only_patterns_that_exist(seed):
    rng = random.Random(seed)
    lists = [[rng.sample(range(4), rng.randrange(3)) for _ in range(5)] + [[0]] for _ in range(2)]
    patterns = sequential_patterns([list(enumerate(map(set, row))) for row in lists], 2, exclude=[0])
    chains = [len(found) for found, _ in patterns if len(set(found)) == len(found) == sum(map(len, found))]
    data, exclude = pm.Sequences.from_lists(lists), np.zeros(1, np.int32)
    assert not share_a_pattern(data, [0, 1], max(chains, default=0) + 1, exclude)
    assert share_a_pattern(data, [0, 1], 1, exclude) == bool(chains)


def test_long_sequences_that_share_much_are_refused_before_the_search():
    rng = random.Random(1)
    data = [rng.choices(range(1000), k=10_000) for _ in range(3)] + [[1, 2]]
    with pytest.raises(pm.TooManyPatterns, match=r"at least 536,870,912\. Long.*min_count=4 .* gives 3,"):
        pm.mine_sequences(data, min_count=3, memory_limit="1GB")


def test_long_sequences_that_share_little_are_mined():
    assert len(pm.mine_sequences([[*range(10_000)], [*range(10_000)][::-1]], min_count=2)) == 10_000
