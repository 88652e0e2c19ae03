"""Calendar periods: their labels, their first and last days, and windows made of them."""

import calendar
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, Self

PeriodKind = Literal["day", "week", "month", "quarter", "year"]

ALL = "all"
UNDATED = "undated"
EPOCH = date(1970, 1, 1)  # where days are numbers, they count from this
LAST_PLACEHOLDER = date(1970, 1, 1)  # warehouses put this day, or an earlier one, for "unknown"


def label_of(day: date, kind: PeriodKind) -> str:
    """The label of the period that holds `day`. Labels of one kind sort in time order."""
    week = day.isocalendar()
    return {
        "day": day.isoformat(),
        "week": f"{week.year:04}-W{week.week:02}",
        "month": f"{day.year:04}-{day.month:02}",
        "quarter": f"{day.year:04}-Q{(day.month + 2) // 3}",
        "year": f"{day.year:04}",
    }[kind]


def days_of(label: str) -> tuple[date, date]:
    """The first and last day of a period of any kind. Raises ValueError for anything else."""
    if match := re.fullmatch(r"(\d{4})-W(\d\d?)", label, re.IGNORECASE):
        monday = date.fromisocalendar(int(match[1]), int(match[2]), 1)
        return monday, shifted(monday, 6)
    if match := re.fullmatch(r"(\d{4})(?:-Q([1-4])|-(\d\d?))?", label, re.IGNORECASE):
        year, quarter, month = (int(part) if part else None for part in match.groups())
        first, last = (quarter * 3 - 2, quarter * 3) if quarter else (1, 12) if month is None else (month, month)
        assert year is not None
        return date(year, first, 1), date(year, last, calendar.monthrange(year, last)[1])
    day = date.fromisoformat(label)
    return day, day


def shifted(day: date, days: int) -> date:
    """`day` plus `days`, stopping at the calendar's ends: warehouses use 9999-12-31 for "never"."""
    return day + timedelta(min(max(days, (date.min - day).days), (date.max - day).days))


def preceding(label: str, kind: PeriodKind, count: int = 1) -> str:
    """The label `count` periods before `label`."""
    for _ in range(count):
        label = label_of(shifted(days_of(label)[0], -1), kind)
    return label


@dataclass(frozen=True)
class Window:
    """Disjoint, ordered ranges of days, both ends included."""

    ranges: tuple[tuple[date, date], ...] = ((date.min, date.max),)

    @classmethod
    def of(cls, ranges: Iterable[tuple[date, date]]) -> Self:
        joined: list[tuple[date, date]] = []
        for first, last in sorted(span for span in ranges if span[0] <= span[1]):
            if joined and first <= shifted(joined[-1][1], 1):
                joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
            else:
                joined.append((first, last))
        return cls(tuple(joined))

    @classmethod
    def between(cls, since: str | None, until: str | None, kind: PeriodKind) -> Self:
        """The whole periods that `since` to `until` touches. Either end may be open."""
        first = days_of(label_of(days_of(since)[0], kind))[0] if since else date.min
        last = days_of(label_of(days_of(until)[1], kind))[1] if until else date.max
        return cls.of([(first, last)])

    def within(self, other: "Window") -> Self:
        return self.of((max(a, c), min(b, d)) for a, b in self.ranges for c, d in other.ranges)

    def without(self, first: date, last: date) -> Self:
        if first > last:
            return self
        before = ((start, min(end, shifted(first, -1))) for start, end in self.ranges)
        after = ((max(start, shifted(last, 1)), end) for start, end in self.ranges)
        return self.of([*before, *after])

    @property
    def is_everything(self) -> bool:
        return self == Window()

    def holds(self, label: str) -> bool:
        """Whether the period starts in the window. Every window holds `all` and `undated`."""
        if label in (ALL, UNDATED):
            return True
        start = days_of(label)[0]
        return any(first <= start <= last for first, last in self.ranges)


def span(periods: list[str]) -> str:
    """The first and the last of periods in order."""
    return " to ".join(dict.fromkeys(periods[:1] + periods[-1:]))


def periods_in_words(periods: list[str]) -> str:
    """Periods in order, named one by one when they are few."""
    if len(periods) > 3:
        return f"{len(periods)} periods from {periods[0]} to {periods[-1]}"
    return " and ".join([", ".join(periods[:-1]), periods[-1]] if len(periods) > 1 else periods)
