"""Metrics by period."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scoretally.metrics.wording import Measure, note_of
from scoretally.outputs.report import plotting as draw
from scoretally.outputs.report.backtest import backtest_panel
from scoretally.outputs.report.lookup import (
    ADJUSTED_AP,
    AP,
    AUC,
    PREVALENCE,
    Lookup,
    column_of,
    is_estimate,
    measure_control,
)
from scoretally.outputs.report.parts import Content, Notes, Panel, Plot, Section, sentences
from scoretally.tally.ranking import Array

_MOST_BANDS = 3  # more than this muddy each other, so only the first model keeps its band
_LONG_HISTORY = 24  # periods; with more, charts are wider and their marks finer

Traces = list[dict[str, Any]]


def hover_text(measure: Measure, row: Any) -> str:
    """A row's figure, interval and note."""
    if row is None:
        return ""
    text = measure.change(row.difference) if hasattr(row, "difference") else measure.text(row.value)
    if is_estimate(row):
        text = f"estimated {text}"
    if interval := measure.interval(row):
        text += f" ({interval})"
    return f"{text}<br>{draw.literal(note)}" if (note := note_of(row)) else text


class _Line:
    """One model's rows, one for each period of the trend."""

    def __init__(self, lookup: Lookup, model: str, rows: list[Any], column: str) -> None:
        self.lookup, self.model, self.rows = lookup, model, rows
        self.is_thin = np.array([lookup.is_thin(model, period) for period in lookup.trend_periods])
        self.is_estimate = np.array([is_estimate(row) for row in rows])
        self.value = column_of(rows, column)
        self.low, self.high = (np.where(self.is_thin, np.nan, column_of(rows, end)) for end in ("ci_low", "ci_high"))

    @property
    def reach(self) -> Array:
        """The values that the axis must hold. A thin period's is mostly luck, so it may lie outside."""
        return np.concatenate([self.value[~self.is_thin], self.low, self.high])

    def _hover(self, measure: Measure, period: str, row: Any, is_thin: bool) -> str:
        if is_thin and row:
            row = row._replace(ci_low=np.nan, note="too few rows to judge")
        return f"{self.lookup.period_name(period)}: {hover_text(measure, row)}"

    def traces(self, measure: Measure) -> Traces:
        """The band, the line, and what continues it: estimates as a dotted line, and thin periods as lone points."""
        periods, index = self.lookup.trend_periods, self.lookup.models.index(self.model)
        texts = [self._hover(measure, *each) for each in zip(periods, self.rows, self.is_thin, strict=True)]
        line = draw.series(self.model, index, periods, None, "%{text}", "lines+markers", text=texts)
        if len(periods) > _LONG_HISTORY:
            line["marker"]["size"], line["line"]["width"] = 4, 1.25 if index else 2
        if any(self.lookup.marks.values()):
            symbol = line["marker"]["symbol"]
            line["marker"]["symbol"] = [f"{symbol}-open" if self.lookup.marks[p] else symbol for p in periods]

        def only(where: Array, **changes: Any) -> dict[str, Any]:
            return line | {"y": np.where(where, self.value, np.nan)} | changes

        traces = [draw.band(periods, self.low, self.high, index), only(~self.is_estimate & ~self.is_thin)]
        has_interval = np.pad(np.isfinite(self.low), 1)
        is_alone = has_interval[1:-1] & ~has_interval[:-2] & ~has_interval[2:]
        if is_alone.any():  # a band one period wide cannot be seen
            traces[1]["error_y"] = draw.whiskers(np.where(is_alone, self.value, np.nan), self.low, self.high)
        if self.is_estimate.any():
            joined = (self.is_estimate | np.append(self.is_estimate[1:], False)) & ~self.is_thin
            dotted = line["line"] | {"dash": "2px,3px"}
            traces.append(only(joined, line=dotted, showlegend=False, meta="estimates"))
        if self.is_thin.any():
            traces.append(only(self.is_thin, mode="markers", showlegend=False, meta="thin"))
        return traces


def _immature_marks(lookup: Lookup, has_estimates: bool) -> dict[str, Any]:
    places = [place for place, period in enumerate(lookup.trend_periods) if period in lookup.immature]
    if not places:
        return {"shapes": []}
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    shade = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "line": {"width": 0}}
    caption = {"yref": "paper", "y": 0, "xanchor": "right", "yanchor": "bottom", "showarrow": False}
    text = "estimates" if has_estimates else "immature"
    return {
        "shapes": [
            shade | {"x0": int(run[0]) - 0.5, "x1": int(run[-1]) + 0.5, "fillcolor": draw.translucent(draw.MUTED, 0.1)}
            for run in runs
        ],
        "annotations": [caption | {"text": text, "x": places[-1] + 0.5, "font": {"size": 11}}],
    }


def _lines(lookup: Lookup, measure: Measure, models: list[str]) -> list[_Line]:
    return [_Line(lookup, m, [lookup.best(m, p, measure) for p in lookup.trend_periods], "value") for m in models]


