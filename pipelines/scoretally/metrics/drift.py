"""How far the scores have moved since the reference period. Labels play no part."""

import numpy as np

from scoretally.metrics.batch import Batch
from scoretally.metrics.intervals import NORMAL_QUANTILE
from scoretally.metrics.reference import DRIFT_QUANTILES, Reference
from scoretally.metrics.registry import NON_NEGATIVE, Estimate, metric
from scoretally.tally.ranking import Array, at

_SMALLEST_SHARE = 1e-4  # keeps an empty bin's logarithm finite


def _share_below(r: Batch, under: Array, over: Array, is_at_top: Array | bool) -> Array:
    """The least and the most of the scores that can lie below each cut.

    The reference has no score between `under` and `over`, so the cut can be anywhere there, and goes round a cell that
    reaches into that gap. Failing that, it is just below `over` if `is_at_top`, and otherwise just above `under`.
    """
    remaining = 1 - r.before.sum(axis=0) / r.total.sum(axis=0)[:, None]
    low, high = r.low[:, None, :], r.high[:, None, :]
    under, over, is_at_top = (np.broadcast_to(each, under.shape)[..., None] for each in (under, over, is_at_top))
    may_be_above = np.where(is_at_top, high >= over, (high >= over) | (low > under))
    is_above = may_be_above & ((low > under) | (low >= over))
    return np.array([at(remaining, cells.sum(axis=-1)) for cells in (may_be_above, is_above)])


def _bin_shares(lower: Array, upper: Array) -> Array:
    """From the (least, most) shares below the two sides of each cut, each bin's (estimate, least, most)."""
    edges = np.maximum.accumulate(np.stack([lower, upper], axis=-1).reshape(2, lower.shape[1], -1), axis=-1)
    least, most = np.pad(edges, ((0, 0), (0, 0), (1, 1)), constant_values=((0, 0), (0, 0), (0, 1)))
    return np.maximum([np.diff(least + most) / 2, least[:, 1:] - most[:, :-1], most[:, 1:] - least[:, :-1]], 0)


def _binned(r: Batch, reference: Reference) -> tuple[Array, Array]:
    """Each bin's expected share, and its actual (estimate, least, most). Cuts are under the quantiles' cells."""
    is_tied = (reference.low == reference.high) & (reference.rows > 1)  # such a score gets a bin of its own

    def shares(bottom: Array, top: Array) -> Array:
        of_bins = _bin_shares(bottom, np.where(is_tied, top, bottom))
        of_bins[..., 1::2] *= is_tied
        return of_bins

    expected = shares(np.array([reference.below] * 2), np.array([reference.below + reference.share] * 2))[0]
    bottom = _share_below(r, reference.under, reference.low, True)
    return expected, shares(bottom, _share_below(r, reference.high, reference.over, False))


def _terms(expected: Array, actual: Array) -> Array:
    expected, actual = np.maximum(expected, _SMALLEST_SHARE), np.maximum(actual, _SMALLEST_SHARE)
    return (actual - expected) * np.log(actual / expected)


def _room_for_exact_cuts(reference: Reference, value: Array, rows: Array) -> Array:
    """How far the index may be from that with cuts at the exact quantiles, which is what other tools give."""
    beside = np.minimum(np.diff(DRIFT_QUANTILES, prepend=0), np.diff(DRIFT_QUANTILES, append=1))
    unordered = reference.share * (reference.low < reference.high)
    moved = np.minimum(unordered / beside, 1).mean(axis=-1)  # the share of a bin's rows that could change sides
    noise = 2 * moved / rows
    by_chance = np.minimum(8 * np.sqrt(value * noise) + 16 * noise, 0.01)  # in a small sample, the interval says more
    crowded = np.where(unordered > 0.5, unordered, 0).max(axis=-1)  # a cell with most of the scores can hide any drift
    return value * moved / 2 + by_chance - crowded * np.log(_SMALLEST_SHARE)


def _limits(expected: Array, actual: Array, then: Array, now: Array) -> Array:
    """The index times the rows is a noncentral chi-square, whose root is near normal. Half a row fills empty bins."""
    is_used = (expected > 1e-12) | (actual > 1e-12)
    bins = is_used.sum(axis=-1)
    smoothed = [(s * n[:, None] + is_used / 2) / (n + bins / 2)[:, None] for s, n in ((expected, then), (actual, now))]
    rows = 1 / (1 / then + 1 / now)
    root = np.sqrt(rows * _terms(*smoothed).sum(axis=-1))
    ends = np.maximum([root - NORMAL_QUANTILE, root + NORMAL_QUANTILE], 0) ** 2
    return np.maximum(ends - (bins - 1), np.array([[0], [NORMAL_QUANTILE**2]])) / rows


@metric("lower", NON_NEGATIVE, title="Score drift (PSI)", needs_labels=False, only=lambda c: bool(c.settings.time))
def psi(r: Batch) -> Estimate:
    """Population stability index of the scores against the reference period."""
    reference = r.context.reference
    assert reference is not None
    expected, (actual, least, most) = _binned(r, reference)
    value = _terms(expected, actual).sum(axis=-1).round(14)  # so that a period against itself is 0
    # A term grows as its shares move apart, so its extremes are at the ends of the actual share's range, or at 0.
    ends = [_terms(expected, share) for share in (least, most, expected.clip(least, most))]
    bound = np.maximum(np.max(ends, axis=0).sum(axis=-1) - value, value - np.min(ends, axis=0).sum(axis=-1))
    then, now = reference.effective_rows, r.effective_rows()
    bound += _room_for_exact_cuts(reference, value, 1 / (1 / then + 1 / now))
    low, high = _limits(expected, actual, then, now)
    limits = np.array([np.minimum(low, value), np.maximum(high, value)])
    estimate = Estimate(value, np.maximum(bound, 0).round(13), limits=limits)
    estimate = estimate.undefined(np.isnan(reference.low[:, 0]), "no scored rows in the reference period")
    return estimate.undefined(r.total.sum(axis=0) == 0, "no scored rows")
