"""`scoretally study`."""

import typer

from scoretally.cli.selection import selection_command
from scoretally.selection.settings import BiasVarianceSettings, DecompositionSettings, LearningCurveSettings

study = typer.Typer(help="Find out why a model errs, and whether more rows would help.", no_args_is_help=True)

study.command("bias-variance")(
    selection_command(BiasVarianceSettings, "bias_variance_study", "See where a model underfits and overfits.")
)
study.command("decompose")(
    selection_command(DecompositionSettings, "decomposition", "Split the loss of refits that were scored elsewhere.")
)
study.command("learning-curve")(
    selection_command(LearningCurveSettings, "learning_curve", "Compare models as the training set grows.")
)
