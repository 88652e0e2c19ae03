"""`scoretally demo`."""

from pathlib import Path
from typing import Annotated

import typer

from scoretally.cli import flags as cli


def demo(
    store: Annotated[Path, typer.Option(help="Directory for the payments and the results.")] = Path("out/demo"),
    rows: Annotated[int, typer.Option(min=1000, help="Payments in the year.")] = 1_200_000,
    verbose: cli.Verbose = False,
) -> None:
    """Make up a year of card payments and chargebacks, and evaluate two fraud models on them."""
    import yaml

    from scoretally.cli.progress import spark_with_progress
    from scoretally.demo import settings_for, write_payments
    from scoretally.outputs.report.destination import default_destination
    from scoretally.outputs.summary import print_gates
    from scoretally.outputs.terminal import console
    from scoretally.report import write_report
    from scoretally.settings import parse_settings

    with spark_with_progress(parse_settings(settings_for(store)), verbose) as spark:
        from scoretally.running import run

        settings, config, payments = settings_for(store), store / "settings.yaml", store / "payments.parquet"
        is_again = payments.exists()  # an earlier demo's results give way; no other store's do
        write_payments(payments, rows)
        config.write_text(yaml.safe_dump(settings, sort_keys=False))
        result = run(None, spark, settings | {"rebuild": is_again})
    result.print_summary(console())
    print()
    print_gates(console(), result.check())
    print(f"\nResults: {store}\nReport:  {write_report(result, default_destination(str(store)))}")
    print(f"\nNext:    scoretally explain --config {config} --period 2026-12")
