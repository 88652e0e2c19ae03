"""The columns that put a row in its slices, and say how much it counts."""

from functools import reduce
from itertools import pairwise
from operator import and_

from pyspark.sql import Column
from pyspark.sql import functions as F

from scoretally.settings import Settings
from scoretally.settings.segments import FOLD, FRAUD_TYPE, Segment
from scoretally.sources import values
from scoretally.sources.columns import Columns, Field
from scoretally.sources.folds import hashed_fold


def levelled(s: Settings) -> list[str]:
    """The segments whose levels are values of the rows, which hashed folds are not."""
    return [name for name in s.segment_definitions if not (name == FOLD and s.fold_keys)]


def _banded(number: Column, edges: list[float]) -> Column:
    """Each band holds its lower edge."""
    names = [f"{edge:.15g}" for edge in edges]
    band = F.when(number < edges[0], f"under {names[0]}")
    for edge, (low, high) in zip(edges[1:], pairwise(names), strict=True):
        band = band.when(number < edge, f"{low} to {high}")
    return band.when(number >= edges[-1], f"{names[-1]} and over")


def _level(columns: Columns, segment: Segment) -> Column:
    if segment.sql:
        derived = columns.expression(f"segments.{segment.name}", segment.sql)
        return values.level(columns, derived) if derived else F.lit(None)
    found = columns.find_all("segments", segment.column)
    if found and segment.edges:
        return _banded(values.number(columns, found[0]), segment.edges)
    parts = [values.level(columns, column) for column in found]
    if len(parts) == 1:
        return parts[0]
    # The escape keeps (a+b, c) apart from (a, b+c).
    escaped = (F.when(part.contains("+"), F.replace(part, F.lit("+"), F.lit("\\+"))).otherwise(part) for part in parts)
    return F.concat_ws("+", *(F.coalesce(part, F.lit("(null)")) for part in escaped))


def _needs_value(columns: Columns, found: Field) -> None:
    remedy = "Such a row has no fold; fill it in, or leave those rows out with `where`."
    columns.check(found, found.column.isNull(), "no value", remedy)


def slicing_columns(columns: Columns, s: Settings, listed_type: Column | None) -> dict[str, Column]:
    """`level0`, `level1`, ... for the `levelled` segments, and `fold`, `entity` and `key` where the settings have them.

    `listed_type` is the kind of fraud, where the table of labels holds it.
    """
    levels = {segment.name: _level(columns, segment) for segment in s.segments}
    if isinstance(s.folds, str) and (fold := columns.find("folds", s.folds)):
        levels[FOLD] = values.level(columns, fold)
        _needs_value(columns, fold)
    if listed_type is not None:
        levels[FRAUD_TYPE] = listed_type
    elif fraud_type := columns.find("fraud_type", s.fraud_type):
        levels[FRAUD_TYPE] = values.level(columns, fraud_type)
    selected = {f"level{index}": levels[name] for index, name in enumerate(levelled(s)) if name in levels}

    entity = columns.find("entity", s.entity)
    keys = columns.find_all("key", s.row_key)
    if entity:
        selected["entity"] = values.key(columns, entity)
    if keys:  # null unless every part is there
        parts = [values.key(columns, key) for key in keys]
        selected["key"] = F.when(reduce(and_, map(F.isnotnull, parts)), F.xxhash64(*parts))
    if s.fold_keys:
        hashed = [entity] if entity else keys
        selected["fold"] = hashed_fold([values.key(columns, key) for key in hashed], int(s.folds or 0), s.salt)
        for key in hashed:
            _needs_value(columns, key)
    return selected


def is_let_through(columns: Columns, s: Settings) -> Column:
    drawn = columns.condition("let_through.where", s.let_through.where if s.let_through else None)
    return F.lit(False) if drawn is None else drawn.eqNullSafe(True)


def _chance_of_drawing(columns: Columns, rate: float | str, is_drawn: Column) -> Column:
    if not isinstance(rate, str):
        return F.lit(rate)
    if not (found := columns.find("let_through.rate", rate)):
        return F.lit(None)
    chance = values.number(columns, found)
    is_valid = ((chance > 0) & (chance <= 1)).eqNullSafe(True)
    remedy = "A row that was let through needs the chance that it had, above 0 and at most 1."
    columns.check(found, is_drawn & ~is_valid, "a missing or impossible rate", remedy)
    return F.when(is_valid, chance)


def weighing_columns(columns: Columns, s: Settings) -> dict[str, Column]:
    """`weight` and `amount` where the settings have them. With `let_through`, `traffic` is the weight before it."""
    selected = {}
    for name, read in (("weight", values.weight), ("amount", values.amount)):
        if found := columns.find(name, getattr(s, name)):
            selected[name] = read(columns, found)
    if s.let_through:
        traffic, is_drawn = selected.get("weight", F.lit(1.0)), is_let_through(columns, s)
        stands_for = F.when(is_drawn, 1 / _chance_of_drawing(columns, s.let_through.rate, is_drawn)).otherwise(1.0)
        selected |= {"traffic": traffic, "weight": traffic * stands_for}
    return selected
