"""Counting given sets on an engine: the sides of rules that are not among the itemsets."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, single, to_arrow, to_numpy
from patternmill.data.baskets import Baskets
from patternmill.data.labels import Labels, translate
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError
from patternmill.formats.scan import BasketScan
from patternmill.itemsets.jobs.preparation import BASKETS_SCANNED, feed_baskets, ranked_baskets
from patternmill.mapreduce import Batches, Engine, Job, Task, sum_by_key
from patternmill.results.holders import HolderIndex
from patternmill.results.quota import Log

_COUNTS = pa.schema([("set", pa.int64()), ("count", pa.int64())])


class Recounter:
    """Counts sets of the ids of `labels` on the `n` baskets that were mined."""

    def __init__(self, data: Baskets | BasketScan, labels: Labels, n: int, engine: Engine, log: Log) -> None:
        self._feed, _ = feed_baskets(data, engine, log)
        self._values = to_arrow(translate(labels, data.labels)) if isinstance(data, Baskets) else labels
        self._n = n
        self._log = log

    def count(self, sets: Ragged) -> Counts:
        used, codes = np.unique(sets.values, return_inverse=True)
        side = (single(self._values.take(to_arrow(used))), sets._replace(values=codes.astype(np.int32)))
        job = Job("count sides", _COUNTS, _count, key=("set",), combine=sum_by_key, side=side)
        done = self._feed.run(job, fetch=True)
        self._log.rounds.append(done.round)
        if (n := done.counters[BASKETS_SCANNED]) != self._n:
            raise self.mismatch(n)
        found, counts = done.output.collect(), np.zeros(sets.n_rows, np.int64)
        counts[to_numpy(found["set"])] = to_numpy(found["count"])
        return counts

    def mismatch(self, n: int) -> InputError:
        return InputError(
            f"These {n:,} baskets are not the {self._n:,} that the itemsets were mined from: the counts "
            "differ. To measure rules on other data, use score(data)."
        )


def _count(batches: Batches, task: Task) -> Iterator[pa.Table]:
    wanted, sets = task.side
    codes, counts = np.arange(len(wanted), dtype=np.int32), np.zeros(sets.n_rows, np.int64)
    for rows in ranked_baskets(batches, wanted, task):
        counts += HolderIndex(Baskets(rows, wanted), wanted, codes, task.work).count(sets, task.work)
    yield pa.Table.from_arrays(
        [to_arrow(np.flatnonzero(counts)), to_arrow(counts[counts > 0])], schema=_COUNTS
    )
