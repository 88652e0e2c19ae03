"""`scoretally export`."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from scoretally.cli import flags as cli
from scoretally.errors import InputError


class Target(StrEnum):
    xlsx = "xlsx"
    prometheus = "prometheus"
    junit = "junit"
    markdown = "markdown"
    mlflow = "mlflow"


def export(
    store: cli.StorePath,
    to: Annotated[Target, typer.Option(help="What to make. xlsx is the validation pack.")],
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="File or URI to write; by default validation.xlsx, or stdout for text. For mlflow, the tracking URI.",
        ),
    ] = None,
    since: cli.Since = None,
    until: cli.Until = None,
    models: Annotated[list[str] | None, typer.Option("--model", help="Export only these models' figures.")] = None,
    segments: Annotated[list[str] | None, typer.Option("--segment", help="Export these segments.")] = None,
    name: Annotated[
        str | None, typer.Option(help="The title, `store` label or MLflow experiment; the store's name by default.")
    ] = None,
    config: cli.GatesFile = None,
    as_of: cli.AsOf = None,
    tag: cli.Tag = None,
) -> None:
    """Write stored results as a workbook, Prometheus text, JUnit XML or Markdown, or to MLflow. Needs no Spark."""
    from scoretally import export as exports
    from scoretally.outputs.report.destination import save
    from scoretally.result import load

    if to is Target.xlsx and out and not out.partition("?")[0].lower().endswith(".xlsx"):
        raise InputError("out: a workbook's name must end in .xlsx")
    question = {"since": since, "until": until, "models": models, "segments": segments and ["all", *segments]}
    result = load(store, tag).ask(**{name: value for name, value in question.items() if value})
    options = cli.gates_in(config), as_of, name
    if to is Target.xlsx:
        print(exports.write_workbook(result, out or "validation.xlsx", *options))
    elif to is Target.mlflow:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        print(exports.log_to_mlflow(result, out, *options))
    elif out:
        print(save(getattr(exports, to)(result, *options), out))
    else:
        print(getattr(exports, to)(result, *options), end="")
