"""The scores themselves: calibration, distribution by class, gains and drift."""

import math
from functools import partial
from typing import Any

import numpy as np

from scoretally.metrics.wording import MISSING, Measure, decimal, whole
from scoretally.outputs.report import plotting as draw
from scoretally.outputs.report.curves import absent_models
from scoretally.outputs.report.lookup import RECALL, Lookup, grouped_rows
from scoretally.outputs.report.parts import Content, Notes, Panel, Plot, Section, noted, sentences, table_of
from scoretally.outputs.report.points import Points, Stops, grouped_columns
from scoretally.outputs.report.trends import trend
from scoretally.tally.ranking import Array, ratio

Bins = dict[tuple[str, str], dict[str, Array]]
Histogram = tuple[Array, Array, Array, Array]  # each bar's lowest and highest score, negatives and positives

PSI, OBSERVED_TO_EXPECTED = Measure("psi"), Measure("observed_to_expected")
_RANK_BARS, _STABLE = 24, 0.1


def _observed_to_expected(lookup: Lookup, period: str) -> str:
    measure = OBSERVED_TO_EXPECTED
    ratios = [
        f"{model} {measure.text(row.value)} ({measure.interval(row) or 'no interval'})"
        for model in lookup.scoring
        if (row := lookup.figure(model, period, measure)) and not math.isnan(row.value)
    ]
    return f"{measure.title}: {'; '.join(ratios)}." if ratios else ""


def _calibration(lookup: Lookup, bins: Bins, period: str) -> Content:
    traces, smallest = [], 1.0
    hover = "Predicted %{x:.3~p}<br>Observed %{y:.3~p}<br>Rows %{customdata[0]:,.0f}"
    for index, model in enumerate(lookup.models):
        own = bins.get((model, period))
        if own and (seen := (own["positive_rate"] > 0) & (own["mean_score"] > 0)).any():
            x, y, rows = (own[name][seen] for name in ("mean_score", "positive_rate", "rows"))
            traces.append(draw.series(model, index, x, y, hover, "lines+markers", customdata=draw.Columns([rows])))
            smallest = min(smallest, x.min(), y.min())
    if not traces:
        return Notes([f"Calibration takes scores that are probabilities, and some {lookup.positive} rows."])
    across, up = (draw.log_share_axis(title, max(smallest, 1e-5)) for title in ("Predicted (log scale)", "Observed"))
    chart = draw.plot([draw.guide([1e-6, 1], [1e-6, 1]), *traces], across, up, 320, showlegend=True)
    return noted(chart, _observed_to_expected(lookup, period), *absent_models(lookup, period), lookup.unsettled(period))


def _of_probabilities(bins: dict[str, Array]) -> Histogram:
    positives = bins["weight"] * bins["positive_rate"]
    return bins["score_low"], bins["score_high"], bins["weight"] - positives, positives


def _of_ranks(stops: Stops) -> Histogram:
    """Bars of about equal width whose edges are points of the curve, which makes their counts exact."""
    curve = {name: values[::-1] for name, values in stops.curve.items()}
    finite = curve["lowest"][np.isfinite(curve["lowest"])]
    grid = np.linspace(finite[0], finite[-1], _RANK_BARS, endpoint=False) if len(finite) else finite
    starts = np.unique([0, *np.searchsorted(curve["lowest"], grid)])
    negatives, positives = (-np.diff(curve[name][starts], append=0) for name in ("fp", "tp"))
    low, high = curve["lowest"][starts], np.append(curve["next"][starts[1:]], stops.highest)
    if stops.context.sign < 0:
        return -high[::-1], -low[::-1], negatives[::-1], positives[::-1]
    return low, high, negatives, positives


def _distribution(lookup: Lookup, points: Points, bins: Bins, model: str, period: str) -> Content:
    if (model, period) not in points:
        return lookup.absence(model, period)
    if (model, period) in bins and lookup.settings.sign_of(model) > 0:
        title, (low, high, *classes) = "Predicted probability", _of_probabilities(bins[model, period])
        starts = [f"{edge * 100:.2g}%" for edge in low]
    else:
        title, (low, high, *classes) = "Score", _of_ranks(points[model, period])
        starts = [f"{edge:.4g}" for edge in low]
    hover = "Scores from %{customdata[0]:.4~g} to %{customdata[1]:.4~g}<br>%{y:.1%} of the class<extra></extra>"
    places = np.arange(len(low), dtype=float)
    bars = [
        {
            "type": "bar",
            "name": name.title(),
            "x": places,
            "y": ratio(weights, weights.sum()),
            "marker": {"color": colour},
            "customdata": draw.Columns([low, high]),
            "hovertemplate": f"<b>{name.title()}</b><br>{hover}",
        }
        for name, colour, weights in zip(
            (lookup.negative, lookup.positive), (draw.PALE, draw.COLOURS[5]), classes, strict=True
        )
    ]
    step = -(-len(low) // 5)
    x = draw.axis(title, tickvals=(places[::step] - 0.5).tolist(), ticktext=starts[::step], tickangle=0, showgrid=False)
    chart = draw.plot(bars, x, draw.axis("Share of the class", is_share=True), 320, barmode="group", bargap=0.15)
    return noted(chart, lookup.unsettled(period))


def _gains(lookup: Lookup, bands: dict[tuple[Any, ...], list[Any]], model: str, period: str) -> Content:
    if not (own := bands.get((model, period))):
        return lookup.absence(model, period)
    rows = (
        [
            str(row.band),
            f"{row.score_low:.3g} to {row.score_high:.3g}",
            whole(row.rows),
            whole(row.positives),
            RECALL.text(row.capture),
            MISSING if math.isnan(row.lift) else decimal(row.lift, places=2, digits=1),
        ]
        for row in own
    )
    bound = max(row.error_bound for row in own)
    accuracy = f"Shares caught are exact to {RECALL.bound(bound)}." if bound > 1e-9 else ""
    header = ["Tenth", "Scores", "Rows", lookup.positive.title(), "Caught so far", "Lift"]
    return table_of(header, rows, footnote=sentences(accuracy, lookup.unsettled(period)))


def _drift(lookup: Lookup) -> Content:
    """The scale reaches the usual limit, so that noise far below it does not look like drift."""
    chart = trend(lookup, PSI, [0, _STABLE])
    if isinstance(chart, Plot):
        chart.layout["shapes"].append(draw.rule("y", _STABLE))
    return chart


def scores_section(lookup: Lookup, points: Points) -> Section:
    bins, positive = grouped_columns(lookup.overall.calibration, ["model", "period"]), lookup.positive
    by = [lookup.model, lookup.period]
    true_chance = f"On the dotted line a score is the true chance. Bins with no {positive} row are not drawn."
    overlap = "Where each class's scores lie. The less the two overlap, the better the model separates them."
    bands = grouped_rows(lookup.overall.gains, "model", "period")
    panels = [
        Panel("calibration", "Calibration", true_chance, partial(_calibration, lookup, bins), [lookup.period]),
        Panel("distribution", "Scores by class", overlap, partial(_distribution, lookup, points, bins), by),
        Panel("gains", "Gains", "The rows in tenths, the riskiest first.", partial(_gains, lookup, bands), by),
    ]
    if len(lookup.periods) > 1:
        reference = lookup.timeline.reference_period(lookup.models[0])
        meaning = f"How far the scores have moved since {reference}. Under {_STABLE} is usually read as stable."
        panels.append(Panel("drift", PSI.title, meaning, partial(_drift, lookup)))
    return Section("scores", "Scores", panels)
