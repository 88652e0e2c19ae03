"""What a result table is. The store, the command line and publishing all read `TABLES`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch
from scoretally.metrics.slices import Slices
from scoretally.tally.ranking import Array

LEADING = {"model": object, "period": object, "mature": bool, "segment": object, "level": object}
_TEXT = ("baseline", "baseline_level", "group", "method", "metric", "note")


@dataclass(frozen=True)
class Table:
    columns: dict[str, type]  # those after LEADING
    derive: Callable[[Slices], pd.DataFrame]


TABLES: dict[str, Table] = {}

Derive = TypeVar("Derive", bound=Callable[[Slices], pd.DataFrame])


def table(name: str, columns: str, **types: type) -> Callable[[Derive], Derive]:
    """Register a function as the source of a table. Its columns hold floats, but for names and those in `types`."""
    types = dict.fromkeys(_TEXT, object) | types

    def register(derive: Derive) -> Derive:
        TABLES[name] = Table({column: types.get(column, float) for column in columns.split()}, derive)
        return derive

    return register


Piece = tuple[Array, dict[str, Array]]  # the slice that each row belongs to, and the rows' columns


def assemble(name: str, slices: Slices, pieces: Iterable[Piece]) -> pd.DataFrame:
    found = list(pieces)
    owner = np.concatenate([np.empty(0, dtype=int), *(owners for owners, _ in found)])
    order = np.argsort(owner, kind="stable")
    columns = {column: slices.names[column].to_numpy(kind)[owner[order]] for column, kind in LEADING.items()}
    for column, kind in TABLES[name].columns.items():
        columns[column] = np.concatenate([np.empty(0, dtype=kind), *(piece[column] for _, piece in found)])[order]
    return pd.DataFrame(columns, copy=False)


def ragged(name: str, slices: Slices, rows_of: Callable[[Batch], Piece]) -> pd.DataFrame:
    pieces = ((members, rows_of(batch)) for members, batch in slices.batches())
    return assemble(name, slices, ((members[owner], columns) for members, (owner, columns) in pieces))


def of_records(name: str, records: list[dict[str, Any]]) -> pd.DataFrame:
    columns = LEADING | TABLES[name].columns
    return pd.DataFrame(records, columns=list(columns)).astype(columns)
