"""The settings of cross-validation and the studies. Those without a description are an evaluation's."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from scoretally.errors import suggestion
from scoretally.settings import Settings, Spec
from scoretally.settings.base import Conflicts
from scoretally.settings.fields import Day, Distinct, Name, Names, Number, Numbers, OneOrMany, PerModel
from scoretally.settings.groups import Labelled, Measured, Stored
from scoretally.settings.late_labels import LateLabelled
from scoretally.settings.models import MAX_MODELS, ScoreType
from scoretally.settings.secrets import Uri

MAX_FOLDS = 100
_SHARED = {*LateLabelled.model_fields, "scores", "score_type", "amount"}

Loss = Literal["squared", "log", "zero_one"]


def _fold_count(value: Any) -> Any:
    count = int(value) if isinstance(value, str) and value.lstrip("-").isdigit() else value
    if not (isinstance(count, str) or (type(count) is int and 1 <= count <= MAX_FOLDS)):
        raise ValueError(f"give a column or a whole number from 1 to {MAX_FOLDS}, not {value!r}")
    return count


Days = Annotated[int, Field(ge=1, le=36_500)]


class Selecting(Labelled):
    def named_columns(self) -> list[str]:
        """The columns that the settings name, numbers first."""
        names = ("scores", "features", "truth", "label", "weight", "amount", "time", "entity", "row_key", "inputs")
        named = [getattr(self, name, None) for name in (*names, "keep", "folds")]
        return [name for one in named for name in (one if isinstance(one, list) else [one]) if isinstance(name, str)]

    def for_reading(self, **changes: Any) -> Settings:
        """The settings with which an evaluation would read and check these rows, with any number of scores."""
        shared = {name: value for name, value in self if name in _SHARED}
        return Settings.model_construct(scores=[]).model_copy(update=shared | changes)


class Truth(Spec):
    """What tells noise from bias."""

    truth: Name | None = Field(None, description="Column with each row's true probability, where it is known.")
    inputs: Names = Field([], description="Columns that are equal in repeated observations of the same input.")

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        if self.truth and self.inputs:
            yield "inputs", "give either truth or inputs, not both"


class DecompositionSettings(Truth, Selecting):
    scores: Names = Field([], description="One column per refit of the same model.")
    score_type: Literal["probability", "log_odds"] = Field("probability", description="probability or log_odds.")

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        if not (self.label or self.truth):
            yield "label", "give label, truth or both"
        if len(self.scores) < 2:
            yield "scores", "scores needs at least two columns, one per refit"


class Training(Stored, LateLabelled, Selecting):
    """How rows are split and models are fitted."""

    features: Names = Field([], description="Columns to join into the vector `features`, once for all fits.")
    split: Literal["time", "entity", "key"] | None = Field(
        None, description="time, entity or key; by default the first of these whose column is given."
    )
    folds: Annotated[int | str, BeforeValidator(_fold_count)] = Field(
        5, description="Number of folds, or a column that holds each row's fold. A study holds out the last."
    )
    gap_days: int | None = Field(
        None, ge=0, le=36_500, description="Days left out between training and test, for labels to arrive."
    )
    train_days: Days | None = Field(None, description="Days to train on; by default all before the gap.")
    test_days: Days | None = Field(None, description="Days in each test window; by default an equal share.")
    test_from: Day | None = Field(None, description="First test day; by default the windows end with the data.")
    seen_entities: Literal["keep", "drop_positive", "drop"] = Field(
        "keep", description="In a time split's tests: keep, drop_positive (those already caught) or drop (trained on)."
    )
    parallelism: int = Field(1, ge=1, le=64, description="Models to fit at the same time.")

    @property
    def split_kind(self) -> str | None:
        """`split` or its default, or `column` when the folds are given."""
        if isinstance(self.folds, str):
            return "column"
        return self.split or next((name for name in ("time", "entity", "key") if self._columns_of(name)), None)

    def _columns_of(self, split: str) -> str | list[str] | None:
        return {"time": self.time, "entity": self.entity, "key": self.row_key}[split]

    @property
    def label_name(self) -> str:
        """The label's column among the out-of-fold scores."""
        return self.label or "label"

    @property
    def resampled_by(self) -> tuple[str, list[str]] | None:
        """The setting and columns whose hash draws training samples, if any are drawn."""
        return None

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        kind = self.split_kind
        if kind is None:
            yield "split", "give time, entity or key to split the rows by, or name a column in folds"
        elif kind == "column" and self.split:
            yield "split", "give either split, or a column in folds"
        elif kind in ("entity", "key") and not self._columns_of(kind):
            yield kind, f"split: {kind} needs {kind}"
        if self.frauds and self.maturity_days is None and not (self.time or kind == "time"):
            yield "time", "frauds needs time, to leave out rows whose labels have not settled; or maturity_days: 0"
        if self.folds == 1 and kind != "time":
            yield "folds", "folds must be at least 2, except in a time split"
        for name in ("gap_days", "train_days", "test_days", "test_from", "seen_entities"):
            if kind != "time" and getattr(self, name) not in (None, "keep"):
                yield "time", f"{name} needs a time split"
        if self.seen_entities != "keep" and not self.entity:
            yield "entity", "seen_entities needs entity"
        for name in ("label", "truth"):
            column = getattr(self, name, None)
            if column and column.casefold() in map(str.casefold, self.features):
                yield "features", f"features: {column!r} is the {name}, and would give the answer away"

    def stored(self) -> dict[str, Any]:
        """Plain JSON values, with no password and no estimator."""
        values = self.model_dump(mode="json", exclude={"candidate", "candidates", "grid"})
        return values | {"split": self.split_kind}


