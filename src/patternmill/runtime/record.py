"""The record of how a result was mined."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Round:
    """One pass: a MapReduce job, or a search in memory."""

    name: str
    seconds: float
    candidates: int | None = None
    records_shuffled: int = 0
    bytes_shuffled: int = 0
    counters: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class RunRecord:
    """`options` holds the thresholds and constraints in force, as JSON values."""

    algorithm: str
    engine: str
    options: dict[str, Any]
    rounds: tuple[Round, ...] = ()
    preparation: tuple[Round, ...] = ()

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.preparation + self.rounds)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "RunRecord":
        steps: dict[str, Any] = {
            key: tuple(Round(**step) for step in saved[key]) for key in ("rounds", "preparation")
        }
        return cls(**(saved | steps))
