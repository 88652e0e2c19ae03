"""`scoretally cross-validate`."""

from scoretally.cli.selection import selection_command
from scoretally.selection.settings import CrossValidationSettings

cross_validate = selection_command(
    CrossValidationSettings, "cross_validation", "Compare models on the same leak-free folds, and rank them."
)
