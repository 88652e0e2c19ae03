"""The levels of each segment. The scan groups by their identifiers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from scoretally import tuning
from scoretally.errors import InputError
from scoretally.periods import Window
from scoretally.sources.rows import Rows
from scoretally.sources.slicing import levelled
from scoretally.sources.transfer import to_pandas

MAX_LEVELS = 10_000
SEGMENT_WIDTH = 16  # a segment's cells are this many of the population's wide
_FEW_LEVELS = 100  # a period with more gets cells twice as wide for every eightfold
_SAMPLE_ROWS = 2 * MAX_LEVELS  # enough for a column of identifiers to give itself away


def _level_columns(rows: Rows) -> dict[str, str]:
    """The user's name for each of level0, level1, ..."""
    return {f"level{index}": name for index, name in enumerate(levelled(rows.settings))}


def _names(column: str, found: pd.DataFrame) -> dict[int, str | None]:
    """Each identifier's level, once it is certain that there are not too many and that no two share an identifier."""
    if len(found) > MAX_LEVELS:
        raise InputError(
            f"segments: column {column!r} has more than {MAX_LEVELS:,} levels, such as "
            f"{found.value.dropna().iloc[0]!r}. Group its values, or use a coarser column."
        )
    if garbled := [level for level in found.value.dropna() if "\ufffd" in level]:
        raise InputError(
            f"segments: column {column!r} has text that is not UTF-8, such as {garbled[0]!r}. Save the file as "
            "UTF-8, or name its encoding in the source's options, such as encoding=ISO-8859-1."
        )
    if found.identifier.duplicated().any():
        clash = found.value[found.identifier.duplicated(keep=False)].tolist()
        raise InputError(f"segments: the levels {clash} of column {column!r} have the same hash; rename one")
    return {
        identifier: level if isinstance(level, str) else None
        for identifier, level in zip(found.identifier, found.value, strict=True)
    }


@dataclass(frozen=True)
class Levels:
    names: dict[str, dict[int, str | None]]  # for each of the columns level0, level1, ...: the level of each identifier
    widths: list[dict[int, int]]  # for each: the periods, by first day, whose cells are wider than usual

    @classmethod
    def from_sample(cls, rows: Rows, window: Window) -> Self:
        """From the first rows alone if those show few levels, and otherwise from all."""
        columns = _level_columns(rows)
        if not columns:
            return cls({}, [])
        pairs = (part for name in columns for part in (tuning.identifier(name), name))
        first, names = rows.within(window).select(*pairs).take(_SAMPLE_ROWS), {}
        for index, (name, column) in enumerate(columns.items()):
            distinct = {row[2 * index : 2 * index + 2] for row in first}
            names[name] = _names(column, pd.DataFrame(list(distinct), columns=["identifier", "value"]))
        if any(len(levels) > _FEW_LEVELS for levels in names.values()):
            return cls.counted(rows, window)
        return cls(names, [{} for _ in columns])

    @classmethod
    def counted(cls, rows: Rows, window: Window) -> Self:
        """From a scan of the segment and time columns."""
        columns = _level_columns(rows)
        period = F.unix_date("period") if rows.time else F.lit(0)
        wide = rows.within(window).select(period.alias("period"), *columns)
        long = wide.unpivot("period", tuple(columns), "name", "value").distinct()
        levels = long.groupBy("name", "value").agg(F.collect_list("period").alias("period"))
        levels = levels.withColumn("identifier", tuning.identifier("value"))
        found = to_pandas(levels.limit(len(columns) * MAX_LEVELS + 1))
        names, widths = {}, []
        for name, column in columns.items():
            own = found[found["name"] == name]
            names[name], sizes = _names(column, own), own.period.explode().value_counts()
            doublings = np.ceil(np.log2(sizes[sizes > _FEW_LEVELS] / _FEW_LEVELS) / 3)
            widths.append({int(day): SEGMENT_WIDTH * 2 ** int(count) for day, count in doublings.items()})
        return cls(names, widths)
