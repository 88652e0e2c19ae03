"""ROC and precision-recall curves, by model and by period."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from scoretally.outputs.report import plotting as draw
from scoretally.outputs.report.lookup import AUC, FPR, PRECISION, RECALL, Lookup, column_of
from scoretally.outputs.report.parts import Content, Control, Notes, Panel, Section, noted
from scoretally.outputs.report.points import Curve, Points
from scoretally.periods import ALL

Traces = list[dict[str, Any]]
Kind = tuple[str, str]  # the columns along x and y

ROC, PR = ("fpr", "tpr"), ("tpr", "precision")
_NAMES = {ROC: ("roc", "ROC curve"), PR: ("precision_recall", "Precision and recall")}
_MEASURES = {"fpr": FPR, "tpr": RECALL, "precision": PRECISION}
_PERIODS_AT_ONCE = 12
_HOVER = {
    "threshold": "Threshold %{{customdata[{}]}}",  # every digit, since a rounded one flags other rows
    "alerts": "Alerts %{{customdata[{}]:,.0f}}",
    "tpr": "Recall %{{customdata[{}]:.1%}}",
    "precision": "Precision %{{customdata[{}]:.1%}}",
    "fpr": "FPR %{{customdata[{}]:.3~p}}",
    "amount_caught": "Money caught %{{customdata[{}]:,.0f}}",
}


def curve_trace(name: str, index: int, curve: Curve, kind: Kind) -> dict[str, Any]:
    """One column of a curve against another, in steps: no threshold gives a point on a line between two."""
    shown = [column for column in _HOVER if column in curve and not np.isnan(curve[column]).all()]
    hover = "<br>".join(_HOVER[column].format(place) for place, column in enumerate(shown))
    details = draw.Columns([curve[column] for column in shown])
    mode = "lines" if len(curve["tpr"]) > 20 else "lines+markers"
    trace = draw.series(name, index, curve[kind[0]], curve[kind[1]], hover, mode, customdata=details)
    trace["line"]["shape"] = "vh" if kind == PR else "hv"
    return trace


def _is_drawable(curve: Curve | None, kind: Kind) -> bool:
    return curve is not None and bool(np.isfinite(curve[kind[0]] + curve[kind[1]]).any())


def _chart(traces: Traces, kind: Kind) -> Content:
    if not traces:
        return Notes(["There is no curve here: it takes rows of both classes."])
    full: dict[str, Any] = {"range": [0, 1.02], "is_share": True}
    if kind == PR:
        return draw.plot(traces, draw.axis("Recall", **full), draw.axis("Precision", **full), 340, showlegend=True)
    smallest = max(min(trace["x"][trace["x"] > 0].min(initial=1) for trace in traces), 1e-4)
    chance = np.geomspace(1e-4, 1, 60)
    x = draw.log_share_axis("False-positive rate (log scale)", smallest)
    return draw.plot([draw.guide(chance, chance), *traces], x, draw.axis("Recall", **full), 340, showlegend=True)


def model_curves(models: Sequence[str], curves: Mapping[str, Curve], kind: Kind) -> Content:
    drawable = [(index, model) for index, model in enumerate(models) if _is_drawable(curves.get(model), kind)]
    traces = [curve_trace(model, index, curves[model], kind) for index, model in drawable]
    for trace in traces:
        if len(trace["x"]) == 1:
            trace["mode"], trace["marker"]["size"] = "markers", 11
    return _chart(traces, kind)


def absent_models(lookup: Lookup, period: str) -> list[str]:
    return [lookup.absence(model, period).lines[0] for model in lookup.models if not lookup.has(model, period)]


def _by_model(lookup: Lookup, points: Points, kind: Kind, period: str) -> Content:
    curves = {model: points[model, period].curve for model in lookup.models if (model, period) in points}
    for policy in lookup.settings.decisions.keys() & lookup.models:
        curves[policy] = {name: column_of([lookup.figure(policy, period, m)], "value") for name, m in _MEASURES.items()}
    return noted(model_curves(lookup.models, curves, kind), *absent_models(lookup, period), lookup.unsettled(period))


def _by_period(lookup: Lookup, points: Points, kind: Kind, model: str) -> Content:
    if model in lookup.settings.decisions:
        return Notes([f"{model} is a policy: it flags rows and gives no scores."])
    settled = lookup.settled_of(model)
    areas = column_of([lookup.figure(model, period, AUC) for period in settled], "value")
    marks = dict.fromkeys(settled[-1:], ("latest mature", draw.INK))
    if np.isfinite(areas).sum() > 2:
        marks[settled[np.nanargmin(areas)]] = ("lowest ROC AUC", draw.COLOURS[5])
    traces = []
    for period in sorted({*(settled or lookup.periods)[-_PERIODS_AT_ONCE:], *marks}, key=lambda p: (p in marks, p)):
        if (model, period) in points and _is_drawable(curve := points[model, period].curve, kind):
            mark, colour = marks.get(period, ("", draw.PALE))
            trace = curve_trace(f"{period} ({mark})" if mark else lookup.period_name(period), 0, curve, kind)
            trace["line"] |= {"color": colour, "width": 2.5 if mark else 1}
            traces.append(trace | {"marker": {"color": colour}, "showlegend": bool(mark), "legendgroup": period})
    return _chart(traces, kind)


def curve_panels(
    chart: Callable[..., Content], by: Sequence[Control] = (), positive: str = "positive", negative: str = "negative"
) -> list[Panel]:
    """`chart` takes the kind of curve, and then a choice for each control."""
    meanings = {
        ROC: f"The share of {positive} rows caught for each share of {negative} rows flagged. Dotted is chance.",
        PR: f"How clean the alerts stay as more of the {positive} rows are caught. Higher is better.",
    }
    return [Panel(name, title, meanings[kind], partial(chart, kind), by) for kind, (name, title) in _NAMES.items()]


def curves_section(lookup: Lookup, points: Points) -> Section:
    unit = lookup.settings.period
    panels = curve_panels(partial(_by_model, lookup, points), [lookup.period], lookup.positive, lookup.negative)
    if len(lookup.periods) > 1:
        meaning = f"The latest mature {unit}s, up to {_PERIODS_AT_ONCE}. Look into one that sags below the rest."
        for kind, (name, title) in _NAMES.items():
            chart = partial(_by_period, lookup, points, kind)
            panels.append(Panel(f"{name}_by_period", f"{title} by {unit}", meaning, chart, [lookup.model], folded=True))
    remark = "Point at a curve for what each threshold does."
    if len(offered := lookup.period.options.keys() - {ALL}) < len(lookup.periods):
        remark += f" The page holds the curves of {len(offered):,} of the {len(lookup.periods):,} {unit}s."
    return Section("curves", "Curves", panels, remark=remark)
