"""The page of a cross-validation."""

from functools import partial
from typing import Any

import pandas as pd

from scoretally.metrics.wording import Measure, counted, decimal, note_of, whole
from scoretally.outputs.report.audit import figures_panel
from scoretally.outputs.report.curves import curve_panels, model_curves
from scoretally.outputs.report.dots import fold_plot
from scoretally.outputs.report.lookup import measure_control
from scoretally.outputs.report.parts import Cell, Page, Panel, Section, Table, table_of
from scoretally.outputs.report.points import grouped_columns
from scoretally.outputs.report.selection.page import page_of
from scoretally.selection.results import CrossValidation


def _ranking(result: CrossValidation, measure: Measure) -> Table:
    rows = (
        [
            row.model,
            measure.text(row.mean),
            measure.text(row.std),
            measure.text(row.pooled),
            Cell("best", tone="good")
            if row.model == result.best
            else Cell(measure.change(row.difference), measure.interval(row)),
            decimal(row.p_value, places=3),
        ]
        for row in result.ranking.itertuples()
    )
    return table_of(["Candidate", "Mean", "Spread", "Pooled", "Against the best", "p-value"], rows)


def _every_metric(summary: pd.DataFrame) -> Table:
    rows = (
        [
            Cell(measure.title, row.model),
            Cell(measure.text(row.mean), measure.bound(row.error_bound)),
            measure.text(row.std),
            Cell(measure.text(row.pooled), measure.bound(row.pooled_error_bound)),
            note_of(row),
        ]
        for _, own in summary.groupby(["metric", "parameter"], sort=False, dropna=False)
        for row in own.itertuples()
        for measure in [Measure.of(row)]
    )
    return table_of(["Metric", "Mean", "Spread", "Pooled", "Note"], rows, (0, 4))


def _splits(splits: pd.DataFrame) -> Table:
    def side(row: Any, name: str) -> list[Cell]:
        rows, positives, first, last = (getattr(row, f"{name}_{end}") for end in ("rows", "positives", "from", "until"))
        return [Cell(whole(rows), "" if pd.isna(first) else f"{first} to {last}"), Cell(whole(positives))]

    rows = ([Cell(str(row.fold)), *side(row, "train"), *side(row, "test")] for row in splits.itertuples())
    return table_of(["Fold", "Training rows", "Positives", "Test rows", "Positives"], rows)


def cross_validation_page(result: CrossValidation) -> Page:
    models, ranked_by = list(result.ranking.model), Measure.of(next(result.ranking.itertuples()))
    folds: dict[Measure, list[Any]] = {}
    for row in result.folds.itertuples():
        folds.setdefault(Measure.of(row), []).append(row)
    metric, curves = measure_control("metric", list(folds), ranked_by), grouped_columns(result.curves, "model")
    ranking = Panel(
        "ranking",
        f"Ranking by {ranked_by.title}",
        "Mean and standard deviation over the folds, and all out-of-fold scores pooled. The 95% interval allows for"
        " the folds' shared training rows, and the p-value for the number of candidates.",
        partial(_ranking, result, ranked_by),
        width="full",
    )
    spread = "Each candidate on each fold's test rows, with its 95% interval."
    splits = "The rows that each fold trained on and was tested on."
    by_fold = [
        Panel("folds", "Spread over folds", spread, lambda each: fold_plot(each, folds[each], models), [metric]),
        Panel("splits", "The splits", splits, partial(_splits, result.splits)),
    ]
    pooled = curve_panels(partial(model_curves, models, curves))
    sections = [
        Section("folds", "Folds", by_fold, [metric]),
        Section("curves", "Curves", pooled, remark="All out-of-fold scores, taken as one test set."),
    ]
    figures = figures_panel(partial(_every_metric, result.summary))
    facts = [counted(len(models), "candidate"), counted(len(result.splits), "fold")]
    return page_of(result, f"{result.best} ranks first", facts, ranking, sections, figures)
