"""One model's positives, by the day that they happened and the days that they took to be reported."""

from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from scoretally.periods import EPOCH
from scoretally.tally.ranking import Array
from scoretally.tally.schema import Part

_RHYTHM_DAYS = 60  # the latest days with reports, from which the feed's rhythm is taken


def number_of(day: date) -> int:
    return (day - EPOCH).days


@dataclass(frozen=True, eq=False)
class Reports:
    """One entry per cell, from the lowest score up. Days are numbers."""

    day: Array
    delay: Array
    is_dated: Array
    seen: Array  # the last day on which a report could have been counted
    low: Array
    high: Array
    rows: Array
    weight: Array
    weight2: Array
    amount_sum: Array
    amount2_sum: Array

    @classmethod
    def of(cls, cells: pd.DataFrame, parts: list[Part]) -> Self:
        order = np.argsort(cells.low.to_numpy() / 2 + cells.high.to_numpy() / 2)
        columns = {field.name: cells[field.name].to_numpy()[order] for field in fields(cls) if field.name in cells}
        as_of = {part.period: number_of(part.as_of) for part in parts}
        seen = np.array([as_of.get(period, 0) for period in cells.period.cat.categories], dtype=int)
        delay = columns.pop("delay")
        return cls(
            delay=np.maximum(delay, 0),
            is_dated=delay >= 0,
            seen=seen[cells.period.cat.codes.to_numpy()[order]],
            **columns,
        )

    def where(self, kept: Array) -> Self:
        picked = np.flatnonzero(kept)
        return type(self)(*(getattr(self, field.name)[picked] for field in fields(self)))

    def known_on(self, today: int) -> Self:
        known = self.where(self.day + self.delay <= today)
        return replace(known, seen=np.minimum(known.seen, today))

    @cached_property
    def score(self) -> Array:
        return self.low / 2 + self.high / 2

    @cached_property
    def _report_days(self) -> Array:
        return np.sort(pd.unique((self.day + self.delay)[self.is_dated]))[-_RHYTHM_DAYS:]

    @property
    def last_report(self) -> int:
        return int(self._report_days[-1])

    @cached_property
    def mean_wait(self) -> float:
        """The days that a report waits for the feed's next delivery: 0 for a daily feed, 3 for a weekly one."""
        gaps = np.diff(self._report_days)
        if not len(gaps):
            return 0.0
        usual = gaps[gaps <= np.quantile(gaps, 0.9)]  # the longest may be outages
        return float((usual * (usual - 1) / 2).sum() / usual.sum())

    def band_edges(self, bands: int, thresholds: list[float]) -> Array:
        """Scores that cut the positives into about equal bands, and at thresholds, where the speed may jump."""
        running = np.cumsum(self.rows)
        size = running[-1] / bands
        # An edge inside a cell's range would split it, so take those that start above all lower cells.
        lowest_yet = np.minimum.accumulate(self.low[::-1])[::-1]
        starts = lowest_yet[1:][lowest_yet[1:] > np.maximum.accumulate(self.high)[:-1]]
        quantiles = self.score[np.searchsorted(running, size * np.arange(1, bands))]
        nearest = np.append(starts, np.inf)[np.searchsorted(starts, quantiles)]
        candidates = np.concatenate([thresholds, nearest])
        below = np.append(0, running)[np.searchsorted(self.score, candidates)]
        edges, taken = [], [0, running[-1]]
        for index, (edge, count) in enumerate(zip(candidates, below, strict=True)):
            if np.abs(np.array(taken) - count).min() >= size / (8 if index < len(thresholds) else 2):
                edges.append(edge)
                taken.append(count)
        return np.sort(edges)
