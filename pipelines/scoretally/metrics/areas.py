"""Metrics of the whole ranking."""

from dataclasses import replace

import numpy as np

from scoretally.metrics.cuts import Cut, fpr_of, recall_of
from scoretally.metrics.registry import SIGNED, UNIT, Estimate, metric
from scoretally.tally.bounds import average_precision_bounds, roc_auc_bounds, seen_by_a_positive
from scoretally.tally.ranking import Array, Ranking, ratio, suffix_sum
from scoretally.tally.schema import NEGATIVE, POSITIVE


@metric("higher", UNIT, title="ROC AUC", interval="area", paired=True)
def roc_auc(r: Ranking) -> Estimate:
    """Chance that a positive outscores a negative; ties count half."""
    positives, negatives = r.positives[:, None], r.negatives[:, None]
    negatives_below = 1 - (r.before[NEGATIVE] + r.weight[NEGATIVE] / 2) / negatives
    positives_above = (r.before[POSITIVE] + r.weight[POSITIVE] / 2) / positives
    value = (r.weight[POSITIVE] * negatives_below).sum(axis=-1, keepdims=True) / positives
    # These are DeLong's placement values, so the variance that follows from them is DeLong's.
    influence = r.influence((positives_above - value) / negatives, (negatives_below - value) / positives)
    return Estimate(value[:, 0], roc_auc_bounds(r).sum(axis=-1), influence).needs_both_classes(r)


def scaled_average_precision(r: Ranking, scale: Array | float) -> Estimate:
    """Average precision with the negatives' weights multiplied by `scale`."""
    value, below, above = (part.sum(axis=-1) for part in average_precision_bounds(r, scale))
    tp, fp = seen_by_a_positive(r, scale)
    pull = ratio(r.weight[POSITIVE], (tp + fp) ** 2)
    of_positive = ratio(tp, tp + fp) - value[:, None] + suffix_sum(pull * fp)
    influence = r.influence(-suffix_sum(pull * tp) * scale, of_positive) / r.positives[:, None]
    # Down-sampling often leaves none of the top negatives, which flatters the value without showing in its
    # variance. Allow for a third of one more on top, a share that benchmarks/coverage.py bears out.
    typical = ratio(r.weight2.sum(axis=-1), r.total)[..., None]
    unseen = np.maximum(typical[NEGATIVE] * scale - typical[POSITIVE], 0) / 3
    optimism = value - (r.weight[POSITIVE] * ratio(tp, tp + fp + unseen)).sum(axis=-1) / r.positives
    return Estimate(value, np.maximum(below, above), influence, optimism=optimism).needs_both_classes(r)


@metric("higher", UNIT, paired=True)
def average_precision(r: Ranking) -> Estimate:
    """Area under the precision-recall curve as a step sum, never the trapezoid."""
    return scaled_average_precision(r, 1.0)


@metric("higher", SIGNED, interval="area")
def gini(r: Ranking) -> Estimate:
    """Twice the ROC AUC, minus one."""
    auc = roc_auc(r)
    assert auc.influence is not None
    return replace(auc, value=2 * auc.value - 1, bound=2 * auc.bound, influence=2 * auc.influence)


@metric("higher", UNIT, title="KS")
def ks(r: Ranking) -> Estimate:
    """Largest gap between the true- and false-positive rates."""
    gap = np.abs(r.tpr - r.fpr)
    tpr_before, fpr_before = (r.before[outcome] / r.total[outcome, :, None] for outcome in (POSITIVE, NEGATIVE))
    hidden = np.maximum(r.tpr - fpr_before, r.fpr - tpr_before) * r.spread
    best = np.argmax(gap, axis=-1)
    value = r.pick(gap, best)
    bound = np.maximum(hidden.max(axis=-1) - value, 0)
    side = np.sign(r.pick(r.tpr - r.fpr, best))
    influence = Cut.through(r, best).influence(lambda c: side * (recall_of(c) - fpr_of(c)))
    # The largest of many noisy gaps tends to be above the true one, by more the fewer the rows.
    optimism = 0.6 * np.minimum(r.count[POSITIVE], r.count[NEGATIVE]) ** (-2 / 3)
    return Estimate(value, bound, influence, threshold=r.pick(r.low, best), optimism=optimism).needs_both_classes(r)
