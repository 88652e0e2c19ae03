"""Each level's rates against those of its segment's largest level."""

import math
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scoretally.metrics.disparities import RATES
from scoretally.metrics.wording import MISSING, Measure, level_name
from scoretally.outputs.report.lookup import RECALL, Lookup, grouped_rows
from scoretally.outputs.report.parts import Cell, Content, Notes, Panel, folded_panel, sentences, table_of

_MOST_LEVELS = 10
_LEVEL = ["model", "period", "segment", "level"]


def _ratio(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:,.2f}"


def _cell(row: Any) -> Cell:
    if row is None or math.isnan(row.ratio):
        return Cell(MISSING)
    return Cell(_ratio(row.ratio), "" if math.isnan(row.ci_low) else f"{_ratio(row.ci_low)} to {_ratio(row.ci_high)}")


def _clearest(lookup: Lookup, table: pd.DataFrame) -> pd.DataFrame:
    """At each model's first threshold, the levels whose interval lies furthest from 1."""
    thresholds = {model: lookup.own(model, RECALL).parameter for model in lookup.models}
    table = table[(table.parameter == table.model.map(thresholds)) | table.parameter.isna()]
    table = table[table.level.fillna("\0") != table.baseline_level.fillna("\0")]
    with np.errstate(divide="ignore"):
        table = table.assign(gap=np.fmax(np.log(table.ci_low), -np.log(table.ci_high)))
    levels = table.sort_values("gap", ascending=False, kind="stable").drop_duplicates(_LEVEL)[_LEVEL]
    levels["levels"] = levels.groupby(_LEVEL[:-1]).segment.transform("size")
    return levels.groupby(_LEVEL[:-1]).head(_MOST_LEVELS).merge(table, on=_LEVEL)


def _table(lookup: Lookup, found: dict[tuple[Any, ...], list[Any]], model: str, period: str) -> Content:
    if not (own := found.get((model, period))):
        return Notes(["There is nothing to compare here: it takes a threshold, and a segment with two levels."])
    levels: dict[tuple[str, str, str], dict[str, Any]] = defaultdict(dict)
    for row in sorted(own, key=lambda row: lookup.timeline.slicings.index(row.segment)):
        names = (level_name(name if isinstance(name, str) else None) for name in (row.level, row.baseline_level))
        levels[row.segment, next(names), next(names)][row.metric] = row
    rows = ([*names, *(_cell(rates.get(rate)) for rate in RATES)] for names, rates in levels.items())
    cut = ""
    if any(row.levels > _MOST_LEVELS for row in own):
        cut = f"The {_MOST_LEVELS} clearest of each segment; scoretally show lists them all."
    header = ["Segment", "Level", "Against", *(lookup.own(model, Measure(rate)).title for rate in RATES)]
    return table_of(header, rows, (0, 1, 2), sentences(cut, lookup.unsettled(period)))


def disparities_panel(lookup: Lookup, segments: list[str], periods: list[str]) -> Panel:
    table = lookup.result.ask(segments=segments, periods=periods).disparities
    found = grouped_rows(_clearest(lookup, table), "model", "period") if len(table) else {}
    meaning = "Each level's rate over that of the segment's largest level, with its 95% interval. 1 is parity."
    by = [lookup.model, lookup.period]
    return folded_panel("disparities", "Disparities", meaning, partial(_table, lookup, found), by)
