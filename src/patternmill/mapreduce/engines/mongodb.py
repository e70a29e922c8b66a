"""The MongoDB engine: aggregation pipelines that run where the collection is."""

import contextlib
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from patternmill.errors import EngineError, OptionError, PatternmillError
from patternmill.formats.mongodb.connection import Connection, Document, Pipeline
from patternmill.mapreduce.dataset import Dataset
from patternmill.mapreduce.engines.base import Engine, Plan
from patternmill.mapreduce.job import TaskReport
from patternmill.runtime.options import refuses_unknown_keywords

Made = TypeVar("Made")


class MongoEngine(Engine):
    """Mines a collection inside its own server. The server runs no Python, and so no jobs."""

    name = "mongodb"

    @refuses_unknown_keywords
    def __init__(self) -> None:
        super().__init__()

    @property
    def slots(self) -> int:
        return 1

    @property
    def task_memory(self) -> int:
        return self.work.memory_limit

    def _execute(self, plan: Plan) -> tuple[dict[str, Dataset], Sequence[TaskReport]]:
        raise OptionError(
            "The mongodb engine only finds itemsets, with algorithm='apriori-s' or 'apriori-pmr'. "
            "For all else, leave out the engine: any other can read the collection."
        )

    def aggregate(
        self,
        name: str,
        connection: Connection,
        pipeline: Pipeline,
        consume: Callable[[Iterator[list[Document]]], Made],
    ) -> Made:
        """What `consume` makes of a pipeline's batches. Ctrl-C also ends the work in the server."""
        comment = f"patternmill: {name}, {uuid.uuid4().hex}"

        def run() -> Made:
            with contextlib.closing(connection.aggregate(pipeline, EngineError, comment=comment)) as batches:
                return consume(batches)

        try:
            return self.work.run(run, name)
        except KeyboardInterrupt:
            with contextlib.suppress(PatternmillError):
                connection.stop(comment)
            raise
