"""`scoretally check`."""

import typer

from scoretally.cli import flags as cli
from scoretally.outputs.terminal import Format, console, print_table

GATE_FAILED = 3


def check(
    store: cli.StorePath,
    config: cli.GatesFile = None,
    format: cli.Printed = Format.table,
    as_of: cli.AsOf = None,
    tag: cli.Tag = None,
) -> None:
    """Judge stored results by the gates, and exit 3 unless all pass. Needs no Spark."""
    from scoretally.outputs.export.markdown import gates_table
    from scoretally.outputs.summary import print_gates
    from scoretally.outputs.verdicts import count_in_words
    from scoretally.result import load

    verdicts = load(store, tag).check(cli.gates_in(config), as_of)
    if format is Format.table:
        print_gates(console(), verdicts)
        print(f"\n{count_in_words(verdicts.itertuples())}")
    elif format is Format.markdown:
        print(gates_table(list(verdicts.itertuples())))
    else:
        print_table(verdicts, format)
    if not verdicts.passed.all():
        raise typer.Exit(GATE_FAILED)
