"""`scoretally show`."""

from typing import Annotated, Any

import typer

from scoretally.cli import flags as cli
from scoretally.errors import InputError, suggestion
from scoretally.outputs.terminal import Format, console, print_table
from scoretally.settings.question import Question

_SINGULARS = {name: f"--{name[:-1]}" for name in ("periods", "models", "segments", "metrics", "thresholds")}
# Asking for one of these is asking to see the metrics that it changes.
_SHOWN_FOR = {"thresholds", "at_fpr", "at_recall", "at_alert_rate"}


@cli.flags_of(Question, _SINGULARS)
def show(
    store: cli.StorePath,
    table: Annotated[
        str | None, typer.Option(help="A table to print in place of the summary, such as metrics, gains or estimates.")
    ] = None,
    format: cli.Printed = Format.table,
    levels: Annotated[list[str] | None, typer.Option("--level", help="Show only these segment levels.")] = None,
    tag: cli.Tag = None,
    **flags: Any,
) -> None:
    """Print stored results, or ask them a new question. Needs no Spark."""
    from scoretally.metrics.wording import Measure
    from scoretally.result import load

    result, question = load(store, tag), cli.given(flags)
    names = result.table_names
    if table and table not in names:
        raise InputError(f"table: there is no table {table!r}. {suggestion(table, names)}")
    is_glance = format is Format.table and not table
    if is_glance and not levels and question.keys() <= {"since", "until", "periods", "models"}:
        return result.ask(**question).print_summary(console())
    if is_glance:
        question.setdefault("segments", None if levels else "all")
    rows = result.ask(**question).table(table or names[0])
    if is_glance and "metrics" not in question and (asked := question.keys() & _SHOWN_FOR):
        rows = rows[rows.metric.isin([name for name in set(rows.metric) if Measure(name).declared.over in asked])]
    if levels and "level" not in rows:
        raise InputError("level: this table has no levels")
    print_table(rows[rows.level.isin(levels)] if levels else rows, format)
