"""A tally with its settings, and the tables that follow from them."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import pandas as pd

from scoretally.errors import InputError, refuse, suggestion
from scoretally.metrics.money import metrics_of
from scoretally.metrics.notices import notices
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import TABLES
from scoretally.metrics.timeline import Scope, Timeline
from scoretally.periods import ALL, Window
from scoretally.settings import Settings, validated
from scoretally.settings.parsing import changed
from scoretally.settings.question import REPLACEABLE, Question
from scoretally.tally.schema import TallySource

# Reads some segments of a table that a run has already derived, or gives None if there is none to trust.
StoredTables = Callable[[str, Collection[str] | None], pd.DataFrame | None]


def _table(name: str, meaning: str) -> pd.DataFrame:
    return property(lambda evaluation: evaluation.table(name), doc=meaning)


class Evaluation:
    """An evaluation's tables, as pandas. Each is derived from the tally when first used."""

    title = "Evaluation"

    metrics = _table("metrics", "One row per slice, metric and parameter, with its error bound and interval.")
    confusion = _table("confusion", "Weighted confusion counts at each threshold.")
    curves = _table("curves", "Points of the ROC and precision-recall curves, from the highest threshold down.")
    calibration = _table("calibration", "Predicted against observed rates, by range of probability.")
    comparisons = _table("comparisons", "Each challenger minus the champion, on the rows that both scored.")
    swaps = _table("swaps", "Whom a challenger flags that the champion does not, and the reverse, at one alert rate.")
    gains = _table("gains", "The positives in each tenth of the rows, from the highest scores down.")
    disparities = _table("disparities", "Each level's rates against those of its segment's largest level.")
    estimates = _table("estimates", "What each immature period's figures will be once its labels settle.")
    development = _table("development", "How fast positives are reported, by range of score.")
    backtest = _table("backtest", "What would have been estimated for the periods that have since matured.")

    def __init__(
        self,
        settings: Settings,
        tally: TallySource,
        as_of: date,
        scope: Scope | None = None,
        stored: StoredTables | None = None,
    ) -> None:
        self.settings, self.tally, self.as_of = settings, tally, as_of
        self.scope, self._stored = scope or Scope(), stored
        self.timeline = Timeline(tally.parts, settings)
        self._tables: dict[str, pd.DataFrame] = {}

    @classmethod
    def of(cls, other: "Evaluation") -> Self:
        """The same evaluation as this class, with the tables that it has already derived."""
        same = cls(other.settings, other.tally, other.as_of, other.scope, other._stored)
        same._tables = other._tables
        return same

    @property
    def table_names(self) -> tuple[str, ...]:
        return tuple(TABLES)

    @cached_property
    def warnings(self) -> list[str]:
        """Likely mistakes and rows left out, in plain words."""
        return notices(self.overall.metrics, self.tally, self.timeline, self.scope, self.as_of)

    @cached_property
    def overall(self) -> Self:
        """The whole population, without its segments and folds."""
        is_overall = self.timeline.slicings == [ALL] or self.scope.segments == (ALL,)
        if is_overall and self.scope.metrics is None:
            return self
        scope = replace(self.scope, segments=(ALL,), metrics=None)
        return type(self)(self.settings, self.tally, self.as_of, scope, self._stored)

    @property
    def everything(self) -> Self:
        """The same tally and settings, with nothing narrowed."""
        return self if self.scope == Scope() else type(self)(self.settings, self.tally, self.as_of, None, self._stored)

    @cached_property
    def slices(self) -> Slices:
        return Slices(self.tally, self.timeline, self.scope)

    def table(self, name: str) -> pd.DataFrame:
        """One of `table_names`."""
        if name not in self._tables:
            self._tables[name] = self.unkept_table(name)
        return self._tables[name]

    def unkept_table(self, name: str) -> pd.DataFrame:
        """The same, for going through all the tables with only one in memory."""
        if name in self._tables:
            return self._tables[name]
        stored = self._stored(name, self.scope.segments) if self._stored else None
        if stored is not None and self.scope.window:
            stored = self._within(self.scope.window, name, stored)
        return self._derived(name) if stored is None else self._in_scope(stored)

    def _within(self, window: Window, name: str, stored: pd.DataFrame) -> pd.DataFrame:
        """A window changes only what `all` merges."""
        kept = stored[stored.period.isin([period for period in self.timeline.periods if window.holds(period)])]
        if ALL not in (self.scope.periods or [ALL]):
            return kept
        merged = self._merged.table(name)
        return pd.concat([kept, merged]) if len(kept) and len(merged) else merged if len(merged) else kept

    @cached_property
    def _merged(self) -> "Evaluation":
        return Evaluation(self.settings, self.tally, self.as_of, replace(self.scope, periods=(ALL,)))

    def _derived(self, name: str) -> pd.DataFrame:
        rows, wanted = TABLES[name].derive(self.slices), self.scope.segments or self.slices.segments
        return rows if set(wanted) >= set(self.slices.segments) else rows[rows.segment != ALL].reset_index(drop=True)

    def _in_scope(self, stored: pd.DataFrame) -> pd.DataFrame:
        scope = self.scope
        for column, wanted in (("model", scope.models), ("period", scope.periods), ("metric", scope.metrics)):
            if wanted is not None and column in stored:
                stored = stored[stored[column].isin(wanted)]
        # Files are grouped by segment, and tables by model and period.
        order = {
            "model": {model: index for index, model in enumerate(self.timeline.models)},
            "period": {period: index for index, period in enumerate([*self.timeline.periods, ALL])},
            "segment": {segment: index for index, segment in enumerate(self.timeline.slicings)},
        }
        return stored.sort_values(list(order), key=lambda names: names.map(order[names.name]), ignore_index=True)

    def ask(self, **question: Any) -> Self:
        """Put a new question to the same tally, with no Spark.

        `since` and `until` narrow the periods, and `all` then merges just those. `periods`, `models`,
        `segments` and `metrics` pick rows. `thresholds`, `at_fpr`, `at_recall`, `at_alert_rate`,
        `review_cost`, `reference_prevalence` and `reference_period` replace the run's settings.
        """
        asked = validated(Question, question)
        changes = asked.model_dump(exclude_unset=True, include=REPLACEABLE)
        settings = changed(self.settings, changes) if changes else self.settings
        known = {
            "periods": [*self.timeline.periods, ALL],
            "models": self.timeline.models,
            "segments": self.timeline.slicings,
            "metrics": list(metrics_of(settings)),
        }
        picks = {name: tuple(picked) for name in known if (picked := getattr(asked, name))}
        refuse(
            f"{name}: there is no {value!r} in these results. {suggestion(value, known[name])}"
            for name, picked in picks.items()
            for value in picked
            if value not in known[name]
        )
        scope = replace(self.scope, **picks)  # type: ignore[arg-type]
        if asked.since or asked.until:
            window = Window.between(asked.since, asked.until, settings.period)
            scope = replace(scope, window=window.within(scope.window or Window()))
            if not any(scope.window and scope.window.holds(period) for period in self.timeline.periods):
                raise InputError(f"since and until leave no period; {self.timeline.extent()}")
        stored = None if changes else self._stored
        return type(self)(settings, self.tally, self.as_of, scope, stored)
