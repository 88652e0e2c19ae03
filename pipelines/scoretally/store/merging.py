"""What of a run's tally goes into a store that already holds some of its periods."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from scoretally.errors import InputError, listed
from scoretally.periods import ALL, Window, span
from scoretally.settings import Settings
from scoretally.store.losses import HasRows, accidents, changes_to, eaten_periods, without_strays
from scoretally.store.state import State, Unit, unit_of
from scoretally.store.store import StoredTally
from scoretally.store.window import is_backfill
from scoretally.tally.schema import KINDS, SLICE, Part, Tally, concat_cells

_TOTALS = {"low": "min", "high": "max"} | dict.fromkeys(["rows", "weight", "score_sum", "loss_sum"], "sum")


@dataclass(frozen=True)
class Merge:
    tally: Tally
    emptied: list[Unit]  # stored parts that no longer have rows
    is_backfill: bool
    notes: list[str]


def _totals(cells: pd.DataFrame) -> pd.DataFrame:
    population = cells[(cells.segment == ALL) & (cells.kind == SLICE) & cells.partner.isna()]
    return population.groupby(["model", "period", "outcome"], observed=True).agg(_TOTALS)


def _unchanged(before: pd.DataFrame, after: pd.DataFrame) -> set[Unit]:
    """The parts whose scores and labels add up to just what they did."""
    old, new = dict(before.iterrows()), dict(after.iterrows())
    same = {key for key in old.keys() & new.keys() if np.allclose(old[key], new[key], 1e-10, 0, equal_nan=True)}
    return {key[:2] for key in same} - {key[:2] for key in (old.keys() | new.keys()) - same}


def _only(tally: Tally, units: Collection[Unit]) -> Tally:
    parts = [part for part in tally.parts if unit_of(part) in units]
    if len(parts) == len(tally.parts):
        return tally
    is_kept = pd.MultiIndex.from_frame(tally.cells[["model", "period"]]).isin(list(map(unit_of, parts)))
    return replace(tally, parts=parts, cells=tally.cells[is_kept])


def _with_stored_extras(tally: Tally, stored: StoredTally, unchanged: set[Unit]) -> Tally:
    """Where the rows are as they were, the stored segments and pairs of models that the run left out still hold."""
    changed = set(map(unit_of, tally.parts)) - unchanged
    parts, cells = [], [tally.cells]
    for part in tally.parts:
        old = stored.state.units[unit_of(part)].part if unit_of(part) in unchanged else part
        segments = {name: how for name, how in old.segments.items() if name not in part.segments}
        partners = {
            name: how
            for name, how in old.partners.items()
            if name not in part.partners and (name, part.period) not in changed
        }
        if segments or partners:
            found = stored.fetch([part.period], [ALL, *segments], KINDS)
            is_extra = (found.segment.isin(segments) & found.partner.isna()) | found.partner.isin(partners)
            cells.append(found[(found.model == part.model) & is_extra])
        parts.append(replace(part, segments=part.segments | segments, partners=part.partners | partners))
    return replace(tally, parts=parts, cells=concat_cells(cells))


def _dropped_segments(parts: list[Part], state: State, shown: dict[str, str]) -> list[str]:
    """Notes on the segments in `shown` that a period had, and has to lose."""
    dropped = dict[str, set[str]]()
    for part in parts:
        had = state.units[unit_of(part)].part.segments if unit_of(part) in state.units else {}
        for name, definition in shown.items():
            if had.get(name) == definition != part.segments.get(name):
                dropped.setdefault(name, set()).add(part.period)
    return [
        f"The segment {name} is gone from {listed(sorted(periods), 6)}, computed anew without it. "
        "To have it back, backfill with it."
        for name, periods in dropped.items()
    ]


def merge(
    stored: StoredTally, tally: Tally, settings: Settings, as_of: date, window: Window, has_rows: HasRows
) -> Merge:
    """Raises an InputError if history would be lost by accident."""
    state = stored.state
    recomputed = [
        part
        for part in state.parts
        if part.model in settings.model_names
        and window.holds(part.period)
        and not state.knows_more(unit_of(part), as_of)
    ]
    # A damaged file must not stop the run that replaces it.
    before = _totals(stored.salvage({part.period for part in recomputed}, [ALL], [SLICE])[0])
    after = _totals(tally.cells)
    changes = changes_to(recomputed, tally.parts, before, after)
    guarded = without_strays(changes, state)
    eaten = [] if settings.replace and settings.since else eaten_periods(guarded, state, tally.parts, has_rows)
    losses = dict(accidents([change for change in guarded if change.old.period not in eaten], settings))
    if losses and not settings.replace:
        named = listed((f"{period} ({how})" for period, how in sorted(losses.items())), 24)
        raise InputError(
            f"store: this run would shrink what {stored.store.name} holds, so nothing was written: {named}. "
            "Check that the source and its labels are whole. If the loss is meant, run again with --replace."
        )

    taken = {u for u in map(unit_of, tally.parts) if u[1] not in eaten and not state.knows_more(u, as_of)}
    merged = _with_stored_extras(_only(tally, taken), stored, _unchanged(before, after))
    emptied = [unit_of(change.old) for change in changes if change.new is None and change.old.period not in eaten]
    is_past = is_backfill(state, tally.parts, settings, as_of, window)
    notes = _dropped_segments(merged.parts, state, state.settings.segment_definitions) if is_past else []
    if eaten:
        notes.append(f"Kept {span(eaten)} as stored: the source no longer reaches back to all of those rows.")
    return Merge(merged, emptied, is_past, notes)
