"""A result at a glance: the current period's estimate, then periods down and headline metrics across."""

import math
import textwrap
from typing import Any

import pandas as pd
from rich.console import Console
from rich.text import Text

from scoretally.gates.change import Figure, History
from scoretally.metrics.comparisons import DEPENDS_ON_UNLABELLED
from scoretally.metrics.estimates import latest_estimates
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.wording import Measure, bound_text, note_of
from scoretally.outputs.terminal import print_grid, print_rows, printable
from scoretally.outputs.verdicts import is_allowed, place_of
from scoretally.store.findings import Findings

_MOST_PERIODS = 36
_RECENT_PERIODS = 6  # a break in one of these is still news
_STYLES = {"pass": "green", "better": "green", "fail": "bold red", "worse": "bold red", "inconclusive": "yellow"}
_AREAS = ("roc_auc", "average_precision")
_OF_THE_MODEL = ("roc_auc", "recall_at_fpr", "recall")  # the other headlines also move with the share of positives
# Each metric's title, with a place for its parameter, and its format.
_HEADLINES = {
    "rows": ("rows", ",.0f"),
    "positives": ("positives", ",.0f"),
    "roc_auc": ("ROC\nAUC", ".4f"),
    "average_precision": ("average\nprecision", ".4f"),
    "recall_at_fpr": ("recall at\n{percent:g}% FPR", ".3f"),
    "precision": ("precision\nat {:g}", ".3f"),
    "recall": ("recall\nat {:g}", ".3f"),
    "missed_amount": ("missed amount\nat {:g}", ",.0f"),
    "log_loss": ("log\nloss", ".4f"),
}


def _period(period: str, mature: bool) -> str:
    return period if mature else f"{period}*"


def _latest(periods: pd.DataFrame) -> pd.DataFrame:
    return periods.drop_duplicates("period").tail(_MOST_PERIODS + 1)


def _headlines(own: pd.DataFrame) -> list[Measure]:
    """Of one model's rows. Each metric is at its first parameter, or at an FPR of 1%."""
    measures = []
    for name in _HEADLINES:
        rows = own[own.metric == name]
        if rows.value.notna().any() or (name in _AREAS and len(rows)):
            usual = rows[rows.parameter == 0.01] if name == "recall_at_fpr" else rows
            measures.append(Measure.of((usual if len(usual) else rows).iloc[0]))
    return measures


def _by_period(rows: pd.DataFrame, measure: Measure) -> dict[str, Any]:
    rows = rows[(rows.metric == measure.metric) & rows.value.notna()]
    return {row.period: row for row in rows.itertuples() if Measure.of(row) == measure}


def _print_estimate(out: Console, result: Evaluation, model: str, own: pd.DataFrame) -> None:
    estimates = latest_estimates(result.estimates, model)
    if (estimates := estimates[estimates.baseline.isna() & estimates.value.notna()]).empty:
        return
    first, lines = estimates.iloc[0], []
    for measure in _headlines(own):
        if measure.declared.better and (row := _by_period(estimates, measure).get(first.period)):
            history = History.of(result, measure, model)
            history.figures[row.period] = Figure.estimated(row)
            change = history.change(row.period)
            usual = measure.text(change.baseline.value) if change else ""
            said = (
                change.direction() if change and first.method == "reports" and row.metric in _OF_THE_MODEL else "level"
            )
            verdict = "" if said == "level" else Text(said, _STYLES[said])
            lines.append([measure.title, measure.text(row.value), measure.interval(row), usual, verdict])
    if first.method == "reports":
        source = f"from the {first.reported_share:.0%} of its positives reported so far"
    else:
        source = f"from its scores and its labels so far. That {note_of(first)}"
    out.print(printable(f"{model} in {first.period}, estimated {source}"), style="bold cyan")
    print_grid(out, ["", "estimate", "95% interval", "settled periods", ""], lines, {0, 4})
    out.print()


def _print_model(out: Console, model: str, own: pd.DataFrame, estimates: pd.DataFrame) -> None:
    periods = _latest(own)
    header, columns = ["period"], [list(map(_period, periods.period, periods.mature))]
    for measure in _headlines(own):
        title, style = _HEADLINES[measure.metric]
        values = {period: format(row.value, style) for period, row in _by_period(own, measure).items()}
        if len(estimates) and measure.metric != "rows":  # labels so far would mislead beside settled periods
            values = {period: value for period, value in values.items() if period not in set(estimates.period)}
            values |= {period: f"~{row.value:{style}}" for period, row in _by_period(estimates, measure).items()}
        at = measure.parameter
        header.append(title.removesuffix("\nat {:g}") if at is None else title.format(at, percent=at * 100))
        columns.append([values.get(period, "-") for period in periods.period])
    out.print(printable(model), style="bold cyan")
    print_grid(out, header, zip(*columns, strict=True), {0})
    if hidden := own.period.nunique() - len(periods):
        out.print(f"{hidden:,} earlier periods are not shown; `scoretally show` lists them.")
    out.print()


