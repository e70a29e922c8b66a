import multiprocessing
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import patternmill as pm
from patternmill.runtime.memory import parse_size
from patternmill.runtime.work import Work, interruptibly
from tests.interrupts import interrupted_once


def test_outcomes_keep_the_order_of_their_tasks():
    assert Work(threads=4).map(lambda number: time.sleep(number % 3 / 500) or -number, range(30)) == list(
        range(0, -30, -1)
    )


def test_the_first_error_stops_the_other_tasks_and_is_raised():
    work, started = Work(threads=2), []

    def task(number):
        started.append(number)
        while number == 0:
            work.check()
        raise KeyError(number)

    with pytest.raises(KeyError):
        work.map(task, range(100))
    assert sorted(started) == [0, 1]


def count_pairs(n):
    return len(pm.mine_itemsets([range(n)] * 3, min_count=2, min_length=2, max_length=2))


def test_ctrl_c_ends_a_search_that_would_never_end():
    baskets = [[item for item in range(64) if item != row] for row in range(64)]
    count_pairs(3)
    before = set(threading.enumerate())
    main = threading.main_thread().ident
    alarm = threading.Timer(0.3, signal.pthread_kill, [main, signal.SIGINT])
    alarm.start()
    with pytest.raises(KeyboardInterrupt):
        pm.mine_itemsets(baskets, min_count=30, kind="closed", min_length=35)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


def test_ctrl_c_lets_a_task_clear_up(monkeypatch):
    monkeypatch.setattr("patternmill.runtime.work._PATIENCE_SECONDS", 60)
    work, steps = Work(threads=1), []

    def task():
        steps.append("begun")
        while not work.stop[0]:
            time.sleep(0.001)
        time.sleep(0.01)
        steps.append("cleared up")

    with interrupted_once(lambda: steps):
        work.run(task)
    assert steps == ["begun", "cleared up"]


def test_ctrl_c_does_not_wait_for_a_step_that_cannot_be_stopped():
    begun, released = threading.Event(), threading.Event()
    with interrupted_once(begun.is_set):
        interruptibly(lambda: begun.set() or released.wait(), size=10**8)
    released.set()


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_pairs, range(2, 30))) == [n * (n - 1) // 2 for n in range(2, 30)]


@pytest.mark.process
@pytest.mark.filterwarnings("ignore:.*fork")
def test_calls_after_a_fork():
    assert count_pairs(4) == 6
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(pm.count_itemsets, [[[1, 2, 3]], 1]).get(120) == 7


def test_sizes():
    assert [parse_size(size) for size in (12, "1GB", "1.5 g", "512MiB")] == [12, 10**9, 15 * 10**8, 2**29]
