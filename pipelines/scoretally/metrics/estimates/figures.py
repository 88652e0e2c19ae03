"""A metric's estimate from a forecast, with its interval."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scoretally.metrics.batch import Context
from scoretally.metrics.estimates.settling import Forecast
from scoretally.metrics.intervals import NORMAL_QUANTILE, quantile
from scoretally.metrics.registry import Metric
from scoretally.metrics.variance import Influence, of_rows
from scoretally.tally.ranking import Array, ratio
from scoretally.tally.schema import POSITIVE

# Some are not functions of the positives' weights. The others take the best or the size of many noisy gaps, and so
# would be too high.
NOT_ESTIMATED = (
    *("unlabelled", "entity_precision_at_k", "ap_change", "ap_change_from_prevalence", "ap_change_from_ranking"),
    *("ks", "ece", "best_savings"),
)


def is_estimated(metric: Metric) -> bool:
    return metric.needs_labels and metric.name not in NOT_ESTIMATED


def measures(metrics: Iterable[Metric], context: Context) -> Iterator[tuple[Metric, float]]:
    return ((metric, each) for metric in metrics if is_estimated(metric) for each in metric.parameters(context))


def limits(metric: Metric, value: Array | np.float64, error: Array | np.float64, z: float = NORMAL_QUANTILE) -> Array:
    """`z` standard errors either side, on a scale that keeps them in the metric's range."""
    bottom, top = metric.range
    reach = np.array([-z * error, z * error])
    with np.errstate(all="ignore"):
        if np.isfinite(top - bottom):
            share = (value - bottom) / (top - bottom)
            odds = share / (1 - share) * np.exp(reach / (top - bottom) / (share * (1 - share)))
            ends = top - (top - bottom) / (1 + odds)
        else:
            ends = value * np.exp(reach / value) if bottom == 0 else value + reach
    return np.clip(np.where(np.isfinite(ends), ends, value + reach), bottom, top)


@dataclass(frozen=True)
class Figure:
    """One entry per slice."""

    value: Array
    variance: Array  # about the figure that these very rows will settle at
    sampling: Array  # the variance of that figure itself
    slope: Array  # by slice and cell: how far one more positive moves it
    note: Array

    @classmethod
    def of(cls, metric: Metric, parameter: float, forecast: Forecast) -> Self:
        r = forecast.settled
        estimate = metric.compute(r, parameter)
        if metric.name == "positives":
            estimate = replace(estimate, influence=r.influence(0, ratio(r.rows[POSITIVE], r.weight[POSITIVE])))
        elif estimate.influence is None:
            estimate = replace(estimate, influence=r.influence(0, 0)).undefined(
                True, "it has no interval to estimate with"
            )
        assert estimate.influence is not None
        with np.errstate(all="ignore"):
            slope, spread = forecast.slope(estimate.influence, estimate.amount_influence)
            excess = forecast.own_excess(slope)
            chance, wobble = forecast.variance(slope, spread, excess)
            # Few months show how much one strays, so that part is widened as Student's t would widen it.
            variance = chance + np.nan_to_num(wobble.value * (quantile(wobble) / NORMAL_QUANTILE) ** 2)
            sampling = of_rows(r, Influence.of(estimate, r)) + forecast.clustered(slope, r.weight2[POSITIVE], excess)
        has_reason = np.not_equal(forecast.reason, np.array(None))
        value = np.where(has_reason, np.nan, np.clip(estimate.value, *metric.range))
        note = np.where(has_reason, forecast.reason, np.array(None) if estimate.note is None else estimate.note)
        return cls(value, variance, sampling, slope, note)

    def interval(self, metric: Metric) -> Array:
        return limits(metric, self.value, np.sqrt(self.variance))

    @property
    def std_error(self) -> Array:
        return np.where(np.isnan(self.value), np.nan, np.sqrt(self.variance + self.sampling))
