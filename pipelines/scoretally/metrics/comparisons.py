"""Each challenger minus the champion, with its interval and p-value."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from scoretally.metrics.intervals import NO_SPREAD, p_value, quantile, rarer_class, unseen_declines, unseen_row
from scoretally.metrics.pairs import Pair, pairs
from scoretally.metrics.registry import Estimate, Metric
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import of_records, table
from scoretally.metrics.variance import Influence, Variance
from scoretally.tally.schema import NEGATIVE, POSITIVE, UNLABELLED

DEPENDS_ON_UNLABELLED = "the unlabelled rows could change this"

_FEW = 30  # rows of a class, whose variance cannot be trusted as it stands


@dataclass(frozen=True)
class _Test:
    ci_low: float
    ci_high: float
    p_value: float

    @property
    def sign(self) -> int:
        return int(self.ci_low > 0) - int(self.ci_high < 0)


def paired_parameters(metric: Metric, pair: Pair) -> list[tuple[float, float]]:
    """Each model at its own thresholds: place by place, or a single one against each, or else those they share."""
    ours, theirs = (metric.parameters(batch.context) for batch in pair.batches)
    if metric.over != "thresholds":
        return list(zip(ours, theirs, strict=False))
    if shared := [(one, one) for one in ours if one in theirs and not pair.batches[0].context.is_policy]:
        return shared
    return [(one, theirs[0]) for one in ours] if len(theirs) == 1 else list(zip(ours, theirs, strict=False))


def _allowing_for_unseen_rows(variance: Variance, metric: Metric, pair: Pair, estimates: list[Estimate]) -> Variance:
    """Add the rows that a small, heavy-tailed or thinly drawn sample may happen to lack."""
    value, freedom, rarer = variance.value, variance.degrees_of_freedom, rarer_class(pair.batches[0])
    influences = [Influence.of(estimate, batch) for estimate, batch in zip(estimates, pair.batches, strict=True)]
    if metric.interval == "heavy_tailed":
        value = value + np.max([unseen_row(*side) for side in zip(pair.batches, influences, strict=True)]) ** 2
    if pair.batches[0].context.settings.let_through:
        value = value + np.max(list(map(unseen_declines, pair.batches, influences)))
    if rarer[0] < _FEW or not value[0] > NO_SPREAD**2:
        sizes = [1.0] if metric.range[1] == 1 else [abs(estimate.value[0]) for estimate in estimates]
        value = value + (max(sizes) / rarer) ** 2
        freedom = np.minimum(rarer - 1, np.inf if freedom is None else freedom)
    return Variance(value, freedom)


def _test(metric: Metric, pair: Pair, estimates: list[Estimate], variance: Variance) -> _Test:
    difference = float(estimates[0].value[0] - estimates[1].value[0])
    variance = _allowing_for_unseen_rows(variance, metric, pair, estimates)
    reach, widest = np.sum(quantile(variance)) * np.sqrt(variance.value[0]), metric.range[1] - metric.range[0]
    return _Test(max(difference - reach, -widest), min(difference + reach, widest), p_value(difference, variance))


def _whatever_the_unlabelled(test: _Test, others: list[_Test]) -> tuple[_Test, str | None]:
    """A lead must hold whether none or all of the unlabelled rows are positive. Declines are the champion's catches."""
    if all(other.sign == test.sign for other in others):
        return test, None
    low, high = min(test.ci_low, *(o.ci_low for o in others)), max(test.ci_high, *(o.ci_high for o in others))
    is_reversed = any((other.ci_low + other.ci_high) * test.sign <= 0 for other in others)
    widened = replace(test, ci_low=low, ci_high=high, p_value=1.0 if is_reversed else max(o.p_value for o in others))
    return widened, f"{DEPENDS_ON_UNLABELLED}: the interval holds whether none or all of them are positive"


def _difference(metric: Metric, parameters: tuple[float, float], pair: Pair, supposed: list[Pair]) -> dict[str, Any]:
    def estimates_of(each: Pair) -> list[Estimate]:
        return list(map(metric.compute, each.batches, parameters))

    estimates = estimates_of(pair)
    row: dict[str, Any] = {"difference": float(estimates[0].value[0] - estimates[1].value[0])}
    if np.isnan(row["difference"]):
        undefined = next(estimate for estimate in estimates if not np.isfinite(estimate.value[0]))
        return row | {"note": None if undefined.note is None else undefined.note[0]}
    row["error_bound"] = np.sum(estimates[0].bound + estimates[1].bound)
    variance = pair.variance(estimates)
    if rarer_class(pair.batches[0])[0] < 2:
        return row | {"note": "too few rows of one class for an interval"}
    if np.isnan(variance.value[0]):
        return row | {"note": "this period was stored without the sums for an interval; compute it again"}
    if abs(row["difference"]) < NO_SPREAD and not variance.value[0] > NO_SPREAD**2:
        return row | {"p_value": 1.0, "note": "the difference does not vary in this sample, so it has no interval"}
    test, note = _test(metric, pair, estimates, variance), None
    if test.sign and supposed:
        effect = np.fmax(variance.value / pair.variance_of_rows(estimates).value, 1) if len(pair.joint_cells) else 1
        effect, others = np.where(np.isfinite(effect), effect, 1), []
        for each, own in ((each, estimates_of(each)) for each in supposed):
            others.append(_test(metric, each, own, Variance(effect * each.variance_of_rows(own).value)))
        test, note = _whatever_the_unlabelled(test, others)
    return row | vars(test) | {"note": note}


def _differences(pair: Pair, slices: Slices) -> Iterator[dict[str, Any]]:
    context = pair.batches[0].context
    is_unsure = pair.batches[0].count[UNLABELLED, 0] and not slices.settings.let_through
    supposed = [pair.supposing(outcome) for outcome in (NEGATIVE, POSITIVE)] if is_unsure else []
    for metric in (metric for metric in slices.metrics if metric.paired):
        for ours, theirs in paired_parameters(metric, pair):
            with np.errstate(all="ignore"):
                row = _difference(metric, (ours, theirs), pair, supposed)
            if metric.over and (context.is_policy or ours != theirs) and not row["note"]:
                row["note"] = f"against {pair.batches[1].context.model} at {theirs:g}"
            yield row | {"metric": metric.name, "parameter": np.nan if context.is_policy else ours}


@table("comparisons", "baseline metric parameter difference ci_low ci_high p_value error_bound note")
def comparisons_table(slices: Slices) -> pd.DataFrame:
    return of_records(
        "comparisons", [names | row for names, pair in pairs(slices) for row in _differences(pair, slices)]
    )
