"""Ctrl-C ends every long phase of the jobs, and the threads that ran it."""

import itertools
import sys
import threading
import time
import traceback

import numpy as np
import pyarrow as pa
import pytest

import patternmill as pm
from patternmill.mapreduce import Job, Numbers
from tests.interrupts import interrupted_once
from tests.itemsets.jobs.cases import left_on

#: Its itemsets of 40 items take years to rule out.
DENSE = [np.random.default_rng(row).choice(120, 90, replace=False).tolist() for row in range(300)]
#: All of its 3^20 rules have a lift of 1.
ONE_BASKET = [list(range(20))]


def running(function):
    """Whether another thread is inside the function of this name."""
    frames = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
    return any(call.f_code.co_name == function for top in frames for call, _ in traceback.walk_stack(top))


def long_file(engine, folder):
    (folder / "baskets.dat").write_text("1 2 3 4 5 6 7 8 9\n" * 2_000_000)
    pm.mine_itemsets(pm.scan_baskets([folder / "baskets.dat"] * 10), 0.5, engine=engine)


def long_sort(engine, folder):
    rows = pa.table({"key": np.random.default_rng(0).integers(0, 2**62, 500_000)})
    job = Job("sort", rows.schema, lambda *_: itertools.repeat(rows, 20), key="key", sort="key")
    pm.LocalEngine(memory_limit="20MB", reducers=1, temp_dir=engine.temp_dir).run(job, Numbers(1))


def mining(baskets, **asked):
    return lambda engine, folder: pm.mine_itemsets(baskets, engine=engine, **asked)


def splitting(engine, folder):
    itemsets = pm.mine_itemsets(ONE_BASKET, min_count=1)
    left_on(engine, itemsets, None).rules(min_lift=2)


PHASES = {
    "_count_items": long_file,
    "_sorted_by_duckdb": long_sort,
    "_itemsets": mining(DENSE, min_count=20, min_length=40, kind="closed"),
    "join_and_prune": mining(DENSE, min_count=20, algorithm="apriori"),
    "_count_candidates": mining(DENSE * 50, min_count=20, algorithm="apriori"),
    "_emit_subsets": mining([list(range(30))], min_count=2, algorithm="apriori-s"),
    "_sum_subsets": mining([list(range(24))], min_count=2, algorithm="apriori-s"),
    "_split": splitting,
}


@pytest.mark.parametrize("phase", PHASES)
def test_ctrl_c(phase, tmp_path):
    (spills := tmp_path / "spills").mkdir()
    engine = pm.LocalEngine(force_shuffle=True, memory_limit="4GB", temp_dir=spills)
    with interrupted_once(lambda: running(phase)):
        PHASES[phase](engine, tmp_path)
    deadline = time.monotonic() + 60  # a thread may be compiling
    while any(map(running, (phase, "map_task", "reduce_task"))):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert not list(spills.iterdir())
