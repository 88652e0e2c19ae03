"""What an auditor asks for: every figure with its error bound, the rows behind them, and the run's settings."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from scoretally import __version__
from scoretally.metrics.wording import MISSING, Measure, bound_text, note_of
from scoretally.outputs.report.lookup import AP, AUC, POSITIVES, ROWS, Lookup
from scoretally.outputs.report.parts import Cell, Content, Control, Panel, Section, Table, folded_panel, table_of
from scoretally.outputs.report.scores import OBSERVED_TO_EXPECTED, PSI
from scoretally.periods import ALL

_MOST_PERIODS = 36
_COUNTS = [ROWS, POSITIVES, *map(Measure, ("unlabelled", "unscored", "undated", "duplicates", "left_out_share"))]


def _figures(lookup: Lookup, model: str, period: str) -> Content:
    rows = [
        [m.title, m.text(row.value), m.interval(row), m.bound(row.error_bound), note_of(row)]
        for m in lookup.measures
        if (row := lookup.figures.get((model, period, m)))
    ]
    if not rows:
        return lookup.absence(model, period)
    return table_of(["Metric", "Value", "95% interval", "Error bound", "Note"], rows, (0, 4), lookup.unsettled(period))


def _by_period(lookup: Lookup, measures: list[Measure], model: str) -> Table:
    def cell(measure: Measure, row: Any) -> Cell:
        return Cell(measure.text(row.value), measure.interval(row)) if row else Cell(MISSING)

    periods = [period for period in [*lookup.periods[-_MOST_PERIODS:], ALL] if lookup.figure(model, period, ROWS)]
    measures = [measure for measure in measures if any(lookup.figure(model, p, measure) for p in periods)]
    rows = ([lookup.period_name(p), *(cell(m, lookup.figure(model, p, m)) for m in measures)] for p in periods)
    footnote = f"The latest {_MOST_PERIODS} periods are listed." if len(lookup.periods) > _MOST_PERIODS else ""
    return table_of(["Period", *(lookup.own(model, measure).title for measure in measures)], rows, footnote=footnote)


def _headlines(lookup: Lookup, model: str) -> Table:
    return _by_period(lookup, [*lookup.headlines_of(model), OBSERVED_TO_EXPECTED, PSI], model)


def periods_panel(lookup: Lookup) -> Panel:
    meaning = "Discrimination, calibration and stability from the labels so far, with 95% intervals."
    return folded_panel("periods", "Figures by period", meaning, partial(_headlines, lookup), [lookup.model])


def _glossary(lookup: Lookup) -> Table:
    def meaning(name: str) -> str:
        return lookup.metrics[name].description if name in lookup.settings.custom_metrics else Measure(name).meaning

    names = dict.fromkeys(measure.metric for measure in lookup.measures)
    return table_of(["Metric", "Name", "Meaning"], ([Measure(n).title, n, meaning(n)] for n in names), (0, 1, 2))


def settings_panel(settings: Mapping[str, Any]) -> Panel:
    """`settings` must be in their stored form, which holds no password or reader option."""
    rows = [
        [name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)]
        for name, value in settings.items()
        if value not in (None, [], {}, "")
    ]
    meaning = f"What the latest run was asked to do. This page was made by scoretally {__version__}."
    table = table_of(["Setting", "Value"], rows, (0, 1))
    return folded_panel("settings", "Settings", meaning, lambda: table)


def figures_panel(draw: Callable[..., Content], by: Sequence[Control] = ()) -> Panel:
    meaning = (
        "The exact figure is certain to lie within the error bound, which comes from binning the scores. "
        "The interval or spread is about sampling."
    )
    return folded_panel("figures", "Every figure, with its error bound", meaning, draw, by)


def audit_section(lookup: Lookup) -> Section:
    gates = [gate.model_dump(mode="json", exclude_defaults=True) for gate in lookup.settings.gates]
    panels = [
        periods_panel(lookup),
        folded_panel("counts", "Rows used and left out", "", partial(_by_period, lookup, _COUNTS), [lookup.model]),
        figures_panel(partial(_figures, lookup), [lookup.model, lookup.period]),
        settings_panel(lookup.settings.model_dump(mode="json", exclude_none=True) | {"gates": gates}),
        folded_panel("glossary", "What each metric measures", "", partial(_glossary, lookup)),
    ]
    bounds = [row.error_bound for (_, _, measure), row in lookup.figures.items() if measure in (AUC, AP)]
    largest = max((bound for bound in bounds if bound > 0), default=0)
    accuracy = f"exact to {bound_text(largest)}" if largest else "exact"
    remark = f"The whole population's ROC AUC and average precision are {accuracy}."
    return Section("audit", "Audit", panels, remark=remark)
