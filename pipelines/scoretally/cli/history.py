"""`scoretally history`."""

from scoretally.cli import flags as cli
from scoretally.outputs.terminal import Format, print_table


def history(store: cli.StorePath, format: cli.Printed = Format.table) -> None:
    """List a store's runs with their row counts, and check its files. Needs no Spark."""
    from scoretally.store.history import history as runs_of

    print_table(runs_of(store), format)
