"""Scan, check what came back, and scan again where the tolerance asks for it."""

import logging
from dataclasses import replace
from datetime import date

import pandas as pd

from scoretally.errors import InputError, refuse
from scoretally.periods import Window, days_of
from scoretally.spark.cells import add_redundant_sums, period_label, to_tally
from scoretally.spark.grid import Grid
from scoretally.spark.levels import Levels
from scoretally.spark.queues import review_queues
from scoretally.spark.refine import all_are_small, refine
from scoretally.spark.rows import SOURCE_CHANGED, Rows
from scoretally.spark.scan import BAD, MAX_CELLS, NO_DAY, Scan
from scoretally.spark.times import EPOCH
from scoretally.tally import NEGATIVE, POSITIVE, Tally

log = logging.getLogger(__name__)

MAX_PERIODS = {"day": 4000, "week": 1600, "month": 600, "quarter": 200, "year": 100}


def _check_size(found: pd.DataFrame, rows: Rows) -> None:
    s = rows.settings
    days = found.period[found.period != NO_DAY].drop_duplicates()
    if not days.between((date.min - EPOCH).days, (date.max - EPOCH).days).all():
        raise InputError(
            f"time: column {s.time!r} has times outside the years 1 to 9999, such as the year "
            f"{1970 + days[days.abs().idxmax()] / 365.2425:.0f}. Were milliseconds read as seconds?"
        )
    if len(days) > MAX_PERIODS[s.period]:
        raise InputError(
            f"time: column {s.time!r} has more than {MAX_PERIODS[s.period]:,} {s.period}s, from "
            f"{period_label(days.min(), s)} to {period_label(days.max(), s)}. Check that it is the right column, "
            "or use a longer period, or since and until."
        )
    if len(found) > MAX_CELLS:
        raise InputError(
            f"the tally would have more than {MAX_CELLS:,} cells. Evaluate fewer periods in one run (since and "
            "until, with a store), or fewer models or segments, or raise tolerance."
        )


def _checked(found: pd.DataFrame, rows: Rows, window: Window) -> pd.DataFrame:
    """A scan's cells in the window, once the checks that rode on it have passed."""
    problems = []
    if (found.outcome == BAD).any():
        problems += rows.describe_bad_rows(window)
    if found.label_id[found.outcome == NEGATIVE].nunique() > 1:
        problems.append(rows.describe_labels(window))
    refuse(problems)
    _check_size(found, rows)
    outside = [day for day in found.period.unique() if not window.holds(period_label(day, rows.settings))]
    add_redundant_sums(found)
    return found[~found.period.isin(outside)].copy() if outside else found


def _knows_levels(scan: Scan, found: pd.DataFrame) -> bool:
    named = [
        (index, scan.levels.names[view.mark]) for index, view in enumerate(scan.views) if view.mark in scan.levels.names
    ]
    return all(set(found.mark[found.view == index].unique()) <= names.keys() for index, names in named)


def _first_scan(rows: Rows, window: Window, grid: Grid) -> tuple[Scan, pd.DataFrame]:
    """Trust a glance for the segments' levels, and count them properly only if the scan meets others."""
    scan = Scan(rows, Levels.glanced(rows, window))
    found = scan.run(window, grid)
    if not _knows_levels(scan, found):
        guessed, scan = scan, Scan(rows, Levels.counted(rows, window))
        found = found if scan.levels.widths == guessed.levels.widths else scan.run(window, grid)
    return scan, _checked(found, rows, window)


def tally_rows(rows: Rows, window: Window) -> Tally:
    settings = rows.settings
    if rows.late_labels:
        rows.late_labels.check_reports()
    log.info("Scanning")
    grid = Grid(is_exact=rows.is_small)
    scan, found = _first_scan(rows, window, grid)
    if grid.is_exact and not all_are_small(found[found.view == 0]):  # a tally must not depend on the file's size
        grid = Grid()
        found = _checked(scan.run(window, grid), rows, window)
    latest = found
    while periods := refine(grid, latest[latest.view == 0], settings.tolerance):
        log.info("Scanning %d period%s again, more finely", len(periods), "s" * (len(periods) > 1))
        again = Window.of(days_of(period_label(day, settings)) for day in periods) if settings.time else window
        latest = _checked(scan.run(again, grid), rows, again)
        latest = latest[latest.period.isin(periods)]
        found = pd.concat([found[~found.period.isin(periods)], latest], ignore_index=True)

    if rows.late_labels and not (found.outcome == POSITIVE).any():
        rows.late_labels.check_some_key_matches()
    if not _knows_levels(scan, found):
        raise InputError(SOURCE_CHANGED)
    tally = to_tally(found, scan, rows.as_of)
    if settings.top_k:
        log.info("Ranking each day's entities")
        queues = review_queues(rows, window, tally)
        empty = dict.fromkeys(settings.top_k, (0.0, 0))
        parts = [replace(part, queues=queues.get((part.model, part.period), empty)) for part in tally.parts]
        tally = replace(tally, parts=parts)
    return tally
