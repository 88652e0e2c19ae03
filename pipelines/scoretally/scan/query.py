"""The one aggregation: each row, once for each model and grouping, added to the sums of its cell."""

from functools import reduce
from operator import add
from types import SimpleNamespace

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from scoretally import tuning
from scoretally.periods import EPOCH, Window
from scoretally.scan.grid import Locator, cut_at_positives
from scoretally.scan.groupings import groupings_of
from scoretally.scan.levels import SEGMENT_WIDTH, Levels
from scoretally.scan.losses import with_losses
from scoretally.settings.segments import FRAUD_TYPE
from scoretally.sources.rows import Rows
from scoretally.sources.slicing import levelled
from scoretally.sources.transfer import to_pandas
from scoretally.tally.grid import Grid, as_compared
from scoretally.tally.schema import (
    ENTITY,
    ENTITY_GROUPS,
    JOINT,
    LEVEL_GROUPS,
    NEGATIVE,
    NO_DAY,
    POSITIVE,
    UNLABELLED,
    UNSCORED,
)
from scoretally.tally.sums import SUMS

MAX_CELLS = 12_000_000
BAD = UNSCORED + 1  # the outcome of a row that fails a check
DELAYS = 2**16  # `day_and_delay` is the day times this, plus the delay, plus 1
EVERY_TYPE = 0  # the level of rows that are not positive, under `fraud_type`

_KEY_BITS = {"outcome": 3, "model": 6, "grouping": 10, "is_at_cut": 1, "is_after": 1, "group": 7}


def _or_zero(score: Column) -> Column:
    return F.coalesce(score + 0.0, F.lit(0.0))  # adding zero turns -0.0 into 0.0


def _pair_width(score: Column) -> Column:
    """Joint cells are finest where thresholds lie, and for the rare positives."""
    return F.when(F.col("positive") | score.between(2.0**-5, 1.0), 16.0).otherwise(64.0)


