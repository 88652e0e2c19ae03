"""The settings of an evaluation."""

from typing import Annotated

from pydantic import Field

from scoretally.periods import ALL, PeriodKind, days_of
from scoretally.settings.base import Conflicts, Spec
from scoretally.settings.custom import CustomMetric, MetricName
from scoretally.settings.fields import Counts, Name, Names, OneOrMany, OrColumn, Period, Text
from scoretally.settings.gate import Gate
from scoretally.settings.groups import Delivered, Measured, Stored
from scoretally.settings.late_labels import LateLabelled
from scoretally.settings.models import Modelled
from scoretally.settings.secrets import Sql
from scoretally.settings.segments import FOLD, FRAUD_TYPE, Segments


class LetThrough(Spec):
    where: Sql
    rate: OrColumn[Annotated[float, Field(gt=0, le=1)]]


class Settings(Delivered, Stored, Measured, Modelled, LateLabelled):
    period: PeriodKind = Field("month", description="day, week, month, quarter or year.")
    since: Period | None = Field(None, description="First period to compute.")
    until: Period | None = Field(None, description="Last period to compute.")
    last: int | None = Field(
        None, ge=1, le=10_000, description="Compute this many periods up to as_of, and stored immature ones."
    )
    partition: Name | None = Field(None, description="Date or month partition column, used to skip files.")
    folds: OrColumn[Annotated[int, Field(ge=2, le=100)]] | None = Field(
        None, description="Number of hashed folds, or a column that holds each row's fold."
    )
    segments: Segments = Field(
        [], description="Break results down by a column, [columns, crossed], {name, column, edges} or {name, sql}."
    )
    fraud_type: Name | None = Field(
        None, description="Column of the rows or of the fraud table with the kind of fraud."
    )
    let_through: LetThrough | None = Field(
        None, description="Would-be declines approved at random: {where: SQL test, rate: chance or column}."
    )
    custom_metrics: dict[MetricName, CustomMetric] = Field(
        {}, description="{name: {formula: arithmetic on tp, fp, fn, tn and their amounts, better: higher or lower}}."
    )
    explain_by: Names = Field([], description="Columns that `explain` searches.")
    top_k: Counts = Field([], description="Sizes of the daily review queue of entities.")
    reference_period: Period | None = Field(None, description="Period that drift and change are measured from.")
    tolerance: float = Field(
        0.001, ge=0, le=1, description="Largest error bound on a period's ROC AUC and average precision."
    )
    rebuild: bool = Field(False, description="Drop the store's history and start again.")
    replace: bool = Field(False, description="Accept that stored periods lose rows or vanish.")
    tag: Annotated[Text, Field(pattern=r"^\w[\w.-]{0,99}$")] | None = Field(
        None, description="Keep this run's result for good under a name."
    )
    publish: Name | None = Field(None, description="Catalog prefix for the result tables, such as risk.fraud.")
    gates: Annotated[list[Gate], OneOrMany] = Field([], description="Pass-or-fail rules for `check`.")

    @property
    def fold_keys(self) -> list[str]:
        """The columns that are hashed into folds; none when folds are not hashed."""
        if not isinstance(self.folds, int):
            return []
        return [self.entity] if self.entity else self.key

    @property
    def segment_definitions(self) -> dict[str, str]:
        """The segments that a run computes, in order, each with what defines its levels."""
        definitions = {FOLD: ""} if self.folds else {}
        definitions |= {segment.name: segment.definition for segment in self.segments}
        if self.fraud_type:
            definitions[FRAUD_TYPE] = self.fraud_type.casefold()
        return definitions

    @property
    def slicings(self) -> list[str]:
        """Every value of the tables' `segment` column that a run computes, in order."""
        return [ALL, *self.segment_definitions]

    def parameters_of(self, setting: str, model: str) -> list[float] | None:
        """The values of a list setting, such as `at_fpr`, for a model. None stands for the default thresholds."""
        return self.thresholds_of(model) if setting == "thresholds" else list(getattr(self, setting))

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        yield from self.needing("time", "since", "until", "last", "partition", "top_k", "reference_period")
        yield from self.needing("entity", "top_k")
        yield from self.needing("store", "tag")
        yield from self.needing("unlabelled_where", "let_through")
        if self.model_column and not self.key:
            yield "key", "model_column needs key, the column that is the same in each model's row for a payment"
        if isinstance(self.folds, int) and not self.fold_keys:
            yield "key", "folds are made by hashing entity or key; give one of them"
        if self.last and (self.since or self.until):
            yield "last", "give either last, or since and until"
        if self.since and self.until and days_of(self.since)[0] > days_of(self.until)[1]:
            yield "since", f"since ({self.since}) is after until ({self.until})"
        names = [ALL, *(name for name, is_set in ((FOLD, self.folds), (FRAUD_TYPE, self.fraud_type)) if is_set)]
        for segment in self.segments:
            if segment.name in names:
                yield "segments", f"segments: {segment.name!r} is already a segment name; rename that column"
            names.append(segment.name)
        for name, custom in self.custom_metrics.items():
            if custom.needs_amount and not self.amount:
                yield "amount", f"custom_metrics.{name} needs amount"
