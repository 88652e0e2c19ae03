"""Reading time columns into days and periods, whatever the session's time zone."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import reduce
from operator import and_, or_
from zoneinfo import ZoneInfo

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from scoretally.periods import EPOCH, PeriodKind, Window, shifted
from scoretally.sources.columns import Columns, Field, session_setting
from scoretally.sources.values import TEXT, is_missing, number, trimmed, try_cast
from scoretally.tuning import period_start, tested_once, utc_day

_DAY = 86_400_000_000  # microseconds
_WIDEST_OFFSET = _DAY * 2 // 3  # no zone has been 16 hours from UTC
_EPOCH_UNITS = {"epoch_seconds": 1e6, "epoch_millis": 1e3, "epoch_micros": 1.0, "epoch_nanos": 1e-3}
_FIRST_DAY, _LAST_DAY = ((day - EPOCH).days for day in (date.min, date.max))
_MOST_RANGES = 16
_TYPED = (T.TimestampType, T.TimestampNTZType, T.DateType)

# The spellings that nearly all tables use, which Spark reads as they stand.
_ISO_DAY, _ISO_CLOCK = r"^\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d:\d\d(?:\.\d+)?"
_ISO_PLAIN, _ISO_ZONED = rf"{_ISO_DAY}(?:{_ISO_CLOCK})?\z", rf"{_ISO_DAY}{_ISO_CLOCK}(?:Z|[+-]\d\d:\d\d)\z"
_CLOCK = r"[T ]\s*\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_ZONED = rf"^\d{{4}}-\d\d?-\d\d?{_CLOCK}\s*(?:Z|UTC|GMT|[+-]\d\d?(?::?\d\d)?|[A-Za-z]+/[\w/+-]+)$"
_TAIL = rf"(?:{_CLOCK}(?: ?[AaPp][Mm])?)?$"
_MONTH = r"^([12]\d{3})(?:-(\d\d?)|(\d\d))$"
# Only spellings whose order of day and month is certain, each with its rewriting as an ISO date.
_DATES = {
    rf"^(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TAIL}": "$1-$2-$3",
    r"^([12]\d{3})(\d\d)(\d\d)(?:\.0+)?$": "$1-$2-$3",
    rf"^(\d\d?)\.(\d\d?)\.(\d{{4}}){_TAIL}": "$3-$2-$1",
    _MONTH: "$1-$2$3-01",
}


def nanos_to_micros(nanos: Column) -> Column:
    """Rounded down, in whole numbers: nanoseconds have too many digits for a DOUBLE."""
    return F.call_function("div", nanos - F.pmod(nanos, F.lit(1000)), F.lit(1000))


def _local_day(instant: Column, zone: str) -> Column:
    return utc_day(F.unix_micros(instant if zone == "UTC" else F.from_utc_timestamp(instant, zone)))


@dataclass(frozen=True)
class TimeColumn:
    """A time column, read. It has either instants or days, which are null where a row has no time."""

    found: Field
    zone: str
    micros: Column | None = None
    plain_day: Column | None = None
    is_month: Column | None = None  # the value names a whole month, and `plain_day` is its first

    def start(self, kind: PeriodKind) -> Column:
        """The first day of each row's period."""
        if self.micros is None:
            assert self.plain_day is not None
            return period_start(self.plain_day, kind)
        exact = period_start(_local_day(F.timestamp_micros(self.micros), self.zone), kind)
        if self.zone == "UTC" or kind == "day":
            return exact
        # Zone rules are slow to apply, and only matter within hours of a period's edge.
        early, late = (period_start(utc_day(self.micros + sign * _WIDEST_OFFSET), kind) for sign in (-1, 1))
        return F.when(early == late, early).otherwise(exact)

    def sort_key(self, pattern: str | None) -> Column:
        """A value that rises with the time, within a day too, and is null where there is none."""
        day, instant = self.start("day"), self.found.column if self.micros is None else self.micros
        if self.micros is None and isinstance(self.found.type, TEXT):
            instant = F.try_to_timestamp(trimmed(instant), F.lit(pattern) if pattern else None)
        return F.when(day.isNotNull(), F.struct(day.alias("day"), instant.alias("instant")))

    def _midnight(self, day: date) -> Column:
        if isinstance(self.found.type, T.TimestampType):
            midnight = datetime.combine(day, time(), ZoneInfo(self.zone)) - datetime.combine(EPOCH, time(), UTC)
            return F.timestamp_seconds(F.lit(int(midnight.total_seconds())))
        return F.lit(day.isoformat()).cast(self.found.type if isinstance(self.found.type, _TYPED) else "date")

    def _keeps(self, moment: Column, window: Window, slack: int) -> Column:
        kept, ranges = [moment.isNull()], window.ranges
        for first, last in ranges if len(ranges) <= _MOST_RANGES else [(ranges[0][0], ranges[-1][1])]:
            first, after = shifted(first, -slack), shifted(last, slack + 1)
            ends = [F.lit(True)]
            if first > date.min:
                is_on = moment >= self._midnight(first)
                if self.is_month is not None:
                    is_on |= (moment >= self._midnight(first.replace(day=1))) & self.is_month
                ends.append(is_on)
            if after < date.max:
                ends.append(moment < self._midnight(after))
            kept.append(reduce(and_, ends))
        return reduce(or_, kept)

    def within(self, window: Window, slack: int = 0) -> Column:
        """A filter that keeps at least the window's rows, and those with no readable time. Spark skips files by it."""
        if isinstance(self.found.type, _TYPED):
            return self._keeps(self.found.column, window, slack)
        return tested_once(self.start("day"), lambda day: self._keeps(day, window, slack))


