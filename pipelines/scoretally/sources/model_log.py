"""A log with one row per model and key, read as one row per key with a score for each model."""

import logging
from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from scoretally.errors import listed, suggestion
from scoretally.settings import Settings
from scoretally.settings.models import MAX_MODELS
from scoretally.sources import values
from scoretally.sources.columns import Columns, Field
from scoretally.sources.times import TimeColumn
from scoretally.sources.transfer import to_pandas

log = logging.getLogger(__name__)

_REPEAT = "scoretally repeat"  # 1 for a model's first row of a key, 2 for its second, ...
_IS_FIRST, _IS_BAD = "scoretally is first", "scoretally is bad"
_MOST_LISTED = 1000


class ModelLog:
    """Rows are paired by key, and a model's second row of a key with the others' second rows.

    So every row counts once, and a day that was loaded twice shows as duplicates, as it would in a wide table.
    One row of each pairing stands for it: the champion's, or else that of the first model that has one.
    """

    def __init__(self, columns: Columns, settings: Settings, time: TimeColumn | None) -> None:
        self._columns, self._settings = columns, settings
        self._moment = time.sort_key(settings.time_format) if time else F.lit(0)
        self._keys = columns.find_all("key", settings.key)
        for key in self._keys:
            columns.check(key, key.column.isNull(), "no key", "Such a row cannot be paired; use `where` to drop it.")
        self.model = F.lit(None).cast("string")
        if found := columns.find("model_column", settings.model_column):
            self.model = F.nullif(values.level(columns, found), F.lit(""))
            columns.check(found, self.model.isNull(), "no model", "Name those rows' model, or drop them with `where`.")
        self._paired = Window.partitionBy(*(key.column for key in self._keys), _REPEAT)
        self._shared: dict[str, Column] = {}

    def _starts(self, frame: DataFrame) -> dict[str, object]:
        """When each model first scored, earliest first."""
        s = self._settings
        starts = frame.groupBy(self.model.alias("model")).agg(F.min(self._moment).alias("start")).dropna(subset="model")
        order = [~F.col("model").isin(s.models), F.asc_nulls_last("start"), F.col("model")]
        found = starts.withColumn("text", F.col("start").cast("string")).orderBy(*order).limit(_MOST_LISTED)
        return dict(to_pandas(found)[["model", "text"]].to_numpy())

    def with_models(self, frame: DataFrame, stored: Sequence[str]) -> Settings:
        """The settings with `models` and `champion` filled in. `stored` is a store's models, its champion first."""
        s, starts = self._settings, self._starts(frame)
        known = list(dict.fromkeys([*starts, *stored]))
        named = {*s.named_models, *(name for gate in s.gates for name in (gate.model, gate.beats))}
        # The log may have aged out a stored model. It stays for as long as it is the champion, or is named.
        usual = [name for name in known if name in starts or name in named or name == stored[0]]
        models = [name for name in (s.models or usual) if name in known and name not in s.decisions.keys() - starts]
        problems = [
            f"models: column {s.model_column!r} has no {name!r}. {suggestion(name, known)}"
            for name in s.models
            if name not in known
        ]
        if not known:
            problems.append(f"there is no usable row: none has a model in {s.model_column!r}")
        if len(models) > MAX_MODELS:
            problems.append(
                f"model_column: {s.model_column!r} holds more than {MAX_MODELS} models ({listed(models, 3)}); "
                "check the column, or choose some with `models`"
            )
        self._columns.problems += problems
        if problems or not models:
            return s
        champion = s.champion or next(name for name in (*stored[:1], *starts, *models) if name in models)
        tied = [name for name in models if name != champion and starts.get(name) == starts.get(champion)]
        if tied and not (s.champion or champion in stored[:1]):
            log.warning("%s starts with %s, and is the champion by name. Set `champion`.", champion, listed(tied, 3))
        self._settings = s.model_copy(update={"models": models, "champion": champion})
        self._columns.problems += [why for _, why in self._settings.naming_conflicts()]
        return self._settings

    def shared(self, aggregate: Callable[[Column], Column], value: Column) -> Column:
        """A column of `paired` that holds, in each row of a pairing, an aggregate of them all."""
        name = f"scoretally shared {len(self._shared)}"
        self._shared[name] = aggregate(value).over(self._paired)
        return F.col(name)

    def agreed_label(self, positive: Column) -> Column:
        """The label of whichever rows have one. Those that do must agree."""
        highest = self.shared(F.max, positive)
        remedy = "Give them one label, or keep the labels in a table of their own and name it in `labels`."
        for key in self._keys[:1]:
            is_disputed = F.col(_IS_FIRST) & (self.shared(F.min, positive) != highest)
            self._columns.check(key, is_disputed, "a key whose rows disagree on the label", remedy)
        return highest

    def paired(self, frame: DataFrame, tie_breakers: list[Field]) -> DataFrame:
        """The rows of the models under evaluation, with the `shared` columns."""
        keys, models = [key.column for key in self._keys], self._settings.scoring_models
        order = [self._moment, *(found.column for found in tie_breakers)]
        precedence = F.call_function("array_position", F.lit(models), self.model)  # 3.5's wrapper takes no column
        in_order = Window.partitionBy(*keys, self.model).orderBy(*order)
        repeat = F.row_number().over(in_order.rowsBetween(Window.unboundedPreceding, 0))
        is_first = precedence.eqNullSafe(F.min(precedence).over(self._paired))
        chosen = frame.filter(self.model.isin(models) | self.model.isNull())
        numbered = chosen.repartition(*keys).withColumn(_REPEAT, repeat)  # one shuffle serves every window
        return numbered.withColumns({_IS_FIRST: is_first, **self._shared})

    def one_row_each(self, paired: DataFrame, is_bad: Column) -> tuple[DataFrame, Column]:
        """The rows that stand for their pairings, and whether any row of the pairing is bad."""
        marked = paired.withColumn(_IS_BAD, F.max(is_bad).over(self._paired))
        return marked.filter(F.col(_IS_FIRST)), F.col(_IS_BAD)
