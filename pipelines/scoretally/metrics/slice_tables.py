"""The result tables that have rows for every slice."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from scoretally.metrics import calibration, curves, thresholds
from scoretally.metrics.batch import Batch
from scoretally.metrics.intervals import interval, unseen_declines
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import Piece, assemble, ragged, table
from scoretally.metrics.variance import CoarseCells, Influence, Variance, of_entities, of_level, of_rows
from scoretally.periods import ALL, periods_in_words
from scoretally.settings.segments import FOLD
from scoretally.tally.ranking import Array
from scoretally.tally.schema import UNLABELLED


class _Sampling:
    """Variances for batches in turn. Levels borrow design effects from their population, which comes before them."""

    def __init__(self, slices: Slices) -> None:
        self._slices = slices
        self._effects: dict[tuple[str, str], Array] = defaultdict(lambda: np.ones((3, len(slices.groups))))

    def variance(
        self, members: Array, r: Batch, entities: CoarseCells | None, name: tuple[str, str], influence: Influence
    ) -> Variance:
        groups = self._slices.group_of[members]
        if entities is None:
            variance = Variance(of_rows(r, influence))
        elif r.context.is_population:
            variance, self._effects[name][:, groups] = of_entities(entities, influence)
        else:
            variance = of_level(entities, influence, self._effects[name][:, groups])
        if r.context.settings.let_through:
            return variance._replace(value=variance.value + unseen_declines(r, influence))
        return variance


def _estimates(slices: Slices, sampling: _Sampling, members: Array, batch: Batch) -> Iterator[Piece]:
    entities, size, context = slices.entities(members, batch), len(batch), batch.context
    lacks_a_sum = np.isnan(sum(batch.sums.values())).any(axis=(0, -1))
    for metric in slices.metrics:
        for parameter in metric.parameters(context):
            estimate = metric.compute(batch, parameter)
            is_unexplained = np.isnan(estimate.value) & (True if estimate.note is None else pd.isna(estimate.note))
            estimate = estimate.noted(
                is_unexplained & lacks_a_sum, "it was stored without a sum that this needs; backfill it"
            )
            limits = np.full((2, size), np.nan) if estimate.limits is None else estimate.limits
            error = np.full(size, np.nan)
            if estimate.influence is not None:
                with np.errstate(all="ignore"):
                    name, influence = (metric.name, repr(parameter)), Influence.of(estimate, batch)
                    variance = sampling.variance(members, batch, entities, name, influence)
                    limits, error = interval(metric, estimate, batch, variance), np.sqrt(variance.value)
            is_defined = ~np.isnan(estimate.value)
            low, high = np.where(is_defined, limits, np.nan)
            columns = {
                "metric": np.full(size, metric.name, dtype=object),
                "parameter": np.full(size, np.nan if context.is_policy else parameter),
                "value": np.clip(estimate.value, *metric.range),
                "error_bound": np.where(is_defined, estimate.bound, np.nan),
                "ci_low": low,
                "ci_high": high,
                "threshold": np.broadcast_to(context.sign * estimate.threshold + 0.0, size),
                "note": np.full(size, None, dtype=object) if estimate.note is None else estimate.note,
                "std_error": np.where(np.isnan(low), np.nan, error),
            }
            yield members, columns


def _with_fold_means(table: pd.DataFrame) -> pd.DataFrame:
    """Add the level `mean` after each period's folds. Folds hold different rows, so their variances add."""
    folds = table[table.segment == FOLD]
    folds = folds.assign(
        down=(folds.value - folds.ci_low) ** 2, up=(folds.ci_high - folds.value) ** 2, variance=folds.std_error**2
    )
    keys = ["model", "period", "mature", "segment", "metric", "parameter"]
    grouped = folds.groupby(keys, dropna=False, sort=False)[["value", "error_bound", "down", "up", "variance"]]
    count = grouped.size()
    mean = grouped.mean().where(grouped.count().eq(count, axis=0))
    means = mean.assign(
        level="mean",
        ci_low=mean.value - np.sqrt(mean.down / count),
        ci_high=mean.value + np.sqrt(mean.up / count),
        threshold=np.nan,
        std_error=np.sqrt(mean.variance / count),
        note=np.where(mean.value.isna(), np.array("undefined in at least one fold", dtype=object), np.array(None)),
    ).reset_index()
    last_fold_row = folds.index.to_series().groupby([folds.model, folds.period]).max()
    means.index = last_fold_row.loc[list(zip(means.model, means.period, strict=True))].to_numpy()
    return pd.concat([table, means[table.columns]]).sort_index(kind="stable", ignore_index=True)


