"""How the estimates fared in periods that have since matured."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from scoretally.metrics.wording import MISSING, Measure
from scoretally.outputs.report.lookup import MISSED_AMOUNT, PREVALENCE, Lookup, column_of
from scoretally.outputs.report.parts import Cell, Content, Notes, Panel, folded_panel, table_of

Tries = dict[tuple[str, Measure, int], list[Any]]  # by model, measure and age


def _record(measure: Measure, rows: list[Any]) -> Cell:
    if not rows:
        return Cell(MISSING)
    estimate, low, high, final = (column_of(rows, name) for name in ("estimate", "ci_low", "ci_high", "final"))
    error = measure.change(np.abs(estimate - final).mean()).lstrip("+")
    return Cell(error, f"held {((low <= final) & (final <= high)).sum()} of {len(rows)}")


def _table(lookup: Lookup, tries: Tries, model: str) -> Content:
    ages = sorted({age for own, _, age in tries if own == model})
    measures = [lookup.own(model, measure) for measure in [*lookup.headlines_of(model), PREVALENCE, MISSED_AMOUNT]]
    if not (measures := [m for m in measures if any((model, m, age) in tries for age in ages)]):
        return Notes([f"No estimate for {model} can be checked yet."])
    rows = ([f"Day {age}", *(_record(m, tries.get((model, m, age), [])) for m in measures)] for age in ages)
    return table_of(["Made on", *map(lookup.title, measures)], rows)


def backtest_panel(lookup: Lookup) -> Panel | None:
    if not (lookup.current and lookup.settings.has_report_dates):
        return None
    tries: Tries = defaultdict(list)
    for row in lookup.overall.backtest.dropna(subset=["estimate", "final"]).itertuples():
        tries[row.model, Measure.of(row), row.age_days].append(row)
    meaning = (
        f"What would have been estimated for {lookup.settings.period}s that have since settled: the mean error, "
        "and how often the 95% interval held the settled figure."
    )
    draw = partial(_table, lookup, tries)
    return folded_panel("backtest", "How far to trust the estimates", meaning, draw, [lookup.model])
