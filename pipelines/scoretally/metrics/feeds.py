"""Signs that a source is broken. Each check gives a number to gate on, and says when it deserves a warning."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise

import numpy as np

from scoretally.metrics.estimates.delays import LONGEST_DELAY, DelayCurve
from scoretally.metrics.estimates.reports import Reports
from scoretally.metrics.timeline import Timeline
from scoretally.metrics.wording import counted
from scoretally.periods import ALL, days_of, label_of, periods_in_words, shifted
from scoretally.tally.schema import REPORT, Part, TallySource

_MISSED_ROWS = 20  # a quiet spell in which fewer were due may be chance
_LATE_SHARE, _SETTLED = 0.02, 0.99


@dataclass(frozen=True)
class Sign:
    value: float  # NaN where it cannot be told
    words: str
    is_alarming: bool = False


@dataclass(frozen=True)
class Watch:
    """One model's sources, as they stood on `today`."""

    tally: TallySource
    timeline: Timeline
    model: str
    today: date

    @cached_property
    def parts(self) -> list[Part]:
        return [part for part in self.timeline.dated_parts(self.model) if part.scored]

    @cached_property
    def spans(self) -> list[tuple[date, date]]:
        """The first and last day that each period's scores are known to reach."""
        # A column of months gives each row its month's first day, and format 1 kept no days.
        has_days = any(part.last_day and part.last_day != days_of(part.period)[0] for part in self.parts)

        def span(part: Part) -> tuple[date, date]:
            first, last = (part.as_of, part.as_of) if part.period == ALL else days_of(part.period)
            if has_days and part.first_day and part.last_day:
                return part.first_day, part.last_day
            return first, min(last, part.as_of)

        return list(map(span, self.parts))

    @cached_property
    def rows_a_day(self) -> float:
        days = ((last - first).days + 1 for first, last in self.spans)
        return sum(part.scored for part in self.parts) / max(sum(days), 1)

    def quiet_spells(self) -> list[tuple[date, int]]:
        """The first day and the length of each run of days with no row, where rows were due."""
        busy: list[tuple[date, date]] = []
        for part, (first, last) in zip(self.parts, self.spans, strict=True):
            days = [days_of(part.period)[0] + timedelta(int(day)) for day in np.flatnonzero(part.daily_rows)]
            inner = [day for day in days if first < day < last]
            busy += [(day, day) for day in (first, *inner, last)] if inner else [(first, last)]
        gaps = [(shifted(end, 1), (start - end).days - 1) for (_, end), (start, _) in pairwise(busy)]
        return [(start, days) for start, days in gaps if days * self.rows_a_day >= _MISSED_ROWS]

    def usual_spell(self) -> float:
        """The longest quiet spell that is the table's own rhythm, such as a weekend."""
        spells, spans = [days for _, days in self.quiet_spells()], self.spans
        is_rhythm = len(spells) >= max(3, (spans[-1][1] - spans[0][0]).days // 35)
        return 2 * float(np.median(spells)) if is_rhythm else 0

    def holes(self) -> list[tuple[date, int]]:
        """The quiet spells that are not the table's own rhythm."""
        usual = self.usual_spell() if self.parts else 0
        return [(start, days) for start, days in self.quiet_spells() if days > usual]


@dataclass(frozen=True)
class Check:
    title: str
    function: Callable[[Watch], Sign]
    needs_report_dates: bool

    def __call__(self, watch: Watch) -> Sign:
        return self.function(watch)


CHECKS: dict[str, Check] = {}


def _check(title: str, needs_report_dates: bool = False) -> Callable[[Callable[[Watch], Sign]], Check]:
    return lambda function: CHECKS.setdefault(function.__name__, Check(title, function, needs_report_dates))


@_check("Days since the last score")
def staleness_days(watch: Watch) -> Sign:
    """Days since the last one with a score."""
    reached = watch.spans[-1][1]
    age = max((watch.today - reached).days, 0)
    has_stopped = age > max(2, watch.usual_spell()) and age * watch.rows_a_day >= _MISSED_ROWS
    what = "score is from" if watch.timeline.settings.time else "run was on"
    return Sign(age, f"the last {what} {reached}, {counted(age, 'day')} before {watch.today}", has_stopped)


@_check("Days since the last report", needs_report_dates=True)
def label_staleness_days(watch: Watch) -> Sign:
    """Days since the latest report in the table of frauds or labels."""
    feed = watch.tally.feed
    if feed.last_report is None:
        return Sign(math.nan, "no report has a date, or no run has counted them yet")
    age = max((watch.today - feed.last_report).days, 0)
    words = f"the latest report is from {feed.last_report}, {counted(age, 'day')} before {watch.today}"
    return Sign(age, words, feed.has_stopped(watch.today))


@_check("Days with no score")
def missing_days(watch: Watch) -> Sign:
    """Days with no scored row between the first and the last, beyond the table's own rhythm."""
    holes = watch.holes()
    named = [f"{start} to {shifted(start, days - 1)}" if days > 1 else str(start) for start, days in holes]
    words = f"there are no scores on {', '.join(named[-3:])}" if holes else "no day is missing"
    return Sign(
        sum(days for _, days in holes),
        words + (f", and in {len(holes) - 3} earlier spells" if holes[3:] else ""),
        bool(holes),
    )


@_check("Periods with no score")
def missing_periods(watch: Watch) -> Sign:
    """Periods with no scored row between the first and the last."""
    kind, present, missing = watch.timeline.settings.period, [part.period for part in watch.parts], []
    for period, following in pairwise(present):
        while (period := label_of(shifted(days_of(period)[1], 1), kind)) < following:
            missing.append(period)
    return Sign(
        len(missing), f"there are no scores in {periods_in_words(missing)}" if missing else "no period is missing"
    )


@_check("Misdated rows")
def misdated(watch: Watch) -> Sign:
    """Rows dated in the future, or on a placeholder such as 1900-01-01."""
    own = watch.timeline.parts[watch.model]
    rows = watch.tally.feed.misdated | {period: own[period].rows for period in watch.timeline.misdated & own.keys()}
    if not rows:
        return Sign(0, "no row is misdated")
    count = sum(rows.values())
    where = periods_in_words(sorted(rows))
    return Sign(count, f"{count:,} of the rows are dated in the future or on a placeholder date, in {where}", True)


@_check("Share reported after maturity", needs_report_dates=True)
def late_share(watch: Watch) -> Sign:
    """Share of a period's positives that are reported only after it counts as mature."""
    s, parts = watch.timeline.settings, watch.parts
    cells = watch.tally.fetch([part.period for part in parts], [ALL], [REPORT]) if s.has_report_dates else None
    if cells is None or (cells := cells[(cells.model == watch.model) & (cells.delay >= 0)]).empty:
        return Sign(math.nan, "no report has a date, or no run has counted them yet")
    reports, settling = Reports.of(cells, parts), s.settling_days or 0
    [reported] = DelayCurve(reports, np.empty(0), settling).shares
    first, last = days_of(parts[-1].period)
    ages = np.minimum(settling + np.arange((last - first).days + 1), len(reported) - 1)
    late, enough = 1 - reported[ages].mean(), int(np.searchsorted(reported, _SETTLED))
    words = f"{late:.0%} of a period's positives are reported after it counts as mature"
    if enough > settling:
        words += f"; maturity_days: {enough} would do"
        if enough > 0.9 * (reports.seen - reports.day).max():
            words += ", or more: no older period has been computed"
        elif enough == LONGEST_DELAY:
            words += ", or more"
    return Sign(late, words, late > _LATE_SHARE and reports.rows[reports.delay > settling].sum() >= 5)
