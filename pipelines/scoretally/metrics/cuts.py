"""A place in a ranking, and what is flagged above it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from scoretally.tally.ranking import Array, Ranking, ratio
from scoretally.tally.schema import NEGATIVE, POSITIVE

# A target such as 0.3 x 10 negatives must be met by 3 of them, whatever the rounding.
ROUNDING = 1e-12


class Counts(NamedTuple):
    """Weights by outcome, in the tally's order: first flagged, then not."""

    fp: Array
    tp: Array
    unlabelled_flagged: Array
    tn: Array
    fn: Array
    unlabelled_passed: Array


Formula = Callable[[Counts], Array]


@dataclass(frozen=True, eq=False)
class Cut:
    """In each slice, the cells before `cell` are flagged, and so is a `fraction` of that cell."""

    r: Ranking
    cell: Array
    fraction: Array

    @classmethod
    def at_threshold(cls, r: Ranking, threshold: Array | float) -> Self:
        cell = (r.low >= np.reshape(threshold, (-1, 1))).sum(axis=-1)
        low, high = r.pick(r.low, cell), r.pick(r.high, cell)
        with np.errstate(all="ignore"):
            guess = np.nan_to_num((high - threshold) / (high - low), nan=0.5)
        # A cell that straddles the threshold has at least its highest row above it, and its lowest below.
        return cls(r, cell, np.where(high >= threshold, np.clip(guess, 0.01, 0.99), 0.0))

    @classmethod
    def through(cls, r: Ranking, last: Array) -> Self:
        """The cut that flags the cells down to `last`, whole."""
        return cls(r, np.minimum(last + 1, r.low.shape[-1] - 1), np.zeros(len(r)))

    @classmethod
    def at_share(cls, r: Ranking, outcomes: list[int], share: Array | float) -> Self:
        """The lowest cut that flags `share` of the weight of `outcomes`."""
        through = r.cumulative[outcomes].sum(axis=0)
        target = share * through[:, -1]
        cell = (through[:, :-1] <= target[:, None] * (1 + ROUNDING)).sum(axis=-1)
        left = target - r.pick(r.before, cell)[outcomes].sum(axis=0)
        left = np.where(left > target * ROUNDING, left, 0.0)
        return cls(r, cell, ratio(left, r.pick(r.weight, cell)[outcomes].sum(axis=0)))

    @cached_property
    def split(self) -> Array:
        """By outcome, the weight of the cell that the cut runs through."""
        return self.r.pick(self.r.weight, self.cell) * (self.fraction > 0)

    @cached_property
    def unordered(self) -> Array:
        """By outcome, the weight that may lie on either side of the cut."""
        return self.split * self.r.pick(self.r.spread, self.cell)

    @cached_property
    def counts(self) -> Counts:
        return self.counts_with(self.fraction * self.split)

    def counts_with(self, taken: Array) -> Counts:
        """The counts if the weights `taken` of the split cell are flagged."""
        flagged = self.r.pick(self.r.before, self.cell) + taken
        return Counts(*flagged, *(self.r.total - flagged))

    def bound(self, formula: Formula, least: Array, most: Array) -> Array:
        """How far a formula can move as the split cell's flagged weights range from `least` to `most`.

        Each formula is monotone in the hits and in the false alarms, so its extremes are at the corners.
        """
        is_positive = (np.arange(len(least)) == POSITIVE)[:, None]
        corners = [least, most, np.where(is_positive, most, least), np.where(is_positive, least, most)]
        value = formula(self.counts)
        gaps = [np.abs(np.nan_to_num(formula(self.counts_with(taken))) - value) for taken in corners]
        return np.max(gaps, axis=0) * self.unordered.any(axis=0)

    def influence(self, formula: Formula) -> Array:
        """The formula's influence with the cut held still, by complex-step differentiation."""
        counts = np.array(self.counts)
        step = 1e-20 * self.r.total.sum(axis=0)
        gradient = np.array([formula(Counts(*(counts + 1j * step * unit[:, None]))).imag for unit in np.eye(6)])
        flagged, passed = np.split((gradient / step)[..., None], 2)
        return passed + (flagged - passed) * self.flagged_share()

    def flagged_share(self) -> Array:
        """The share of each cell that is flagged."""
        return np.clip((self.cell + self.fraction)[:, None] - np.arange(self.r.low.shape[-1]), 0, 1)

    def rows_flagged(self) -> Array:
        return (self.r.rows[[NEGATIVE, POSITIVE]] * self.flagged_share()).sum(axis=(0, -1))


def precision_of(c: Counts) -> Array:
    return c.tp / (c.tp + c.fp)


def recall_of(c: Counts) -> Array:
    return c.tp / (c.tp + c.fn)


def fpr_of(c: Counts) -> Array:
    return c.fp / (c.fp + c.tn)


def alert_rate_of(c: Counts) -> Array:
    return (c.tp + c.fp + c.unlabelled_flagged) / sum(c)
