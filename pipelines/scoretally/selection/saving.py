"""A selection result in a store: one small JSON file, which is replaced whole or not at all."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from scoretally.errors import InputError
from scoretally.json_values import for_json
from scoretally.store.store import SELECTION_FILE, Store

FORMAT = 1


def _encoded(table: pd.DataFrame) -> dict[str, Any]:
    return {
        name: {"type": str(column.dtype), "values": [for_json(value) for value in column.tolist()]}
        for name, column in table.items()
    }


def _decoded(columns: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(c["values"], dtype=object).astype(c["type"]) for name, c in columns.items()})


class SelectionStore:
    def __init__(self, uri: str) -> None:
        self._store = Store.at(uri)
        self.name = self._store.name

    def damaged(self) -> InputError:
        return InputError(f"store: {SELECTION_FILE} in {self.name} is damaged; delete it and run again")

    def read(self) -> tuple[str, dict[str, Any]] | None:
        """The kind of the stored result, and its fields."""
        try:
            record = json.loads(self._store.folder.read(SELECTION_FILE))
            if (found := record["format"]) == FORMAT:
                tables = {name: _decoded(columns) for name, columns in record["tables"].items()}
                return record["kind"], record["words"] | tables
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise InputError(f"store: cannot read {self.name}: {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.damaged() from None
        raise InputError(f"store: it has format {found}, and this scoretally reads {FORMAT}; upgrade scoretally")

    def prepare(self, kind: str) -> None:
        """Find out before any training whether a result of this kind may be written here."""
        stored = self.read()
        holds = "evaluation" if self._store.state().commits else stored[0] if stored else kind
        if holds != kind:
            raise InputError(
                f"store: {self.name} holds another kind of result ({holds.replace('_', ' ')}); "
                "give this one a store of its own"
            )
        try:
            self._store.folder.create()
        except OSError as error:
            raise self._unwritable(error) from None

    def write(self, kind: str, words: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> None:
        self.prepare(kind)
        encoded = {name: _encoded(table) for name, table in tables.items()}
        record = {"format": FORMAT, "kind": kind, "words": words, "tables": encoded}
        try:
            self._store.folder.put(SELECTION_FILE, json.dumps(record, ensure_ascii=False).encode())
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> InputError:
        return InputError(f"store: cannot write to {self.name}: {error}")