def _chart(lookup: Lookup, measure: Measure, lines: list[_Line], also: Array | list[float]) -> Content:
    """`also` has further values for the axis to hold."""
    periods, drawn = lookup.trend_periods, [line for line in lines if np.isfinite(line.value).any()]
    if not drawn:
        reasons = {note_of(row) for line in lines for row in line.rows if row} - {""}
        return Notes([f"{measure.title} is undefined here: {', '.join(sorted(reasons)) or 'no period has it'}."])
    traces = [line.traces(measure) for line in drawn]
    bands = [own[0] for own in (traces if len(traces) <= _MOST_BANDS else traces[:1])]
    x = draw.axis(
        type="category",
        categoryorder="array",
        categoryarray=periods,
        range=[-0.5, len(periods) - 0.5],
        tickvals=periods[(step := -(-len(periods) // 4)) // 2 :: step],
        tickangle=0,
        showgrid=False,
    )
    y = draw.axis(is_share=measure.is_share, **draw.holding(np.concatenate([also, *(line.reach for line in drawn)])))
    marks = _immature_marks(lookup, any(line.is_estimate.any() for line in drawn))
    data = [*bands, *(trace for own in traces for trace in own[1:])]
    return replace(draw.plot(data, x, y, 260, showlegend=len(lookup.models) > 1, **marks), follows="period")


def trend(lookup: Lookup, measure: Measure, also: Array | list[float] | None = None) -> Content:
    return _chart(lookup, measure, _lines(lookup, measure, lookup.models), [] if also is None else also)


def difference_trend(lookup: Lookup, measure: Measure) -> Content:
    lines = [
        _Line(lookup, model, [lookup.difference(model, p, measure) for p in lookup.trend_periods], "difference")
        for model in lookup.models
    ]
    chart = _chart(lookup, measure, lines, [0])
    if isinstance(chart, Plot):
        chart.layout["shapes"].append(draw.rule("y", 0))
        chart.layout["showlegend"] = True
    return chart


def _precision_trend(lookup: Lookup, measure: Measure) -> Content:
    """Plain or adjusted average precision, on the scale that the two share."""
    other = _lines(lookup, ADJUSTED_AP if measure == AP else AP, lookup.models)
    return trend(lookup, measure, np.concatenate([line.reach for line in other]))


def _prevalence_trend(lookup: Lookup) -> Content:
    chart = _chart(lookup, PREVALENCE, _lines(lookup, PREVALENCE, lookup.models[:1]), [0])
    if isinstance(chart, Plot):  # it is the data's rate, so it wears no model's colour
        area, *lines = chart.data
        area["fillcolor"] = draw.translucent(draw.MUTED, 0.14)
        for line in lines:
            line["line"]["color"] = line["marker"]["color"] = draw.MUTED
            line["name"] = lookup.title(PREVALENCE)
    return chart


def _remark(lookup: Lookup) -> str:
    kind, shaded, cut = lookup.settings.period, "", ""
    if lookup.immature:
        shaded = f"Shaded {kind}s are still settling{', and dotted lines are estimates' if lookup.current else ''}."
    if len(lookup.trend_periods) < len(lookup.periods):
        cut = f"These are the latest {len(lookup.trend_periods):,} of {len(lookup.periods):,} {kind}s."
    has_thin = any("thin" in marks for marks in lookup.marks.values())
    thin = f"A thin {kind} is a lone point, and may lie off the chart." if has_thin else ""
    return sentences(f"Bands are 95% intervals. The upright line is the chosen {kind}.", shaded, thin, cut)


def trends_section(lookup: Lookup) -> Section | None:
    if len(lookup.periods) < 2:
        return None
    kind, rate = lookup.settings.period, lookup.title(PREVALENCE)
    by_period = [measure for measure in lookup.measures if measure.metric != "undated"]
    chosen = measure_control("metric", by_period, next((m for m in by_period if m.metric == "precision"), AUC))
    share = f"The share of rows that are {lookup.positive}. Average precision rises and falls with it."
    precisions = {
        AP: f"How clean the alerts are, over all thresholds, at each {kind}'s own {rate.lower()}.",
        ADJUSTED_AP: f"The same at one fixed {rate.lower()}. A dip that remains here is the model's own.",
    }
    panels = [
        Panel("prevalence", rate, share, partial(_prevalence_trend, lookup)),
        *(Panel(m.metric, m.title, words, partial(_precision_trend, lookup, m)) for m, words in precisions.items()),
        *(Panel(m.metric, m.title, m.meaning, partial(trend, lookup, m)) for m in lookup.headlines if m != AP),
        Panel("metric", "Any metric", "The audit says what each one measures.", partial(trend, lookup), [chosen]),
    ]
    if len(lookup.periods) <= _LONG_HISTORY:
        panels = [replace(panel, width="third") for panel in panels]
    elif len(lookup.periods) > 3 * _LONG_HISTORY:
        panels = [replace(panel, width="full") for panel in panels]
    if backtest := backtest_panel(lookup):
        panels.append(backtest)
    return Section("trends", "Trends", panels, remark=_remark(lookup))
