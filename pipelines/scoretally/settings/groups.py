"""Groups of settings that evaluation, explanation and selection share. Descriptions are the command line's help."""

from typing import Literal

from pydantic import Field

from scoretally.settings.base import Conflicts, Spec
from scoretally.settings.fields import Name, Names, Shares, Text, Zone
from scoretally.settings.secrets import Sql, Uri
from scoretally.settings.source import Source

Engine = Literal["auto", "spark", "sail"]


class Labelled(Spec):
    """Which rows to read, and their labels."""

    source: Source | None = Field(None, description="{table: ...}, {sql: ...} or {path: ..., format: ...}.")
    engine: Engine = Field("auto", description="spark, or sail for local files with no Java; auto picks.")
    where: Sql | None = Field(None, description="SQL filter on the rows.")
    unlabelled_where: Sql | None = Field(None, description="SQL test for rows whose outcome cannot be known.")
    label: Name | None = Field(None, description="Label column.")
    positive: Name | None = Field(None, description="The positive label, unless labels are boolean, 0/1 or -1/+1.")
    decimal: Literal[".", ","] | None = Field(None, description="Decimal mark of numbers held as text.")
    weight: Name | None = Field(None, description="Sampling weight column.")

    @property
    def sources(self) -> list[Source]:
        """Those that a run reads."""
        return [self.source] if self.source else []


class Identified(Spec):
    """When a row happened, and whose it is."""

    time: Name | None = Field(None, description="Time column.")
    time_format: Name | None = Field(
        None, description="A pattern such as dd/MM/yyyy, or epoch_seconds, _millis, _micros or _nanos."
    )
    timezone: Zone = Field("UTC", description="Zone in which zoned timestamps fall into periods.")
    key: Names = Field([], description="Row key column or columns.")
    entity: Name | None = Field(None, description="The card or account that a row belongs to.")
    salt: Text = Field("", description="Changes which rows hash to which fold.")


class Measured(Spec):
    """Where the metrics are taken."""

    amount: Name | None = Field(None, description="Column with the money at stake.")
    review_cost: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Cost of reviewing one alert, in the units of amount."
    )
    reference_prevalence: float | None = Field(
        None, gt=0, lt=1, description="Share of positives that adjusted average precision assumes."
    )
    at_fpr: Shares = Field([0.001, 0.01, 0.05], description="False-positive rates to report recall at.")
    at_recall: Shares = Field([], description="Recalls to report precision at.")
    at_alert_rate: Shares = Field([0.001, 0.01], description="Shares of rows flagged to report at.")

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        yield from self.needing("amount", "review_cost")


class Stored(Spec):
    store: Uri | None = Field(None, description="Directory or URI that keeps the results.")


class Delivered(Spec):
    notify: Names = Field([], exclude=True, repr=False, description="Apprise URLs to tell when a verdict changes.")
    report_url: Name | None = Field(
        None, exclude=True, repr=False, description="Where a notification says the report is; by default, the store."
    )
