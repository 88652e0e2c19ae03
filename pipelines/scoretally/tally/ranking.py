"""Cells in score order, with the running totals that every metric starts from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoretally.tally.schema import NEGATIVE, POSITIVE, UNLABELLED, UNSCORED
from scoretally.tally.sums import SUMS

Array = NDArray[Any]

_CELLS_PER_BATCH = 40_000  # small enough for a metric's temporaries to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Ranking:
    """A batch of slices, one to a row, each with its disjoint cells from the highest score down.

    `low` and `high` have the shape (slice, cell) and the sums (outcome, slice, cell). Rows are padded
    on the right with at least one empty cell, whose scores are NaN.
    """

    low: Array
    high: Array
    sums: dict[str, Array]

    def __getattr__(self, name: str) -> Array:
        """Each of SUMS, such as `rows` and `weight`."""
        if name not in SUMS:
            raise AttributeError(name)
        return self.sums[name]

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def spread(self) -> Array:
        """Cells that hold more than one score. Only these hide anything, and so add to an error bound."""
        return self.low < self.high

    @cached_property
    def cumulative(self) -> Array:
        """Weight down to and including each cell."""
        return np.cumsum(self.weight, axis=-1)

    @cached_property
    def before(self) -> Array:
        """Weight above each cell."""
        return np.concatenate([np.zeros_like(self.weight[..., :1]), self.cumulative[..., :-1]], axis=-1)

    @cached_property
    def total(self) -> Array:
        return self.cumulative[..., -1]

    @cached_property
    def count(self) -> Array:
        """Unweighted rows by outcome."""
        return self.rows.sum(axis=-1)

    @property
    def positives(self) -> Array:
        return self.total[POSITIVE]

    @property
    def negatives(self) -> Array:
        return self.total[NEGATIVE]

    @property
    def labelled(self) -> Array:
        return self.positives + self.negatives

    @cached_property
    def tpr(self) -> Array:
        return self.cumulative[POSITIVE] / self.positives[:, None]

    @cached_property
    def fpr(self) -> Array:
        return self.cumulative[NEGATIVE] / self.negatives[:, None]

    @cached_property
    def precision(self) -> Array:
        return self.cumulative[POSITIVE] / (self.cumulative[POSITIVE] + self.cumulative[NEGATIVE])

    def effective_rows(self, outcome: int | None = None) -> Array:
        """How many equal rows would be as precise as the weighted ones: of one outcome, or of all the traffic."""
        if outcome is not None:
            return self.total[outcome] ** 2 / self.weight2[outcome].sum(axis=-1)
        squares = self.weight2.copy()
        squares[:UNLABELLED] *= ratio(self.traffic, self.weight)[:UNLABELLED] ** 2
        return self.total.sum(axis=0) ** 2 / squares.sum(axis=(0, -1))

    def pick(self, values: Array, cell: Array) -> Array:
        """The value in one given cell of each slice."""
        return values[..., np.arange(len(self)), cell]

    def influence(self, negative: Array | float, positive: Array | float) -> Array:
        """Assemble a figure's influence from those of the two labelled outcomes."""
        influence = np.zeros_like(self.weight)
        influence[NEGATIVE], influence[POSITIVE] = negative, positive
        return influence

    def as_sampled(self, influence: Array) -> Array:
        """The influence of rows as they were drawn: one that was let through also takes unlabelled weight away."""
        if np.array_equal(self.traffic[:UNLABELLED], self.weight[:UNLABELLED]):
            return influence
        stands_in = ratio(self.weight - self.traffic, self.weight)
        stands_in[UNLABELLED] = 0
        return influence - stands_in * influence[UNLABELLED]

    def centred(self, influence: Array) -> Array:
        """Influence of a figure that does not depend on how much weight each outcome has in all."""
        return influence - ratio((influence * self.weight).sum(axis=-1), self.total)[..., None]


def ratio(numerator: Array, denominator: Array) -> Array:
    """A quotient that is 0 where the denominator is: for empty cells, which must add nothing."""
    shape = np.broadcast_shapes(numerator.shape, denominator.shape)
    return np.divide(numerator, denominator, out=np.zeros(shape), where=denominator != 0)


