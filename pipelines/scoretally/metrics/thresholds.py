"""Metrics of the confusion matrix at a threshold."""

import numpy as np

from scoretally.metrics.batch import Batch
from scoretally.metrics.cuts import Counts, Cut, Formula, alert_rate_of, fpr_of, precision_of, recall_of
from scoretally.metrics.registry import SIGNED, UNIT, Estimate, metric
from scoretally.tally.grid import as_compared
from scoretally.tally.ranking import Array
from scoretally.tally.schema import NEGATIVE, POSITIVE


def cut_at(r: Batch, threshold: float) -> Cut:
    return Cut.at_threshold(r, r.context.sign * as_compared(threshold, r.context.float32))


def _estimate(cut: Cut, formula: Formula, why_undefined: str, support: Array | None = None) -> Estimate:
    value = formula(cut.counts)
    bound = cut.bound(formula, np.zeros_like(cut.split), cut.split) if cut.unordered.any() else 0.0
    return Estimate(value, bound, cut.influence(formula), support).undefined(~np.isfinite(value), why_undefined)


@metric("higher", UNIT, unit="share", over="thresholds", paired=True)
def precision(r: Batch, threshold: float) -> Estimate:
    """Share of the flagged rows that are positive."""
    cut = cut_at(r, threshold)
    return _estimate(cut, precision_of, "no labelled row is flagged", cut.rows_flagged())


@metric("higher", UNIT, unit="share", over="thresholds", paired=True)
def recall(r: Batch, threshold: float) -> Estimate:
    """Share of the positives that are flagged."""
    return _estimate(cut_at(r, threshold), recall_of, "no positives", r.count[POSITIVE])


@metric("higher", UNIT, over="thresholds")
def f1(r: Batch, threshold: float) -> Estimate:
    """Harmonic mean of precision and recall."""
    cut = cut_at(r, threshold)
    return _estimate(cut, lambda c: 2 * c.tp / (2 * c.tp + c.fp + c.fn), "no positives and nothing flagged")


@metric("lower", UNIT, title="FPR", unit="share", over="thresholds", paired=True)
def fpr(r: Batch, threshold: float) -> Estimate:
    """Share of the negatives that are flagged."""
    return _estimate(cut_at(r, threshold), fpr_of, "no negatives", r.count[NEGATIVE])


@metric("higher", UNIT, unit="share", over="thresholds")
def accuracy(r: Batch, threshold: float) -> Estimate:
    """Share of the rows that are classed rightly."""
    cut, labelled = cut_at(r, threshold), r.count[NEGATIVE] + r.count[POSITIVE]
    return _estimate(cut, lambda c: (c.tp + c.tn) / (c.tp + c.tn + c.fp + c.fn), "no labelled rows", labelled)


@metric("higher", SIGNED, title="MCC", over="thresholds")
def mcc(r: Batch, threshold: float) -> Estimate:
    """Matthews correlation between the flag and the label."""

    def correlation(c: Counts) -> Array:
        margins = (c.tp + c.fp) * (c.tn + c.fn) * (c.tp + c.fn) * (c.tn + c.fp)
        return (c.tp * c.tn - c.fp * c.fn) / np.sqrt(margins)

    estimate = _estimate(cut_at(r, threshold), correlation, "every labelled row is flagged, or none is")
    return estimate.needs_both_classes(r)


@metric(None, UNIT, unit="share", over="thresholds", needs_labels=False)
def alert_rate(r: Batch, threshold: float) -> Estimate:
    """Share of all scored rows that are flagged, labelled or not."""
    return _estimate(cut_at(r, threshold), alert_rate_of, "no scored rows", r.count.sum(axis=0))


def confusion(r: Batch, threshold: float) -> dict[str, Array]:
    """The `confusion` table's columns at one threshold."""
    cut = cut_at(r, threshold)
    bound = np.maximum(cut.fraction, 1 - cut.fraction) * cut.unordered[[NEGATIVE, POSITIVE]].max(axis=0)
    counts = {name: getattr(cut.counts, name) for name in ("tp", "fp", "fn", "tn")}
    return {"threshold": np.full(len(r), np.nan if r.context.is_policy else threshold), **counts, "error_bound": bound}
