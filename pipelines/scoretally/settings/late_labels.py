"""Labels that arrive after their rows, in a table of their own."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field

from scoretally.settings.base import Conflicts
from scoretally.settings.fields import Day
from scoretally.settings.groups import Identified, Labelled
from scoretally.settings.source import Frauds, Labels, Source


class LateLabelled(Identified, Labelled):
    frauds: Frauds | None = Field(None, description="Late labels: {source: ..., key: ..., reported_at: ...}.")
    labels: Labels | None = Field(
        None, description="Both classes in another table: {source: ..., key: ..., label: ..., reported_at: ...}."
    )
    maturity_days: int | None = Field(None, ge=0, description="Days that labels take to settle; 120 with frauds.")
    as_of: Day | None = Field(None, description="The day that the run stands for; today by default.")

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone)).date()

    @property
    def label_table(self) -> Frauds | None:
        return self.frauds or self.labels

    @property
    def sources(self) -> list[Source]:
        late = self.label_table.source if self.label_table else None
        return [*super().sources, late] if late else super().sources

    @property
    def row_key(self) -> list[str]:
        """`key`, which may be left out when the table of labels has the same name for it."""
        return self.key or (self.label_table.key if self.label_table else [])

    @property
    def has_report_dates(self) -> bool:
        return bool(self.time and self.label_table and self.label_table.reported_at)

    @property
    def settling_days(self) -> int | None:
        return 120 if self.frauds and self.maturity_days is None else self.maturity_days

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        given = [name for name in ("label", "frauds", "labels") if getattr(self, name)]
        if not given:
            yield "label", "give either label or frauds, or a table of labels"
        elif len(given) > 1:
            yield "label", f"give either {given[0]} or {given[1]}, not both"
        elif table := self.label_table:
            if not (self.key or table.key):
                yield "key", f"{given[0]} needs key, the column that identifies a row in both tables"
            if self.key and table.key and len(self.key) != len(table.key):
                yield "key", f"key and {given[0]}.key must have the same number of columns"
        yield from self.needing("label", "positive")
        yield from self.needing("time", "time_format")
        if self.maturity_days and not self.time:
            yield "time", "maturity_days needs time"
        if self.as_of and self.as_of > self.today() + timedelta(1):  # a day's slack, for time zones
            yield "as_of", f"as_of: {self.as_of} is in the future, so labels would count as settled that are not"
