"""The estimate of each challenger minus the champion."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scoretally.metrics.comparisons import paired_parameters
from scoretally.metrics.estimates.figures import Figure, is_estimated
from scoretally.metrics.estimates.history import Estimator
from scoretally.metrics.estimates.settling import Forecast
from scoretally.metrics.intervals import NORMAL_QUANTILE
from scoretally.metrics.pairs import Pair, pairs
from scoretally.metrics.slices import Slices
from scoretally.metrics.variance import CoarseCells
from scoretally.periods import ALL
from scoretally.tally.ranking import ratio
from scoretally.tally.schema import ENTITY_GROUPS, POSITIVE


def _correlation(pair: Pair, forecasts: list[Forecast], figures: list[Figure]) -> float:
    """How alike the two models' errors are, from how far each report so far, or each entity's, moves the two figures.

    The cells that tie the models together are coarse, which understates it, and so errs toward a wide interval.
    """
    influences = [forecast.moves(figure.slope) for figure, forecast in zip(figures, forecasts, strict=True)]
    links = pair.entities if forecasts[0].entities else pair.joint
    projected = list(map(CoarseCells.project, links, influences))
    if forecasts[0].entities:
        sums = np.concatenate([each[POSITIVE] for each in map(CoarseCells.by_group, links, projected)])
        covariance = np.cov(sums) * ENTITY_GROUPS
    else:
        rows = np.array([each.per_row for each in projected])
        covariance = rows * links[0].weight2 @ rows.T
    apart = np.diag(covariance) + np.concatenate(list(map(CoarseCells.hidden, links, influences, projected)))
    return float(np.clip(ratio(covariance[0, 1], np.sqrt(apart.prod())), 0, 0.99))


def _difference(ours: Figure, theirs: Figure, correlation: float) -> dict[str, Any]:
    def less(one: np.ndarray, other: np.ndarray) -> float:
        return float(np.sqrt(one + other - 2 * correlation * np.sqrt(one * other))[0])

    value = ours.value[0] - theirs.value[0]
    if np.isnan(value):
        return {"note": ours.note[0] or theirs.note[0]}
    reach = NORMAL_QUANTILE * less(ours.variance, theirs.variance)
    error = less(ours.std_error**2, theirs.std_error**2)
    return {"value": value, "ci_low": value - reach, "ci_high": value + reach, "std_error": error}


def _of_pair(pair: Pair, sides: list[Estimator], period: str, slices: Slices) -> Iterator[dict[str, Any]]:
    lack = sides[0].lack() or sides[1].lack()
    shared = {"method": sides[0].method, "reported": pair.batches[0].count[POSITIVE, 0], "note": lack}
    entities = pair.entities if slices.settings.entity else [None, None]
    forecasts = [
        side.forecast(batch, [slices.timeline.parts[side.model][period]], [(ALL, ALL)], own)
        for side, batch, own in zip(sides, pair.batches, entities, strict=True)
        if not lack
    ]
    is_tied = all(side.method == "reports" for side in sides) and len(pair.joint_cells) > 0
    for metric in (metric for metric in slices.metrics if metric.paired and is_estimated(metric)):
        for parameters in paired_parameters(metric, pair):
            row = shared | {"metric": metric.name}
            row["parameter"] = np.nan if pair.batches[0].context.is_policy else parameters[0]
            if forecasts:
                ours, theirs = (Figure.of(metric, *side) for side in zip(parameters, forecasts, strict=True))
                with np.errstate(all="ignore"):
                    row |= _difference(ours, theirs, _correlation(pair, forecasts, [ours, theirs]) if is_tied else 0)
                row["reported_share"] = forecasts[0].reported_share[0] if "value" in row else np.nan
            yield row


def differences(slices: Slices, estimators: dict[str, Estimator]) -> Iterator[dict[str, Any]]:
    """Rows of `estimates`, for slices of immature periods."""
    for names, pair in pairs(slices):
        sides = [estimators[names["model"]], estimators[names["baseline"]]]
        yield from (names | row for row in _of_pair(pair, sides, names["period"], slices))
