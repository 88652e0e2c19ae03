"""Deciding, from one scan's cells, whether and how finely to scan again."""

import numpy as np
import pandas as pd

from scoretally.errors import InputError
from scoretally.tally.bounds import average_precision_bounds, roc_auc_bounds
from scoretally.tally.grid import Grid
from scoretally.tally.ranking import Array, rank, ratio
from scoretally.tally.schema import NO_DAY, POSITIVE, UNLABELLED, UNSCORED

EXACT_UP_TO = 10_000  # labelled rows in a period
_EXACT_WITH_UNLABELLED_UP_TO = 100_000
_MOST_ZOOMS = 4
_MOST_NEW_CELLS = 200_000  # in one period; past this, cutting at the positives is the smaller job
_BAND_PIECES = 64, 20_000  # fewer gain nothing from tapering, and more would make too many cells
_BAND_SHARE = 0.05  # of a period's pieces
_TAPER = 2.0**-10  # the steps at a band's ends, over those in its middle
_MOST_CUTS = 3_000_000
_AIM = 0.6  # of the tolerance, since splitting a cell may gain less than expected


def _is_small(cells: pd.DataFrame) -> bool:
    labelled = cells.rows[cells.outcome < UNLABELLED].sum()
    return bool(labelled <= EXACT_UP_TO and cells.rows.sum() <= _EXACT_WITH_UNLABELLED_UP_TO)


def _scored(population: pd.DataFrame) -> pd.DataFrame:
    return population[(population.outcome < UNSCORED) & (population.period != NO_DAY)]


def all_are_small(population: pd.DataFrame) -> bool:
    """Whether every period is one whose figures are made exact."""
    return all(_is_small(cells) for _, cells in _scored(population).groupby(["model", "period"]))


def _cell_bound(cells: pd.DataFrame) -> tuple[float, Array, Array]:
    """The larger of the bounds on ROC AUC and average precision; each ranked cell's score and part in them."""
    r = rank(cells)
    if r.positives[0] and r.negatives[0]:
        cell_bounds = np.array([roc_auc_bounds(r), *average_precision_bounds(r)[1:]])[:, 0, :-1]
    else:  # drift and merges still need fine cells: take the bound that random labels would give
        cell_bounds = (ratio(r.weight.sum(axis=0), r.total.sum(axis=0)) ** 2 / 2 * r.spread)[:, :-1]
    return float(cell_bounds.sum(axis=-1).max()), r.low[0, :-1], cell_bounds.max(axis=0)


def _zoom(cells: pd.DataFrame, scores: Array, cell_bound: Array, tolerance: float) -> pd.DataFrame:
    """The cells to split, with how to and the number of pieces that should give."""
    spans = cells.groupby("cell").agg(low=("low", "min"), high=("high", "max"), rows=("rows", "sum")).sort_values("low")
    owner = np.searchsorted(spans.low.to_numpy(), scores, side="right") - 1
    # m pieces divide a cell's bound by about m; m in proportion to its root makes the fewest cells.
    root = np.sqrt(np.bincount(owner, cell_bound, len(spans)))
    spans["pieces"] = root * root.sum() / (_AIM * tolerance)
    spans = spans[spans.pieces > 1]
    spacing = np.spacing(np.maximum(spans.low.abs(), spans.high.abs())) / 2
    widest = np.maximum(2.0 ** np.floor(np.log2((spans.high - spans.low) / spans.pieces)), spacing)
    # A cell with much of the bound holds a whole band of scores, which may crowd at its ends as probabilities do.
    is_band = spans.pieces.between(*_BAND_PIECES) & (spans.pieces >= _BAND_SHARE * spans.pieces.sum())
    finest = np.maximum(widest * np.where(is_band, _TAPER, 1), spacing)
    slope = 2.0 ** np.ceil(np.log2(2 / spans.pieces))
    return spans.assign(slope=slope, finest=finest, widest=widest, pieces=spans.pieces.clip(upper=spans.rows))


def _cut_at_positives(grid: Grid, scored: pd.DataFrame, tolerance: float) -> None:
    positives = scored[scored.outcome == POSITIVE]
    scores = positives.rows.where(positives.low < positives.high, 1)  # at most this many distinct ones
    if scores.sum() > _MOST_CUTS:
        raise InputError(
            f"tolerance: {tolerance:g} would keep the scores of {scores.sum():,} positives, and the limit is "
            f"{_MOST_CUTS:,}. Use a tolerance such as 0.0001, or fewer periods or models in one run."
        )
    grid.cut_depth = int(scores.groupby([positives.model, positives.cell]).sum().to_numpy().max(initial=1))


def refine(grid: Grid, population: pd.DataFrame, tolerance: float) -> set[int]:
    """Refine `grid` where the population's cells are too coarse, and return the periods to scan again."""
    if grid.cut_depth or grid.is_exact:
        return set()
    scored = _scored(population)
    again: set[int] = set()
    zooms = []
    for (model, period), cells in scored.groupby(["model", "period"]):
        if _is_small(cells):
            if (model, period) not in grid.exact:
                grid.exact.add((int(model), int(period)))
                again.add(int(period))
        elif tolerance:
            bound, scores, cell_bound = _cell_bound(cells)
            if bound > tolerance:
                zooms.append(
                    _zoom(cells, scores, cell_bound, tolerance).reset_index().assign(model=model, period=period)
                )
                again.add(int(period))

    if not tolerance:
        if len(grid.exact) < scored.groupby(["model", "period"]).ngroups and (scored.outcome == POSITIVE).any():
            grid.exact.clear()  # cutting makes their areas exact too, in cells that all periods share
            _cut_at_positives(grid, scored, tolerance)
            return set(scored.period.tolist())
    elif zooms:
        is_too_fine = any(zoom.pieces.sum() > _MOST_NEW_CELLS or not np.isfinite(zoom.widest).all() for zoom in zooms)
        if is_too_fine or len(grid.zooms) == _MOST_ZOOMS:
            _cut_at_positives(grid, scored[scored.period.isin(again)], tolerance)
        else:
            grid.zooms.append(pd.concat(zooms))
    return again
