"""How fast positives are reported in each band of scores, learnt from days that are each cut off at their own age.

Recent days show only their quick reports, so their delays cannot simply be pooled. What every day does show without
bias is the reverse hazard: of the reports that took at most k days, the share that took exactly k. The curve is the
product of those, which is the actuary's chain ladder.
"""

import numpy as np

from scoretally.metrics.estimates.doubt import Doubt
from scoretally.metrics.estimates.reports import Reports
from scoretally.tally.ranking import Array, ratio, suffix_sum

_HALF_LIFE = 120  # days after which a positive counts half, so that the curve follows a change in speed
LONGEST_DELAY = 730  # later reports count as made on this day


def _summed(row: Array, column: Array, values: Array, shape: tuple[int, int]) -> Array:
    return np.bincount(row * shape[1] + column, values, shape[0] * shape[1]).reshape(shape)


class DelayCurve:
    """`shares[band, k]` is the share of positives, or of their amount, that is reported within k days."""

    def __init__(self, reports: Reports, edges: Array, settling_days: int, by_amount: bool = False) -> None:
        weight, squares = (reports.amount_sum, reports.amount2_sum) if by_amount else (reports.weight, reports.weight2)
        band, delay = np.searchsorted(edges, reports.score, side="right"), np.minimum(reports.delay, LONGEST_DELAY)
        self.longest = longest = int(delay.max())
        full_age = np.minimum(reports.seen, reports.last_report) - reports.day
        age = np.clip(full_age, delay, longest)
        shape = (len(edges) + 1, longest + 1)

        def at_risk(values: Array) -> tuple[Array, Array]:
            """By k: what was reported after exactly k days, and within k days among those at least k days old."""
            exact, ended = _summed(band, delay, values, shape), _summed(band, age, values, shape)
            return exact, np.maximum(np.cumsum(exact - ended, axis=-1) + ended, exact)

        recency = 0.5 ** ((reports.day.max() - reports.day) / _HALF_LIFE)
        (exact, risk), (_, risk2) = at_risk(weight * recency), at_risk(squares * recency**2)
        # One report's worth of all bands' hazard keeps a band with no quick reports from a share of zero.
        one = float(ratio(squares @ recency**2, weight @ recency))
        pooled = ratio(exact.sum(axis=0), risk.sum(axis=0) + one / 2)
        hazard = ratio(exact + one * pooled, risk + one)
        log_step = np.log1p(-np.minimum(hazard, 1 - 1e-9))
        self.shares = np.exp(suffix_sum(log_step) - log_step)
        self._step_noise = ratio(np.expm1(-log_step) * (risk2 + one**2), (risk + one) ** 2)  # Greenwood's formula

        # Months that are old enough to show how far one month's speed strays from the curve.
        day = reports.day - reports.day.min()
        calendar = (reports.day.min() + np.arange(day.max() + 1)).astype("datetime64[D]").astype("datetime64[M]")
        month = (calendar - calendar[0]).astype(np.int64)[day]
        months = month.max() + 1
        is_old = np.bincount(month, full_age < settling_days / 2) == 0
        self._by_delay, self._by_age, self._squares_by_age = (
            _summed(month * shape[0] + band, k, values, (months * shape[0], shape[1])).reshape(-1, *shape)[is_old]
            for k, values in ((delay, weight), (age, weight), (age, squares))
        )

    def _by_age_of(self, volume: Array, ages: Array) -> Array:
        """The share of the volume at each age. An age between two days counts toward both."""
        ages = np.clip(ages, -1, self.longest) + 1
        whole = ages.astype(int)
        lower = np.bincount(whole, volume * (1 - ages + whole), self.longest + 3)
        return (lower + np.bincount(whole + 1, volume * (ages - whole), self.longest + 3))[1:-1] / volume.sum()

    def reported(self, volume: Array, ages: Array, final_ages: Array) -> tuple[Array, Doubt]:
        """By band, the share reported at `ages` of what will be at `final_ages`, for days with this much volume."""
        now, final = self._by_age_of(volume, ages), self._by_age_of(volume, final_ages)
        so_far, at_last = self.shares * now, self.shares * final
        # The hazard at k moves the share of every day that is younger than k.
        younger = [
            ratio(np.cumsum(part, axis=-1) - part, part.sum(axis=-1, keepdims=True)) for part in (so_far, at_last)
        ]
        noise = ((younger[0] - younger[1]) ** 2 * self._step_noise).sum(axis=-1)
        share = ratio(so_far.sum(axis=-1), at_last.sum(axis=-1))
        # Dividing by a noisy share overshoots on average, by its relative variance.
        share = np.minimum(share * (1 + np.minimum(noise, 1)), 1)

        # What each earlier month would have shown at these ages, against what the curve expects of it.
        is_seen = suffix_sum(now)
        density = np.diff(self.shares, prepend=0)
        mean, mean2 = (ratio(np.cumsum(density * is_seen**power, axis=-1), self.shares) for power in (1, 2))
        expected = (self._by_age * mean).sum(axis=-1)
        chance = (self._squares_by_age * np.maximum(mean2 - mean**2, 0)).sum(axis=-1)
        return share, Doubt.of(noise, self._by_delay @ is_seen, expected, chance)
