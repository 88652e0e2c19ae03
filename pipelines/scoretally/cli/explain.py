"""`scoretally explain`."""

from typing import Any

from pydantic import create_model

from scoretally.cli.scanning import scanning_command
from scoretally.explanation.question import Question, parse_question
from scoretally.settings import Settings

# A settings file may hold these too, but they change nothing here.
_UNUSED = {
    *("period", "last", "folds", "salt", "fraud_type", "custom_metrics", "top_k", "tolerance", "review_cost"),
    *("at_fpr", "at_recall", "at_alert_rate", "reference_prevalence", "reference_period"),
    *("rebuild", "replace", "tag", "publish", "notify"),
}
_FIELDS = Question.model_fields | {name: field for name, field in Settings.model_fields.items() if name not in _UNUSED}
_FLAGS: dict[str, Any] = {name: (field.annotation, field) for name, field in _FIELDS.items()}

explain = scanning_command(
    create_model("Flags", __config__={"defer_build": True, "protected_namespaces": ()}, **_FLAGS),
    "explaining",
    "Find the slices of rows that account for a change in missed fraud or false alarms.",
    parse_question,
)
