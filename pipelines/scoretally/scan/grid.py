"""Where the edges of the tally's cells lie.

A cell is `[k * step, (k + 1) * step)` for a power of two `step`, so cells of any two grids nest.
The step is 1/256 of the score's distance from 0 or from 1, rounded down to a power of two: as fine
as equal steps in log-odds.
"""

from typing import Any

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from scoretally import tuning
from scoretally.sources.transfer import to_spark
from scoretally.tally.grid import ZOOM, Grid
from scoretally.tally.schema import POSITIVE

_FINENESS = 2.0**-8
_TAIL_BELOW = 2.0**-10  # most rows score this low but few positives do, so cells start four times as wide
_SPARSE_BELOW = 2.0**-60  # scores this near 0 span hundreds of octaves, so they start with 2 cells to each
_SMALLEST_STEP = 2.0**-1000
_HUGE = 1.79e308  # where infinite scores are placed
_WHOLE_NUMBERS_UP_TO = 1024


def _pair_key(model: Any, period: Any) -> Any:
    """One number for a model's index and a period's first day, in Spark or on the driver."""
    return period * 64 + model


def _with_highest_reached(frame: DataFrame, name: str, value: Column, rising: Column, longest: int) -> DataFrame:
    """Add the last element of the array `rising` that is not above `value`, by an unrolled binary search."""
    reached, frame = F.col(name), frame.withColumn(name, F.lit(0))
    for jump in (2**bit for bit in reversed(range(longest.bit_length()))):
        is_reached = F.get(rising, reached + (jump - 1)) <= value
        frame = frame.withColumn(name, reached + F.when(is_reached, jump).otherwise(0))
    return frame.withColumn(name, F.get(rising, reached - 1))


def _floored(place: Column, step: Column) -> Column:
    return F.floor(place / step) * step


class Locator:
    """Finds the cell of the column `score` of `model` in `period`. With a prefix, of `{prefix}score` and so on.

    Every intermediate is a column of its own: Spark repeats an inlined expression in its generated
    code, and the JVM stops optimising a method that grows too long.
    """

    def __init__(self, grid: Grid, thresholds: list[list[float]], is_mirrored: bool, prefix: str = "") -> None:
        """With `is_mirrored`, cells are as fine near -1 as near 1, for probabilities that were negated."""
        self._is_mirrored = is_mirrored
        self._grid, self._thresholds, self._prefix = grid, thresholds, prefix
        self.score, self._model, self._place, self._unit, self._step, self.edge = (
            F.col(prefix + name) for name in ("score", "model", "place", "unit", "step", "edge")
        )
        self._pair = _pair_key(self._model, F.col("period"))

    def _add(self, frame: DataFrame, **columns: Column) -> DataFrame:
        return frame.withColumns({self._prefix + name: column for name, column in columns.items()})

    def edge_for(self, step: Column, splits_at_thresholds: bool = False) -> Column:
        """The lower edge of the score's cell in a grid with this step."""
        if self._grid.is_exact:
            return self.score
        edge = _floored(self._place, step)
        if splits_at_thresholds and any(self._thresholds):
            edge = F.greatest(edge, F.col(self._prefix + "threshold"))
        if self._grid.exact:
            edge = F.when(self._pair.isin([_pair_key(*pair) for pair in self._grid.exact]), self.score).otherwise(edge)
        return edge

    def locate(self, frame: DataFrame) -> DataFrame:
        """Add `edge`, the lower edge of the score's cell in the population's grid."""
        score, place, unit = self.score, self._place, self._unit
        if self._grid.is_exact:
            return self._add(frame, edge=score)
        frame = self._add(frame, place=F.when(F.abs(score) > _HUGE, F.signum(score) * _HUGE).otherwise(score))
        size = F.abs(place) if self._is_mirrored else place
        distance = F.when(size < 0.5, F.abs(size)).when(size == 1, 0.5).otherwise(F.abs(1 - size))
        step = (
            F.when(unit < _SPARSE_BELOW, F.greatest(unit / 2, F.lit(_SMALLEST_STEP)))
            .when(F.abs(score) < _TAIL_BELOW, unit * (4 * _FINENESS))
            .when(unit == _WHOLE_NUMBERS_UP_TO / 2, 1.0)
            .otherwise(unit * _FINENESS)
        )
        frame = self._add(tuning.with_octave(frame, self._prefix + "unit", distance), step=step)
        if longest := max(map(len, self._thresholds)):
            own = tuning.pick(self._model, [tuning.constants(sorted(thresholds)) for thresholds in self._thresholds])
            frame = _with_highest_reached(frame, self._prefix + "threshold", score, own, longest)
        frame = self._add(frame, edge=self.edge_for(self._step, True))
        for earlier, zoom in enumerate(self._grid.zooms):
            frame = self._zoomed(tuning.in_new_method(frame) if earlier else frame, zoom)
        return frame

    def _zoomed(self, frame: DataFrame, zoom: pd.DataFrame) -> DataFrame:
        # A join on one integer is several times faster than on two columns.
        keyed = zoom[ZOOM].assign(cell_id=zoom.cell ^ _pair_key(zoom.model, zoom.period)).drop_duplicates("cell_id")
        cells = to_spark(frame.sparkSession, keyed, ", ".join(["cell_id long", *(f"{name} double" for name in ZOOM)]))
        is_same = tuning.identifier(self.edge).bitwiseXOR(self._pair) == F.col("cell_id")
        frame = frame.join(F.broadcast(cells), is_same, "left")
        low, high, slope, finest, widest = map(F.col, ZOOM)
        step, (inset, zoomed) = widest, (F.col(self._prefix + name) for name in ("inset", "zoomed"))
        if (zoom.finest < zoom.widest).any():
            from_ends = F.abs(F.least(self._place - low, high - self._place))
            frame = tuning.with_octave(frame, self._prefix + "inset", from_ends)
            step = F.least(F.greatest(inset * slope, finest), widest)
        frame, edge = self._add(frame, zoomed=step), F.greatest(self.edge, _floored(self._place, zoomed))
        return self._add(frame, step=F.coalesce(zoomed, self._step), edge=edge).drop(*keyed.columns)

    def coarse_step(self, width: Column, whole_numbers_apart: Column | bool = False) -> Column:
        """The step of a grid whose cells are up to `width` of the population's wide."""
        step = F.least(self._step * width, F.greatest(self._unit, self._step))
        if whole_numbers_apart is False:
            return step
        is_apart = (self._unit < _WHOLE_NUMBERS_UP_TO) & F.lit(whole_numbers_apart)
        return F.when(is_apart, F.least(step, F.lit(1.0))).otherwise(step)


def cut_at_positives(frame: DataFrame, depth: int) -> DataFrame:
    """Add `cut`, the highest score of a positive in the same cell, of any period, that `score` reaches.

    Rows between two neighbouring positives can then share a cell without hiding any order that matters.
    """
    frame = frame.withColumn("cell_id", tuning.identifier(F.col("edge")).bitwiseXOR(F.col("model")))
    # Spark pushes the first of these tests into the files.
    positives = frame.filter(F.col("positive") & (F.col("outcome") == POSITIVE))
    cuts = positives.groupBy("cell_id").agg(F.sort_array(F.collect_set("score")).alias("cuts"))
    frame = tuning.in_new_method(frame).join(F.broadcast(cuts), "cell_id", "left")
    return _with_highest_reached(frame, "cut", F.col("score"), F.col("cuts"), depth).drop("cell_id", "cuts")
