"""A challenger and the champion, on the rows that both scored."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch
from scoretally.metrics.registry import Estimate
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import LEADING
from scoretally.metrics.variance import CoarseCells, Influence, Variance, bessel, of_groups
from scoretally.periods import ALL
from scoretally.tally.ranking import Array, rank
from scoretally.tally.schema import ENTITY, JOINT, SLICE, UNLABELLED, Part, concat_cells

_MIRROR = {"low": "partner_low", "high": "partner_high", "partner_low": "low", "partner_high": "high"}


class Pair:
    """Two models' rankings of the same rows, and the coarse cells that tie one to the other."""

    def __init__(self, slices: Slices, ours: list[Part], theirs: list[Part], unlabelled_as: int = UNLABELLED) -> None:
        self._slices, self._unlabelled_as = slices, unlabelled_as
        self._sides = [(ours, theirs[0].model), (theirs, ours[0].model)]
        self.batches = [
            Batch.of(rank(cells), slices.context(parts[0].model, parts))
            for cells, (parts, _) in zip(self._cells(SLICE), self._sides, strict=True)
        ]

    def supposing(self, outcome: int) -> "Pair":
        """The pair as it would be if all its unlabelled rows had this outcome."""
        return Pair(self._slices, self._sides[0][0], self._sides[1][0], outcome)

    def _cells(self, kind: str) -> list[pd.DataFrame]:
        found = [self._slices.population(parts, kind, partner) for parts, partner in self._sides]
        if self._unlabelled_as == UNLABELLED:
            return found
        return [cells.assign(outcome=cells.outcome.replace(UNLABELLED, self._unlabelled_as)) for cells in found]

    def _located(self, cells: list[pd.DataFrame], prefixes: tuple[str, str]) -> list[CoarseCells]:
        return [
            CoarseCells(batch, own, np.zeros(len(own), dtype=int), prefix)
            for batch, own, prefix in zip(self.batches, cells, prefixes, strict=True)
        ]

    @cached_property
    def joint_cells(self) -> pd.DataFrame:
        """They are kept with whichever model was the challenger when the period was scanned."""
        kept, mirrored = self._cells(JOINT)
        return concat_cells([kept, mirrored.rename(columns=_MIRROR)])

    @cached_property
    def joint(self) -> list[CoarseCells]:
        return self._located([self.joint_cells] * 2, ("", "partner_"))

    @cached_property
    def entities(self) -> list[CoarseCells]:
        return self._located(self._cells(ENTITY), ("", ""))

    def _projected(self, links: list[CoarseCells], estimates: list[Estimate]) -> tuple[list[Influence], Array | float]:
        """Each side's influence on the coarse cells, and the variance that those leave out."""
        influences = [Influence.of(estimate, batch) for estimate, batch in zip(estimates, self.batches, strict=True)]
        projected = [cells.project(influence) for cells, influence in zip(links, influences, strict=True)]
        hidden = sum(map(CoarseCells.hidden, links, influences, projected))
        # Either figure may be flattered by negatives that were not sampled; the half is set by simulation.
        return projected, hidden + sum(np.square(estimate.optimism) for estimate in estimates) / 2

    def variance_of_rows(self, estimates: list[Estimate]) -> Variance:
        """The variance of our estimate less theirs, when rows are independent."""
        (ours, theirs), hidden = self._projected(self.joint, estimates)
        cells = self.joint[0]
        squares = ours.less(theirs).squares(cells) * bessel(cells.r)[cells.outcome, 0]
        return Variance(np.maximum(squares.sum() + hidden, 0))

    def variance(self, estimates: list[Estimate]) -> Variance:
        if not self._slices.settings.entity:
            return self.variance_of_rows(estimates)
        projected, hidden = self._projected(self.entities, estimates)
        ours, theirs = map(CoarseCells.by_group, self.entities, projected)
        return of_groups((ours - theirs).sum(axis=0), hidden)


def pairs(slices: Slices) -> Iterator[tuple[dict[str, Any], Pair]]:
    """Each challenger's pair in each period, with the names that its rows of a table start with."""
    champion = slices.settings.model_names[0]
    baseline = slices.timeline.parts[champion]
    for model, label, parts in slices.groups if ALL in (slices.scope.segments or [ALL]) else []:
        ours = [
            part
            for part in parts
            if champion in part.partners and part.period in baseline and model in baseline[part.period].partners
        ]
        if ours:
            mature = all(map(slices.timeline.is_mature, ours))
            names = dict(zip(LEADING, (model, label, mature, ALL, ALL), strict=True), baseline=champion)
            yield names, Pair(slices, ours, [baseline[part.period] for part in ours])
