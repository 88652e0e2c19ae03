"""The user's rows, checked and given the few plain columns that training and splitting need."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, TypeVar

import pandas as pd
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from scoretally.errors import InputError
from scoretally.periods import EPOCH, Window
from scoretally.selection.scoring import elements
from scoretally.selection.settings import Selecting, Training
from scoretally.settings import salvage
from scoretally.sources import values
from scoretally.sources.columns import Columns, Field, matching, quoted
from scoretally.sources.opening import open_rows, with_source
from scoretally.sources.rows import Rows
from scoretally.sources.transfer import to_pandas

# Beside the user's own columns, which a pipeline may read.
LABEL, WEIGHT, AMOUNT, ENTITY, TRUTH, INPUT = (
    f"scoretally_{name}" for name in ("label", "weight", "amount", "entity", "truth", "input")
)
SLOT = "scoretally_slot"  # a row's fold as text or, in a time split, its day as a number
UNIT = "scoretally_unit"  # a hash of what is resampled
FEATURES = "features"

_IS_BAD, _LABEL_ID, _IS_SETTLED = "scoretally_is_bad", "scoretally_label_id", "scoretally_is_settled"
_MOST_SLOTS = 100_000

Kind = TypeVar("Kind", bound=Selecting)


def opened(kind: type[Kind], source: Any, spark: SparkSession | None, given: Mapping[str, Any]) -> tuple[Kind, Columns]:
    """The settings, and the source's columns, whose `problems` start with those of the settings."""
    settings, problems = salvage(kind, with_source(given, source))
    columns = open_rows(source, spark, settings, settings.named_columns(), problems)
    columns.problems += problems
    return settings, columns


def stacked(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda left, right: left.union(right), frames)


def truth_columns(columns: Columns, truth: str | None, inputs: list[str]) -> dict[str, Column]:
    """What tells noise from bias: TRUTH or INPUT, or neither."""
    if found := columns.find("truth", truth):
        chance = values.number(columns, found)
        remedy = "It must hold each row's true probability of being positive."
        columns.check(found, ~chance.between(0, 1).eqNullSafe(True), "a value missing or outside [0, 1]", remedy)
        return {TRUTH: chance}
    parts = [found.column.alias(f"part{index}") for index, found in enumerate(columns.find_all("inputs", inputs))]
    return {INPUT: F.struct(*parts)} if parts else {}


def check_aggregates() -> list[Column]:
    """Aggregates over rows with the `label_columns`, for `refuse_bad_rows`."""
    negative_id = F.when(F.col(LABEL) == 0, F.col(_LABEL_ID))
    return [F.count_if(_IS_BAD).alias("bad"), F.min(negative_id).alias("low_id"), F.max(negative_id).alias("high_id")]


def label_columns() -> list[Column]:
    """LABEL, and what `check_aggregates` reads, from the columns of `Rows.within`."""
    label = F.col("positive").cast("double").alias(LABEL)
    return [label, F.col("is_bad").alias(_IS_BAD), F.col("label_id").alias(_LABEL_ID)]


def refuse_bad_rows(found: pd.DataFrame, rows: Rows) -> None:
    rows.refuse_failures(Window(), found.bad.any(), is_binary=not found.low_id.min() < found.high_id.max())


def _feature_values(columns: Columns, found: Field) -> Column:
    if isinstance(found.type, VectorUDT):
        numbers = elements(found.column)
    elif isinstance(found.type, T.ArrayType) and isinstance(found.type.elementType, T.NumericType):
        numbers = found.column.cast("array<double>")
    elif isinstance(found.type, T.BooleanType):
        numbers = F.array(found.column.cast("double"))
    else:
        numbers = F.array(values.number(columns, found, "a number, a boolean, or a vector or array of numbers"))
    is_finite = F.forall(numbers, lambda number: F.abs(number) < float("inf"))  # NaN is above infinity
    remedy = "Fill those in, leave them out with `where`, or give a pipeline that imputes in place of `features`."
    columns.check(found, ~is_finite.eqNullSafe(True), "a missing or infinite value", remedy)
    return F.transform(numbers, lambda number: F.coalesce(number, F.lit(0.0)))  # or the vector fails before the check


def _features(columns: Columns, names: list[str]) -> dict[str, Column]:
    found = columns.find_all("features", names)
    if len(found) == 1 and isinstance(found[0].type, VectorUDT):
        columns.check(found[0], found[0].column.isNull(), "no value", "Leave those rows out with `where`.")
        return {FEATURES: found[0].column}  # as it is: it may be sparse, or say which elements are categories
    return {FEATURES: array_to_vector(F.concat(*(_feature_values(columns, one) for one in found)))} if found else {}


def _unit(columns: Columns, s: Training) -> dict[str, Column]:
    found = columns.find_all(*s.resampled_by) if s.resampled_by else []
    for key in found if s.split_kind in ("time", "column") else []:  # a hashed split checks its own keys
        columns.check(key, key.column.isNull(), "no value", "Samples are drawn by it; fill it in, or use `where`.")
    keys = [values.key(columns, key).cast("string") for key in found]
    return {UNIT: F.xxhash64(F.lit(s.salt), *keys)} if keys else {}


