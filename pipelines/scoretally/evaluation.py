"""One evaluation from start to end: check, scan, store, publish."""

import logging
from collections.abc import Mapping
from datetime import date
from os import PathLike
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from scoretally.errors import InputError, refuse
from scoretally.gates.problems import gate_problems
from scoretally.periods import UNDATED, Window, days_of, label_of, preceding
from scoretally.result import TABLES, Result
from scoretally.spark.failures import blamed_on_input
from scoretally.spark.publish import publish, publish_problems
from scoretally.spark.rows import Rows, wanted_columns
from scoretally.spark.sources import is_frame, open_source, session_for, with_source
from scoretally.spark.tallying import tally_rows
from scoretally.spec import Settings, read_config, salvage_settings
from scoretally.store.commits import State
from scoretally.store.saving import check_meaning, save
from scoretally.store.store import Store
from scoretally.tally import UNLABELLED, Tally

log = logging.getLogger(__name__)


def _window(settings: Settings, as_of: date, state: State) -> Window:
    """The periods that this run computes."""
    if not settings.time:
        return Window()
    current = label_of(as_of, settings.period)
    end = days_of(current)[1] if settings.as_of or settings.last else date.max
    if not settings.last:
        asked = Window.between(settings.since, settings.until, settings.period)
        return Window.of((first, min(last, end)) for first, last in asked.ranges)
    unsettled = [
        days_of(part.period)
        for part in state.parts
        if part.model in settings.scores
        and part.period != UNDATED
        and not part.is_mature(settings.settling_days or 0)  # with 0 days: it had not ended yet
    ]
    start = days_of(preceding(current, settings.period, settings.last - 1))[0]
    return Window.of((first, min(last, end)) for first, last in [(start, end), *unsettled])


def _check_usable(tally: Tally, settings: Settings, state: State) -> None:
    """Refuse a scan that found nothing to evaluate, unless it was asked about periods that may be so."""
    if (tally.cells.outcome < UNLABELLED).any():
        return
    if state.parts and (settings.since or settings.last):
        return
    undated = sum(part.unscored for part in tally.parts if part.period == UNDATED)
    unscored = sum(part.unscored for part in tally.parts) - undated
    reasons = {
        f"have no label in {settings.label!r}": sum(part.scored for part in tally.parts),
        f"have no score in {' or '.join(map(repr, settings.scores))}": unscored,
        f"have no time in {settings.time!r}": undated,
    }
    if why := [f"{count // len(settings.scores):,} {reason}" for reason, count in reasons.items() if count]:
        raise InputError(f"there is no usable row: {', '.join(why)}. Check those columns and the settings.")
    narrowed = [name for name in ("where", "since", "until", "last", "as_of") if getattr(settings, name)]
    raise InputError(
        "there is no usable row: the source is empty" + f" after {' and '.join(narrowed)}" * bool(narrowed)
    )


def evaluate(
    source: DataFrame | pd.DataFrame | str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    spark: SparkSession | None = None,
    config: str | PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Evaluate the scores in a table.

    `source` is a Spark or pandas DataFrame, a path, or a mapping such as `{"table": "risk.payments"}`.
    The keyword arguments are the settings of docs/settings.md, and override those in the YAML file
    `config`. The session is the DataFrame's, `spark`, or the active one; it is never configured or stopped.
    """
    result = run(source, spark, (read_config(str(config)) if config else {}) | settings)
    for warning in result.warnings:
        log.warning("%s", warning)
    return result


def run(source: Any, spark: SparkSession | None, values: Mapping[str, Any]) -> Result:
    """`evaluate`, for callers that have gathered the settings and show the warnings themselves."""
    settings, problems = salvage_settings(with_source(values, source))
    problems += gate_problems(settings, settings.scores)
    if not (is_frame(source) or settings.source):
        raise InputError(*problems or ["source is required: a path, {table: ...} or {sql: ...}"])
    as_of = settings.as_of or settings.today()
    session = session_for(source, spark)
    store, state = Store.at(settings.store) if settings.store else None, State([])
    try:
        rows = Rows(
            open_source(session, source if is_frame(source) else settings.source, wanted_columns(settings)),
            settings,
            as_of,
        )
        problems += rows.problems
        if settings.publish:
            problems += publish_problems(session, settings.publish)
        if store and not problems:
            state = State([]) if settings.rebuild else store.state()
            check_meaning(store, state, settings)
    except InputError as error:
        problems += error.problems
    refuse(problems)
    if store:
        store.prepare()

    window = _window(settings, as_of, state)
    with blamed_on_input("source", settings.source, settings.frauds.source if settings.frauds else None):
        tally = tally_rows(rows, window)
    _check_usable(tally, settings, state)
    if store:
        log.info("Writing the store")
    result = save(store, tally, settings, as_of, window) if store else Result(settings, tally, as_of)
    if settings.publish:
        log.info("Publishing")
        # The store may hold more than this run saw, if another has finished meanwhile.
        current = Result.of_state(store, store.state()) if store else result
        publish(session, settings.publish, {name: getattr(current, name) for name in TABLES})
    return result