class Measures(Measured):
    """What to measure, and which figure decides."""

    rank_by: Name = Field("average_precision", description="The metric that ranks the candidates.")
    rank_at: Number | None = Field(None, description="Its threshold or rate, if it takes one.")
    thresholds: Annotated[list[Annotated[float, Field(ge=0, le=1)]], OneOrMany, Distinct] = Field(
        [0.5], description="Cut-offs, as probabilities whatever a candidate's score is."
    )
    tolerance: float | None = Field(
        None, ge=0, le=1, description="As in an evaluation; by default 0 (exact) up to a million positive scores."
    )

    @property
    def rank_parameter(self) -> float | None:
        """`rank_at`, or the only value that the metric is computed at."""
        from scoretally.metrics import METRICS

        over = METRICS[self.rank_by].over
        values = getattr(self, over) if over else []
        return values[0] if self.rank_at is None and len(values) == 1 else self.rank_at

    def measure_conflicts(self, name: str = "rank_by", at: str = "rank_at") -> Conflicts:
        """`name` and `at` are what the user calls `rank_by` and `rank_at`."""
        from scoretally.selection.ranking import rankable_metrics

        metrics = rankable_metrics()
        if not (metric := metrics.get(self.rank_by)):
            yield "rank_by", f"{name}: models cannot be ranked by {self.rank_by!r}. {suggestion(self.rank_by, metrics)}"
            return
        for needed in metric.requires:
            if not getattr(self, needed):
                yield needed, f"{name}: {metric.name} needs {needed}"
        parameter = self.rank_parameter
        if not metric.over and parameter is not None:
            yield "rank_at", f"{at}: {metric.name} takes no threshold or rate"
        elif metric.over and (parameter is None or not 0 < parameter <= 1):
            yield "rank_at", f"{name}: {metric.name} needs {at}, above 0 and at most 1"


Candidates = Annotated[
    Any, Field(description="{name: estimator}, where each is a class name or {estimator: ..., params: ...}.")
]
Grid = Annotated[Any, Field(description="{parameter: [values]} to try, or {candidate: {parameter: [values]}}.")]


class CrossValidationSettings(Measures, Training):
    candidates: Candidates = None
    grid: Grid = None
    scores: Names = Field(
        [], max_length=MAX_MODELS, description="Out-of-fold scores made elsewhere, in place of candidates."
    )
    score_type: PerModel[ScoreType] = "auto"
    keep: Names = Field([], description="More columns to keep beside the out-of-fold scores.")
    save_scores: Uri | None = Field(None, description="A new path to write the out-of-fold scores to, as Parquet.")

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        yield from self.measure_conflicts()
        if (self.candidates is None) == (not self.scores):
            yield "scores" if self.scores else "candidates", "give either candidates to train, or scores made elsewhere"
        for name in ("grid", "features"):
            if self.scores and getattr(self, name):
                yield name, f"{name} needs candidates"
        if self.label_table and self.label_name in map(str.casefold, self.keep):
            yield "keep", "keep: `label` will hold the late labels; rename the table's own column with `sql`"
        if self.score_type != "auto" and not self.scores:
            yield "scores", "score_type describes scores; a candidate takes its own score and score_type"
        for name in self.score_type if self.scores and isinstance(self.score_type, dict) else ():
            if name not in self.scores:
                yield "scores", f"score_type: {name!r} is not in scores. {suggestion(name, self.scores)}"


class Study(Training):
    @property
    def resampled_by(self) -> tuple[str, list[str]]:
        return ("entity", [self.entity]) if self.entity and self.split_kind != "key" else ("key", self.row_key)

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        if self.split_kind in ("time", "column") and not (self.entity or self.row_key):
            yield "key", "training samples are drawn by hashing entity or key; give one of them"


class BiasVarianceSettings(Truth, Study):
    candidate: Any = Field(None, description="A class name, or {estimator: ..., params: ...}.")
    parameter: Name | None = Field(None, description="The complexity parameter to sweep, such as maxDepth.")
    values: Numbers = Field([], description="Its values.")
    refits: int = Field(10, ge=2, le=200, description="Models to fit for each value, each on its own resample.")
    sample_share: float | None = Field(
        None, gt=0, le=0.5, description="Fit on this share of the training rows, in place of a bootstrap resample."
    )
    loss: Loss = Field("squared", description="The loss that the conclusion reads: squared, log or zero_one.")

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        for name in ("candidate", "parameter"):
            if getattr(self, name) is None:
                yield name, f"{name} is required"
        if len(self.values) < 2:
            yield "values", "values needs at least two values of the parameter"


class LearningCurveSettings(Measures, Study):
    candidates: Candidates = None
    grid: Grid = None
    sizes: Annotated[list[Annotated[int, Field(ge=2)]], OneOrMany, Distinct] = Field(
        [], description="Training rows at each step; by default five steps up to all of them."
    )
    repeats: int = Field(3, ge=1, le=100, description="Samples to draw at each size.")

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        yield from self.measure_conflicts()
        if self.candidates is None:
            yield "candidates", "candidates is required"
