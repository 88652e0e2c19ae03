"""The method `reports`: scale up the positives reported so far by the share that is usually in by now."""

from datetime import date

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch
from scoretally.metrics.estimates.delays import DelayCurve
from scoretally.metrics.estimates.doubt import Clustering, Doubt
from scoretally.metrics.estimates.reports import Reports, number_of
from scoretally.metrics.estimates.settling import OWN_SUMS, Forecast, bands_of
from scoretally.periods import days_of
from scoretally.settings import Settings
from scoretally.tally.ranking import Array, Ranking, at, ratio, summed_by
from scoretally.tally.schema import NEGATIVE, POSITIVE, Part

FEWEST_REPORTS = 10
_POSITIVES_PER_BAND, _MOST_BANDS = 500, 24
_SMALLEST_SHARE = 0.001  # that a band's positives are divided by
_RUNS_PER_DOUBLING = 4


def daily_volume(part: Part) -> tuple[Array, Array]:
    """The part's days as numbers, and its rows on each: equal, where those were not counted."""
    start, end = days_of(part.period)
    if any(part.daily_rows[: max((part.as_of - start).days + 1, 0)]):
        counted = part.daily_rows[: (part.as_of - start).days + 1]
        return number_of(start) + np.arange(len(counted)), np.array(counted)
    first, last = part.first_day or start, part.last_day or min(end, part.as_of)
    days = np.arange(number_of(first), number_of(max(first, last)) + 1)
    return days, np.ones(len(days))


def _runs(r: Ranking, band: Array, stands_for: Array) -> Array:
    """Number the runs of neighbouring cells that share their positives to come. Runs lengthen down the ranking."""
    above = r.before[NEGATIVE] + r.before[POSITIVE]
    first = 20 * np.maximum(stands_for[:, :1], 1e-300)  # the top run is then as long as four reports stand for
    step = np.floor(_RUNS_PER_DOUBLING * np.log2(1 + above / first))
    opens = (np.diff(step, prepend=step[:, :1]) != 0) | (np.diff(band, prepend=band[:, :1]) != 0)
    return np.cumsum(opens, axis=-1)


class FromReports:
    def __init__(self, reports: Reports, settings: Settings, thresholds: list[float], entities: pd.DataFrame) -> None:
        self.reports, self.settling_days = reports, settings.settling_days or 0
        bands = int(np.clip(reports.rows.sum() // _POSITIVES_PER_BAND, 3, _MOST_BANDS))
        self.edges = reports.band_edges(bands, thresholds)
        self.clustering = Clustering(entities, self.edges)
        self.curves = [DelayCurve(reports, self.edges, self.settling_days)]
        if settings.amount:  # large frauds may be noticed sooner
            self.curves.append(DelayCurve(reports, self.edges, self.settling_days, by_amount=True))

    def _shares(self, curve: DelayCurve, parts: list[Part], today: date | None) -> tuple[Array, Doubt]:
        found = {}
        for period, part in {part.period: part for part in parts}.items():
            days, volume = daily_volume(part)
            seen = number_of(today or part.as_of)
            # Nothing is known past the feed's last delivery, which cleared all that had been waiting for it.
            reach = seen if seen < self.reports.last_report else self.reports.last_report + self.reports.mean_wait
            settles = max(number_of(days_of(period)[1]) + self.settling_days, number_of(part.as_of))
            found[period] = curve.reported(volume, np.where(days <= seen, reach - days, -1), settles - days)
        shares, doubts = zip(*(found[part.period] for part in parts), strict=True)
        return np.maximum(np.stack(shares), _SMALLEST_SHARE), Doubt.stacked(list(doubts))

    def forecast(self, r: Batch, parts: list[Part], today: date | None = None) -> Forecast:
        """`parts` has each slice's part. The labels are those known on `today`, by default at the part's `as_of`."""
        band = bands_of(r, self.edges)
        found = [self._shares(curve, parts, today) for curve in self.curves]
        (share, doubt), (amount_share, amount_doubt) = found[0], found[-1]
        share, amount_share = at(share, band), at(amount_share, band)
        typical = ratio(r.weight2[POSITIVE].sum(axis=-1), r.positives)[:, None]
        run = _runs(r, band, typical / share)
        runs = run.max() + 1
        # Each cell's part of its run. A run with no negatives still needs somewhere to hold what it passes down.
        room = r.weight[NEGATIVE] + 1e-9 * r.weight[POSITIVE]
        part_of_run = ratio(room, at(summed_by(run, room, runs), run))

        # One imagined report, spread over all runs, so that a range with none so far is not taken as safe.
        imagined = ratio(part_of_run, part_of_run.sum(axis=-1, keepdims=True))
        to_come = {}
        for name in OWN_SUMS:
            known = r.sums[name][POSITIVE]
            more = 1 / (amount_share if name == "amount_sum" else share) - 1
            real = at(summed_by(run, known * more, runs), run) * part_of_run
            both = real + imagined * more * ratio(known.sum(axis=-1), r.count[POSITIVE])[:, None]
            to_come[name] = both * ratio(real.sum(axis=-1), both.sum(axis=-1))[:, None]

        reason = np.full(len(r), None, dtype=object)
        for index in np.flatnonzero(r.count[POSITIVE] < FEWEST_REPORTS):
            reason[index] = (
                f"too few reports so far: {r.count[POSITIVE, index]:.0f}, and an estimate takes {FEWEST_REPORTS}"
            )
        noise = ratio(to_come["weight2"], to_come["weight"]) / share
        return Forecast(r, to_come, band, noise, doubt, amount_doubt, self.clustering, reason, stands_for=1 / share)
