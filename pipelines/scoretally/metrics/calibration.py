"""Whether probabilities can be taken at face value."""

import numpy as np

from scoretally.metrics.batch import Batch
from scoretally.metrics.losses import of_probabilities
from scoretally.metrics.registry import NON_NEGATIVE, UNIT, Estimate, metric
from scoretally.tally.ranking import Array, at, ratio, summed_by
from scoretally.tally.schema import NEGATIVE, POSITIVE

# Bins double in width away from 0 and from 1, where fraud scores crowd. Their edges are also edges
# of the tally's cells, which makes the table exact for probabilities.
_TAIL = 2.0 ** np.arange(-14, -1)
EDGES = np.concatenate([[0], _TAIL, [0.375, 0.5, 0.625], 1 - _TAIL[:-6:-1], [1]])
_BINS = len(EDGES) - 1


def _labelled(sums: Array) -> Array:
    return sums[NEGATIVE] + sums[POSITIVE]


def _bin_of(r: Batch, score: Array) -> Array:
    return np.searchsorted(EDGES[1:-1], r.context.probability(score), side="right")


def _by_bin(r: Batch, *values: Array) -> list[Array]:
    bins = _bin_of(r, r.low)
    return [summed_by(bins, each, _BINS) for each in values]


def _mean_probability(r: Batch) -> Array:
    return ratio(r.score_sum, r.weight)


def _noise(r: Batch) -> Array:
    """What chance alone adds to the bins' gaps, at most: the mean size of each one's sampling error."""
    probability = _mean_probability(r)
    if_calibrated = _labelled(r.weight2 * probability * (1 - probability))
    as_seen = r.weight2[NEGATIVE] * probability[NEGATIVE] ** 2 + r.weight2[POSITIVE] * (1 - probability[POSITIVE]) ** 2
    return np.sqrt(2 / np.pi * np.maximum(*_by_bin(r, if_calibrated, as_seen))).sum(axis=-1)


@metric("lower", UNIT, title="Calibration error")
def ece(r: Batch) -> Estimate:
    """Expected calibration error: the mean gap between predicted and observed rates over the bins."""
    (gap,) = _by_bin(r, _labelled(r.score_sum) - r.weight[POSITIVE])
    total, bins, probability = r.labelled[:, None], _bin_of(r, r.low), _mean_probability(r)
    value = np.abs(gap).sum(axis=-1, keepdims=True) / total
    # A row put in the wrong bin moves two bins' gaps, each by at most its own residual.
    residual = r.score_sum[NEGATIVE] + r.weight[POSITIVE] - r.score_sum[POSITIVE]
    misplaced = 2 * (residual * (bins != _bin_of(r, r.high))).sum(axis=-1)
    side = at(np.sign(gap), bins)
    influence = r.influence(side * probability[NEGATIVE] - value, side * (probability[POSITIVE] - 1) - value) / total
    return of_probabilities(
        Estimate(value[:, 0], misplaced / r.labelled, influence, optimism=_noise(r) / r.labelled), r
    )


@metric(None, NON_NEGATIVE, title="Observed to expected", interval="log")
def observed_to_expected(r: Batch) -> Estimate:
    """Positives over the sum of the probabilities. Above 1, the model predicts too few."""
    expected, probability = _labelled(r.score_sum).sum(axis=-1, keepdims=True), _mean_probability(r)
    value = r.positives[:, None] / expected
    influence = r.influence(-value * probability[NEGATIVE], 1 - value * probability[POSITIVE]) / expected
    estimate = Estimate(value[:, 0], influence=influence).undefined(expected[:, 0] == 0, "every probability is 0")
    return of_probabilities(estimate, r)


def calibration(r: Batch) -> tuple[Array, dict[str, Array]]:
    """The `calibration` table's rows: the slice that each belongs to, and their columns."""
    with np.errstate(over="ignore"):
        rows, weight, score, positive = _by_bin(
            r, _labelled(r.rows), _labelled(r.weight), _labelled(r.score_sum), r.weight[POSITIVE]
        )
    filled = (weight > 0) & (r.context.score_type != "rank") & (not r.context.is_policy)
    owner, index = np.nonzero(filled)
    return owner, {
        "score_low": EDGES[index],
        "score_high": EDGES[index + 1],
        "rows": rows[filled].astype(np.int64),
        "mean_score": ratio(score, weight)[filled],
        "positive_rate": ratio(positive, weight)[filled],
        "weight": weight[filled],
    }
