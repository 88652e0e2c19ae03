"""What "worse" means: a period against a baseline of sound ones. Gates, the summary and the report all ask here."""

import math
import statistics
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import pandas as pd

from scoretally.metrics import Metric
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.intervals import NORMAL_QUANTILE
from scoretally.metrics.money import metrics_of
from scoretally.metrics.timeline import Timeline
from scoretally.metrics.wording import Measure
from scoretally.periods import ALL, days_of, periods_in_words, span

Against = Literal["recent", "reference"]

BASELINE_PERIODS, LOOKS_BACK = 3, 5
_STRAY = 0.3  # in log-odds or logs: a period this far from the usual, and beyond chance, is no baseline
_BEYOND_CHANCE = 1.5  # times the reach of a 95% interval


@dataclass(frozen=True)
class Figure:
    """A value, how far its 95% interval reaches down and up, and its error bound."""

    value: float
    down: float
    up: float
    bound: float
    positives: float
    has_interval: bool = True

    @classmethod
    def of(cls, row: Any, metric: Metric, positives: float) -> Self:
        """From a row of `metrics`. One with no interval gets the widest that a mean over its positives can have."""
        if not math.isnan(row.ci_low):
            return cls(row.value, row.value - row.ci_low, row.ci_high - row.value, row.error_bound, positives)
        if metric.unit == "count" or not metric.needs_labels:
            return cls(row.value, 0, 0, row.error_bound, positives)
        width = metric.range[1] - metric.range[0]
        reach = (width if math.isfinite(width) else 2 * abs(row.value)) / math.sqrt(max(positives, 1))
        return cls(row.value, reach, reach, row.error_bound, positives, has_interval=False)

    @classmethod
    def estimated(cls, row: Any) -> Self:
        """From a row of `estimates`. Its interval is for the settled figure, and its standard error adds luck."""
        reach = 0 if math.isnan(row.std_error) else NORMAL_QUANTILE * row.std_error
        return cls(row.value, max(row.value - row.ci_low, reach), max(row.ci_high - row.value, reach), 0, row.reported)

    @classmethod
    def mean(cls, figures: list["Figure"], weights: list[float]) -> Self:
        shares = [weight / sum(weights) for weight in weights]

        def weighted(name: str) -> list[float]:
            return [share * getattr(figure, name) for share, figure in zip(shares, figures, strict=True)]

        return cls(
            sum(weighted("value")),
            math.hypot(*weighted("down")),
            math.hypot(*weighted("up")),
            sum(weighted("bound")),
            sum(figure.positives for figure in figures),
            all(figure.has_interval for figure in figures),
        )

    def less(self, other: "Figure") -> "Figure":
        """Each limit combines the two intervals' facing sides (the MOVER method)."""
        return Figure(
            self.value - other.value,
            math.hypot(self.down, other.up),
            math.hypot(self.up, other.down),
            self.bound + other.bound,
            min(self.positives, other.positives),
            self.has_interval and other.has_interval,
        )

    def times(self, factor: float) -> Self:
        return replace(self, **{name: factor * getattr(self, name) for name in ("value", "down", "up", "bound")})

    def ends(self, widening: float = 1.0) -> tuple[float, float]:
        """The least and the most that it can plausibly be."""
        return self.value - widening * self.down - self.bound, self.value + widening * self.up + self.bound


@dataclass(frozen=True)
class Change:
    metric: Metric
    measure: Measure
    period: str
    figure: Figure
    baseline: Figure
    periods: list[str]  # those that make the baseline
    skipped: list[str]  # later than its first, but broken, thin or stray

    @property
    def difference(self) -> Figure:
        return self.figure.less(self.baseline)

    def direction(self, widening: float = 1.0) -> Literal["better", "worse", "higher", "lower", "level"]:
        """`level` is within chance. A metric with no better direction is `higher` or `lower`."""
        low, high = self.difference.ends(widening)
        if low <= 0 <= high:
            return "level"
        moved: Literal["higher", "lower"] = "higher" if low > 0 else "lower"
        return moved if self.metric.better is None else "better" if moved == self.metric.better else "worse"

    @property
    def is_break(self) -> bool:
        """Whether it is worse by so much, and so surely, that it is worth telling a reader who has not asked."""
        is_large = _distance(self.metric, self.figure.value, self.baseline.value) > _STRAY
        return is_large and self.direction(_BEYOND_CHANCE) == "worse"

    @property
    def compared_with(self) -> str:
        if not self.skipped:
            return span(self.periods)
        return f"{periods_in_words(self.periods)}, leaving out {periods_in_words(self.skipped)}"

    @property
    def words(self) -> str:
        write, difference = self.measure.change, self.difference
        moved = "higher" if difference.value > 0 else "lower"
        quality = moved if self.metric.better is None else "better" if moved == self.metric.better else "worse"
        words = f"{self.measure.text(self.figure.value)} against {self.measure.text(self.baseline.value)} in "
        words += f"{self.compared_with}: "
        words += f"{write(abs(difference.value)).lstrip('+')} {quality}" if difference.value else "no change"
        if not difference.has_interval:
            return f"{words}, with no interval of its own"
        low, high = difference.ends()
        return f"{words} (a change of {write(low).removesuffix(' pt')} to {write(high)})" if low < high else words


def _distance(metric: Metric, one: float, other: float) -> float:
    """In log-odds for a bounded metric, and otherwise in logs."""
    bottom, top = metric.range
    if metric.unit == "share" and math.isinf(bottom):
        bottom = -top
    if math.isfinite(top - bottom):
        shares = (min(max((value - bottom) / (top - bottom), 1e-6), 1 - 1e-6) for value in (one, other))
        one, other = (share / (1 - share) for share in shares)
    return abs(math.log(one / other)) if one * other > 0 else math.inf


