"""What a metric is given: ranked slices of one model, and their circumstances."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from scoretally.metrics.ranking import Array, Ranking
from scoretally.spec import ScoreType, Settings

if TYPE_CHECKING:
    from scoretally.metrics.reference import Reference

_DEFAULT_THRESHOLDS = {"probability": [0.5], "log_odds": [0.0], "rank": []}


@dataclass(frozen=True, eq=False)
class Context:
    settings: Settings
    model: str
    score_type: ScoreType  # never "auto"
    float32: bool = False
    is_population: bool = True
    is_merged: bool = False
    reference_prevalence: float = np.nan
    # The rest have one entry per slice.
    reference: "Reference | None" = None
    unscored: Array = field(default_factory=lambda: np.zeros(1))
    undated: Array = field(default_factory=lambda: np.zeros(1))
    queues: dict[int, Array] = field(default_factory=dict)

    def parameters(self, setting: str) -> list[float]:
        """The values of a list setting, such as `at_fpr`, that apply to this model."""
        configured = self.settings.parameters_of(setting, self.model)
        return _DEFAULT_THRESHOLDS[self.score_type] if configured is None else configured


@dataclass(frozen=True, eq=False)
class Batch(Ranking):
    context: Context

    @classmethod
    def of(cls, ranking: Ranking, context: Context) -> "Batch":
        return cls(**{name: getattr(ranking, name) for name in Ranking.__dataclass_fields__}, context=context)


def as_compared(threshold: float, float32: bool) -> float:
    """A FLOAT column meets its threshold as a FLOAT, so that 0.7 in the table is not below 0.7."""
    with np.errstate(over="ignore"):
        return float(np.float32(threshold)) if float32 else threshold