def _as_text(found: Field) -> Column:
    """A DOUBLE 20260105.0 as its digits, where Spark would write 2.0260105E7."""
    value = found.column
    if not isinstance(found.type, T.DoubleType):
        return value.cast("string")
    is_whole = (F.abs(value) < 1e15) & (value % 1 == 0)
    return F.when(is_whole, value.cast("long").cast("string")).otherwise(value.cast("string"))


def _from_text(found: Field, zone: str) -> TimeColumn:
    raw = _as_text(found)
    text = trimmed(raw)
    # Spark reads a zone only after seconds, and an offset such as +0100 only with its colon.
    with_seconds = F.regexp_replace(text, r"([T ]\d\d?:\d\d)([^:]|$)", "$1:00$2")
    zoned = F.when(raw.rlike(_ISO_ZONED), raw).when(
        (F.length(raw) > 16) & text.rlike(_ZONED), F.regexp_replace(with_seconds, r"\s*([+-]\d\d)(\d\d)$", "$1:$2")
    )
    respelled = F.coalesce(*(F.when(text.rlike(way), F.regexp_replace(text, way, iso)) for way, iso in _DATES.items()))
    day = F.coalesce(
        try_cast(F.when(raw.rlike(_ISO_PLAIN), F.substring(raw, 1, 10)), "date"),
        _local_day(try_cast(zoned, "timestamp_ltz"), zone),
        try_cast(respelled, "date"),
    )
    return TimeColumn(found, zone, plain_day=day, is_month=(F.length(text) < 8) & text.rlike(_MONTH))