def is_total(metric: Metric) -> bool:
    """Whether it adds up over a period's days."""
    return metric.unit in ("count", "money")


def days_elapsed(timeline: Timeline, model: str, period: str) -> tuple[int, int]:
    """How many of the period's days had begun when it was computed, and how many it has."""
    first, last = days_of(period)
    return (min(timeline.parts[model][period].as_of, last) - first).days + 1, (last - first).days + 1


def candidates(timeline: Timeline, model: str, metric: Metric) -> list[str]:
    """The periods that may be part of a later one's baseline."""
    parts = timeline.parts[model]
    return [
        period
        for period in timeline.sound_periods(model)
        if (timeline.is_mature(parts[period]) or not metric.needs_labels)
        and not (is_total(metric) and timeline.is_partial(model, period))
    ]


def latest_before(periods: list[str], period: str) -> list[str]:
    """Of periods in order, those that a baseline looks back over."""
    return periods[: bisect_left(periods, period)][-LOOKS_BACK:]


class History:
    """One measure of one model's slice, by period."""

    def __init__(self, result: Evaluation, rows: pd.DataFrame, measure: Measure, model: str, segment: str) -> None:
        """`rows` are the slice's rows of `metrics`, with those of `positives`."""
        self._timeline, self.measure, self._model, self._segment = result.timeline, measure, model, segment
        self.metric = metrics_of(result.settings)[measure.metric]
        self._candidates = candidates(self._timeline, model, self.metric)
        listed = list(rows.itertuples())
        positives = {row.period: row.value for row in listed if row.metric == "positives"}
        self.rows = {
            row.period: row
            for row in listed
            if row.metric == measure.metric and measure.parameter in (None, row.parameter)
        }
        self.figures = {
            period: Figure.of(row, self.metric, positives[period])
            for period, row in self.rows.items()
            if not math.isnan(row.value)
        }

    @classmethod
    def of(cls, result: Evaluation, measure: Measure, model: str, segment: str = ALL, level: str | None = ALL) -> Self:
        table = (result.overall if segment == ALL else result).metrics
        table = table[table.metric.isin([measure.metric, "positives"])]
        is_level = table.level.isna() if level is None else table.level == level
        return cls(
            result, table[(table.model == model) & (table.segment == segment) & is_level], measure, model, segment
        )

    def _usual(self, periods: list[str]) -> Figure:
        """The middle one of the last three or five. Of two that could be, it is the better."""
        sign = -1 if self.metric.better == "lower" else 1
        by_merit = {sign * self.figures[period].value: self.figures[period] for period in periods}
        merits = [sign * self.figures[period].value for period in periods]
        middles = [statistics.median_high(merits[-count:]) for count in (LOOKS_BACK, BASELINE_PERIODS)]
        if self.metric.better is None:
            return by_merit[middles[0] if len(merits) > 2 else merits[0]]
        return by_merit[max(middles)]

    def _is_stray(self, period: str, usual: Figure) -> bool:
        figure = self.figures[period]
        low, high = figure.less(usual).ends(_BEYOND_CHANCE)
        return not low <= 0 <= high and _distance(self.metric, figure.value, usual.value) > _STRAY

    def baseline_periods(self, period: str, against: Against = "recent") -> list[str]:
        if against == "reference":
            reference = self._timeline.reference_period(self._model, self._segment)
            return [reference] if reference and reference != period and reference in self.figures else []
        earlier = latest_before(self._candidates, period)
        if not (earlier := [each for each in earlier if each in self.figures]):
            return []
        usual = self._usual(earlier)
        return [each for each in earlier if not self._is_stray(each, usual)][-BASELINE_PERIODS:]

    def baseline(self, periods: list[str]) -> Figure:
        figures = [self.figures[period] for period in periods]
        is_by_positives = self.metric.needs_labels and not is_total(self.metric)
        return Figure.mean(figures, [max(figure.positives, 1) if is_by_positives else 1 for figure in figures])

    def baseline_for(self, period: str, periods: list[str]) -> Figure:
        """For a total, over as many days as `period` has had."""
        baseline = self.baseline(periods)
        elapsed, days = days_elapsed(self._timeline, self._model, period)
        if not (is_total(self.metric) and elapsed < days):
            return baseline
        usual = statistics.mean(days_elapsed(self._timeline, self._model, each)[1] for each in periods)
        so_far = baseline.times(elapsed / usual)
        return replace(so_far, down=so_far.down + abs(baseline.value) / usual)  # the last day may be there in any part

    def change(self, period: str, against: Against = "recent") -> Change | None:
        """None where the period's figure is undefined, or there is nothing to compare it with."""
        if period == ALL or period not in self.figures or not (periods := self.baseline_periods(period, against)):
            return None
        baseline = self.baseline_for(period, periods)
        between = [each for each in self._timeline.parts[self._model] if periods[0] < each < period]
        skipped = [each for each in between if each not in periods and each in self.figures and against == "recent"]
        skipped = [each for each in skipped if self.rows[each].mature or not self.metric.needs_labels]
        return Change(self.metric, self.measure, period, self.figures[period], baseline, periods, skipped)

    def breaks(self, among: int | None = None) -> Iterator[Change]:
        """The settled periods, of the last `among`, that were plainly worse than those before. The latest is first."""
        for period in self._timeline.mature_periods(self._model)[::-1][:among]:
            if (change := self.change(period)) and change.is_break:
                yield change
