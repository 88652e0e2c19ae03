"""What cross-validation and the studies return: pandas tables and a conclusion in plain words."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scoretally.store.findings import Findings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(repr=False, eq=False, kw_only=True)
class CrossValidation(Findings):
    """Candidates compared on the same folds. `fold` is text, and `parameter` is as in an evaluation.

    - `ranking`, one row per candidate, best first: `rank, model, metric, parameter, mean, std, error_bound, pooled,
      difference, ci_low, ci_high, p_value`. `difference` is the candidate's mean minus the best one's, with its
      Nadeau-Bengio 95% interval and Holm-adjusted p-value; all four are null for the best.
    - `summary`, every metric: `model, metric, parameter, mean, std, error_bound, pooled, pooled_error_bound, note`.
      `mean` and `std` are over the folds; `pooled` treats all out-of-fold scores as one test set.
    - `folds`: `model, fold, metric, parameter, value, error_bound, ci_low, ci_high, note`.
    - `splits`: `fold, train_rows, train_positives, test_rows, test_positives`, and for a time split the ISO dates
      `train_from, train_until, test_from, test_until`, inclusive (otherwise null).
    - `curves`, of the pooled scores: `model, threshold, tpr, fpr, precision`.

    `scores` is the Spark DataFrame of out-of-fold scores, and `models` has each candidate's fitted pipelines, one
    per fold that had rows to test. A result loaded from a store has neither.
    """

    kind = "cross_validation"
    title = "Cross-validation"
    table_names = ("ranking", "summary", "folds", "splits", "curves")

    ranking: pd.DataFrame
    summary: pd.DataFrame
    folds: pd.DataFrame
    splits: pd.DataFrame
    curves: pd.DataFrame
    scores: "DataFrame | None" = None
    models: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def best(self) -> str:
        """The name of the candidate that ranks first."""
        return str(self.ranking.model.iloc[0])


@dataclass(repr=False, eq=False, kw_only=True)
class BiasVarianceStudy(Findings):
    """One model's expected loss, split into its parts at each value of one complexity parameter.

    `decomposition` has `parameter, value, loss, total, bias, variance, noise, verdict`: one row per value (a number,
    in the order of the sweep) and loss (`squared`, `log`, `zero_one`). Where `noise` is null, `bias` includes it.
    `verdict` is `best`, `underfits`, `overfits` or `close` (within 1% of the best total), for each loss on its own.
    The conclusion reads the loss in `settings["loss"]`.
    """

    kind = "bias_variance"
    title = "Bias and variance"
    table_names = ("decomposition",)

    decomposition: pd.DataFrame

    def headline(self) -> pd.DataFrame:
        return self.decomposition[self.decomposition.loss == self.settings.get("loss", "squared")]


@dataclass(repr=False, eq=False, kw_only=True)
class LearningCurve(Findings):
    """Candidates on one held-out set as the training set grows. `size` is the training rows asked for.

    - `curve`, one row per size and candidate: `size, model, metric, parameter, rows, mean, std, error_bound, rank`.
      `rows` is the mean number really drawn; `mean` and `std` are over the repeats; `rank` 1 leads at that size.
    - `fits`, one row per fitted model: `size, model, repeat, rows, positives, value, error_bound`.
    """

    kind = "learning_curve"
    title = "Learning curve"
    table_names = ("curve", "fits")

    curve: pd.DataFrame
    fits: pd.DataFrame


def in_front(curve: pd.DataFrame) -> pd.Series:
    """Whether each row is the first at its size, or level with it: nearer than their spreads and error bounds."""
    first = curve.sort_values("rank").drop_duplicates("size").set_index("size").loc[curve["size"]].set_axis(curve.index)
    reach = np.hypot(curve["std"].fillna(0), first["std"].fillna(0)) + curve.error_bound + first.error_bound
    return (curve["mean"] - first["mean"]).abs() <= reach