def _note_merges(table: pd.DataFrame, slices: Slices) -> None:
    """Say where `all` is coarser than the tolerance, or covers other rows than the champion's `all`."""
    is_merged = (table.period == ALL) & (table.segment == ALL) & table.note.isna()
    is_coarse = table.metric.isin(["roc_auc", "average_precision"]) & (table.error_bound > slices.settings.tolerance)
    table.loc[is_merged & is_coarse, "note"] = "merging periods made this bound larger than the tolerance"
    for model in slices.timeline.unevenly_covered(slices.scope):
        is_its_count = is_merged & (table.model == model) & (table.metric == "rows")
        table.loc[is_its_count, "note"] = "the models cover different rows; `comparisons` uses those they share"


def _note_partial_segments(table: pd.DataFrame, slices: Slices) -> None:
    """Say which periods `all` covers, for a segment that only some of them have."""
    for model, label, parts in slices.groups:
        for segment in slices.segments if label == ALL else []:
            covered = [part.period for part in parts if slices.timeline.has_segment(part, segment)]
            if 0 < len(covered) < len(parts):
                is_own = (table.period == ALL) & (table.segment == segment) & (table.model == model)
                table.loc[is_own & table.note.isna(), "note"] = f"covers only {periods_in_words(covered)}"


def _note_declines(table: pd.DataFrame, slices: Slices) -> None:
    """A model's own catches are missing from the rows that have a label."""
    if slices.settings.unlabelled_where and not slices.settings.let_through:
        judged = [m.name for m in slices.metrics if m.needs_labels and m.better and m.unit != "count"]
        cells = slices.cells
        declined = set(cells.period[cells.outcome == UNLABELLED].unique())
        is_biased = table.metric.isin(judged) & table.period.isin([*declined, ALL] if declined else [])
        table.loc[is_biased & table.note.isna(), "note"] = "describes approved traffic only"


@table("metrics", "metric parameter value error_bound ci_low ci_high threshold note std_error")
def metrics_table(slices: Slices) -> pd.DataFrame:
    sampling = _Sampling(slices)
    pieces = (piece for members, batch in slices.batches() for piece in _estimates(slices, sampling, members, batch))
    rows = assemble("metrics", slices, pieces)
    _note_partial_segments(rows, slices)
    _note_declines(rows, slices)
    _note_merges(rows, slices)
    return _with_fold_means(rows) if slices.settings.folds and (rows.segment == FOLD).any() else rows


@table("confusion", "threshold tp fp fn tn error_bound")
def confusion_table(slices: Slices) -> pd.DataFrame:
    pieces = (
        (members, thresholds.confusion(batch, threshold))
        for members, batch in slices.batches()
        for threshold in batch.context.parameters("thresholds")
    )
    return assemble("confusion", slices, pieces)


@table("curves", "threshold tp fp tpr fpr precision alerts alert_rate amount_caught value_recall savings")
def curves_table(slices: Slices) -> pd.DataFrame:
    return ragged("curves", slices, curves.curves)


@table("calibration", "score_low score_high rows mean_score positive_rate weight", rows=int)
def calibration_table(slices: Slices) -> pd.DataFrame:
    return ragged("calibration", slices, calibration.calibration)