class Scan:
    def __init__(self, rows: Rows, levels: Levels) -> None:
        self.rows, self.settings, self.levels = rows, rows.settings, levels
        s = self.settings
        self.groupings = groupings_of(s, [bool(widths) for widths in levels.widths])
        self._signs = [s.sign_of(model) for model in s.model_names]
        self._has_pairs = len(self._signs) > 1
        self._thresholds = [
            [sign * as_compared(threshold, float32) for threshold in s.thresholds_of(model) or []]
            for model, sign, float32 in zip(s.model_names, self._signs, rows.float32, strict=True)
        ]
        self._group_by = tuning.GroupBy(_KEY_BITS | {"label_id": 31 if s.positive or s.labels else 1, "period": 32})

    def _of_row(self, window: Window) -> DataFrame:
        """The rows, with all that their models share as whole numbers, and scores that rise with the risk."""
        s, frame = self.settings, self.rows.within(window)
        scores = [F.col(f"score{index}") for index in range(len(self._signs))]
        shared = {f"score{index}": -scores[index] for index, sign in enumerate(self._signs) if sign < 0}
        shared |= {
            name: F.coalesce(F.unix_date(name), F.lit(NO_DAY)) if s.time else F.lit(0) for name in ("day", "period")
        }
        for index, segment in enumerate(levelled(s)):
            level = tuning.identifier(f"level{index}")
            is_type = segment == FRAUD_TYPE and s.fraud_type
            shared[f"level{index}"] = F.when(F.col("positive"), level).otherwise(EVERY_TYPE) if is_type else level
        bits = (F.when(score.isNotNull(), 1 << index).otherwise(0) for index, score in enumerate(scores))
        shared["scored_by"] = reduce(add, bits, F.lit(0).cast("long")) if self._has_pairs else F.lit(0)
        if s.entity:  # rows with no entity are spread over the groups by their scores
            entity = F.col("entity").cast("string")
            hashed = F.when(entity.isNull(), F.xxhash64(*scores)).otherwise(F.xxhash64(entity))
            shared["group"] = F.coalesce(F.pmod(hashed, F.lit(ENTITY_GROUPS)), F.lit(0))
        if s.has_report_dates:
            delay = F.datediff("reported", "day")
            delay = F.when(delay < 0, 0).when(delay >= DELAYS - 1, DELAYS - 2).otherwise(F.coalesce(delay, F.lit(-1)))
            shared["day_and_delay"] = F.unix_date("day").cast("long") * DELAYS + delay + 1
        return frame.withColumns(shared)

    def _with_partner(self, frame: DataFrame, grid: Grid) -> DataFrame:
        """Add the champion's score and cell, for the challengers' joint cells."""
        partner = Locator(grid, self._thresholds[:1], min(self._signs) < 0, "partner_")
        frame = frame if self.rows.is_plain and not grid.zooms else tuning.in_new_method(frame)
        frame = frame.withColumns({"partner_model": F.lit(0), "partner_score": _or_zero(F.col("score0"))})
        frame = partner.locate(frame)
        if not grid.is_exact:
            frame = frame.withColumn("partner_cell", partner.coarse_step(_pair_width(partner.score)))
        return frame.withColumn("partner_cell", tuning.identifier(partner.edge_for(F.col("partner_cell"))))

    def _by_model(self, frame: DataFrame) -> DataFrame:
        """One row per row and model, with its `outcome`, and a `score` that is 0 where there is none."""
        models = list(range(len(self._signs)))
        is_short = self.rows.is_plain and len(self.groupings) == 1  # enough to stay in one Java method
        frame = frame.withColumn("model", F.lit(0) if is_short else F.explode(F.lit(models)))
        score = tuning.pick(F.col("model"), [F.col(f"score{index}") for index in models])
        outcome = (
            F.when(F.col("is_bad"), BAD)
            .when(score.isNull() | (F.col("period") == NO_DAY), UNSCORED)
            .when(F.col("positive"), POSITIVE)
            .when(F.isnull("positive"), UNLABELLED)
            .otherwise(NEGATIVE)
        )
        own = {"score": _or_zero(F.when(F.col("outcome") < UNSCORED, score))}
        if self._has_pairs:  # the champion needs to know which challengers scored a row; they, only whether it did
            scored_by = F.col("scored_by")
            own["scored_by"] = F.when(F.col("model") == 0, scored_by).otherwise(scored_by.bitwiseAND(1))
        return frame.withColumn("outcome", outcome).withColumns(own)

    def _coarse_steps(self, own: Locator) -> dict[str, Column]:
        steps = {
            "level_edge": own.coarse_step(F.lit(SEGMENT_WIDTH), whole_numbers_apart=True),
            "pair_edge": own.coarse_step(_pair_width(own.score)),
            "coarse_edge": own.coarse_step(F.when(F.col("positive"), 16.0).otherwise(64.0)),
            "report_edge": own.coarse_step(F.lit(64.0)),
            "octave_edge": own.coarse_step(F.lit(256.0)),
        }
        for index, widths in enumerate(self.levels.widths):
            width = F.lit(SEGMENT_WIDTH)
            for wider in set(widths.values()):
                is_crowded = F.col("period").isin([period for period in widths if widths[period] == wider])
                width = F.when(is_crowded, wider).otherwise(width)
            if widths:
                steps[f"level{index}_edge"] = own.coarse_step(width, width == SEGMENT_WIDTH)
        return steps

    def _with_cells(self, frame: DataFrame, grid: Grid) -> DataFrame:
        """Add the score's cell in each grouping, under the name of the grouping's `edge`."""
        own, wanted = Locator(grid, self._thresholds, min(self._signs) < 0), {each.edge for each in self.groupings}
        frame = own.locate(frame)
        if steps := {name: step for name, step in self._coarse_steps(own).items() if name in wanted}:
            frame = tuning.in_new_method(frame) if grid.zooms or any(self._thresholds) or len(steps) > 2 else frame
            frame = frame if grid.is_exact else frame.withColumns(steps)
            splits_at_thresholds = {name: name.startswith(("level", "report")) for name in steps}
            frame = frame.withColumns({name: own.edge_for(F.col(name), splits_at_thresholds[name]) for name in steps})
        if grid.cut_depth:
            frame = cut_at_positives(frame, grid.cut_depth).withColumn("edge", F.greatest("edge", "cut"))
        return frame.withColumns({edge: tuning.identifier(edge) for edge in wanted})

    def _by_grouping(self, frame: DataFrame) -> DataFrame:
        """One row per row, model and grouping that takes it."""
        if len(self.groupings) == 1:
            return frame.withColumn("grouping", F.lit(0))

        def taking(*taken: str) -> Column:
            return F.lit([index for index, each in enumerate(self.groupings) if each.takes in ("all", *taken)])

        is_positive = F.col("outcome") == POSITIVE
        is_paired = (F.col("model") > 0) & (F.col("scored_by") == 1) & (F.col("outcome") < UNSCORED)
        groupings = (
            F.when(is_positive & is_paired, taking("positive", "paired"))
            .when(is_positive, taking("positive"))
            .when(is_paired, taking("paired"))
            .otherwise(taking())
        )
        return frame.withColumn("grouping", F.explode(groupings))

    def _is_in(self, **traits: str) -> Column:
        chosen = [i for i, each in enumerate(self.groupings) if traits.items() <= vars(each).items()]
        return F.col("grouping").isin(chosen)

    def _keys(self, grid: Grid) -> dict[str, Column]:
        keys = {name: F.col(name) for name in ("outcome", "model", "grouping", "period")}
        keys["label_id"] = F.when(F.col("outcome") == NEGATIVE, F.col("label_id").bitwiseAND(2**31 - 1)).otherwise(0)
        if self.settings.time:
            keys["is_after"] = F.col("day") > (self.rows.as_of - EPOCH).days
        if grid.cut_depth:
            keys["is_at_cut"] = self._is_in(edge="edge") & F.col("score").eqNullSafe(F.col("cut"))
        if self.settings.entity:
            in_level = F.coalesce(F.col("group") % LEVEL_GROUPS, F.lit(0))
            of_level = F.when(self._is_in(kind=ENTITY), in_level).otherwise(0)
            keys["group"] = F.when(self._is_in(kind=ENTITY, takes="all"), F.col("group")).otherwise(of_level)
        keys["cell"] = tuning.pick(F.col("grouping"), [F.col(each.edge) for each in self.groupings])
        if len(self.groupings) > 1:
            by = tuning.pick(F.col("grouping"), [F.col(each.by) for each in self.groupings])
            keys["by"] = F.coalesce(by, F.lit(0))
        return keys

    def _other(self) -> Column:
        """A cell's second range: of the partner's scores if it is joint, and otherwise of its days. None needs both."""
        day = F.col("day")
        return F.when(self._is_in(kind=JOINT), F.col("partner_score")).otherwise(day) if self._has_pairs else day

    def _aggregates(self, frame: DataFrame) -> list[Column]:
        row = SimpleNamespace(**{"weight": 1.0} | {name: F.col(name) for name in frame.columns})
        sums = {name: F.sum(F.lit(each.term(row))) for name, each in SUMS.items() if each.is_scanned(self.settings)}
        ends = {"low": F.min("score"), "high": F.max("score")}
        if self._has_pairs or self.settings.time:
            ends |= {"other_low": F.min(self._other()), "other_high": F.max(self._other())}
        return [column.alias(name) for name, column in (sums | {"rows": F.count(F.lit(1))} | ends).items()]

    def query(self, window: Window, grid: Grid) -> DataFrame:
        s, frame = self.settings, self._of_row(window)
        frame = self._with_partner(frame, grid) if self._has_pairs else frame
        frame = self._with_cells(self._by_model(frame), grid)
        logits = [index for index, model in enumerate(s.model_names) if s.score_type_of(model) == "log_odds"]
        frame = with_losses(frame, logits, [index for index, sign in enumerate(self._signs) if sign < 0])
        return self._group_by.agg(self._by_grouping(frame), self._keys(grid), self._aggregates(frame))

    def run(self, window: Window, grid: Grid) -> pd.DataFrame:
        """One row per cell. One more than MAX_CELLS means that there were too many to fetch."""
        return self._group_by.with_keys(to_pandas(self.query(window, grid).limit(MAX_CELLS + 1)))