def only_time_column(columns: Columns) -> str | None:
    """The time column of a time split that names none: the table's only date or timestamp."""
    kinds = T.DateType | T.TimestampType | T.TimestampNTZType
    times = [field.name for field in columns.frame.schema.fields if isinstance(field.dataType, kinds)]
    if len(times) != 1:
        columns.problems.append(
            f"split: time needs time, one of {', '.join(times)}" if times else "split: time needs time"
        )
    return times[0] if len(times) == 1 else None


class Table:
    """Looks every column up at once, adding to the columns' `problems`. Nothing is scanned until `settled`."""

    def __init__(self, columns: Columns, s: Training) -> None:
        self._columns, self._settings = columns, s
        is_by_time, is_settling = s.split_kind == "time", bool(s.time and (s.as_of or s.settling_days is not None))
        reading = s.for_reading(
            key=s.row_key,
            entity=None if s.split_kind == "key" else s.entity,
            time=s.time if is_by_time or is_settling else None,
            period="day",
            folds=None if is_by_time or s.folds == 1 else s.folds,
        )
        self.rows = Rows(columns, reading, s.as_of or s.today())
        self._last_settled = (self.rows.as_of - EPOCH).days - (s.settling_days or 0) if is_settling else None
        self.warnings: list[str] = []
        for setting in ("time", "entity"):
            columns.find(setting, getattr(s, setting))
        columns.find_all("keep", getattr(s, "keep", []))
        truth = truth_columns(columns, getattr(s, "truth", None), getattr(s, "inputs", []))
        self._added = _features(columns, s.features) | _unit(columns, s) | truth

    @property
    def decimal(self) -> str:
        return self._columns.decimal

    def top_level(self, names: list[str]) -> list[str]:
        """The table's own names of the columns that are, or hold, these."""
        return list(dict.fromkeys(path[0] for name in names for path, _ in matching(self._columns.frame.schema, name)))

    def frame(self, wanted: list[str] | None) -> DataFrame:
        """The user's columns, or only those `wanted`, and this module's."""
        s = self._settings
        own = self._columns.frame.columns if wanted is None else self.top_level(wanted)
        own = [name for name in own if name.casefold() not in self._added]
        # Packed, because the readers' own names, such as `weight`, may be the user's too.
        packed = F.struct(*map(quoted, own), *(column.alias(name) for name, column in self._added.items()))
        read = self.rows.within(Window(), packed=packed)
        if s.split_kind == "time":
            slot = F.unix_date("day")
        else:
            slot = F.col("level0") if s.split_kind == "column" else F.col("fold").cast("string")
        is_settled = F.lit(True)
        if self._last_settled is not None:
            is_settled = (F.unix_date("day") <= self._last_settled).eqNullSafe(True)
        renamed = {"weight": WEIGHT, "amount": AMOUNT, "entity": ENTITY}
        optional = [F.col(name).alias(new) for name, new in renamed.items() if name in read.columns]
        return read.select("packed.*", slot.alias(SLOT), is_settled.alias(_IS_SETTLED), *label_columns(), *optional)

    def settled(self, frame: DataFrame) -> tuple[DataFrame, pd.DataFrame]:
        """Check every row. Gives those whose labels have settled, and their `rows` and `positives` in each `slot`."""
        late = self.rows.late_labels
        if late:
            late.check_reports()
        counts = frame.groupBy(F.col(SLOT).alias("slot"), _IS_SETTLED).agg(*class_aggregates(), *check_aggregates())
        found = to_pandas(counts.limit(_MOST_SLOTS))
        refuse_bad_rows(found, self.rows)
        if late and not found.positives.any():
            late.check_some_key_matches()
        if not found.rows.any():
            raise InputError("there is no usable row: the source is empty, or no row has a label")
        if len(found) == _MOST_SLOTS:
            raise InputError(f"the rows fall in {_MOST_SLOTS:,} folds or days, or more; check `folds` and `time`")
        by_slot = found.loc[found[_IS_SETTLED], ["slot", "rows", "positives"]]
        if self._last_settled is None:
            return frame, by_slot
        why = f"by {self.rows.as_of}, with {self._settings.settling_days or 0} days for labels to arrive"
        if not by_slot.rows.any():
            raise InputError(f"no row's label has settled {why}. Check maturity_days and as_of.")
        if left_out := found.rows.sum() - by_slot.rows.sum():
            self.warnings.append(f"{left_out:,} rows are left out: their labels had not settled {why}.")
        return frame.filter(F.col(_IS_SETTLED)), by_slot


def class_aggregates() -> list[Column]:
    return [F.count(LABEL).alias("rows"), F.count_if(F.col(LABEL) == 1).alias("positives")]
