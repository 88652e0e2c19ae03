"""The page of a learning curve."""

from functools import partial
from typing import Any

import pandas as pd

from scoretally.metrics.wording import MISSING, Measure, counted, whole
from scoretally.outputs.report import plotting as draw
from scoretally.outputs.report.parts import Cell, Content, Page, Panel, Section, Table, folded_panel, table_of
from scoretally.outputs.report.points import grouped_columns
from scoretally.outputs.report.selection.page import page_of
from scoretally.selection.results import LearningCurve, in_front


def _learning_table(curve: pd.DataFrame, measure: Measure) -> Table:
    models, front = list(curve.model.unique()), in_front(curve)
    curve = curve.assign(leads=front & (front.groupby(curve["size"]).transform("sum") == 1))
    found = {(row.size, row.model): row for row in curve.itertuples()}

    def cell(row: Any) -> Cell:
        if row is None:
            return Cell(MISSING)
        spread = "" if pd.isna(row.std) else f"spread {measure.text(row.std)}"
        return Cell(measure.text(row.mean), spread, "good" if row.leads and len(models) > 1 else None)

    rows = (
        [Cell(whole(size)), *(cell(found.get((size, model))) for model in models)] for size in curve["size"].unique()
    )
    return table_of(["Training rows", *models], rows)


def _learning_chart(curve: pd.DataFrame, measure: Measure) -> Content:
    bands, lines = [], []
    for index, (model, own) in enumerate(grouped_columns(curve, "model").items()):
        texts = [measure.text(mean) for mean in own["mean"]]
        bands.append(draw.band(own["rows"].tolist(), own["mean"] - own["std"], own["mean"] + own["std"], index))
        lines.append(
            draw.series(model, index, own["rows"], own["mean"], "%{x:,.0f} rows: %{text}", "lines+markers", text=texts)
        )
    x = draw.axis("Training rows (log scale)", type="log", tickvals=curve["size"].unique().tolist(), tickformat=".3~s")
    return draw.plot([*bands, *lines], x, draw.axis(measure.title, measure.is_share), 360)


def _fits(fits: pd.DataFrame, measure: Measure) -> Table:
    rows = (
        [
            row.model,
            *map(whole, (row.size, row.repeat, row.rows, row.positives)),
            measure.text(row.value),
            measure.bound(row.error_bound),
        ]
        for row in fits.itertuples()
    )
    return table_of(["Candidate", "Size", "Repeat", "Rows", "Positives", measure.title, "Error bound"], rows)


def learning_curve_page(result: LearningCurve) -> Page:
    curve = result.curve
    measure, largest = Measure.of(next(curve.itertuples())), curve["size"].max()
    front = curve[(curve["size"] == largest) & in_front(curve)].sort_values("rank")
    standing = "leads" if len(front) == 1 else "are level"
    if curve.model.nunique() == 1:
        standing = f"reaches {measure.text(curve['mean'][curve['size'] == largest].iloc[0])}"
    meaning = "The mean on one held-out set, and its spread over the repeats. A tick marks a lead beyond the spreads."
    headline = Panel(
        "sizes", f"{measure.title} by training size", meaning, partial(_learning_table, curve, measure), width="full"
    )
    chart = Panel(
        "learning_curve",
        "Learning curve",
        "A line that is still improving at the right would gain from more rows. Bands are one standard deviation.",
        partial(_learning_chart, curve, measure),
    )
    fits = folded_panel("fits", "Every fit, with its error bound", "", partial(_fits, result.fits, measure))
    facts = [counted(curve.model.nunique(), "candidate"), counted(curve["size"].nunique(), "size")]
    answer = f"{' and '.join(front.model)} {standing} at {counted(largest, 'training row')}"
    return page_of(result, answer, facts, headline, [Section("growth", "Growth", [chart])], fits)
