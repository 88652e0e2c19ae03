"""Ranking candidates by their fold figures, with a test that allows for folds sharing training rows."""

import numpy as np
import pandas as pd

from scoretally.metrics import METRICS, Metric
from scoretally.metrics.batch import Context
from scoretally.metrics.intervals import p_value, quantile
from scoretally.metrics.variance import Variance
from scoretally.settings import Settings

SIGNIFICANCE = 0.05


def rankable_metrics() -> dict[str, Metric]:
    """The metrics that judge a model on any one set of rows, with no periods to compare."""
    fold = Context(Settings(scores=["score"]), "score", "probability", False, is_population=False, is_merged=True)
    return {
        name: metric
        for name, metric in METRICS.items()
        if metric.better and metric.needs_labels and metric.only(fold) and name != "unlabelled"
    }


def described(metric: str, parameter: float | None) -> str:
    return metric if parameter is None else f"{metric} at {parameter:g}"


def corrected_test(differences: np.ndarray, test_to_train: float) -> tuple[float, float, float]:
    """The 95% interval and two-sided p-value of the mean of per-fold differences.

    Folds train on much the same rows, so their figures are correlated and a plain paired t-test finds
    differences that are not there. Nadeau and Bengio (2003) add the ratio of test to training rows to its 1/K.
    """
    folds, mean = len(differences), differences.mean()
    if folds < 2 or np.isnan(mean):
        return np.nan, np.nan, np.nan
    variance = Variance((1 / folds + test_to_train) * differences.var(ddof=1, keepdims=True), np.array([folds - 1]))
    [reach] = quantile(variance) * np.sqrt(variance.value)
    return mean - reach, mean + reach, p_value(mean, variance) if reach else float(mean == 0)


def holm(p_values: pd.Series) -> pd.Series:
    """P-values adjusted for there being several, so that a large grid does not buy a significant one."""
    ordered = p_values.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)


def ranked(values: pd.DataFrame, metric: str, test_to_train: float) -> pd.DataFrame:
    """Rank the columns of a table with one row per fold. Ties keep their order, and empty columns come last."""
    means = values.mean().sort_values(ascending=METRICS[metric].better == "lower", kind="stable")
    best, others = means.index[0], means.index[1:]
    tests = pd.DataFrame(
        [corrected_test((values[model] - values[best]).to_numpy(), test_to_train) for model in others],
        index=others,
        columns=["ci_low", "ci_high", "p_value"],
        dtype=float,
    )
    table = pd.DataFrame({"mean": means, "std": values.std(), "difference": means[others] - means[best]}, means.index)
    table = table.join(tests.assign(p_value=holm(tests.p_value)))
    return table.rename_axis("model").reset_index().assign(rank=np.arange(1, len(table) + 1))
