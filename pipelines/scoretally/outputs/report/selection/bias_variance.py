"""The page of a bias-variance study."""

from functools import partial

import numpy as np
import pandas as pd

from scoretally.metrics.wording import counted, decimal
from scoretally.outputs.report import plotting as draw
from scoretally.outputs.report.parts import (
    Cell,
    Content,
    Control,
    Page,
    Panel,
    Section,
    Table,
    folded_panel,
    noted,
    table_of,
)
from scoretally.outputs.report.selection.page import page_of
from scoretally.selection.results import BiasVarianceStudy

_LOSSES = {"squared": "Squared loss", "log": "Log loss", "zero_one": "Zero-one loss"}
_LOSS_PARTS = {"total": 6, "bias": 0, "variance": 1, "noise": 2}  # and the style of each


def _noise(rows: pd.DataFrame) -> str:
    if rows.noise.isna().all():
        return "Bias includes the noise in the labels."
    if rows.loss.iloc[0] != "zero_one":
        return "Noise is what no model can remove."
    return (
        "Under this loss noise varies with the model: a noisy label costs a fit that picks the likelier class, "
        "and helps one that does not."
    )


def _meaning(rows: pd.DataFrame) -> str:
    return f"Bias is the error that every fit shares; variance is how much the fits differ. {_noise(rows)}"


def _decomposition_table(rows: pd.DataFrame) -> Table:
    parts = [part for part in _LOSS_PARTS if rows[part].notna().any()]
    cells = (
        [
            f"{row.value:g}",
            *(decimal(getattr(row, part), digits=3) for part in parts),
            Cell(row.verdict, tone="good" if row.verdict == "best" else "plain"),
        ]
        for row in rows.itertuples()
    )
    return table_of([rows.parameter.iloc[0], *map(str.title, parts), "Verdict"], cells)


def _decomposition_chart(decomposition: pd.DataFrame, loss: str) -> Content:
    rows = decomposition[decomposition.loss == loss]
    values, places = [f"{value:g}" for value in rows.value], np.arange(len(rows), dtype=float)
    hover = "At %{text}: %{y:.4~g}"
    traces = [
        draw.series(part.title(), style, places, rows[part].to_numpy(float), hover, "lines+markers", text=values)
        for part, style in _LOSS_PARTS.items()
        if rows[part].notna().any()
    ]
    x = draw.axis(draw.label(rows.parameter.iloc[0]), tickvals=places.tolist(), ticktext=values, showgrid=False)
    best = [draw.rule("x", place) for place in places[(rows.verdict == "best").to_numpy()]]
    return noted(draw.plot(traces, x, draw.axis(_LOSSES[loss], rangemode="tozero"), 360, shapes=best), _noise(rows))


def bias_variance_page(result: BiasVarianceStudy) -> Page:
    table, rows = result.decomposition, result.headline()
    parameter, judged = table.parameter.iloc[0], rows.loss.iloc[0]
    loss = Control("loss", "Loss", {name: _LOSSES[name] for name in table.loss.unique()}, judged)
    meaning = _meaning(rows)
    headline = Panel("decomposition", _LOSSES[judged], meaning, partial(_decomposition_table, rows), width="full")
    lesson = "High bias means too simple a model, high variance too flexible. The dotted line is the lowest total."
    panels = [Panel("bias_variance", "Bias and variance", lesson, partial(_decomposition_chart, table), [loss])]
    losses = [
        folded_panel(f"{name}_loss", _LOSSES[name], _meaning(own), partial(_decomposition_table, own))
        for name, own in table[table.loss != judged].groupby("loss", sort=False)
    ]
    best = rows.value[rows.verdict == "best"]
    answer = (
        f"The loss is lowest with {parameter} at {best.iloc[0]:g}" if len(best) else f"No value of {parameter} is best"
    )
    facts = [f"{counted(len(rows), 'value')} of {parameter}"]
    return page_of(result, answer, facts, headline, [Section("trade-off", "Trade-off", panels, [loss])], *losses)
