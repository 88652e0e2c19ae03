"""A store's runs, and going back to one of them."""

import logging
from os import PathLike, fspath
from typing import Any

import pandas as pd

from scoretally import __version__
from scoretally.errors import InputError, listed
from scoretally.periods import span
from scoretally.store.commits import Commit, new_run_name, run_of, started_at
from scoretally.store.log import KEPT_FOR, DamageError, Log
from scoretally.store.saving import tidy
from scoretally.store.store import Store
from scoretally.store.window import rows_by_period

log = logging.getLogger(__name__)

_COLUMNS = {
    **dict.fromkeys(["run", "kind", "as_of", "computed"], object),
    **dict.fromkeys(["rows_computed", "periods", "rows"], float),
    **dict.fromkeys(["champion", "note"], object),
}


def _opened(place: str | PathLike[str]) -> tuple[Store, Log]:
    store = Store.at(fspath(place))
    if not (records := store.log()).names:
        raise InputError(f"store: there are no runs of `scoretally evaluate` in {store.name}")
    return store, records


def _described(records: Log, name: str) -> dict[str, Any]:
    if not (commit := records.find(name)):
        return {"note": records.fault(name)}
    row: dict[str, Any] = {"kind": commit.kind, "as_of": str(commit.own.as_of)}
    if commit.restored:
        row["note"] = f"back to {commit.restored}"
    else:
        computed = rows_by_period(commit.own.parts)
        row |= {"computed": span(list(computed)) or None, "rows_computed": sum(computed.values())}
    try:
        state = records.state_after(name)
    except DamageError:
        return row | {"note": "builds on a damaged record"}
    held = rows_by_period(state.parts)
    return row | {"periods": len(held), "rows": sum(held.values()), "champion": state.champion}


def history(store: str | PathLike[str]) -> pd.DataFrame:
    """A store's runs, oldest first: what each computed, and the `periods` and `rows` that the store held after it.

    Any damage to what the store holds now is logged as a warning. Needs no JVM.
    """
    opened, records = _opened(store)
    with opened.trying("read"):
        rows = [{"run": run_of(name)} | _described(records, name) for name in records.known]
        try:
            if lost := opened.unreadable(records.state):
                raise opened.lost(lost)
        except DamageError as damage:
            log.warning("%s", damage)
    return pd.DataFrame([dict.fromkeys(_COLUMNS) | row for row in rows]).astype(_COLUMNS)


def _record_of(records: Log, run: str) -> str:
    runs = {name: run_of(name) for name in records.known}
    found = [name for name, own in runs.items() if run and (own.startswith(run) or own.endswith(f"-{run}"))]
    if len(found) > 1:
        raise InputError(f"run: {run!r} could be any of {listed(map(run_of, found), 5)}")
    if not found:
        raise InputError(
            f"run: {records.store} has no run {run!r}. `scoretally history` lists those of the last "
            f"{KEPT_FOR.days} days, which go back to {started_at(min(runs.values())):%Y-%m-%d}."
        )
    return found[0]


def restore(store: str | PathLike[str], run: str) -> str:
    """Make a store hold what it did after `run`, and return that run's full name. Needs no JVM.

    `run` is a name from `history`, its start, or the part after its dash. Nothing is deleted: a restore is
    one more run, and another can undo it.
    """
    opened, records = _opened(store)
    with opened.trying("read"):
        name = _record_of(records, run)
        state = opened.with_checksums(records.state_after(name))
    if lost := opened.unreadable(state):
        paths = listed((file.path for file in lost), 5)
        raise DamageError(f"run: {run_of(name)} needs what is missing or damaged: {paths}. Choose another run.")
    commit = Commit(new_run_name(), __version__, "restore", state, restored=run_of(name))
    with opened.trying("write to"):
        opened.tables(state).write(opened.evaluation(state))
        opened.log().append(commit, state)
    tidy(opened, commit.run, state)
    return run_of(name)
