"""The user's table, read into the few plain columns that a scan needs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DateType

from scoretally.errors import refuse
from scoretally.periods import LAST_PLACEHOLDER, Window
from scoretally.settings import Settings
from scoretally.sources import values
from scoretally.sources.columns import Columns, Field, failed_checks
from scoretally.sources.conditions import type_mentioned_columns
from scoretally.sources.failures import scanning, sql_of
from scoretally.sources.frauds import LateLabels, describe_classes
from scoretally.sources.model_log import ModelLog
from scoretally.sources.partitions import partitions_to_read
from scoretally.sources.slicing import is_let_through, slicing_columns, weighing_columns
from scoretally.sources.times import read_time
from scoretally.sources.values import TEXT
from scoretally.sources.wanted import Wanted
from scoretally.tuning import on_executors

SOURCE_CHANGED = "the source changed while it was being read; run again"


def wanted_columns(s: Settings) -> Wanted:
    """Every column that the settings name, the champion's first."""
    named: list[object] = [*s.scores, s.label, s.time, s.partition, s.model_column, *s.row_key, s.entity, s.folds]
    named += [column for segment in s.segments for column in segment.column]
    named += [s.fraud_type, s.let_through.rate if s.let_through else None, *s.explain_by, s.weight, s.amount]
    return Wanted.only([name for name in named if isinstance(name, str)], s)


