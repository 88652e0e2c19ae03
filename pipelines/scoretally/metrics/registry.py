"""What a metric is. Tables, gates, the command line and the report all read `METRICS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from scoretally.metrics.batch import Batch, Context
from scoretally.tally.ranking import Array, Ranking

UNIT = (0.0, 1.0)
SIGNED = (-1.0, 1.0)
NON_NEGATIVE = (0.0, np.inf)

Better = Literal["higher", "lower"] | None
Unit = Literal["number", "share", "count", "money"]  # a share is shown as a percentage
Interval = Literal["wilson", "area", "log", "heavy_tailed"]  # metrics/intervals.py has each


@dataclass(frozen=True)
class Estimate:
    """One metric's result for each slice of a batch."""

    value: Array
    bound: Array | float = 0.0
    # How fast the value moves with each cell's weight, by outcome. Intervals and paired tests come from these.
    influence: Array | None = None
    # The number of trials behind a value at the edge of its range; by default, the rarer class's rows.
    support: Array | None = None
    threshold: Array | float = np.nan
    note: Array | None = None
    # For money: how fast the value moves with each cell's amount, by outcome.
    amount_influence: Array | None = None
    limits: Array | None = None  # the 95% interval, where it does not follow from the influence
    optimism: Array | float = 0.0  # a possible upward bias, by which the interval reaches further down

    def noted(self, where: Array | bool, note: str) -> "Estimate":
        if not np.any(where):
            return self
        notes = np.full(len(self.value), None, dtype=object) if self.note is None else self.note.copy()
        notes[where] = note
        return replace(self, note=notes)

    def undefined(self, where: Array | bool, reason: str) -> "Estimate":
        if not np.any(where):
            return self
        value, threshold = (np.where(where, np.nan, values) for values in (self.value, self.threshold))
        return replace(self.noted(where, reason), value=value, threshold=threshold)

    def needs_positives(self, r: Ranking) -> "Estimate":
        return self.undefined(r.positives == 0, "no positives")

    def needs_both_classes(self, r: Ranking) -> "Estimate":
        return self.undefined(r.negatives == 0, "no negatives").needs_positives(r)


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    unit: Unit
    description: str
    function: Callable[..., Estimate]
    better: Better
    range: tuple[float, float]
    over: str | None  # the list setting that holds its parameters
    requires: tuple[str, ...]  # settings without which it is not reported
    only: Callable[[Context], bool]
    needs_labels: bool
    interval: Interval
    paired: bool  # whether it appears in `comparisons`

    def parameters(self, context: Context) -> list[float]:
        """What to compute it at: nothing when it does not apply, NaN when it takes no parameter."""
        if not (all(getattr(context.settings, name) for name in self.requires) and self.only(context)):
            return []
        if context.is_policy and self.over != "thresholds" and self.unit not in ("count", "money"):
            return []
        return context.parameters(self.over) if self.over else [np.nan]

    def compute(self, batch: Batch, parameter: float) -> Estimate:
        # Empty slices divide by zero; each metric then marks those results undefined.
        with np.errstate(all="ignore"):
            return self.function(batch, parameter) if self.over else self.function(batch)


METRICS: dict[str, Metric] = {}

Function = TypeVar("Function", bound=Callable[..., Estimate])


def metric(
    better: Better = None,
    range: tuple[float, float] = (-np.inf, np.inf),
    *,
    title: str = "",
    unit: Unit = "number",
    over: str | None = None,
    requires: tuple[str, ...] = (),
    only: Callable[[Context], bool] = lambda context: True,
    needs_labels: bool = True,
    interval: Interval | None = None,
    paired: bool = False,
) -> Callable[[Function], Function]:
    """Register a function as the metric of its name, described by its docstring's first line."""

    def register(function: Function) -> Function:
        name, description = function.__name__, (function.__doc__ or "").partition("\n")[0]
        shown = title or name.replace("_", " ").capitalize()
        kind = interval or ("wilson" if np.isfinite(range).all() else "heavy_tailed")
        METRICS[name] = Metric(
            name, shown, unit, description, function, better, range, over, requires, only, needs_labels, kind, paired
        )
        return function

    return register
