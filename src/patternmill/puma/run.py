"""One run of a job: its engine, its input and output, and the record of its rounds."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from patternmill.mapreduce import Engine, Job, Outcome, PartFiles, TextFiles
from patternmill.mapreduce.files import Paths
from patternmill.mapreduce.sources import TextSplit
from patternmill.puma.shuffle import RECORDS_SHUFFLED
from patternmill.runtime.record import Round

# What the kernels make of a block this size stays in the processor's cache.
_BLOCK_BYTES = 1 << 20
_MOST_RECYCLED_BYTES = 30 << 20
_LONG_SPLIT_BYTES = 512 << 20


class _LongSplits(TextFiles):
    def __init__(self, paths: Paths, slots: int) -> None:
        super().__init__(paths, _BLOCK_BYTES)
        self._most = max(-(-self.nbytes // (slots * _LONG_SPLIT_BYTES)), 1) * slots

    def splits(self, count: int) -> list[TextSplit]:
        return super().splits(min(count, self._most))


class Run:
    def __init__(self, engine: Engine, input: Paths, output: str | os.PathLike[str]) -> None:
        self.engine = engine
        self.input = input
        self.into = PartFiles(output, "bytes")
        self.into.refuse_existing()
        self.rounds: list[Round] = []
        # glibc returns the arrays of each block to the system, and faults them in again for the next,
        # until it has once seen a larger one freed.
        np.empty(min(engine.work.memory_limit // 64, _MOST_RECYCLED_BYTES), np.uint8)

    def text(self) -> TextFiles:
        return TextFiles(self.input, _BLOCK_BYTES)

    def text_to_combine(self) -> TextFiles:
        """In longer splits, unless their number is given: each mapper sends most words again."""
        return self.text() if self.engine.splits else _LongSplits(self.input, self.engine.slots)

    def step(self, job: Job, data: Any) -> Outcome:
        """A round whose output stays on the engine."""
        return self._noted(self.engine.run(job, data))

    def finish(self, job: Job, data: Any, **extra_files: bytes) -> Outcome:
        """The round that writes the output folder."""
        return self._noted(self.engine.run(job, data, into=replace(self.into, extras=extra_files)))

    def _noted(self, outcome: Outcome) -> Outcome:
        """An engine counts pages, where the job knows the lines in them."""
        records = outcome.round.counters.get(RECORDS_SHUFFLED, outcome.round.records_shuffled)
        self.rounds.append(replace(outcome.round, records_shuffled=records))
        return outcome
