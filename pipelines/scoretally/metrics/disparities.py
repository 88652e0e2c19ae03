"""The `disparities` table: each level's rates at a threshold, over those of its segment's largest level."""

from copy import copy

import numpy as np
import pandas as pd

from scoretally.metrics.slice_tables import metrics_table
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import LEADING, TABLES, assemble, table
from scoretally.periods import ALL
from scoretally.settings.segments import FOLD, FRAUD_TYPE

RATES = ("alert_rate", "fpr", "recall")

_SEGMENT = ["model", "period", "segment"]


def _groups_of_rows(slices: Slices) -> list[str]:
    """The segments to compare within. Folds are arbitrary, and the kinds of fraud all share their negatives."""
    settings = slices.settings
    others = {ALL, FOLD if settings.folds else ALL, FRAUD_TYPE if settings.fraud_type else ALL}
    return [segment for segment in slices.segments if segment not in others]


def _largest_levels(slices: Slices) -> pd.DataFrame:
    traffic = np.zeros(len(slices.names))
    for members, batch in slices.batches():
        traffic[members] = batch.traffic.sum(axis=(0, -1))
    by_size = slices.names.take(np.argsort(-traffic, kind="stable"))
    return by_size[by_size.segment.isin(_groups_of_rows(slices))].drop_duplicates(_SEGMENT)


def _lower_limit(top: pd.Series, top_low: pd.Series, bottom: pd.Series, bottom_high: pd.Series) -> pd.Series:
    """Of a ratio of two independent rates, from their own limits: Donner and Zou's MOVER, which copes with zeros."""
    product, top_term = top * bottom, top_low * (2 * top - top_low)
    root = np.sqrt(np.maximum(product**2 - top_term * bottom_high * (2 * bottom - bottom_high), 0))
    return (top_term / (product + root)).mask(top == 0, 0.0)


@table("disparities", "baseline_level metric parameter ratio ci_low ci_high error_bound value baseline_value")
def disparities_table(slices: Slices) -> pd.DataFrame:
    wanted = tuple(name for name in RATES if name in (slices.scope.metrics or RATES))
    if not (wanted and _groups_of_rows(slices)):
        return assemble("disparities", slices, [])
    narrowed = copy(slices)
    narrowed.metrics = [metric for metric in slices.metrics if metric.name in wanted]
    rates = metrics_table(narrowed)
    baselines = rates.merge(_largest_levels(slices)).drop(columns="mature")
    baselines = baselines.rename(columns=lambda name: f"baseline_{name}")
    keys = [*_SEGMENT, "metric", "parameter"]
    pairs = rates.merge(baselines, left_on=keys, right_on=[f"baseline_{key}" for key in keys])

    value, baseline = pairs.value, pairs.baseline_value
    ratio = value / baseline
    most = (value + pairs.error_bound) / np.maximum(baseline - pairs.baseline_error_bound, 0)
    least = np.maximum(value - pairs.error_bound, 0) / (baseline + pairs.baseline_error_bound)
    figures = pd.DataFrame(
        {
            "ci_low": _lower_limit(value, pairs.ci_low, baseline, pairs.baseline_ci_high),
            "ci_high": 1 / _lower_limit(baseline, pairs.baseline_ci_low, value, pairs.ci_high),
            "error_bound": np.fmax(most - ratio, ratio - least).fillna(0),
        }
    )
    is_baseline = (pairs.level == pairs.baseline_level) | (pairs.level.isna() & pairs.baseline_level.isna())
    figures.loc[is_baseline] = [1.0, 1.0, 0.0]
    figures.loc[ratio.isna()] = np.nan
    return pairs.assign(ratio=ratio, **figures)[[*LEADING, *TABLES["disparities"].columns]]
