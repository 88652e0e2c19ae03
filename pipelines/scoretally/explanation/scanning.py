"""Spark's part: count all the rows, and bring those that could be errors to the driver."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from scoretally.errors import InputError
from scoretally.explanation.cases import Cases, features_of
from scoretally.explanation.columns import MOST_LEVELS, Searched, check_levels
from scoretally.explanation.comparison import Comparison, as_known_on
from scoretally.periods import EPOCH, Window
from scoretally.sources.rows import SOURCE_CHANGED, Rows
from scoretally.sources.transfer import to_pandas
from scoretally.tally.grid import as_compared

# The search takes a sample of any more than these, in the period and again in its baseline.
MOST_ERRORS, MOST_RIGHT = 250_000, 100_000


def _bits(tests: Sequence[Column]) -> Column:
    return reduce(add, (F.when(test, 1 << at).otherwise(0) for at, test in enumerate(tests)), F.lit(0).cast("long"))


class Scan:
    """Cases are the positives for `recall`, and the negatives for `fpr`."""

    def __init__(self, rows: Rows, comparison: Comparison, model: str, threshold: float, metric: str) -> None:
        self._rows, self._spans, self._of_positives = rows, comparison.spans, metric == "recall"
        self._window = Window.of((span.first, span.last) for span in self._spans)
        s = rows.settings
        index, sign = s.model_names.index(model), s.sign_of(model)
        self._score = F.col(f"score{index}")
        self._is_flagged = self._score * sign >= sign * as_compared(threshold, rows.float32[index])

    def _spanned(self, extra: dict[str, Column]) -> DataFrame:
        """The rows, each with the position of its `span`. Spans whose labels are of one day share a pass."""
        if not self._rows.settings.time:
            return self._rows.within(Window(), **extra).withColumn("span", F.lit(0))
        frames: list[DataFrame] = []
        for labels_until in dict.fromkeys(span.labels_until for span in self._spans):
            spans = {at: span for at, span in enumerate(self._spans) if span.labels_until == labels_until}
            position = F.coalesce(
                *(
                    F.when(F.unix_date("day").between((span.first - EPOCH).days, (span.last - EPOCH).days), at)
                    for at, span in spans.items()
                )
            )
            window = Window.of((span.first, span.last) for span in spans.values())
            if window.ranges or not frames:
                frames.append(
                    as_known_on(self._rows, labels_until).within(window, **extra).withColumn("span", position)
                )
        return reduce(lambda one, other: one.unionByName(other), frames)

    def _frame(self, **extra: Column) -> DataFrame:
        frame = self._spanned(extra)
        is_scored = self._score.isNotNull()
        defaults = {"weight": F.lit(1.0), "amount": F.lit(0.0)}
        return frame.withColumns(
            {
                "is_scored": is_scored,
                "is_case": is_scored & F.col("positive").eqNullSafe(self._of_positives),
                "is_error": self._is_flagged.eqNullSafe(not self._of_positives),
                **{name: value for name, value in defaults.items() if name not in frame.columns},
            }
        )

    def counts(self, conditions: Sequence[str] = ()) -> pd.DataFrame:
        """Sums over all the rows, by span, by outcome, and by the conditions that they meet, as the bits of `met`."""
        frame = self._frame(met=_bits([F.expr(sql) for sql in conditions]))
        negative_id = F.when(~F.col("positive"), F.col("label_id"))
        keys = {
            "span": F.coalesce("span", F.lit(-1)),
            "is_labelled": F.isnotnull("positive"),
            "positive": F.col("positive").eqNullSafe(True),
            "is_bad": F.col("is_bad").eqNullSafe(True),
            **{name: F.col(name) for name in ("is_scored", "is_case", "is_error", "met")},
        }
        found = to_pandas(
            frame.groupBy(*(key.alias(name) for name, key in keys.items())).agg(
                F.count(F.lit(1)).alias("rows"),
                F.sum("weight").alias("weight"),
                F.sum(F.col("weight") * F.col("amount")).alias("money"),
                F.min(self._score).alias("low"),
                F.max(self._score).alias("high"),
                F.min(negative_id).alias("first_id"),
                F.max(negative_id).alias("last_id"),
            )
        )
        self._rows.refuse_failures(self._window, found.is_bad.any(), not found.first_id.min() < found.last_id.max())
        return found[found.span >= 0]

    def cases(self, searched: list[Searched], counts: pd.DataFrame) -> tuple[Cases, dict[str, str]]:
        """With each column's name in SQL."""
        values = {f"by{at}": column.value for at, column in enumerate(searched)}
        frame = self._frame(nans=_bits([column.is_nan for column in searched]), **values)
        frame = frame.filter(F.col("is_case") & F.isnotnull("span") & (F.col("weight") > 0))
        is_now, stands_for, cases = F.col("span") == 0, F.lit(1.0), counts[counts.is_case]
        for (now, error), rows in cases.groupby([cases.span == 0, "is_error"]).rows.sum().items():
            if rows > (most := MOST_ERRORS if error else MOST_RIGHT):
                is_in_group = (is_now == bool(now)) & (F.col("is_error") == bool(error))
                stands_for = F.when(is_in_group, float(rows / most)).otherwise(stands_for)
        frame = frame.withColumn("stands_for", stands_for).filter(F.rand(0) * F.col("stands_for") < 1)
        owners = [F.when(F.isnotnull(name), F.xxhash64(name)) for name in ("entity", "key") if name in frame.columns]
        chosen = frame.select(
            *values,
            *("is_error", "weight", "stands_for", "amount", "nans"),
            is_now.alias("is_now"),
            F.coalesce(*owners, F.lit(0).cast("long")).alias("owner"),
            F.xxhash64(self._score, "span", "weight", "amount", *values).alias("order"),
        )
        try:
            found = to_pandas(chosen)
        except pa.ArrowException as error:
            raise InputError("explain_by: a column has text that is not UTF-8; name the source's encoding") from error
        if not found.is_now.any():
            raise InputError(SOURCE_CHANGED)
        return _as_cases(found.sort_values(["owner", "order"], ignore_index=True), searched)


def _as_cases(found: pd.DataFrame, searched: list[Searched]) -> tuple[Cases, dict[str, str]]:
    columns = {column: found[f"by{at}"] for at, column in enumerate(searched)}
    check_levels({column.name: set(values.dropna().unique()) for column, values in columns.items() if column.is_text})
    features = [each for column, values in columns.items() for each in features_of(column.name, values, MOST_LEVELS)]
    owner = found.owner.to_numpy()
    entity = np.cumsum((owner != np.roll(owner, 1)) | (owner == 0))  # a row with no owner is an entity of its own
    is_now, is_error, weight, stands_for, amount = (
        found[name].to_numpy() for name in ("is_now", "is_error", "weight", "stands_for", "amount")
    )
    nans = int(np.bitwise_or.reduce(found.nans.to_numpy()))
    operands = {column.name: column.operand(bool(nans >> at & 1)) for at, column in enumerate(searched)}
    return Cases(is_now, is_error, weight * stands_for, stands_for, amount, entity, features), operands
