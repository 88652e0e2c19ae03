"""The settings of a gate."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from scoretally.periods import ALL
from scoretally.settings.base import Spec
from scoretally.settings.fields import Name, Number, Text

ANY = "any"  # as a level: every level of the segment


class Gate(Spec):
    """One pass-or-fail rule."""

    metric: Name
    parameter: Number | None = None
    model: Name | None = None
    segment: Name = ALL
    level: Text | None = None
    min: Number | None = None
    max: Number | None = None
    max_drop: Annotated[float, Field(ge=0)] | None = None
    max_rise: Annotated[float, Field(ge=0)] | None = None
    against: Literal["recent", "reference"] = "recent"
    beats: Name | None = None
    early: bool = False
    on_inconclusive: Literal["fail", "pass"] = "fail"

    @model_validator(mode="before")
    @classmethod
    def _early_gates_wait_for_evidence(cls, given: Any) -> Any:
        """Every period starts with too few reports to judge by, and that is no reason to stop a pipeline."""
        is_early = isinstance(given, dict) and str(given.get("early")).lower() in ("true", "yes", "on", "1")
        return {"on_inconclusive": "pass"} | given if is_early else given

    @property
    def limits_change(self) -> bool:
        return self.max_drop is not None or self.max_rise is not None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        rules = [self.min is not None or self.max is not None, self.limits_change, bool(self.beats)]
        if sum(rules) != 1:
            raise ValueError("a gate needs one rule: min and/or max, max_drop and/or max_rise, or beats")
        if self.against != "recent" and not self.limits_change:
            raise ValueError("against goes with max_drop or max_rise")
        if self.level not in (None, ALL) if self.segment == ALL else self.level is None:
            raise ValueError("segment and level go together")
        return self
