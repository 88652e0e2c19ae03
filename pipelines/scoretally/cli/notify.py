"""`scoretally notify`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from scoretally.cli import flags as cli
from scoretally.outputs.terminal import printable
from scoretally.settings import read_config

NOT_DELIVERED = 1


def notify(
    store: cli.StorePath,
    config: Annotated[
        Path | None, typer.Option(help="YAML file with `notify`, and any gates to replace the stored ones.")
    ] = None,
    as_of: cli.AsOf = None,
    report_url: Annotated[str | None, typer.Option(help="Where readers find the report, if not in the store.")] = None,
) -> None:
    """Tell the URLs in `notify`, or else in $SCORETALLY_NOTIFY, of verdicts that have changed. Needs no Spark."""
    from scoretally.notify import DeliveryError, notify

    values = read_config(config) if config else {}
    urls = values.get("notify") or os.environ.get("SCORETALLY_NOTIFY", "").split()
    try:
        sent = notify(store, urls, values.get("gates"), as_of, report_url or values.get("report_url"))
    except DeliveryError as error:
        print(f"scoretally: {printable(str(error))}", file=sys.stderr)
        raise typer.Exit(NOT_DELIVERED) from None
    for message in dict.fromkeys(sent.values()):
        recipients = ", ".join(name for name in sent if sent[name] == message)
        print(f"Sent to {recipients}:\n\n{message.title}\n\n{message.body}")
    if not sent:
        print("No verdict has changed, so nothing was sent.")