def _difference(row: Any) -> list[str | Text]:
    if math.isnan(row.difference):
        return ["-", ""]
    if math.isnan(row.ci_low):
        return [f"{row.difference:+.4f}", ""]
    style = "green" if row.ci_low > 0 else "red" if row.ci_high < 0 else ""
    mark = "?" if note_of(row).startswith(DEPENDS_ON_UNLABELLED) else ""
    return [
        Text(f"{row.difference:+.4f}{mark}", style if row.mature else ""),
        f"{row.ci_low:+.4f} to {row.ci_high:+.4f}",
    ]


def _print_comparison(out: Console, model: str, own: pd.DataFrame) -> None:
    auc, precision = (_latest(own[own.metric == name]) for name in _AREAS)
    rows = [
        [_period(first.period, first.mature), *_difference(first), *_difference(second)]
        for first, second in zip(auc.itertuples(), precision.itertuples(), strict=True)
    ]
    out.print(printable(f"{model} minus {own.baseline.iloc[0]}, on the rows both scored"), style="bold cyan")
    print_grid(out, ["period", "ROC AUC", "95% interval", "average precision", "95% interval"], rows, {0})
    if any("?" in str(cell) for row in rows for cell in row):
        out.print("? The unlabelled rows could change this, so it is no lead.")
    out.print()


def _print_breaks(out: Console, result: Evaluation, model: str, own: pd.DataFrame) -> None:
    """The latest of them, in the first headline metric that shows it."""
    histories = (History.of(result, measure, model) for measure in _headlines(own) if measure.metric in _OF_THE_MODEL)
    breaks = [change for history in histories for change in history.breaks(_RECENT_PERIODS)]
    if change := max(breaks, key=lambda change: change.period, default=None):
        words = f"! {model} got worse in {change.period}. {change.measure.title} was {change.words}."
        out.print(printable(words), style="yellow")


def print_gates(out: Console, verdicts: pd.DataFrame) -> None:
    for row in verdicts.itertuples():
        verdict = f"{row.verdict.upper()} (allowed)" if is_allowed(row) else row.verdict.upper()
        out.print(Text.assemble((verdict, _STYLES[row.verdict]), printable(f"  {row.gate}  ({place_of(row)})")))
        out.print(printable(f"      {row.reason}"))


def print_evaluation(out: Console, result: Evaluation) -> None:
    overall = result.overall
    metrics, estimates = overall.metrics, overall.estimates
    estimates = estimates[estimates.baseline.isna()]
    estimates = estimates[estimates.groupby(["model", "period"]).value.transform("count") > 0]
    models = dict(list(metrics.groupby("model", sort=False)))
    for model in list(models)[:1]:
        _print_estimate(out, overall, model, models[model])
    for model, own in models.items():
        _print_model(out, model, own, estimates[estimates.model == model])
    compared = overall.comparisons[overall.comparisons.metric.isin(_AREAS)]
    for model, own in (compared[compared.mature] if len(estimates) else compared).groupby("model", sort=False):
        _print_comparison(out, model, own)
    bound = metrics.error_bound[metrics.metric.isin(_AREAS)].max()
    if not math.isnan(bound):
        within = f"within {bound_text(bound).removeprefix('± ')} of exact" if bound else "exact"
        out.print(f"ROC AUC and average precision are {within}.")
    if not metrics.mature.all():
        out.print("* Labels are still arriving, so this period is not in `all`.")
    if len(estimates):
        out.print("~ An estimate of what the figure will be once they have.")
    for model, own in models.items():
        _print_breaks(out, overall, model, own)
    for warning in result.warnings:
        out.print(printable(f"! {warning}"), style="yellow")


def print_findings(out: Console, findings: Findings) -> None:
    out.print(findings.title)
    if len(headline := findings.headline()):
        out.print()
        print_rows(out, headline)
    for text in [findings.conclusion, *(f"Warning: {warning}" for warning in findings.warnings)]:
        out.print("\n" + textwrap.fill(printable(text), 100, break_on_hyphens=False))
