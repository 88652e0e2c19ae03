"""Gates on the estimates for immature periods.

They look at every immature period every night, so a 95% interval alone would raise several false alarms a year. A gate
fails when the interval is past its limit, and the estimate is also too far from the mature periods, or from the limit
itself, for a year of looks to explain.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from scoretally.gates.change import Figure, History, days_elapsed, is_total
from scoretally.gates.finding import Finding, NoEvidence
from scoretally.gates.rules import allowed_change, between
from scoretally.gates.subjects import asked_by
from scoretally.metrics import Metric
from scoretally.metrics.estimates.figures import limits
from scoretally.metrics.estimates.history import immature_parts
from scoretally.metrics.estimates.tables import NO_EVASION
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.intervals import NORMAL_QUANTILE
from scoretally.metrics.money import metrics_of
from scoretally.metrics.wording import Measure, counted, level_name
from scoretally.periods import ALL, days_of, periods_in_words, span
from scoretally.settings import Gate
from scoretally.settings.gate import ANY

FALSE_ALARMS_A_YEAR = 0.1
FEWEST_REPORTS = 30
_LOOKS = 6  # a period's nightly looks share most of their reports, and are worth about this many separate ones
# A period's first reports can show only a gross fault, and their errors have long tails. So an alarm takes more until
# a quarter of those expected are in, counting no fewer and no more than these.
_SOUND_SHARE, _SOUND_REPORTS = 0.25, (100, 500)
_MOST_NAMED = 5


def strictness(period: str, tests: int = 1) -> float:
    """The standard errors that chance reaches in few years, over all periods of this length and `tests` in each."""
    first, last = days_of(period)
    periods_a_year = 365 / ((last - first).days + 1)
    return NormalDist().inv_cdf(1 - FALSE_ALARMS_A_YEAR / (periods_a_year * _LOOKS * tests))


@dataclass(frozen=True)
class Look:
    """One row of `estimates`, against a gate's limits."""

    gate: Gate
    metric: Metric
    row: Any
    baseline: Figure | None  # for a total, over as many days as the period has had
    compared_with: str = ""
    elapsed: float = 1.0  # the share of the period's days
    tests: int = 1

    @property
    def is_over(self) -> bool:
        return self.elapsed == 1

    def _figure(self, z: float) -> Figure:
        value, error = np.float64(self.row.value), np.float64(self.row.std_error)
        is_lead = self.gate.beats is not None
        low, high = (value - z * error, value + z * error) if is_lead else limits(self.metric, value, error, z)
        return Figure(self.row.value, self.row.value - low, high - self.row.value, 0, self.row.reported)

    def _change(self, z: float) -> tuple[float, float]:
        assert self.baseline is not None
        wider = z / NORMAL_QUANTILE
        baseline = replace(self.baseline, down=wider * self.baseline.down, up=wider * self.baseline.up)
        return self._figure(z).less(baseline).ends()

    def _is_past(self, z: float) -> bool:
        gate = self.gate
        if gate.limits_change:
            assert self.baseline is not None
            return between(*self._change(z), *allowed_change(gate, self.metric, self.baseline.value)) == "fail"
        if gate.beats:  # the row is the challenger's
            should_be_higher = (self.metric.better == "higher") == (gate.beats == self.row.baseline)
            return between(*self._figure(z).ends(), *((0, None) if should_be_higher else (None, 0))) == "fail"
        floor = gate.min if self.is_over or not is_total(self.metric) else None  # a total may yet reach its floor
        return between(*self._figure(z).ends(), floor, gate.max) == "fail"

    @property
    def is_suspect(self) -> bool:
        return self._is_past(NORMAL_QUANTILE)

    @property
    def fails(self) -> bool:
        gate = self.gate
        sides = sum(limit is not None for limit in (gate.min, gate.max, gate.max_drop, gate.max_rise, gate.beats))
        z = strictness(self.row.period, self.tests * sides)
        if self.row.method == "reports":
            expected = self.row.reported / self.row.reported_share / self.elapsed
            z *= max(np.clip(_SOUND_SHARE * expected, *_SOUND_REPORTS) / self.row.reported, 1) ** 0.25
        has_moved = self.baseline is not None and between(*self._change(z), 0, 0) == "fail"
        return self.is_suspect and (has_moved or self._is_past(z))

    @property
    def words(self) -> str:
        row, measure = self.row, Measure(self.metric.name)
        write = measure.change if self.gate.beats else measure.text
        words = f"{level_name(row.level)} in " if self.gate.level == ANY else ""
        words += row.period if self.is_over else f"{row.period} so far"
        words += f" is estimated at {write(row.value)} ({write(row.ci_low)} to {write(row.ci_high)})"
        words += f" from {counted(row.reported, 'report')}" if row.method == "reports" else " from its scores"
        if self.gate.beats:
            return f"{words}, for {row.model} minus {row.baseline}"
        if self.baseline is None:
            return words
        scaled = " over as many days" if is_total(self.metric) and not self.is_over else ""
        return f"{words}, against {measure.text(self.baseline.value)}{scaled} in {self.compared_with}"