def _parsed(columns: Columns, text: Column, pattern: str, is_zoned: bool) -> Column:
    """As `try_to_timestamp` reads it by default. Two settings of a session change that, but not the CSV parser."""
    settings = ("spark.sql.timestampType", "spark.sql.legacy.timeParserPolicy")
    if not {"TIMESTAMP_NTZ", "LEGACY"} & {session_setting(columns.frame.sparkSession, one).upper() for one in settings}:
        return F.try_to_timestamp(text, F.lit(pattern))

    def by_csv(text: Column, kind: str, pattern: str) -> Column:
        options = {"sep": "\x01", "timestampFormat": pattern, "timestampNTZFormat": pattern}
        return F.from_csv(text, f"at {kind}", options | {"enableDateTimeParsingFallback": "false"})["at"]

    if not is_zoned:
        return by_csv(text, "timestamp_ntz", pattern)
    # The legacy parser would roll 31 February over into March, so the strict one must agree to what precedes the zone.
    clock = F.regexp_replace(text, r"\s*(Z|[+-]\d\d(:?\d\d)?|[A-Z][\w/]{2,})$", "")
    is_real = by_csv(clock, "timestamp_ntz", re.sub(r"\s*[XxZzVO]+$", "", pattern)).isNotNull()
    return F.when(is_real, by_csv(text, "timestamp_ltz", pattern))


def _from_pattern(columns: Columns, found: Field, zone: str, pattern: str) -> TimeColumn:
    letters = re.sub(r"'[^']*'", "", pattern)
    is_zoned, has_short_year = (bool(re.search(one, letters)) for one in ("[XxZzVO]", "(?<!y)yy(?!y)"))
    parsed = _parsed(columns, trimmed(_as_text(found)), pattern, is_zoned)
    if is_zoned and not has_short_year:
        return TimeColumn(found, zone, micros=F.unix_micros(parsed))
    # A zoneless time is parsed and turned into a date in the same zone, whichever the session's is.
    day = _local_day(parsed, zone) if is_zoned else parsed.cast("date")
    if has_short_year:  # Spark puts them all after 2000; POSIX has 69 to 99 before it
        day = F.add_months(day, F.when(F.year(day) >= 2069, -1200).otherwise(0))
    return TimeColumn(found, zone, plain_day=day, is_month=F.lit(not re.search("[dD]", letters)))


def _from_epoch(columns: Columns, found: Field, zone: str, unit: str) -> TimeColumn:
    if unit == "epoch_nanos" and isinstance(found.type, T.LongType):
        micros = nanos_to_micros(found.column)
    else:
        micros = number(columns, found) * _EPOCH_UNITS[unit]
    # Read in too small a unit, every time falls in the first weeks of 1970.
    is_plausible = (F.abs(micros) > 90.0 * _DAY) & micros.between(float(_FIRST_DAY * _DAY), float(_LAST_DAY * _DAY))
    return TimeColumn(found, zone, micros=F.when(is_plausible, F.floor(micros)))


def read_time(columns: Columns, found: Field, zone: str, pattern: str | None, checked: bool = True) -> TimeColumn:
    if isinstance(found.type, T.TimestampType):
        return TimeColumn(found, zone, micros=F.unix_micros(found.column))
    if isinstance(found.type, T.TimestampNTZType | T.DateType | T.NullType):
        return TimeColumn(found, zone, plain_day=found.column.cast("date"))
    if not isinstance(found.type, (T.NumericType, *TEXT)):
        placeholder = columns.wrong_type(found, "a date, a timestamp, text or a number")
        return TimeColumn(found, zone, plain_day=placeholder.cast("date"))

    if pattern in _EPOCH_UNITS:
        moments = _from_epoch(columns, found, zone, pattern)
        remedy = f"Check the unit: time_format is one of {', '.join(_EPOCH_UNITS)}."
    elif pattern:
        moments = _from_pattern(columns, found, zone, pattern)
        remedy = f"It does not fit time_format: {pattern}."
    else:
        moments = _from_text(found, zone)
        remedy = (
            "Say how it is written with time_format, such as dd/MM/yyyy, 'MM/dd/yyyy HH:mm', "
            "epoch_seconds or epoch_millis."
        )
    if checked:
        unreadable = moments.start("day").isNull() & ~is_missing(found.column.cast("string"))
        columns.check(found, unreadable, "an ambiguous or unreadable time", remedy)
    return moments