class Rows:
    """Reads every column up front. `problems` lists all that is wrong.

    The columns of `within()` are `score0`, `score1`, ..., `positive` (null when unlabelled), `label_id`,
    `is_bad` and, as the settings need them, `day`, `period` (its first day), `reported` (the day that
    the label came), `key`, and those of `slicing_columns` and `weighing_columns`.

    A log is read once to find its models, which `settings` then names. `stored_models` are those of the store
    that the run adds to, the champion first.
    """

    def __init__(self, columns: Columns, settings: Settings, as_of: date, stored_models: Sequence[str] = ()) -> None:
        self.settings, self.as_of = settings, as_of
        self._columns = columns
        columns.decimal, columns.is_decimal_given = settings.decimal or columns.decimal, bool(settings.decimal)
        self.problems, self.is_small = columns.problems, columns.is_small
        self._selected: dict[str, Column] = {}
        self._partitions_from: dict[date, Window] = {}
        if columns.is_text:
            with scanning(settings):
                type_mentioned_columns(columns, *sql_of(settings))
        self._where = columns.condition("where", settings.where)
        self.late_labels = LateLabels.open(columns, settings, as_of) if settings.label_table else None
        self._read_time()
        self._log = ModelLog(columns, settings, self.time) if settings.model_column else None
        self._scores = columns.find_all("scores", settings.scores if self._log else settings.scoring_models)
        if self._log and settings.key and not self.problems:
            with scanning(settings):
                self.settings = self._log.with_models(self._source(), stored_models)
        self._read_label()
        self._read_scores()
        self._read_days()
        fraud_type = self.late_labels.fraud_type if self.late_labels else None
        self._selected |= slicing_columns(columns, settings, fraud_type) | weighing_columns(columns, settings)

    @property
    def is_plain(self) -> bool:
        """Whether reading a row takes little code: no text to parse and no time zone to apply."""
        return self.settings.timezone == "UTC" and not any(isinstance(kind, TEXT) for kind in self._columns.types_found)

    def _read_label(self) -> None:
        self.label = self._columns.find("label", self.settings.label)
        late = self.late_labels
        positive, label_id = (late.is_positive, late.label_id) if late else (F.lit(None), F.lit(0))
        checks = self._columns.checks
        earlier = len(checks)
        if self.label:
            positive, label_id = values.label(self._columns, self.label, self.settings.positive)
            if self._log:
                label_id = self._log.shared(F.max, F.when(positive.isNotNull(), label_id))
                positive = self._log.agreed_label(positive)
        unknowable = self._columns.condition("unlabelled_where", self.settings.unlabelled_where)
        if unknowable is not None:  # whatever the label column says of such rows is beside the point
            is_knowable = ~unknowable.eqNullSafe(True) | is_let_through(self._columns, self.settings)
            positive = F.when(is_knowable, positive)
            checks[earlier:] = [replace(check, fails=is_knowable & check.fails) for check in checks[earlier:]]
        self._selected |= {"positive": positive, "label_id": label_id}
        if late and self.settings.has_report_dates:
            self._selected["reported"] = late.reported

    def _read_scores(self) -> None:
        s = self.settings
        if self._log:
            scores = [(model, found) for found in self._scores for model in s.scoring_models]
        else:
            scores = [(found.name, found) for found in self._scores]
        self.float32 = [values.is_float32(found) for _, found in scores]
        read: dict[tuple[str, str], Column] = {}  # a log's models share a column, which is checked once
        for index, (model, found) in enumerate(scores):
            kind = s.score_type_of(model)
            if (found.name, kind) not in read:
                read[found.name, kind] = values.score(self._columns, found, kind)
            value = F.when(self._log.model == model, read[found.name, kind]) if self._log else read[found.name, kind]
            self._selected[f"score{index}"] = self._log.shared(F.max, value) if self._log else value
            if kind == "probability":
                remedy = "Set score_type to log_odds or rank if these are not probabilities."
                self._columns.check(found, (value < 0) | (value > 1), "a probability outside [0, 1]", remedy)
        for index, (name, sql) in enumerate(self.settings.decisions.items(), start=len(scores)):
            if (is_flagged := self._columns.condition(f"decisions.{name}", sql)) is not None:
                self._selected[f"score{index}"] = F.when(is_flagged, 1.0).otherwise(0.0)
                self.float32.append(False)

    def _read_time(self) -> None:
        columns, s = self._columns, self.settings
        time, partition = columns.find("time", s.time), columns.find("partition", s.partition)
        self.time = read_time(columns, time, s.timezone, s.time_format) if time else None
        self._partition = read_time(columns, partition, s.timezone, None, checked=False) if partition else None
        if self.time and self.time.is_month is not None and (s.period in ("day", "week") or s.top_k):
            remedy = "Days, weeks and top_k need a column with the day."
            columns.check(self.time.found, self.time.is_month, "a month without a day", remedy)

    def _read_days(self) -> None:
        if self.time and self._log:
            # A key's time is that of its first row, since a challenger may score it much later. Those rows
            # can be in any file, so none is skipped.
            first_day = Field("time", self.time.found.name, self._log.shared(F.min, self.time.start("day")), DateType())
            self.time, self._partition = read_time(self._columns, first_day, self.settings.timezone, None), None
        if self.time:
            self._selected |= {"day": self.time.start("day"), "period": self.time.start(self.settings.period)}

    def _source(self) -> DataFrame:
        frame = on_executors(self._columns.frame)
        return frame if self._where is None else frame.filter(self._where)

    def _filtered(self, window: Window) -> DataFrame:
        frame = self._source()
        if self._log:
            frame = self._log.paired(frame, [*self._scores, *filter(None, [self.label])])
        if self.time and self.settings.label_table and self.settings.as_of:
            # On the night that as_of stands for, later rows did not exist.
            window = window.without(self.as_of + timedelta(1), self.settings.today() + timedelta(1))
        if not self.time or window.is_everything:
            return frame
        # A window also asks for rows with placeholder dates, which are no reason to read old partitions.
        since = next((first for first, last in window.ranges if last > LAST_PLACEHOLDER), date.min)
        if self._partition and since > date.min:
            if since not in self._partitions_from:
                self._partitions_from[since] = partitions_to_read(frame, self._partition, self.time, since)
            frame = frame.filter(self._partition.within(self._partitions_from[since]))
        return frame.filter(self.time.within(window))

    def _wide(self, window: Window) -> tuple[DataFrame, Column]:
        """The window's rows, one for all the models, and whether each fails a check."""
        frame = self._filtered(window)
        is_bad = reduce(or_, (check.fails for check in self._columns.checks), F.lit(False))
        return self._log.one_row_each(frame, is_bad) if self._log else (frame, is_bad)

    def keys(self, window: Window) -> DataFrame:
        """The `key` of every row of the source, repeats included, with its `day` and `period` if it has a time."""
        names = [name for name in ("key", "day", "period") if name in self._selected]
        return self._wide(window)[0].select(*(self._selected[name].alias(name) for name in names))

    def within(self, window: Window, **extra: Column) -> DataFrame:
        """The rows of at least the window's periods, and the undated ones."""
        frame, is_bad = self._wide(window)
        frame = self.late_labels.joined(frame) if self.late_labels else frame
        selected = self._selected | {"is_bad": is_bad} | extra
        return frame.select(*(column.alias(name) for name, column in selected.items()))

    def refuse_failures(self, window: Window, has_bad_rows: bool, is_binary: bool) -> None:
        """Act on what a scan of `is_bad` and `label_id` has found."""
        problems = self.describe_bad_rows(window) if has_bad_rows else []
        refuse(problems if is_binary else [*problems, self._describe_labels(window)])

    def describe_bad_rows(self, window: Window) -> list[str]:
        """For when a scan has met some."""
        return failed_checks(self._filtered(window), self._columns.checks) or [SOURCE_CHANGED]

    def _describe_labels(self, window: Window) -> str:
        """Why the label column is not binary, with its values."""
        if self.late_labels:
            return self.late_labels.describe_labels()
        assert self.label is not None
        labelled = self._filtered(window).filter(self._selected["positive"].isNotNull())
        remedy = "Check `positive`, or mark the rows that have no outcome with `unlabelled_where`."
        return f"{describe_classes(labelled, self.label, self.settings.positive)} {remedy}"