def _of_level(rows: pd.DataFrame, level: object) -> pd.DataFrame:
    return rows[rows.level == level] if isinstance(level, str) else rows[rows.level.isna()]


def _look(asked: Evaluation, gate: Gate, history: History, row: Any, tests: int) -> Look:
    elapsed, days = days_elapsed(asked.timeline, row.model, row.period)
    look = Look(gate, history.metric, row, None, elapsed=elapsed / days, tests=tests)
    periods = [] if gate.beats else history.baseline_periods(row.period, gate.against)
    if not (periods := [period for period in periods if history.rows[period].mature]):
        return look
    return replace(look, baseline=history.baseline_for(row.period, periods), compared_with=periods_in_words(periods))


def _why_not(row: Any) -> str | None:
    """Why a row cannot be judged, whatever the limits."""
    if math.isnan(row.value) or math.isnan(row.std_error):
        return row.note or "it has no interval"
    if row.method == "reports" and row.reported < FEWEST_REPORTS:
        return f"too few reports so far: {row.reported:.0f}, and a gate takes {FEWEST_REPORTS}"
    return None


def _named(looks: list[Look]) -> str:
    """The latest period first, and each level once."""
    latest = list({look.row.level: look for look in looks}.values())[::-1]
    words = "; ".join(look.words for look in latest[:_MOST_NAMED])
    if latest[_MOST_NAMED:]:
        words += f"; and {counted(len(latest) - _MOST_NAMED, 'more level')}"
    if earlier := sorted({look.row.period for look in looks} - {look.row.period for look in latest}):
        words += f"; also {periods_in_words(earlier)}"
    return words


def _verdict(looks: list[Look], gate: Gate) -> Finding:
    """`looks` are in order of period."""
    if failing := [look for look in looks if look.fails]:
        return Finding("fail", _named(failing), failing[-1].row.value, failing[-1].row.period)
    latest, periods = looks[-1].row, sorted({look.row.period for look in looks})
    suspect = [look for look in looks if look.is_suspect]
    if suspect and gate.level != ANY:  # among many levels, one or two always are
        reason = f"{_named(suspect)}; not yet beyond what nightly looks show by chance"
        return Finding("inconclusive", reason, suspect[-1].row.value, suspect[-1].row.period)
    if gate.level == ANY:
        levels = counted(len({look.row.level for look in looks}), "level")
        value, reason = math.nan, f"none of {levels} is surely past the limit in {span(periods)}"
    else:
        value, reason = latest.value, f"{looks[-1].words}; not surely past the limit"
        reason += f" in any of {span(periods)}" if periods[1:] else ""
    if latest.method == "calibration":
        return Finding("inconclusive", f"{reason}. That cannot clear the model: it {NO_EVASION}", value, latest.period)
    return Finding("pass", reason, value, latest.period)


def early_finding(result: Evaluation, gate: Gate, model: str) -> Finding:
    """Where there is too little to go on, the finding is inconclusive."""
    metric, champion = metrics_of(result.settings)[gate.metric], result.settings.model_names[0]
    model = gate.beats if gate.beats and model == champion else model
    if model not in result.timeline.models:
        raise NoEvidence(f"{model} has no scores")
    if not (immature := immature_parts(result.timeline, model)):
        if silent := [p.period for p in result.timeline.dated_parts(model) if not result.timeline.is_mature(p)]:
            raise NoEvidence(f"{model} has no scores in {span(silent)}")
        return Finding("inconclusive", "every period is mature, so there is nothing to estimate")
    asked = asked_by(gate, result, model)
    rows = asked.estimates
    rows = rows[(rows.metric == metric.name) & (rows.baseline.notna() == bool(gate.beats))]
    rows = rows if gate.parameter is None else rows[rows.parameter == gate.parameter]
    rows = rows if gate.level in (None, ANY) else _of_level(rows, gate.level)
    if rows.empty:
        where = "" if gate.segment == ALL else f" for {gate.segment}={gate.level}"
        raise NoEvidence(f"{model} has no estimate of {gate.metric}{where} in {span([p.period for p in immature])}")
    usable = [row for row in rows.itertuples() if not _why_not(row)]
    if not usable:
        best = max(rows.itertuples(), key=lambda row: (row.reported, row.period))
        return Finding("inconclusive", f"{best.period} cannot be judged yet: {_why_not(best)}", period=best.period)
    measure = Measure(gate.metric, gate.parameter)
    histories = {
        level: History(asked, _of_level(asked.metrics, level), measure, model, gate.segment)
        for level in {row.level for row in usable}
    }
    looks = [_look(asked, gate, histories[row.level], row, len(histories)) for row in usable]
    if not (looks := [look for look in looks if look.baseline or not gate.limits_change]):
        return Finding("inconclusive", "there is no sound mature period to compare with", period=usable[-1].period)
    return _verdict(looks, gate)
