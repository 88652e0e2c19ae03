"""Command-line flags made from a settings model, so that a setting is declared once."""

import inspect
from collections.abc import Callable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel

from scoretally.outputs.terminal import Format
from scoretally.settings import Settings, read_config
from scoretally.settings.parsing import read_yaml

Command = TypeVar("Command", bound=Callable[..., None])


def day(text: str) -> date:
    try:
        return datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a day such as 2026-01-31") from None


Verbose = Annotated[bool, typer.Option("--verbose", help="Show Spark's own log.")]
StorePath = Annotated[str, typer.Argument(metavar="STORE", help="Directory or URI of the results.")]
Tag = Annotated[str | None, typer.Option(help="Open the result that was kept under this name.")]
Printed = Annotated[Format, typer.Option(help="How to print it.")]
GatesFile = Annotated[Path | None, typer.Option(help="YAML file whose gates replace the stored ones.")]
Since = Annotated[str | None, typer.Option(metavar="PERIOD", help="First period; `all` then merges only those kept.")]
Until = Annotated[str | None, typer.Option(metavar="PERIOD", help="Last period.")]
AsOf = Annotated[
    date | None,
    typer.Option(parser=day, metavar="DAY", help="The day to measure staleness from; today by default."),
]

# Settings whose flag takes inline YAML, such as --thresholds '{champion: [0.5, 0.9]}'.
_STRUCTURED = {
    *("source", "frauds", "labels", "let_through", "segments", "gates", "decisions", "custom_metrics"),
    *("thresholds", "score_type", "direction", "at_fpr", "at_recall", "at_alert_rate", "top_k"),
    *("candidate", "candidates", "grid", "values", "sizes"),
}
_BY_NAME = {"decisions", "custom_metrics", "thresholds", "score_type", "direction", "candidates", "grid"}


def flags_of(model: type[BaseModel], aliases: Mapping[str, str] | None = None) -> Callable[[Command], Command]:
    """Replace a command's `**flags` with one option for each field of `model`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for name, field in model.model_fields.items():
            described = field if field.description else Settings.model_fields.get(name, field)
            default = "" if described.is_required() or not described.default else f" Default: {described.default}."
            spellings = [f"--{name.replace('_', '-')}", *([aliases[name]] if aliases and name in aliases else [])]
            text = f"{described.description or ''}{default}".replace("[", "\\[")
            is_switch = field.annotation is bool
            option = typer.Option(
                *spellings, help=text, metavar=None if is_switch else "VALUE", rich_help_panel="Settings"
            )
            kind = Annotated[bool | None, option] if is_switch else Annotated[list[str] | None, option]
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind))
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were used, as settings values. A repeated flag is a list, or adds names to a mapping."""
    values: dict[str, Any] = {}
    for name, texts in flags.items():
        if isinstance(texts, list) and texts:
            is_yaml = name in _STRUCTURED
            items = [read_yaml(text, f"--{name}") if is_yaml and text[:1] in "{[" else text for text in texts]
            if name in _BY_NAME and all(isinstance(item, dict) for item in items):
                items = [{key: value for item in items for key, value in item.items()}]
            values[name] = items if len(items) > 1 or name == "segments" else items[0]  # there, a list is one cross
        elif texts:
            values[name] = texts
    return values


def gates_in(config: Path | None) -> list[Any] | None:
    return (read_config(config).get("gates") or []) if config else None
