"""`scoretally study`."""

import typer

from scoretally.cli.scanning import scanning_command
from scoretally.selection.settings import BiasVarianceSettings, DecompositionSettings, LearningCurveSettings

study = typer.Typer(help="Find out why a model errs, and whether more rows would help.", no_args_is_help=True)

study.command("bias-variance")(
    scanning_command(BiasVarianceSettings, "selection.bias_variance_study", "See where a model underfits and overfits.")
)
study.command("decompose")(
    scanning_command(DecompositionSettings, "selection.decomposition", "Split the loss of refits scored elsewhere.")
)
study.command("learning-curve")(
    scanning_command(LearningCurveSettings, "selection.learning_curve", "Compare models as the training set grows.")
)
