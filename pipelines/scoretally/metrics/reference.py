"""What other periods need to know about the reference period."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from scoretally.metrics.cuts import ROUNDING
from scoretally.tally.bounds import average_precision_bounds
from scoretally.tally.ranking import Array, Ranking, at

DRIFT_QUANTILES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 0.999])


@dataclass(frozen=True)
class Reference:
    """One entry per slice, NaN where the reference period lacks the slice."""

    prevalence: Array
    average_precision: Array
    average_precision_bound: Array
    effective_rows: Array
    # The cell that holds each drift quantile: its scores, its rows, the shares of weight below and in it, and the
    # nearest scores in the cells under and over it.
    low: Array
    high: Array
    rows: Array
    below: Array
    share: Array
    under: Array
    over: Array

    @classmethod
    def of(cls, r: Ranking) -> Self:
        with np.errstate(all="ignore"):
            value, below, above = (part.sum(axis=-1) for part in average_precision_bounds(r))
            area = np.where((r.positives > 0) & (r.negatives > 0), value, np.nan), np.maximum(below, above)
            total = r.total.sum(axis=0)[:, None]
            share, higher = r.weight.sum(axis=0) / total, r.before.sum(axis=0) / total
            cell = np.stack([(1 - higher >= q - ROUNDING).sum(axis=-1) - 1 for q in DRIFT_QUANTILES], axis=-1)
            under = np.nan_to_num(np.roll(r.high, -1, axis=-1), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
            over = np.nan_to_num(np.roll(r.low, 1, axis=-1), nan=np.inf, posinf=np.inf, neginf=-np.inf)
            under[:, -1] = -np.inf
            of_cells = (r.low, r.high, r.rows.sum(axis=0), 1 - higher - share, share, under, over)
            return cls(r.positives / r.labelled, *area, r.effective_rows(), *(at(each, cell) for each in of_cells))

    @classmethod
    def blank(cls, slices: int) -> Self:
        scalars = (np.full(slices, np.nan) for _ in range(4))
        return cls(*scalars, *(np.full((slices, len(DRIFT_QUANTILES)), np.nan) for _ in range(7)))

    def fill(self, slices: Array, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[slices] = getattr(other, field.name)

    def take(self, slices: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[slices] for field in fields(self)))
