"""How metrics are named and their figures written."""

import math
from decimal import ROUND_CEILING, Context
from typing import Any, NamedTuple

from scoretally.metrics.money import custom_metric
from scoretally.metrics.registry import METRICS, Metric
from scoretally.settings.custom import CustomMetric

MISSING = "–"

_PARAMETERS = {
    "thresholds": "at {value:g}",
    "at_fpr": "at {percent:g}% FPR",
    "at_recall": "at {percent:g}% recall",
    "at_alert_rate": "at {percent:g}% alert rate",
    "top_k": "in the top {value:g}",
}


def decimal(value: float, sign: str = "", places: int = 4, digits: int = 2) -> str:
    """A number to `places` decimals, or more where it takes more to show `digits` digits."""
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else f"{value:{sign}}"
    needed = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:{sign},.{max(places, needed)}f}" if needed <= 7 else f"{value:{sign}.1e}"


def _plain(value: float, sign: str = "") -> str:
    return decimal(value, sign, places=4 if abs(value) < 10 else 1)


def whole(count: float) -> str:
    return MISSING if math.isnan(count) else f"{count:,.0f}"


def level_name(level: str | None) -> str:
    return "(null)" if level is None else level or "(empty)"


def counted(count: float, noun: str) -> str:
    return f"{whole(count)} {noun}{'' if count == 1 else 's'}"


def bound_text(bound: float) -> str:
    """An error bound, rounded up so that it still holds."""
    if math.isnan(bound):
        return MISSING
    rounded = Context(prec=2, rounding=ROUND_CEILING).create_decimal(str(bound)).normalize()
    return f"± {rounded:{'f' if bound > 1e-7 else 'g'}}" if bound else "exact"


def note_of(row: Any) -> str:
    return row.note if isinstance(row.note, str) else ""


class Measure(NamedTuple):
    """A metric at one of its parameters."""

    metric: str
    parameter: float | None = None

    @classmethod
    def of(cls, row: Any) -> "Measure":
        return cls(row.metric, None if row.parameter is None or math.isnan(row.parameter) else row.parameter)

    @property
    def declared(self) -> Metric:
        """A custom metric is known only to its settings, so here it has a title and no direction."""
        return METRICS.get(self.metric) or custom_metric(self.metric, CustomMetric(formula="0"))

    @property
    def title(self) -> str:
        name = self.declared.title
        if self.parameter is None:
            return name
        phrase = _PARAMETERS.get(self.declared.over or "", "at {value:g}")
        return f"{name} {phrase.format(value=self.parameter, percent=self.parameter * 100)}"

    @property
    def meaning(self) -> str:
        if (metric := METRICS.get(self.metric)) is None:
            return "A formula from custom_metrics in the settings."
        return metric.description.replace("`", "") + (f" {metric.better.title()} is better." if metric.better else "")

    @property
    def is_share(self) -> bool:
        return self.declared.unit == "share"

    def gain(self, difference: float) -> float:
        """A difference, signed so that more is better; 0 for a metric with no better direction."""
        return difference * {"higher": 1, "lower": -1, None: 0}[self.declared.better]

    def text(self, value: float) -> str:
        if math.isnan(value):
            return MISSING
        if self.declared.unit in ("count", "money"):
            return whole(value)
        return f"{decimal(value * 100, places=1)}%" if self.is_share else _plain(value)

    def change(self, difference: float) -> str:
        """A difference between two values. That of two percentages is in points."""
        if self.is_share and not math.isnan(difference):
            return f"{decimal(difference * 100, '+', places=1)} pt"
        if self.declared.unit in ("count", "money") and not math.isnan(difference):
            return f"{difference:+,.0f}"
        return _plain(difference, "+")

    def bound(self, bound: float) -> str:
        """An error bound in the measure's own unit."""
        if self.declared.unit in ("count", "money") and bound > 0:
            return f"± {math.ceil(bound):,}"
        return f"{bound_text(bound * 100)} pt" if self.is_share and bound > 0 else bound_text(bound)

    def interval(self, row: Any) -> str:
        """A row's 95% interval, or nothing. The row is of `metrics` or of `comparisons`."""
        write = self.change if hasattr(row, "difference") else self.text
        return "" if math.isnan(row.ci_low) else f"{write(row.ci_low).removesuffix(' pt')} to {write(row.ci_high)}"
