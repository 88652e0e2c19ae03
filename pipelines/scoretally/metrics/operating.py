"""Operating points: what a model achieves when its threshold is set to meet a target."""

from dataclasses import replace

import numpy as np

from scoretally.metrics.batch import Batch
from scoretally.metrics.cuts import ROUNDING, Cut, Formula, alert_rate_of, fpr_of, precision_of, recall_of
from scoretally.metrics.registry import UNIT, Estimate, metric
from scoretally.tally.ranking import Array, Ranking, ratio
from scoretally.tally.schema import NEGATIVE, POSITIVE, UNLABELLED

_EVERYONE = [NEGATIVE, POSITIVE, UNLABELLED]


def _influence(cut: Cut, formula: Formula, constraint: Formula, outcomes: list[int], target: float) -> Array:
    """Influence of `formula` when the cut moves to keep `constraint`, a share of `outcomes`, on target.

    The exchange rate between the two is measured over the range in which the cut is likely to move.
    """
    r = cut.r
    effective_rows = r.effective_rows(*([] if outcomes == _EVERYONE else outcomes))
    reach = 2 * np.sqrt(target * (1 - target) / effective_rows)
    shares = np.maximum(target - reach, target / 4), np.minimum(target + reach, 1)
    early, late = (formula(Cut.at_share(r, outcomes, share).counts) for share in shares)
    rate = np.nan_to_num(ratio(late - early, shares[1] - shares[0]))
    return cut.influence(formula) - rate[:, None] * cut.influence(constraint)


def _lowest_score_before(r: Ranking, cell: Array) -> Array:
    return np.where(cell > 0, r.pick(r.low, cell - 1), np.nan)


@metric("higher", UNIT, title="Recall", unit="share", over="at_fpr", paired=True)
def recall_at_fpr(r: Ranking, target: float) -> Estimate:
    """Best recall at any threshold whose false-positive rate is within the target."""
    cut = replace(Cut.at_share(r, [NEGATIVE], target), fraction=np.zeros(len(r)))
    hidden = r.pick(r.weight[POSITIVE] * r.spread, cut.cell)
    # The highest threshold with this recall raises the fewest false alarms.
    threshold = _lowest_score_before(r, (r.before[POSITIVE] < cut.counts.tp[:, None]).sum(axis=-1))
    influence = _influence(cut, recall_of, fpr_of, [NEGATIVE], target)
    estimate = Estimate(recall_of(cut.counts), hidden / r.positives, influence, r.count[POSITIVE], threshold)
    return estimate.noted(np.isnan(threshold), "no threshold catches a positive at this rate").needs_both_classes(r)


@metric("higher", UNIT, title="Precision", unit="share", over="at_recall", paired=True)
def precision_at_recall(r: Ranking, target: float) -> Estimate:
    """Best precision at any threshold whose recall reaches the target."""
    tp = r.cumulative[POSITIVE]
    reaches = (r.tpr >= target * (1 - ROUNDING)) & (r.weight[POSITIVE] > 0)
    best = np.argmax(np.where(reaches, r.precision, 0), axis=-1)
    value = r.pick(r.precision, best)
    hidden = np.where(reaches & r.spread, tp / (tp + r.before[NEGATIVE]), 0).max(axis=-1)
    cut = Cut.through(r, best)
    influence = _influence(cut, precision_of, recall_of, [POSITIVE], target)
    estimate = Estimate(value, np.maximum(hidden - value, 0), influence, cut.rows_flagged(), r.pick(r.low, best))
    return estimate.needs_both_classes(r)


def _at_alert_rate(r: Ranking, formula: Formula, target: float) -> Estimate:
    cut = Cut.at_share(r, _EVERYONE, target)
    in_cell = cut.split.sum(axis=0)
    taken = cut.fraction * in_cell
    least, most = np.maximum(taken - (in_cell - cut.split), 0), np.minimum(taken, cut.split)
    is_plain = (r.pick(r.traffic, cut.cell) == r.pick(r.weight, cut.cell)).all(axis=0)  # no row was let through
    bound = cut.bound(formula, least * is_plain, np.where(is_plain, most, cut.split))
    influence = _influence(cut, formula, alert_rate_of, _EVERYONE, target)
    threshold = _lowest_score_before(r, np.minimum(cut.cell, (~np.isnan(r.low)).sum(axis=-1)))
    is_tie = ~r.pick(r.spread, cut.cell) & (r.pick(r.rows, cut.cell).sum(axis=0) > 1)
    return (
        Estimate(formula(cut.counts), bound, influence, threshold=threshold)
        .noted(np.isnan(threshold), "no known threshold flags so few rows")
        .noted(
            is_tie & (taken > 0.01 * target * r.total.sum(axis=0)),
            "a tie across the cut counts in proportion; a threshold can only flag the rows above it",
        )
    )


@metric("higher", UNIT, title="Precision", unit="share", over="at_alert_rate", paired=True)
def precision_at_alert_rate(r: Ranking, target: float) -> Estimate:
    """Precision when the top share of all scored rows is flagged."""
    estimate = _at_alert_rate(r, precision_of, target)
    flagged = np.maximum(target * (r.count[NEGATIVE] + r.count[POSITIVE]), 1)
    return replace(estimate, support=flagged).undefined(np.isnan(estimate.value), "no labelled row is flagged")


@metric("higher", UNIT, title="Recall", unit="share", over="at_alert_rate", paired=True)
def recall_at_alert_rate(r: Ranking, target: float) -> Estimate:
    """Recall when the top share of all scored rows is flagged."""
    return _at_alert_rate(r, recall_of, target).needs_positives(r)


@metric("higher", UNIT, title="Partial ROC AUC", over="at_fpr", paired=True)
def partial_roc_auc(r: Ranking, target: float) -> Estimate:
    """Area under the ROC curve up to a false-positive rate, standardised so that chance is 0.5."""
    positives, negatives = r.positives[:, None], r.negatives[:, None]
    left, bottom = r.before[NEGATIVE] / negatives, r.before[POSITIVE] / positives
    width, height = r.weight[NEGATIVE] / negatives, r.weight[POSITIVE] / positives
    inside = np.clip(target - left, 0, width)
    rise = height * ratio(inside, width) / 2  # mean height of the cell's diagonal over the part inside
    area = (inside * (bottom + rise)).sum(axis=-1)
    bound = (inside * (height - rise) * r.spread).sum(axis=-1)

    recall_at_edge = recall_of(Cut.at_share(r, [NEGATIVE], target).counts)[:, None]
    influence = r.influence(
        ratio(inside, width) * (bottom + rise - recall_at_edge) / negatives,
        (np.maximum(target - left - width, 0) + inside * ratio(inside, width) / 2) / positives,
    )
    chance = target**2 / 2
    stretch = 0.5 / (target - chance)  # McClish's correction
    return Estimate(
        0.5 + stretch * (area - chance), stretch * bound, stretch * r.centred(influence)
    ).needs_both_classes(r)


@metric(
    "higher", UNIT, title="Entity precision", unit="share", over="top_k", only=lambda context: context.is_population
)
def entity_precision_at_k(r: Batch, k: float) -> Estimate:
    """Daily share of the k highest-scored entities that are positive, averaged over the days."""
    totals = [np.sum([part.queues.get(int(k), (np.nan, 0)) for part in parts], axis=0) for parts in r.context.parts]
    value = np.array([total / days if days else np.nan for total, days in totals])
    return Estimate(value).undefined(np.isnan(value), "no labelled entities, or not scanned with this top_k")
