"""The table `backtest`: what would have been estimated for a mature period, from what was known at the time."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch
from scoretally.metrics.estimates.figures import Figure, measures
from scoretally.metrics.estimates.from_calibration import FromCalibration
from scoretally.metrics.estimates.history import Estimator
from scoretally.metrics.estimates.reports import Reports, number_of
from scoretally.metrics.estimates.settling import Forecast, as_negatives
from scoretally.metrics.estimates.tables import population_estimators
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import of_records, table
from scoretally.periods import ALL, days_of
from scoretally.tally.ranking import Array, ratio
from scoretally.tally.schema import POSITIVE, Part

AGES = (7, 14, 30, 60)  # in days, the period's first being day 1
METRICS = (
    *("positives", "roc_auc", "average_precision", "precision", "recall", "recall_at_fpr", "recall_at_alert_rate"),
    *("fraud_amount", "missed_amount"),
)
_MOST_PERIODS = 6


def _share_reported(r: Batch, known: Reports, name: str) -> Array:
    """For each cell of one slice, the share of a sum of its positives that these reports account for."""
    first, last = (np.searchsorted(-r.low[0], -end) for end in (known.high, known.low))
    running, size = np.append(0, np.cumsum(r.sums[name][POSITIVE, 0])), r.low.shape[-1]
    density = ratio(getattr(known, name), running[last + 1] - running[first])
    steps = np.bincount(first, density, size + 1) - np.bincount(last + 1, density, size + 1)
    return np.clip(np.cumsum(steps)[None, :size], 0, 1)


def _as_known(r: Batch, known: Reports) -> Batch:
    """The slice as it stood when only these of its positives had been reported."""
    hidden, hidden_amount = (1 - _share_reported(r, known, name) for name in ("weight", "amount_sum"))
    earlier = as_negatives(r, hidden, hidden_amount)
    earlier.rows[POSITIVE] *= ratio(known.rows.sum(), earlier.rows[POSITIVE].sum())
    earlier.amount2_sum[POSITIVE] *= ratio(known.amount2_sum.sum(), earlier.amount2_sum[POSITIVE].sum())
    return earlier


def _ages(estimator: Estimator, part: Part) -> list[int]:
    """Those at which the period was immature, and others were mature enough to learn from."""
    first, last = days_of(part.period)
    length = (last - first).days + 1
    # With no dates, it is not known which labels had come. So: the period's last day, with none of them.
    ages = AGES if estimator.method == "reports" else (length,)
    immature = (age for age in ages if age < length + (estimator.settings.settling_days or 0))
    return [age for age in immature if not estimator.lack(first + timedelta(age - 1))]


def _forecast(estimator: Estimator, part: Part, r: Batch, age: int) -> Forecast | None:
    first, last = days_of(part.period)
    today = first + timedelta(age - 1)
    if estimator.method == "calibration":
        earlier = estimator.slices_of(estimator.teachers(today))
        method = FromCalibration(earlier, estimator.thresholds, estimator.entities)
        return method.forecast(as_negatives(r, 1, 1), [(ALL, ALL)])
    reports = estimator.reports.known_on(number_of(today))
    own = reports.where((reports.day >= number_of(first)) & (reports.day <= number_of(last)))
    if not reports.is_dated.any():
        return None
    return estimator.from_reports(reports).forecast(_as_known(r, own), [part], today)


def _rows(estimator: Estimator, slices: Slices) -> Iterator[dict[str, Any]]:
    ages = {part.period: found for part in estimator.mature if (found := _ages(estimator, part))}
    spread = np.linspace(0, len(ages) - 1, min(len(ages), _MOST_PERIODS)).round().astype(int)
    chosen = {list(ages)[index] for index in spread} & {label for _, label, _ in slices.groups}
    if not chosen:
        return
    metrics = [metric for metric in slices.metrics if metric.name in METRICS]
    names = {"model": estimator.model, "mature": True, "segment": ALL, "level": ALL}
    for _, batch in estimator.slices_of([part for part in estimator.mature if part.period in chosen]).batches():
        for index, (part,) in enumerate(batch.context.parts):
            own = slice(index, index + 1)
            sums = {name: values[:, own] for name, values in batch.sums.items()}
            r = Batch(batch.low[own], batch.high[own], sums, replace(batch.context, parts=[[part]]))
            wanted = [(*each, each[0].compute(r, each[1]).value[0]) for each in measures(metrics, r.context)]
            for age in ages[part.period]:
                if (forecast := _forecast(estimator, part, r, age)) is None:
                    continue
                for metric, parameter, final in wanted:
                    figure = Figure.of(metric, parameter, forecast)
                    (low,), (high,) = figure.interval(metric)
                    yield names | {
                        "period": part.period,
                        "age_days": age,
                        "metric": metric.name,
                        "parameter": np.nan if r.context.is_policy else parameter,
                        "estimate": figure.value[0],
                        "ci_low": low,
                        "ci_high": high,
                        "final": final,
                    }


@table("backtest", "age_days metric parameter estimate ci_low ci_high final", age_days=int)
def backtest_table(slices: Slices) -> pd.DataFrame:
    by_model = (sorted(_rows(each, slices), key=lambda row: row["period"]) for each in population_estimators(slices))
    return of_records("backtest", [row for rows in by_model for row in rows])
