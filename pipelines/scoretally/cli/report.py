"""`scoretally report`."""

from itertools import chain
from typing import Annotated

import typer

from scoretally.cli import flags as cli


def report(
    store: cli.StorePath,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="File or URI to write; report.html in the store by default.")
    ] = None,
    tag: cli.Tag = None,
    config: cli.GatesFile = None,
    since: cli.Since = None,
    until: cli.Until = None,
    as_of: cli.AsOf = None,
) -> None:
    """Write stored results as one HTML page that works offline. Needs no Spark."""
    from scoretally.outputs.report.destination import default_destination
    from scoretally.report import write_report
    from scoretally.result import load

    window = {name: period for name, period in (("since", since), ("until", until)) if period}
    result = load(store, tag).ask(**window)
    name = "-".join(filter(None, [tag, *chain(*window.items())]))  # so that a range leaves the whole page alone
    print(write_report(result, out or default_destination(store, name), cli.gates_in(config), as_of))
