"""The models under evaluation."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from scoretally.errors import suggestion
from scoretally.settings.base import Conflicts, Spec
from scoretally.settings.fields import Name, Names, Numbers, PerModel
from scoretally.settings.secrets import Sql

ScoreType = Literal["auto", "probability", "log_odds", "rank"]
Direction = Literal["higher", "lower"]

MAX_MODELS = 60  # which models scored a row is carried as the bits of one integer


class Modelled(Spec):
    scores: Names = Field(
        min_length=1, max_length=MAX_MODELS, description="One column per model; the first is the champion."
    )
    score_type: PerModel[ScoreType] = Field(
        "auto", description="auto, probability, log_odds or rank; or {model: type}."
    )
    direction: PerModel[Direction] = Field(
        "higher", description="Whether a higher or a lower score is riskier; or {model: direction}."
    )
    thresholds: PerModel[Numbers] | None = Field(
        None, description="Cut-offs with exact counts; or {model: [cut-offs]}."
    )
    model_column: Name | None = Field(None, description="In a log with one row per model and key: the model's name.")
    models: Names = Field(
        [], max_length=MAX_MODELS, description="With model_column: which to evaluate; by default all."
    )
    champion: Name | None = Field(None, description="The model that others are compared with; by default the first.")
    decisions: dict[str, Sql] = Field({}, description="Policies to evaluate beside the models: {name: SQL test}.")

    @property
    def scoring_models(self) -> list[str]:
        """The models that give scores, the champion first. Those of a log are known once it has been opened."""
        names = self.models if self.model_column else self.scores
        return sorted(names, key=lambda name: name != self.champion)

    @property
    def model_names(self) -> list[str]:
        """Every value of the tables' `model` column that a run computes, the champion first."""
        return [*self.scoring_models, *self.decisions]

    def score_type_of(self, model: str) -> ScoreType:
        if model in self.decisions:
            return "rank"
        return self.score_type.get(model, "auto") if isinstance(self.score_type, dict) else self.score_type

    def sign_of(self, model: str) -> int:
        """A tally holds each score times this, so that higher is always riskier."""
        direction = self.direction.get(model) if isinstance(self.direction, dict) else self.direction
        return -1 if direction == "lower" and model not in self.decisions else 1

    def thresholds_of(self, model: str) -> list[float] | None:
        """The model's configured thresholds, or None when it takes its score type's default."""
        if model in self.decisions:  # scored 1 where the policy's test holds, and otherwise 0
            return [1.0]
        return self.thresholds.get(model) if isinstance(self.thresholds, dict) else self.thresholds

    def _mentions(self) -> Iterator[tuple[str, str]]:
        """Each setting that names a model, with the name."""
        for setting in ("score_type", "direction", "thresholds"):
            if isinstance(by_model := getattr(self, setting), dict):
                yield from ((setting, name) for name in by_model)
        if self.champion:
            yield "champion", self.champion

    @property
    def named_models(self) -> list[str]:
        return [name for _, name in self._mentions()]

    def naming_conflicts(self) -> Conflicts:
        """Those of a log show only once its models are known."""
        known = self.scoring_models
        place = "among the log's models" if self.model_column else "in scores"
        for setting, name in self._mentions():
            if known and name not in known:
                yield "scores", f"{setting}: {name!r} is not {place}. {suggestion(name, known)}"
        for name in self.decisions.keys() & known:
            yield "decisions", f"decisions: {name!r} is also a model's name; rename the policy"
        if len(self.model_names) > MAX_MODELS:
            yield "decisions", f"a run takes up to {MAX_MODELS} models and decisions together"

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        yield from self.needing("model_column", "models")
        if self.model_column and len(self.scores) > 1:
            yield "scores", "with model_column, scores is one column"
        yield from self.naming_conflicts()
