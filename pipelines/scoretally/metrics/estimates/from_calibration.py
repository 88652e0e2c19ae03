"""The method `calibration`: expect each score to hold the share of positives that it held in the mature periods.

This is confidence-based performance estimation. It is blind to fraud that learns to score low.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch
from scoretally.metrics.estimates.doubt import Clustering, Doubt
from scoretally.metrics.estimates.settling import OWN_SUMS, Forecast, as_negatives, bands_of
from scoretally.metrics.slices import Slices
from scoretally.periods import ALL
from scoretally.tally.ranking import Array, Ranking, at, rank, ratio, summed_by
from scoretally.tally.schema import NEGATIVE, POSITIVE, SLICE, UNLABELLED

FEWEST_POSITIVES = 30
_QUANTILES = np.linspace(0, 1, 33)[1:-1]
_RUN_OF_BANDS = 8  # over which known positives are set against expected ones

Level = tuple[str, str | None]  # a segment and one of its levels


def _edges(r: Ranking, thresholds: list[float]) -> Array:
    """Cut at quantiles of the positives and of all rows, so that no band holds many of either."""
    running = [r.cumulative[POSITIVE, 0], r.cumulative[:, 0].sum(axis=0)]
    cells = np.concatenate([np.searchsorted(total, total[-1] * _QUANTILES) for total in running])
    return np.unique(np.concatenate([r.low[0, cells], thresholds]))


class FromCalibration:
    def __init__(self, mature: Slices, thresholds: list[float], entities: pd.DataFrame) -> None:
        """`mature` holds one model's periods to learn from, with the whole population among its segments."""
        parts = [part for _, _, (part,) in mature.groups]
        self.edges = _edges(rank(mature.population(parts, SLICE)), thresholds)
        self.clustering = Clustering(entities, self.edges)
        bands, periods = len(self.edges) + 1, [part.period for part in parts]
        # For each level, by period and band: the positives' sums, then the labelled weight and all weight.
        self._sums: dict[Level, Array] = defaultdict(lambda: np.zeros((len(OWN_SUMS) + 2, len(periods), bands)))
        names = list(mature.names[["period", "segment", "level"]].itertuples(index=False))
        for members, r in mature.batches():
            band = bands_of(r, self.edges)
            values = [r.sums[name][POSITIVE] for name in OWN_SUMS]
            values += [r.weight[NEGATIVE] + r.weight[POSITIVE], r.weight.sum(axis=0)]
            sums = np.stack([summed_by(band, each, bands) for each in values], axis=1)
            for member, own in zip(members, sums, strict=True):
                period, segment, level = names[member]
                self._sums[segment, level][:, periods.index(period)] = own

    def _rates(self, levels: list[Level], numerator: int, denominator: int) -> Array:
        """By slice and band, one sum over another: the population's, in a band where the level had no rows."""
        own = np.stack([self._sums[level] for level in levels]).sum(axis=2)
        overall = self._sums[ALL, ALL].sum(axis=1)
        filled = np.flatnonzero(overall[denominator])
        usual = np.interp(np.arange(own.shape[-1]), filled, overall[numerator, filled] / overall[denominator, filled])
        return np.where(own[:, denominator] > 0, ratio(own[:, numerator], own[:, denominator]), usual)

    def with_pending(self, r: Batch, levels: list[Level]) -> Batch:
        """Count as negatives, for now, as many unlabelled rows as usually get a label. Declines never do."""
        band, bands = bands_of(r, self.edges), len(self.edges) + 1
        unlabelled, everyone = (summed_by(band, each, bands) for each in (r.weight[UNLABELLED], r.weight.sum(axis=0)))
        never = (1 - self._rates(levels, -2, -1)) * everyone
        pending = at(np.clip(1 - ratio(never, unlabelled), 0, 1), band)
        return as_negatives(r, pending, pending, UNLABELLED)

    def _doubt(self, level: Level, name: str, squares: str) -> Doubt:
        actual, actual2, labelled = self._sums[level][[OWN_SUMS.index(name), OWN_SUMS.index(squares), -2]]
        share = ratio(labelled, labelled.sum(axis=0))
        is_negative = 1 - ratio(self._sums[level][OWN_SUMS.index("weight")].sum(axis=0), labelled.sum(axis=0))
        total, variance = actual.sum(axis=0), actual2.sum(axis=0) * is_negative
        return Doubt.of(ratio(variance, total**2), actual, share * total, share * variance)

    def forecast(self, r: Batch, levels: list[Level]) -> Forecast:
        band, labelled = bands_of(r, self.edges), r.weight[NEGATIVE] + r.weight[POSITIVE]
        expected = {name: at(self._rates(levels, index, -2), band) * labelled for index, name in enumerate(OWN_SUMS)}
        # Positives that are already known count toward those expected, first near their own scores.
        run, runs = band // _RUN_OF_BANDS, len(self.edges) // _RUN_OF_BANDS + 1
        due, known = (summed_by(run, each, runs) for each in (expected["weight"], r.weight[POSITIVE]))
        short = np.maximum(due - known, 0)
        short *= ratio(np.maximum(due.sum(axis=-1) - r.positives, 0), short.sum(axis=-1))[:, None]
        to_come = {name: values * at(ratio(short, due), run) for name, values in expected.items()}

        reason = np.full(len(r), None, dtype=object)
        for index, level in enumerate(levels):
            if (count := self._sums[level][OWN_SUMS.index("rows")].sum()) < FEWEST_POSITIVES:
                reason[index] = f"too little history: {count:.0f} positives, and it takes {FEWEST_POSITIVES}"
        noise = ratio(expected["weight2"], expected["weight"]) * (1 - ratio(expected["weight"], labelled))
        doubt, amount_doubt = (
            Doubt.stacked([self._doubt(level, *names) for level in levels])
            for names in (("weight", "weight2"), ("amount_sum", "amount2_sum"))
        )
        return Forecast(r, to_come, band, noise, doubt, amount_doubt, self.clustering, reason, is_fixed=True)
