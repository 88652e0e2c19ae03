"""Sampling variance from an estimate's influence: the delta method, with rows or entities as the sampled units."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from scoretally.metrics.registry import Estimate
from scoretally.tally.ranking import Array, Ranking, ratio
from scoretally.tally.schema import ENTITY_GROUPS, LEVEL_GROUPS, NEGATIVE, POSITIVE, UNLABELLED


class Variance(NamedTuple):
    value: Array
    degrees_of_freedom: Array | None = None  # None stands for the normal distribution
    design_effect: Array | float = 1.0  # what it is over the variance of independent rows


class Influence(NamedTuple):
    """A row moves an estimate by its weight times `per_row`, plus its weight times its amount times `per_amount`."""

    per_row: Array
    per_amount: Array | None = None

    @classmethod
    def of(cls, estimate: Estimate, r: Ranking) -> Self:
        assert estimate.influence is not None
        return cls(r.as_sampled(estimate.influence), estimate.amount_influence)

    def less(self, other: Self) -> "Influence":
        if self.per_amount is None or other.per_amount is None:
            return Influence(self.per_row - other.per_row)
        return Influence(self.per_row - other.per_row, self.per_amount - other.per_amount)

    def squares(self, cells: "Ranking | CoarseCells") -> Array:
        """The sum of the squared moves of each cell's rows. Weights are sampling weights, so they enter squared."""
        if self.per_amount is None:
            return cells.weight2 * self.per_row**2
        mean_amount = ratio(cells.amount_sum, cells.weight)
        scatter = np.maximum(cells.amount2_sum - cells.weight2 * mean_amount**2, 0)
        squares = cells.weight2 * (self.per_row + self.per_amount * mean_amount) ** 2 + self.per_amount**2 * scatter
        return np.where(self.per_amount == 0, cells.weight2 * self.per_row**2, squares)


def bessel(r: Ranking) -> Array:
    """n / (n - 1) for each outcome and slice, as in DeLong's estimator."""
    return np.maximum(ratio(r.count, r.count - 1), 1)


def by_outcome(r: Ranking, influence: Influence) -> Array:
    """The variance that each outcome's rows bring when rows are independent."""
    return influence.squares(r).sum(axis=-1) * bessel(r)


def of_rows(r: Ranking, influence: Influence) -> Array:
    return by_outcome(r, influence).sum(axis=0)


class CoarseCells:
    """Entity or joint cells, each located in the run of ranked cells that its scores span."""

    def __init__(self, r: Ranking, cells: pd.DataFrame, owner: Array, prefix: str = "") -> None:
        """`owner` is each cell's slice in `r`, in ascending order; `prefix` picks the partner's scores."""
        self.r, self.owner, self.outcome = r, owner, cells.outcome.to_numpy().astype(np.int64)
        low, high = -cells[f"{prefix}low"].to_numpy(), -cells[f"{prefix}high"].to_numpy()
        first, last = np.empty((2, len(cells)), dtype=np.int64)
        limits = np.searchsorted(owner, np.arange(len(r) + 1))
        for index in range(len(r)):
            own = slice(limits[index], limits[index + 1])
            first[own] = np.searchsorted(-r.low[index], high[own])
            last[own] = np.searchsorted(-r.low[index], low[own])
        self._row = self.outcome * len(r) + owner
        self._first, self._last = self._row * r.low.shape[-1] + first, self._row * r.low.shape[-1] + last
        self.weight, self.weight2, self.amount_sum, self.amount2_sum = (
            cells[name].to_numpy() for name in ("weight", "weight2", "amount_sum", "amount2_sum")
        )
        self._group = self._row * ENTITY_GROUPS + cells.group.to_numpy()
        self.is_one_cell = first == last
        self._spanned = self._sum_over(r.traffic)

    def _sum_over(self, values: Array) -> Array:
        running = np.cumsum(values, axis=-1).ravel()
        return running[self._last] - running[self._first] + values.ravel()[self._first]

    def mean(self, values: Array) -> Array:
        """Values of the ranked cells, averaged over the rows that each coarse cell spans."""
        return ratio(self._sum_over(self.r.traffic * values), self._spanned)

    def project(self, influence: Influence) -> Influence:
        return Influence(*(None if part is None else self.mean(part) for part in influence))  # type: ignore[arg-type]

    def by_outcome(self, projected: Influence) -> Array:
        """The variance that the coarse cells account for, when rows are independent."""
        return np.bincount(self._row, projected.squares(self), 3 * len(self.r)).reshape(3, -1) * bessel(self.r)

    def hidden(self, influence: Influence, projected: Influence) -> Array:
        """The variance that averaging hides. It is added back as if independent, which costs power, not validity."""
        return np.maximum(of_rows(self.r, influence) - self.by_outcome(projected).sum(axis=0), 0)

    def by_group(self, projected: Influence) -> Array:
        """The sum of the rows' moves by outcome, slice and hash group of entities."""
        moves = self.weight * projected.per_row
        if projected.per_amount is not None:
            moves = moves + np.where(projected.per_amount == 0, 0, self.amount_sum * projected.per_amount)
        return np.bincount(self._group, moves, 3 * len(self.r) * ENTITY_GROUPS).reshape(3, len(self.r), -1)


