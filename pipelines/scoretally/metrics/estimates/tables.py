"""The tables `estimates` and `development`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch
from scoretally.metrics.estimates.differences import differences
from scoretally.metrics.estimates.figures import Figure, measures
from scoretally.metrics.estimates.history import Estimator, estimated_segments, estimators, immature_parts
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import Piece, assemble, of_records, table
from scoretally.periods import ALL
from scoretally.tally.ranking import Array
from scoretally.tally.schema import POSITIVE

NO_EVASION = "assumes that each score means what it did; it cannot see a wave of fraud, or fraud that scores low"
_AS_THE_POPULATION = "assumes that this level is reported as fast as the rest"
_APPROVED_ONLY = "describes approved traffic only"
_ONLY_GROW = ("positives", "fraud_amount", "missed_amount")  # as reports come in
_DAYS = [0, 1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 75, 90, 105, 120, 150, 180, 270, 365, 540, 730]


def _pieces(slices: Slices, estimator: Estimator, members: Array, batch: Batch) -> Iterator[Piece]:
    size, context, lack = len(batch), batch.context, estimator.lack()
    levels = list(zip(slices.names.segment.to_numpy()[members], slices.names.level.to_numpy()[members], strict=True))
    forecast = None
    if not lack:
        entities = slices.entities(members, batch, only_positives=True)
        forecast = estimator.forecast(batch, [part for (part,) in context.parts], levels, entities)
    blank = dict.fromkeys(["value", "ci_low", "ci_high", "std_error", "reported_share"], np.full(size, np.nan))
    shared = blank | {
        "baseline": np.full(size, None, dtype=object),
        "method": np.full(size, estimator.method, dtype=object),
        "note": np.full(size, lack, dtype=object),
        "reported": batch.count[POSITIVE],
    }
    for metric, parameter in measures(slices.metrics, context):
        columns = shared | {
            "metric": np.full(size, metric.name, dtype=object),
            "parameter": np.full(size, np.nan if context.is_policy else parameter),
        }
        if forecast:
            figure = Figure.of(metric, parameter, forecast)
            low, high = figure.interval(metric)
            if metric.name in _ONLY_GROW:
                low = np.maximum(low, np.nan_to_num(metric.compute(batch, parameter).value))
            columns |= {
                "value": figure.value,
                "ci_low": low,
                "ci_high": high,
                "std_error": figure.std_error,
                "reported_share": np.where(np.isnan(figure.value), np.nan, forecast.reported_share),
                "note": figure.note,
            }
        yield members, columns


def _note_assumptions(rows: pd.DataFrame, slices: Slices) -> None:
    is_biased = bool(slices.settings.unlabelled_where and not slices.settings.let_through)
    for note, applies in (
        (NO_EVASION, rows.method == "calibration"),
        (_AS_THE_POPULATION, rows.segment != ALL),
        (_APPROVED_ONLY, is_biased),
    ):
        rows.loc[rows.value.notna() & rows.note.isna() & applies, "note"] = note


@table("estimates", "baseline metric parameter value ci_low ci_high method reported_share note reported std_error")
def estimates_table(slices: Slices) -> pd.DataFrame:
    timeline, asked = slices.timeline, {(model, label) for model, label, _ in slices.groups}
    immature = {(model, part.period) for model in timeline.models for part in immature_parts(timeline, model)} & asked
    if not (immature and estimated_segments(slices) and (own := estimators(slices))):
        return of_records("estimates", [])
    periods = tuple({period for _, period in immature})
    slices = Slices(slices.tally, timeline, replace(slices.scope, periods=periods, segments=estimated_segments(slices)))
    pieces = (
        piece
        for members, batch in slices.batches()
        for piece in _pieces(slices, own[batch.context.model], members, batch)
    )
    rows = assemble("estimates", slices, pieces)
    if compared := list(differences(slices, own)):
        rows = pd.concat([rows, of_records("estimates", compared)], ignore_index=True)
    # A period that one model has not been computed in since may be mature for another.
    rows = rows[pd.MultiIndex.from_frame(rows[["model", "period"]]).isin(immature)]
    order = [rows.segment.map(timeline.slicings.index), rows.period, rows.model.map(timeline.models.index)]
    rows = rows.iloc[np.lexsort(order)].reset_index(drop=True)
    for column in ("baseline", "note"):
        rows[column] = rows[column].where(rows[column].notna(), None)
    _note_assumptions(rows, slices)
    return rows


def latest_estimates(estimates: pd.DataFrame, model: str) -> pd.DataFrame:
    """The model's own rows for the whole population, in the latest period that has an estimate."""
    own = estimates[(estimates.model == model) & (estimates.segment == ALL) & estimates.baseline.isna()]
    return own[own.period == max(own.period[own.value.notna()], default=None)]


def population_estimators(slices: Slices) -> list[Estimator]:
    """Those of the models asked about, unless the question leaves out the whole population."""
    asked = {model for model, _, _ in slices.groups} if ALL in (slices.scope.segments or [ALL]) else set()
    return [estimator for model, estimator in estimators(slices).items() if model in asked]


def _development(estimator: Estimator) -> Iterator[dict[str, object]]:
    reports, method = estimator.reports, estimator.by_reports
    curve, band = method.curves[0], np.searchsorted(method.edges, reports.score, side="right")
    last = min(day for day in _DAYS if day >= curve.longest)
    names = {"model": estimator.model, "period": ALL, "mature": True, "segment": ALL, "level": ALL}
    for index in np.unique(band)[::-1]:
        own = band == index
        low, high = sorted(estimator.context.sign * np.array([reports.low[own].min(), reports.high[own].max()]))
        about = names | {"score_low": low, "score_high": high, "positives": reports.rows[own].sum()}
        for day in _DAYS[: _DAYS.index(last) + 1]:
            yield about | {"days": day, "reported_share": curve.shares[index, min(day, curve.longest)]}


@table("development", "score_low score_high days reported_share positives", days=int, positives=int)
def development_table(slices: Slices) -> pd.DataFrame:
    is_asked = slices.settings.has_report_dates and ALL in (slices.scope.periods or [ALL])
    own = population_estimators(slices) if is_asked else []
    able = (estimator for estimator in own if estimator.method == "reports" and not estimator.lack())
    return of_records("development", [row for estimator in able for row in _development(estimator)])
