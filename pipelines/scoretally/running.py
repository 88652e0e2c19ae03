"""One evaluation from start to end: check, scan, store, publish."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from scoretally.errors import collecting, refuse
from scoretally.gates.problems import gate_problems
from scoretally.metrics import TABLES
from scoretally.metrics.evaluation import Evaluation
from scoretally.outputs.publish import publish, publish_problems
from scoretally.periods import Window
from scoretally.result import Result
from scoretally.scan.tallying import check_usable, tally_rows
from scoretally.settings import Settings, salvage
from scoretally.sources.failures import scanning
from scoretally.sources.opening import open_rows, with_source
from scoretally.sources.rows import Rows, wanted_columns
from scoretally.store.place import place_problems
from scoretally.store.saving import save, starting_state
from scoretally.store.state import State
from scoretally.store.store import Store
from scoretally.store.window import window_of

log = logging.getLogger(__name__)


def _stored_models(store: Store | None, settings: Settings) -> list[str]:
    """The models that a log had when the store last read it, the champion first."""
    if not (store and settings.model_column) or settings.rebuild or (state := store.state()).is_new:
        return []
    return state.settings.scoring_models


def _has_rows(rows: Rows, days: Window) -> bool:
    ((first, last),) = days.ranges
    with scanning(rows.settings):
        return bool(rows.keys(days).filter(F.col("day").between(first, last)).take(1))


def run(source: Any, spark: SparkSession | None, values: Mapping[str, Any]) -> Result:
    """`evaluate`, for callers that have gathered the settings and show the warnings themselves."""
    settings, problems = salvage(Settings, with_source(values, source))
    if not settings.model_column:
        problems += gate_problems(settings, settings.model_names)
    columns = open_rows(source, spark, settings, wanted_columns(settings), problems)
    as_of, session = settings.as_of or settings.today(), columns.frame.sparkSession
    problems += place_problems(settings.store, session)
    store, state = Store.at(settings.store) if settings.store else None, State()
    with collecting(problems):
        rows = Rows(columns, settings, as_of, _stored_models(store, settings))
        settings = rows.settings  # which now names the models of a log
        problems += rows.problems
        if settings.model_column and settings.models:
            problems += gate_problems(settings, settings.model_names)
        if settings.publish:
            problems += publish_problems(session, settings.publish)
        if store and not problems:
            state = starting_state(store, store.log(), settings)
    refuse(problems)
    if store:
        store.prepare()

    window = window_of(settings, as_of, state)
    with scanning(settings):
        tally = tally_rows(rows, window)
    if not (state.parts and (settings.since or settings.last)):  # those may ask about periods that have no rows
        check_usable(tally, settings)
    if store:
        log.info("Writing the store")
        result = save(store, tally, settings, as_of, window, partial(_has_rows, rows))
    else:
        result = Evaluation(settings, tally, as_of)
    if settings.publish:
        log.info("Publishing")
        # The store may hold more than this run saw, if another has finished meanwhile.
        current = store.evaluation(store.state()) if store else result
        publish(session, settings.publish, {name: current.table(name) for name in TABLES})
    return Result.of(result)