def of_groups(sums: Array, hidden: Array | float = 0.0, count: int = ENTITY_GROUPS) -> Variance:
    """Variance when the first `count` hash groups of entities are independent."""
    sums = sums[..., :count]
    groups = np.maximum((sums**2 > 1e-18 * (sums**2).sum(axis=-1, keepdims=True)).sum(axis=-1), 2)  # not mere rounding
    squares = (sums - sums.mean(axis=-1, keepdims=True)) ** 2
    total = squares.sum(axis=-1)
    # Satterthwaite: when a few entities carry the variance, its estimate has few degrees of freedom.
    unevenness = (squares**2).sum(axis=-1) - total**2 / groups
    freedom = np.clip(np.where(unevenness > 0, ratio(2 * total**2, unevenness), np.inf), 1, groups - 1)
    return Variance(total * groups / (groups - 1) + hidden, freedom)


def of_entities(cells: CoarseCells, influence: Influence) -> tuple[Variance, Array]:
    """The whole population's variance, and the design effect of each outcome."""
    projected = cells.project(influence)
    sums = cells.by_group(projected)
    variance = of_groups(sums.sum(axis=0), cells.hidden(influence, projected))
    effects = np.maximum(np.nan_to_num(ratio(of_groups(sums).value, cells.by_outcome(projected))), 1)
    effects[UNLABELLED] = effects[NEGATIVE]
    return variance._replace(design_effect=effects[POSITIVE]), effects


def of_positives(cells: CoarseCells, influence: Influence, groups: int) -> tuple[Variance, Array]:
    """The variance that the coarse cells' positives bring: by entity, and as if they were independent."""
    projected = cells.project(influence)
    return of_groups(cells.by_group(projected)[POSITIVE], count=groups), cells.by_outcome(projected)[POSITIVE]


def of_level(cells: CoarseCells, influence: Influence, effects: Array) -> Variance:
    """A level's variance. Its positives' design effect is measured; `effects`, the population's, stand for the rest."""
    (measured, accounted), independent = of_positives(cells, influence, LEVEL_GROUPS), by_outcome(cells.r, influence)
    assert measured.degrees_of_freedom is not None
    is_measured = accounted > 0.1 * independent[POSITIVE]
    effects = effects.copy()
    effects[POSITIVE] = np.where(is_measured, np.maximum(ratio(measured.value, accounted), 1), effects[POSITIVE])
    value = (independent * effects).sum(axis=0)
    share = ratio(independent[POSITIVE] * effects[POSITIVE], value) * is_measured
    freedom = np.minimum(measured.degrees_of_freedom / share**2, ENTITY_GROUPS - 1)
    return Variance(value, freedom, effects[POSITIVE])
