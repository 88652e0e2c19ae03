"""The sheets of a validation pack: what a model-risk review asks for, and what lies behind it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pandas as pd

from scoretally import __version__
from scoretally.gates.change import History
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.money import metrics_of
from scoretally.metrics.wording import Measure, level_name
from scoretally.outputs.export.provenance import settings_of
from scoretally.outputs.export.workbook import MONEY, NUMBER, SHARE, WHOLE, Sheet
from scoretally.outputs.verdicts import Verdict, count_in_words
from scoretally.periods import ALL, span
from scoretally.settings.segments import FOLD

_SLICE = ["model", "period", "mature", "segment", "level"]
_DISCRIMINATION = ["roc_auc", "gini", "ks", "average_precision", "adjusted_average_precision", "partial_roc_auc"]
_CALIBRATION = ["observed_to_expected", "ece", "brier", "log_loss"]
_COUNTS = ["rows", "positives", "prevalence", "unlabelled", "unscored", "undated", "duplicates", "fraud_amount"]
_OF_LEVELS = ["alert_rate", "fpr", "recall", "precision", "value_recall", "psi"]
_COMPARED = ["roc_auc", "average_precision", "recall_at_fpr", "recall_at_alert_rate", "log_loss"]

_UNITS = {"count": WHOLE, "money": MONEY, "share": SHARE, "number": NUMBER}
_IN_THE_METRICS_UNIT = ["value", "baseline_value", "difference", "ci_low", "ci_high", "error_bound"]
_FORMATS = {
    **dict.fromkeys(
        ["rows", "positives", "unlabelled", "unscored", "undated", "duplicates", "weight", "reported"], WHOLE
    ),
    **dict.fromkeys(["tp", "fp", "fn", "tn"], WHOLE),
    **dict.fromkeys(["prevalence", "capture", "reported_share"], SHARE),
    **dict.fromkeys(["mean_score", "positive_rate"], "0.000%"),
    **dict.fromkeys(["ratio", "lift"], "0.00"),
    "p_value": NUMBER,
    "fraud_amount": MONEY,
}


def _sheet(name: str, note: str, table: pd.DataFrame, **formats: str) -> Sheet:
    """A result table, with each figure in its metric's format and a title beside each metric's name."""
    table = table.drop(columns="std_error", errors="ignore")
    table = table.assign(**{column: table[column].map(level_name) for column in table if column.endswith("level")})
    by_unit: dict[str, Sequence[str]] = {}
    if "metric" in table:
        measures = [Measure.of(row) for row in table[["metric", "parameter"]].itertuples()]
        described = {measure: (measure.title, _UNITS[measure.declared.unit]) for measure in set(measures)}
        table.insert(table.columns.get_loc("metric"), "measure", [described[measure][0] for measure in measures])
        by_unit = dict.fromkeys(_IN_THE_METRICS_UNIT, tuple(described[measure][1] for measure in measures))
    return Sheet(name, note, table.dropna(axis="columns", how="all"), {**_FORMATS, **by_unit, **formats})


def _gates(verdicts: Sequence[Verdict]) -> Sheet:
    columns = ["verdict", "passed", "title", "model", "period", "value", "reason", "gate"]
    rows = [
        v.row._asdict() | {"verdict": v.word, "reason": " ".join([f"{v.row.reason}.", *v.details])} for v in verdicts
    ]
    note = "Each gate's verdict. `passed` is whether it lets the pipeline go on."
    return Sheet("Gates", note, pd.DataFrame(rows, columns=columns), {"value": "#,##0.0000"})


def _counts(metrics: pd.DataFrame) -> pd.DataFrame:
    """One row for each slice. A merge keeps null levels, which a pivot would drop."""
    counts = metrics[_SLICE].drop_duplicates()
    for name in _COUNTS:
        own = metrics[metrics.metric == name]
        counts = counts.merge(own[[*_SLICE, "value"]].rename(columns={"value": name}), how="left")
    return counts


def _figures(result: Evaluation) -> Iterator[Sheet]:
    """The whole population has every period. Levels have the periods merged, unless some were picked."""
    overall = result.overall
    segments = result.scope.segments or [name for name in result.timeline.slicings if name != FOLD]
    by_level = [*_DISCRIMINATION, *_CALIBRATION, *_COUNTS, *_OF_LEVELS]
    merged = result.ask(periods=result.scope.periods or ALL, segments=segments, metrics=by_level)
    metrics = pd.concat([overall.metrics, merged.metrics[merged.metrics.segment != ALL]], ignore_index=True)

    def of_metrics(names: Collection[str]) -> pd.DataFrame:
        return metrics[metrics.metric.isin(names)]

    at_cut_offs = [m.name for m in metrics_of(result.settings).values() if m.over and m.name not in _DISCRIMINATION]
    yield _sheet("Discrimination", "How well the scores rank, with 95% intervals.", of_metrics(_DISCRIMINATION))
    yield _sheet(
        "Operating points",
        "What happens at each threshold, false-positive rate and alert rate.",
        of_metrics([*at_cut_offs, "best_savings"]),
    )
    yield _sheet("Confusion", "Weighted counts at each threshold.", overall.confusion, error_bound=WHOLE)
    yield _sheet(
        "Gains", "Tenths of the rows, riskiest first. `capture` is cumulative.", overall.gains, error_bound=SHARE
    )
    yield _sheet(
        "Calibration",
        "Observed to expected is above 1 where the scores understate the risk.",
        of_metrics(_CALIBRATION),
    )
    yield _sheet("Calibration bands", "Predicted against observed rates, by range of score.", overall.calibration)
    yield _sheet(
        "Stability",
        f"Drift of the scores (PSI) from the reference period: {_references(result)}.",
        of_metrics(["psi"]),
    )
    yield _sheet(
        "Disparities",
        "Each level's rate over that of its segment's largest level. The interval and the bound are the ratio's.",
        merged.disparities,
        **dict.fromkeys(["ci_low", "ci_high", "error_bound"], "0.00"),
    )
    compared = merged.ask(segments=ALL, metrics=_COMPARED)
    yield _sheet("Comparisons", "Each challenger minus the champion, on the rows both scored.", compared.comparisons)
    yield _sheet("Estimates", "What immature periods' figures will be once labels settle.", overall.estimates)
    yield _sheet("Row counts", "The rows behind each figure, and those that were left out.", _counts(metrics))


def _references(result: Evaluation) -> str:
    periods = {model: result.timeline.reference_period(model) for model in result.timeline.models}
    if len(set(periods.values())) == 1:
        return str(*set(periods.values()))
    return ", ".join(f"{period} for {model}" for model, period in periods.items())


def _breaks(result: Evaluation, model: str) -> Iterator[str]:
    """Periods that were plainly worse than those before them, which a gate on the latest one does not see."""
    histories = (History.of(result, Measure(name), model) for name in ("average_precision", "roc_auc"))
    changes = {change.period: change for history in histories for change in history.breaks()}
    for period, change in sorted(changes.items()):
        yield f"{model} got worse in {period}. {change.measure.title} was {change.words}."


def _facts(name: str, result: Evaluation, verdicts: Sequence[Verdict]) -> Iterator[tuple[str, Any]]:
    metrics, timeline = result.overall.metrics, result.timeline
    yield "Results", name
    yield "As of", result.as_of
    yield "Models", ", ".join(metrics.model.unique())
    if periods := sorted(set(metrics.period) - {ALL}):
        yield "Periods", span(periods)
    for model in metrics.model.unique() if timeline.periods else []:
        if parts := timeline.groups(model, result.scope).get(ALL):
            yield "Merged as `all`", f"{span([part.period for part in parts])} for {model}"
    if immature := sorted(set(metrics.period[~metrics.mature])):
        yield "Immature", f"{span(immature)}: labels are still arriving, so these are not in `all`"
    passing = f"{count_in_words(verdict.row for verdict in verdicts)} Each judges one period, named in its row."
    yield "Gates", passing if verdicts else "None are set."
    yield from (("Break", words) for model in metrics.model.unique() for words in _breaks(result, model))
    yield from (("Warning", warning) for warning in result.warnings)
    yield "Intervals", "ci_low and ci_high are a 95% interval for sampling error."
    yield "Bounds", "The exact figure on these rows lies within value ± error_bound; 0 means exact."
    yield "Written by", f"scoretally {__version__}"


def sheets(name: str, result: Evaluation, verdicts: Sequence[Verdict]) -> list[Sheet]:
    """A sheet that would have no rows is left out, and the summary says so."""
    settings = pd.DataFrame(settings_of(result).items(), columns=["setting", "value"])
    every = [_gates(verdicts), *_figures(result), Sheet("Settings", "SQL is shown by its fingerprint.", settings)]
    facts = list(_facts(name, result, verdicts))
    facts += [(f"Sheet: {sheet.name}", sheet.note) for sheet in every if len(sheet.table)]
    if empty := [sheet.name for sheet in every if not len(sheet.table)]:
        facts.append(("Nothing to show for", ", ".join(empty)))
    summary = Sheet("Summary", "Validation pack", pd.DataFrame(facts, columns=["item", "value"]))
    return [summary, *(sheet for sheet in every if len(sheet.table))]
