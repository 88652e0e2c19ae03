"""Late labels, from a table of confirmed frauds or from one that holds both classes."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce
from operator import and_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from scoretally.errors import InputError, listed, refuse
from scoretally.periods import EPOCH
from scoretally.settings import Settings
from scoretally.settings.source import Labels
from scoretally.sources import values
from scoretally.sources.columns import Columns, Field, failed_checks, matching, quoted
from scoretally.sources.keys import check_digits, comparable
from scoretally.sources.opening import open_source
from scoretally.sources.times import read_time

_FRAUD = "scoretally fraud"  # prefix of the joined columns, which must not shadow the user's
_LABEL_NAME = re.compile(r"(?i)(is|tx)?[_ ]?(fraud(ulent)?|label|y|target|class|outcome)([_ ]?(flag|label|ind))?")
_NEGATIVE = r"(?i)^\s*(0(\.0+)?|-1|false|no?|genuine|legit(imate)?|no[nt][-_ ]?fraud)\s*$"
_NEARLY_ALL = 0.9


def describe_classes(labelled: DataFrame, label: Field, positive: str | None) -> str:
    found = sorted(
        row[0] for row in labelled.select(label.column.cast("string").alias("label")).dropna().distinct().take(6)
    )
    named = repr(positive) if positive else "1"
    return f"{label} has more than one value besides the positive, {named}: it holds {listed(map(repr, found), 5)}."


@dataclass(frozen=True)
class _Verdicts:
    """What each report of a table with both classes says."""

    label: Field
    named_positive: str | None
    positive: Column
    label_id: Column


@dataclass(frozen=True)
class LateLabels:
    setting: str  # frauds or labels
    rows: Columns
    reports: Columns
    keys: list[tuple[Field, Field]]  # each key column in the rows, and in the reports
    is_known: Column  # a report that had been made by as_of
    day: Column  # of a report
    moment: Column  # orders the reports
    verdicts: _Verdicts | None
    listed_type: Column | None  # the kind of fraud, where this table holds it

    @classmethod
    def open(cls, rows: Columns, settings: Settings, as_of: date) -> "LateLabels":
        spec, setting = settings.label_table, "frauds" if settings.frauds else "labels"
        assert spec is not None
        theirs = spec.key or settings.key
        wanted = [*theirs, spec.reported_at, getattr(spec, "label", None)]
        reports = open_source(rows.frame.sparkSession, spec.source, list(filter(None, wanted)), setting)
        reports.problems = rows.problems
        found_keys = rows.find_all("key", settings.row_key), reports.find_all(f"{setting}.key", theirs)
        keys = list(zip(*found_keys, strict=False))
        for key, their_key in keys:
            rows.check(key, key.column.isNull(), "no key", "Such a row cannot be labelled; use `where` to drop it.")
            check_digits(reports, their_key)
        is_known, day, moment = F.lit(True), F.lit(None).cast("date"), F.lit(0)
        if reported := reports.find(f"{setting}.reported_at", spec.reported_at):
            time = read_time(reports, reported, settings.timezone, spec.time_format)
            day, moment = time.start("day"), time.sort_key(spec.time_format)
            is_known = day.isNull() | (day <= F.lit(as_of.isoformat()).cast("date"))
        verdicts = None
        if isinstance(spec, Labels) and (label := reports.find("labels.label", spec.label)):
            verdicts = _Verdicts(label, spec.positive, *values.label(reports, label, spec.positive))
            is_known &= verdicts.positive.isNotNull()
        listed_type = None
        if settings.fraud_type and not matching(rows.frame.schema, settings.fraud_type):
            found = reports.find("fraud_type", settings.fraud_type)
            listed_type = values.level(reports, found) if found else F.lit(None)
        return cls(setting, rows, reports, keys, is_known, day, moment, verdicts, listed_type)

    def _facts(self) -> dict[str, Column]:
        """What all the reports of one key come to."""
        facts, is_fraud = {}, F.lit(True)
        if self.verdicts:
            is_fraud = self.verdicts.positive
            # The latest report wins, and of two at the same moment the one that says fraud.
            report = F.struct(self.moment.alias("at"), is_fraud.alias("positive"), self.verdicts.label_id.alias("id"))
            facts = {"positive": F.max(report)["positive"], "label_id": F.max(report)["id"]}
        if self.listed_type is not None:
            facts["type"] = F.min(F.when(is_fraud, self.listed_type))
        return facts | {"day": F.min(F.when(is_fraud, self.day))}

    def _listed(self, reports: DataFrame) -> tuple[DataFrame, Column]:
        """Each reported key once, and the condition that joins it to the rows."""
        names = [f"{_FRAUD} {index}" for index in range(len(self.keys))]
        pairs = list(zip(self.keys, names, strict=True))
        by_key = reports.groupBy(*(comparable(theirs, ours).alias(name) for (ours, theirs), name in pairs))
        once = by_key.agg(*(fact.alias(f"{_FRAUD} {name}") for name, fact in self._facts().items()))
        matches = (comparable(ours, theirs) == F.col(name) for (ours, theirs), name in pairs)
        return once, reduce(and_, matches)

    @property
    def is_positive(self) -> Column:
        """Null for a row that a table with both classes lacks."""
        return F.col(f"{_FRAUD} positive") if self.verdicts else F.col(f"{_FRAUD} 0").isNotNull()

    @property
    def label_id(self) -> Column:
        return F.coalesce(F.col(f"{_FRAUD} label_id"), F.lit(0)) if self.verdicts else F.lit(0)

    @property
    def reported(self) -> Column:
        """The day on which a positive row was first reported as one."""
        return F.when(self.is_positive, F.col(f"{_FRAUD} day"))

    @property
    def fraud_type(self) -> Column | None:
        return None if self.listed_type is None else F.when(self.is_positive, F.col(f"{_FRAUD} type"))

    def report_days(self) -> list[date]:
        """The days up to as_of on which anything was reported, in order."""
        days = self.reports.frame.filter(self.is_known).select(F.unix_date(self.day).alias("day")).dropna().distinct()
        return sorted(EPOCH + timedelta(day) for (day,) in days.collect() if day > 0)

    def joined(self, frame: DataFrame) -> DataFrame:
        """`frame`, with the columns that `is_positive` and the like read."""
        return frame.join(*self._listed(self.reports.frame.filter(self.is_known)), "left")

    def describe_labels(self) -> str:
        assert self.verdicts is not None
        known = self.reports.frame.filter(self.is_known)
        classes = describe_classes(known, self.verdicts.label, self.verdicts.named_positive)
        return f"{classes} Check labels.positive, or leave out the reports that have no outcome with `sql`."

    def check_reports(self) -> None:
        refuse(failed_checks(self.reports.frame, self.reports.checks))
        if self.setting == "frauds" and (label := self._label_column()):
            raise InputError(
                f"frauds: every row of this table would count as a fraud, but {label!r} looks like a label with both "
                f"classes. Give the table as `labels`, with label: {label}. If all its rows are frauds, select "
                "only their keys and dates with `sql`."
            )

    def _label_column(self) -> str | None:
        """A column that shows a table of frauds to hold genuine rows too, by its name or by how much is listed."""
        frame, keys = self.reports.frame, {key.name.casefold() for _, key in self.keys}
        plain = (T.NumericType, T.BooleanType, *values.TEXT)
        names = [
            one.name for one in frame.schema if isinstance(one.dataType, plain) and one.name.casefold() not in keys
        ]
        if not names:
            return None
        negatives = (F.bool_or(F.col(quoted(name)).cast("string").rlike(_NEGATIVE)) for name in names)
        count, *has_negatives = frame.agg(F.count("*"), *negatives).collect()[0]
        suspects = [name for name, is_suspect in zip(names, has_negatives, strict=True) if is_suspect]
        if not suspects or any(map(_LABEL_NAME.fullmatch, suspects)):
            return next(filter(_LABEL_NAME.fullmatch, suspects), None)
        # Of any more rows than these, the table could not list nearly all.
        some = self.rows.frame.limit(2 * count)
        [(share,)] = some.join(*self._listed(frame), "left").agg(F.avg(self.is_positive.cast("int"))).collect()
        return suspects[0] if (share or 0) >= _NEARLY_ALL else None

    def check_some_key_matches(self) -> None:
        """For when no positive was found: refuse keys that never match, on any day."""
        if self.rows.frame.join(*self._listed(self.reports.frame), "left_semi").isEmpty():
            ours, theirs = self.keys[0]
            examples = [
                side.frame.select(key.column.cast("string").alias("key")).dropna().take(1)
                for side, key in ((self.reports, theirs), (self.rows, ours))
            ]
            if all(examples):
                raise InputError(
                    f"{self.setting}: no value of {theirs.name!r}, such as {examples[0][0][0]!r}, matches a value of "
                    f"{ours.name!r}, such as {examples[1][0][0]!r}. Check key and {self.setting}.key."
                )
