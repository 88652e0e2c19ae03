"""`scoretally cross-validate`."""

from scoretally.cli.scanning import scanning_command
from scoretally.selection.settings import CrossValidationSettings

cross_validate = scanning_command(
    CrossValidationSettings, "selection.cross_validation", "Compare models on the same leak-free folds, and rank them."
)
