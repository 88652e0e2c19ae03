"""What each model's earlier periods teach, and which method follows from that."""

from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property
from weakref import WeakKeyDictionary

import pandas as pd

from scoretally.metrics.batch import Batch, Context
from scoretally.metrics.estimates.from_calibration import FEWEST_POSITIVES, FromCalibration, Level
from scoretally.metrics.estimates.from_reports import FromReports
from scoretally.metrics.estimates.reports import Reports
from scoretally.metrics.estimates.settling import Forecast
from scoretally.metrics.slices import Slices
from scoretally.metrics.timeline import Scope, Timeline
from scoretally.metrics.variance import CoarseCells
from scoretally.periods import ALL, days_of
from scoretally.settings.segments import FOLD, FRAUD_TYPE
from scoretally.tally.grid import as_compared
from scoretally.tally.schema import ENTITY, POSITIVE, REPORT, SLICE, Part, Tally, TallySource

_MEMORY = timedelta(366)  # of mature periods; earlier ones are not read
_RECENT = timedelta(183)  # of mature periods, for calibration and for design effects


def recent(parts: list[Part], span: timedelta = _RECENT) -> list[Part]:
    return [part for part in parts if days_of(parts[-1].period)[1] - days_of(part.period)[1] < span]


def estimated_segments(slices: Slices) -> tuple[str, ...]:
    """Not folds, nor kinds of fraud: each kind is reported at a speed of its own, which the tally does not hold."""
    left_out = (FOLD, FRAUD_TYPE) if slices.settings.fraud_type else (FOLD,)
    return tuple(segment for segment in slices.scope.segments or slices.segments if segment not in left_out)


def immature_parts(timeline: Timeline, model: str) -> list[Part]:
    return [part for part in timeline.dated_parts(model) if part.scored and not timeline.is_mature(part)]


def _mature_parts(timeline: Timeline, model: str) -> list[Part]:
    parts = [part for part in timeline.dated_parts(model) if part.scored and timeline.is_mature(part)]
    return recent(parts, _MEMORY)


class Estimator:
    """One model's estimates. They rest on the whole history, whichever periods were asked about."""

    def __init__(self, slices: Slices, model: str, population: Tally) -> None:
        self._tally: TallySource = slices.tally
        self._segments, self.population = (ALL, *estimated_segments(slices)), population
        self.model, self.timeline, self.settings = model, slices.timeline, slices.settings
        self.mature = _mature_parts(self.timeline, model)
        self.parts = [*self.mature, *immature_parts(self.timeline, model)]
        self.context: Context = slices.context(model, self.parts)
        thresholds = self.context.parameters("thresholds")
        self.thresholds = [self.context.sign * as_compared(each, self.context.float32) for each in thresholds]

    def cells(self, kind: str, parts: list[Part]) -> pd.DataFrame:
        """The whole population's."""
        cells = self.population.cells
        is_own = (cells.kind == kind) & (cells.model == self.model) & cells.partner.isna()
        return cells[is_own & cells.period.isin([part.period for part in parts])]

    @cached_property
    def entities(self) -> pd.DataFrame:
        cells = self.cells(ENTITY, recent(self.mature))
        return cells[cells.outcome == POSITIVE]

    @cached_property
    def reports(self) -> Reports:
        return Reports.of(self.cells(REPORT, self.parts), self.parts)

    @cached_property
    def method(self) -> str:
        return "reports" if self.reports.is_dated.any() else "calibration"

    def teachers(self, today: date | None = None) -> list[Part]:
        """The mature periods to learn from: those that were mature on `today`. A broken model says nothing of rates."""
        sound, settling = self.timeline.sound_periods(self.model), timedelta(self.settings.settling_days or 0)
        parts = [part for part in self.mature if today is None or days_of(part.period)[1] + settling <= today]
        return parts if self.method == "reports" else recent([part for part in parts if part.period in sound])

    @cached_property
    def _positives(self) -> pd.Series:
        """By mature period, those that the method can learn from."""
        cells = self.cells(REPORT if self.method == "reports" else SLICE, self.mature)
        return cells[(cells.outcome == POSITIVE) & (cells.delay >= 0)].groupby("period", observed=True).rows.sum()

    def lack(self, today: date | None = None) -> str | None:
        """Why nothing can be estimated, if that is so."""
        if not (teachers := self.teachers(today)):
            return "too little history: no period is mature yet"
        if (count := sum(self._positives.get(part.period, 0) for part in teachers)) < FEWEST_POSITIVES:
            dated = " with a report date" if self.method == "reports" else ""
            return f"too little history: {count} mature positives{dated}, and it takes {FEWEST_POSITIVES}"
        return None

    def from_reports(self, reports: Reports) -> FromReports:
        return FromReports(reports, self.settings, self.thresholds, self.entities)

    @cached_property
    def by_reports(self) -> FromReports:
        return self.from_reports(self.reports)

    def slices_of(self, parts: list[Part], segments: tuple[str, ...] = (ALL,)) -> Slices:
        scope = Scope(periods=tuple(part.period for part in parts), models=(self.model,), segments=segments)
        return Slices(self.population if set(segments) == {ALL} else self._tally, self.timeline, scope)

    @cached_property
    def by_calibration(self) -> FromCalibration:
        return FromCalibration(self.slices_of(recent(self.teachers()), self._segments), self.thresholds, self.entities)

    def forecast(self, r: Batch, parts: list[Part], levels: list[Level], entities: CoarseCells | None) -> Forecast:
        """`parts` and `levels` have one entry per slice."""
        if not self.settings.frauds:  # there, a row with no report is already a negative
            r = self.by_calibration.with_pending(r, levels)
        if self.method == "reports":
            return replace(self.by_reports.forecast(r, parts), entities=entities)
        return self.by_calibration.forecast(r, levels)


_ESTIMATORS: WeakKeyDictionary[Slices, dict[str, Estimator]] = WeakKeyDictionary()


def estimators(slices: Slices) -> dict[str, Estimator]:
    """One for each model, where labels take time to settle. The three tables share them."""
    timeline, s = slices.timeline, slices.settings
    if not (s.time and s.settling_days and timeline.models):
        return {}
    if slices not in _ESTIMATORS:
        parts = [p for m in timeline.models for p in (*_mature_parts(timeline, m), *immature_parts(timeline, m))]
        cells = slices.tally.fetch({part.period for part in parts}, [ALL], (SLICE, ENTITY, REPORT))
        population = Tally(slices.tally.parts, cells)
        _ESTIMATORS[slices] = {model: Estimator(slices, model, population) for model in timeline.models}
    return _ESTIMATORS[slices]
