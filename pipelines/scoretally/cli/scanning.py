"""The commands that scan a table. They differ only in their settings, and in the module that runs them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scoretally.cli import flags as cli
from scoretally.errors import InputError
from scoretally.outputs.terminal import Format, console, print_table, printable
from scoretally.settings import read_config, salvage
from scoretally.settings.parsing import overridden

if TYPE_CHECKING:
    import pandas as pd

    from scoretally.metrics.evaluation import Evaluation
    from scoretally.store.findings import Findings


def gather(
    config: Path | None,
    flags: Mapping[str, Any],
    path: str | None = None,
    table: str | None = None,
    sql: str | None = None,
    format: str | None = None,
    options: Sequence[str] = (),
) -> dict[str, Any]:
    """The file's settings, overridden by the flags."""
    values = overridden(read_config(config) if config else {}, cli.given(flags))
    if origin := {name: value for name, value in {"path": path, "table": table, "sql": sql}.items() if value}:
        values["source"] = origin
    if options or format:
        if not all("=" in option for option in options):
            raise InputError("--option takes NAME=VALUE, with no space around the =")
        given = values.get("source") or {}
        given = given if isinstance(given, dict) else {"path": given}
        merged = (given.get("options") or {}) | dict(option.split("=", 1) for option in options)
        values["source"] = given | {"options": merged, "format": format or given.get("format")}
    return values


def _print(result: "pd.DataFrame | Evaluation | Findings", output: Format) -> None:
    from scoretally.metrics.evaluation import Evaluation
    from scoretally.outputs.summary import print_evaluation, print_findings
    from scoretally.store.findings import Findings

    if not isinstance(result, Evaluation | Findings):
        print_table(result, output)
    elif output is not Format.table:
        print_table(result.table(result.table_names[0]), output)
        for warning in result.warnings:
            console(stderr=True).print(printable(warning), style="yellow")
    elif isinstance(result, Findings):
        print_findings(console(), result)
    else:
        print_evaluation(console(), result)


def scanning_command(kind: Any, module: str, summary: str, parse: Any = None) -> Callable[..., None]:
    """It has a flag for each setting of `kind`, and calls the module's `run`. `parse` is in place of `salvage`."""

    def command(
        path: Annotated[
            str | None, typer.Argument(metavar="[PATH]", help="Parquet, ORC, CSV or JSON file or folder.")
        ] = None,
        config: Annotated[Path | None, typer.Option(help="YAML file of settings. Flags override it.")] = None,
        table: Annotated[str | None, typer.Option(help="Catalog table to read, in place of PATH.")] = None,
        sql: Annotated[str | None, typer.Option(help="Query to read, in place of PATH.")] = None,
        format: Annotated[str | None, typer.Option(help="Format of PATH, if its name does not say.")] = None,
        options: Annotated[list[str] | None, typer.Option("--option", help="NAME=VALUE for Spark's reader.")] = None,
        output: Annotated[Format, typer.Option(help="How to print: csv and json give the first table.")] = Format.table,
        verbose: cli.Verbose = False,
        **flags: Any,
    ) -> None:
        from scoretally.cli.progress import spark_with_progress

        values = gather(config, flags, path, table, sql, format, options or ())
        settings, *_, problems = (parse or partial(salvage, kind))(values)
        if not settings.source:  # with one, its columns' problems join the same message
            raise InputError(*problems, *([] if values.get("source") else ["give a PATH, --table, --sql or source"]))
        with spark_with_progress(settings, verbose) as spark:
            result = import_module(f"scoretally.{module}").run(None, spark, values)
        _print(result, output)

    command.__doc__ = summary
    return cli.flags_of(kind)(command)
