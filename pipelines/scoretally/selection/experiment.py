"""What cross-validation and the studies all begin and end with."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pyspark.sql import DataFrame, SparkSession

from scoretally.errors import InputError, collecting, refuse
from scoretally.selection.candidates import Candidate, columns_read
from scoretally.selection.settings import Study, Training
from scoretally.selection.splits import Split, make_splits, split_warnings
from scoretally.selection.table import Table, only_time_column, opened
from scoretally.selection.training import Trainer
from scoretally.sources.failures import scanning
from scoretally.sources.transfer import persisted
from scoretally.store import findings
from scoretally.store.findings import Findings
from scoretally.store.place import place_problems
from scoretally.store.store import Store

log = logging.getLogger(__name__)

Kind = TypeVar("Kind", bound=Training)
Outcome = TypeVar("Outcome", bound=Findings)


@dataclass
class Experiment(Generic[Kind]):
    """Checked settings and split rows, ready to train on. A study has one split."""

    settings: Kind
    table: Table
    trainer: Trainer
    rows: DataFrame
    splits: list[Split]
    warnings: list[str]

    def finish(self, result: Outcome) -> Outcome:
        """Add the settings and warnings to a result, and store it if asked to."""
        candidates = {candidate.name: str(candidate) for candidate in self.trainer.candidates}
        result.settings = self.settings.stored() | {"candidates": candidates} | result.settings
        result.warnings = list(dict.fromkeys([*self.warnings, *result.warnings]))
        if self.settings.store:
            result.save(self.settings.store)
        return result


def is_fold_by_fold(s: Training, candidates: list[Candidate]) -> bool:
    """Whether each fold reads the rows anew. Given scores in hashed or named folds are measured where they lie."""
    return bool(candidates) or s.split_kind == "time"


@contextmanager
def experiment(
    kind: type[Kind],
    result_kind: type[Findings],
    source: Any,
    spark: SparkSession | None,
    values: Mapping[str, Any],
    candidates_of: Callable[[Kind], list[Candidate]],
) -> Iterator[Experiment[Kind]]:
    """Check all that can be checked, then read the source. Rows to train on stay persisted until the block ends."""
    s, columns = opened(kind, source, spark, values)
    warnings = []
    if s.split_kind == "time" and not s.time:
        s = s.model_copy(update={"time": only_time_column(columns)})
        warnings.append(f"time is not set, so the split uses {s.time!r}, the only date or timestamp column.")
    table, candidates = Table(columns, s), []
    with collecting(columns.problems):
        candidates = candidates_of(s)
    with collecting(columns.problems):
        if s.store:
            refuse(place_problems(s.store, columns.frame.sparkSession))
            findings.prepare(Store.at(s.store), result_kind.kind)
    refuse(columns.problems)

    read = columns_read(candidates)
    wanted = None if read is None else [*s.model_copy(update={"features": []}).named_columns(), *sorted(read)]
    kept = persisted if is_fold_by_fold(s, candidates) else nullcontext
    with scanning(table.rows.settings), kept(table.frame(wanted)) as every_row:
        log.info("Reading the rows")
        frame, by_slot = table.settled(every_row)
        splits = make_splits(frame, by_slot, s)[-1 if isinstance(s, Study) else 0 :]
        refuse(
            f"{split} has no {split.trained.lacks} to train on. Check the label, or use more rows or other folds."
            for split in splits
            if candidates and split.trained.lacks
        )
        if not any(split.tested.rows for split in splits):
            raise InputError("no labelled row is left to test on; check the split's settings")
        warnings += [*table.warnings, *split_warnings(frame, by_slot, splits, s)]
        yield Experiment(s, table, Trainer(candidates, s.parallelism), frame, splits, warnings)