def suffix_sum(values: Array) -> Array:
    """The sum from each cell to the last."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def summed_by(index: Array, values: Array, size: int) -> Array:
    """For each slice, the sum of its cells' values at each index."""
    target = np.arange(len(index))[:, None] * size + index
    return np.bincount(target.ravel(), values.ravel(), len(index) * size).reshape(-1, size)


def at(values: Array, index: Array) -> Array:
    """For each cell, its slice's value at the cell's index."""
    return np.take_along_axis(values, index, axis=-1)


def _added_up(cells: pd.DataFrame, picked: Array, target: Array, size: int) -> dict[str, Array]:
    """Each sum by outcome and merged cell. Those that only repeat another, or are all 0, take no memory."""
    sums: dict[str, Array] = {}
    for name, declared in SUMS.items():
        values = cells[name].to_numpy()[picked]
        if declared.otherwise and np.array_equal(values, cells[declared.otherwise].to_numpy()[picked]):
            sums[name] = sums[declared.otherwise]
        elif values.any():
            sums[name] = np.bincount(target, values, 3 * size).reshape(3, -1)
        else:
            sums[name] = np.zeros((3, size))
    if sums["traffic"] is not sums["weight"]:
        # A row that was let through stands for others that are in the tally too, unlabelled. Taking those off makes
        # the weights of all outcomes add up to the traffic, in every cell.
        weight = sums["weight"].copy()
        weight[UNLABELLED] += (sums["traffic"] - weight).sum(axis=0)
        sums["weight"] = weight
    return sums


class Ranked:
    """The cells of many slices, put in order, with overlapping ranges added together."""

    def __init__(self, cells: pd.DataFrame, picked: Array, owner: Array, slices: int) -> None:
        """Rank the cells at the positions `picked`; `owner` is the slice that each one counts toward."""
        outcome = cells.outcome.to_numpy()
        scored = outcome[picked] != UNSCORED
        picked, owner = picked[scored], owner[scored]
        high = cells.high.to_numpy()[picked]
        order = np.argsort(-high)
        order = order[np.argsort(owner[order].astype(np.min_scalar_type(slices)), kind="stable")]
        picked, owner, high = picked[order], owner[order], high[order]

        lowest_yet = pd.Series(cells.low.to_numpy()[picked]).groupby(owner, sort=False).cummin().to_numpy()
        opens = np.ones(len(picked), dtype=bool)
        opens[1:] = (owner[1:] != owner[:-1]) | (high[1:] < lowest_yet[:-1])
        merged = int(opens.sum())
        target = outcome[picked].astype(np.int64) * (merged + 1) + np.cumsum(opens) - 1

        # One more, empty, cell at the end of each array is what pads the rows of a batch.
        self._high = np.append(high[opens], np.nan)
        self._low = np.append(lowest_yet[np.roll(opens, -1)], np.nan)
        self._sums = _added_up(cells, picked, target, merged + 1)
        self._sizes = np.bincount(owner[opens], minlength=slices)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def batch(self, slices: Array) -> Ranking:
        sizes = self._sizes[slices, None]
        column = np.arange(sizes.max() + 1)
        index = np.where(column < sizes, self._starts[slices, None] + column, len(self._low) - 1)
        sums = {name: values.take(index, axis=1) for name, values in self._sums.items()}
        return Ranking(self._low[index], self._high[index], sums)

    def alike(self, slices: Array) -> Iterator[Array]:
        """Split slices into batches of similar length, so that little is spent on padding."""
        size_class = np.ceil(np.log2(np.maximum(self._sizes[slices], 16))).astype(int)
        for size in np.unique(size_class):
            members = slices[size_class == size]
            batches = -(-len(members) * 2**size // _CELLS_PER_BATCH)
            yield from np.array_split(members, min(batches, len(members)))


def rank(cells: pd.DataFrame) -> Ranking:
    """All the given cells as one slice."""
    everything = np.arange(len(cells))
    return Ranked(cells, everything, np.zeros_like(everything), 1).batch(np.array([0]))
