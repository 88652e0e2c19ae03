"""Arrange a tally's cells into the slices that the tables have rows for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch, Context
from scoretally.metrics.money import metrics_of
from scoretally.metrics.reference import Reference
from scoretally.metrics.timeline import Scope, Timeline
from scoretally.metrics.variance import CoarseCells
from scoretally.periods import ALL, UNDATED
from scoretally.settings.segments import FRAUD_TYPE
from scoretally.tally.ranking import Array, Ranked
from scoretally.tally.schema import ENTITY, JOINT, NEGATIVE, NOT_POSITIVE, POSITIVE, SLICE, UNSCORED, Part, TallySource


def natural_order(level: str) -> tuple[list[str | int], str]:
    """Sort key that puts level 2 before level 10."""
    pieces = re.split(r"([0-9]{1,18})", level)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], level


def _against_each_type(cells: pd.DataFrame) -> pd.DataFrame:
    """Give every kind of fraud all the rows that are not positive."""
    is_typed = cells.segment == FRAUD_TYPE
    if not (is_shared := is_typed & (cells.level == NOT_POSITIVE)).any():
        return cells
    shared, kinds = cells[is_shared], cells.level[is_typed & ~is_shared].unique()
    copies = (shared.assign(level=pd.Categorical([kind] * len(shared), dtype=cells.level.dtype)) for kind in kinds)
    return pd.concat([cells[~is_shared], *copies], ignore_index=True)


class Slices:
    """Every model, period, segment and level in scope, ranked and ready for the metrics."""

    def __init__(self, tally: TallySource, timeline: Timeline, scope: Scope) -> None:
        self.tally = tally
        self.timeline, self.scope, self.settings = timeline, scope, timeline.settings
        models = [model for model in timeline.models if scope.models is None or model in scope.models]
        self.metrics = [m for m in metrics_of(self.settings).values() if not scope.metrics or m.name in scope.metrics]
        wanted = timeline.slicings if scope.segments is None else scope.segments
        # With entities, a level's interval leans on the whole population's.
        self.segments = [s for s in timeline.slicings if s in wanted or (s == ALL and self.settings.entity)]
        # A group is one model's period, or its periods merged.
        self.groups = [
            (model, label, parts) for model in models for label, parts in timeline.groups(model, scope).items()
        ]
        references = {timeline.reference_period(model, s) for model in models for s in self.segments}
        periods = {part.period for _, _, parts in self.groups for part in parts} | {timeline.reference_period()}
        fetched = [period for period in periods | references | {UNDATED} if period]
        self.cells = _against_each_type(
            self._current(tally.fetch(fetched, [ALL, *self.segments], (SLICE, ENTITY, JOINT)))
        )
        self._places = self.cells.groupby(["model", "period", "kind"], observed=True).indices
        self._is_plain = self.cells.partner.isna().to_numpy()

        levels = self.cells.level.cat
        self._levels = np.array([*sorted(levels.categories, key=natural_order), None], dtype=object)
        level_rank = np.append(pd.Index(self._levels[:-1]).get_indexer(levels.categories), len(levels.categories))
        segment = self.cells.segment.cat
        segment_rank = pd.Index(self.segments).get_indexer(segment.categories)[segment.codes]
        # Numbers each cell's segment and level in table order; negative when the segment is out of scope.
        self._code = segment_rank * len(self._levels) + level_rank[levels.codes]
        self._codes = max(len(self.segments) * len(self._levels), 1)

        picked, self._keys, owner = self._gather([parts for _, _, parts in self.groups])
        self._ranked = Ranked(self.cells, picked, owner, len(self._keys))
        self.group_of = self._keys // self._codes
        self._unscored = np.bincount(owner, self._rows(picked, UNSCORED), len(self._keys))

    def _current(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Leave out the cells of segments that have been defined otherwise since."""
        outdated = [
            (part.model, part.period, segment)
            for part in self.tally.parts
            for segment in part.segments.keys() & self.segments
            if not self.timeline.has_segment(part, segment)
        ]
        if not outdated:
            return cells
        return cells[~pd.MultiIndex.from_frame(cells[["model", "period", "segment"]]).isin(outdated)]

    def positions(self, parts: list[Part], kind: str, partner: str | None = None) -> Array:
        """Where the parts' cells of one kind are; with `partner`, only the rows that it scored too."""
        found = [np.empty(0, dtype=np.int64)]
        for part in parts:
            places = self._places.get((part.model, part.period, kind), found[0])
            if partner and (part.partners[partner] == "some" or kind not in (SLICE, ENTITY)):
                found.append(places[(self.cells.partner.iloc[places] == partner).to_numpy()])
            else:
                found.append(places[self._is_plain[places]])
        return np.concatenate(found)

    def population(self, parts: list[Part], kind: str, partner: str | None = None) -> pd.DataFrame:
        """The whole population's cells of one kind."""
        places = self.positions(parts, kind, partner)
        return self.cells.iloc[places[self._is_population[places]]]

    @cached_property
    def _is_population(self) -> Array:
        return (self.cells.segment == ALL).to_numpy()

    def _gather(self, groups: list[list[Part]], kind: str = SLICE) -> tuple[Array, Array, Array]:
        """The positions of the groups' cells, the sorted keys of their slices, and each cell's slice."""
        places = [self.positions(parts, kind) for parts in groups]
        picked = np.concatenate([np.empty(0, dtype=np.int64), *places])
        group = np.repeat(np.arange(len(groups)), [len(found) for found in places])
        wanted = self._code[picked] >= 0
        owner, keys = pd.factorize((group * self._codes + self._code[picked])[wanted], sort=True)
        return picked[wanted], keys, owner

    def _rows(self, picked: Array, outcome: int) -> Array:
        return self.cells.rows.to_numpy()[picked] * (self.cells.outcome.to_numpy()[picked] == outcome)

    @cached_property
    def names(self) -> pd.DataFrame:
        """The columns that every table starts with, one row per slice."""
        groups = pd.DataFrame(
            [(model, label, all(map(self.timeline.is_mature, parts))) for model, label, parts in self.groups],
            columns=["model", "period", "mature"],
        )
        segment, level = np.divmod(self._keys % self._codes, len(self._levels))
        names = groups.take(self.group_of).reset_index(drop=True)
        return names.assign(segment=np.array(self.segments, dtype=object)[segment], level=self._levels[level])

    def context(self, model: str, parts: list[Part]) -> Context:
        """The circumstances of one model's parts that do not vary by slice."""
        float32 = any(part.float32 for part in parts)
        return Context(self.settings, model, self.timeline.score_type(model, parts), float32)

    @cached_property
    def _reference_prevalence(self) -> float:
        if self.settings.reference_prevalence:
            return self.settings.reference_prevalence
        period = self.timeline.reference_period()
        present = [parts[period] for parts in self.timeline.parts.values() if period in parts]
        cells = self.population([part for part in present if part.scored][:1], SLICE)
        negatives, positives = (cells.weight[cells.outcome == outcome].sum() for outcome in (NEGATIVE, POSITIVE))
        return float(positives / (positives + negatives)) if positives else np.nan

    def _reference_and_undated(self, model: str) -> tuple[pd.Index, Reference, Array]:
        """The reference period's slices of a model, and its undated rows by slice code."""
        picked, codes = [np.empty(0, dtype=np.int64)], [np.empty(0, dtype=np.int64)]
        for index, segment in enumerate(self.segments):
            if period := self.timeline.reference_period(model, segment):
                places = self.positions([self.timeline.parts[model][period]], SLICE)
                picked.append(places[self._code[places] // len(self._levels) == index])
                codes.append(self._code[picked[-1]])
        owner, keys = pd.factorize(np.concatenate(codes), sort=True)
        ranked = Ranked(self.cells, np.concatenate(picked), owner, len(keys))
        reference = Reference.blank(len(keys) + 1)  # the last entry stays blank, for slices that are new
        for members in ranked.alike(np.arange(len(keys))):
            reference.fill(members, Reference.of(ranked.batch(members)))
        undated = self.timeline.undated.get(model)
        places, found, owner = self._gather([[undated] if undated else []])
        return pd.Index(keys), reference, np.bincount(found[owner], self._rows(places, UNSCORED), self._codes)

    def batches(self) -> Iterator[tuple[Array, Batch]]:
        """Slices that share their circumstances, with their row numbers in `names`. Populations come first."""
        contexts = [self.context(model, parts) for model, _, parts in self.groups]
        shared = [(c.model, c.score_type, c.float32, g[1] == ALL) for c, g in zip(contexts, self.groups, strict=True)]
        kinds = pd.DataFrame(shared, columns=["model", "score_type", "float32", "is_merged"]).take(self.group_of)
        kinds["is_population"] = (self.names.segment == ALL).to_numpy()
        of_model = {model: self._reference_and_undated(model) for model in kinds.model.unique()}
        alike = kinds.groupby(list(kinds.columns)).indices
        for kind, slices in sorted(alike.items(), key=lambda item: not item[0][-1]):
            common = Context(self.settings, **dict(zip(kinds.columns, kind, strict=True)))
            reference_codes, reference, undated = of_model[common.model]
            for members in self._ranked.alike(slices):
                codes = self._keys[members] % self._codes
                context = replace(
                    common,
                    reference_prevalence=self._reference_prevalence,
                    reference=reference.take(reference_codes.get_indexer(codes)),
                    unscored=self._unscored[members],
                    undated=undated[codes] * common.is_merged,
                    parts=[self.groups[group][2] for group in self.group_of[members]],
                )
                yield members, Batch.of(self._ranked.batch(members), context)

    @cached_property
    def _entity_cells(self) -> tuple[Array, Array]:
        """The positions of the entity cells in order of slice, and where each slice's start."""
        picked, keys, owner = self._gather([parts for _, _, parts in self.groups], ENTITY)
        slices = np.searchsorted(self._keys, keys)[owner]
        order = np.argsort(slices, kind="stable")
        return picked[order], np.searchsorted(slices[order], np.arange(len(self._keys) + 1))

    def entities(self, members: Array, batch: Batch, only_positives: bool = False) -> CoarseCells | None:
        """The batch's cells by group of entities, where intervals should allow for those."""
        if not self.settings.entity:
            return None
        (picked, starts), outcome = self._entity_cells, self.cells.outcome.to_numpy()
        places = [picked[starts[member] : starts[member + 1]] for member in members]
        places = [found[outcome[found] == POSITIVE] for found in places] if only_positives else places
        owner = np.repeat(np.arange(len(members)), [len(found) for found in places])
        return CoarseCells(batch, self.cells.iloc[np.concatenate(places)], owner)
