"""What a period's errors came to in money, in one sentence."""

import pandas as pd

from scoretally.gates.change import Figure, History
from scoretally.gates.subjects import asked_by
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.money import metrics_of
from scoretally.metrics.wording import Measure, whole
from scoretally.periods import ALL, periods_in_words
from scoretally.settings import Gate
from scoretally.settings.gate import ANY

ABOUT_FALSE_ALARMS = ("fpr", "precision", "false_alarm_amount")


def _gates_baseline(result: Evaluation, gate: Gate, model: str, period: str) -> list[str]:
    """The gate's own, since a broken period that it leaves out may not stand out in money."""
    if period == ALL:
        return []
    rows, measure = asked_by(gate, result, model).metrics, Measure(gate.metric, gate.parameter)
    history = History(result, rows[rows.level == gate.level], measure, model, gate.segment)
    return history.baseline_periods(period, gate.against)


def _excess(history: History, now: pd.DataFrame, amount: float, earlier: list[str]) -> str:
    """Missed money follows the amount of fraud, so the model is charged only with the share that it used to catch."""
    if now.empty or not (earlier := [period for period in earlier if period in history.figures]):
        return ""
    row = next(now.itertuples())
    figure = Figure(row.value, row.value - row.ci_low, row.ci_high - row.value, 0, 0)
    change = figure.less(history.baseline(earlier))
    if not change.value < 0:
        return ""
    excess = -change.value * amount / (1 - row.value)
    words = f", about {whole(excess)} more than at the value recall of {periods_in_words(earlier)}"
    return words if change.ends()[1] < 0 else f"{words}, though that gap may be chance"


def cost_in_words(result: Evaluation, gate: Gate, model: str, period: str) -> str | None:
    """At the gate's threshold, or else at the model's first. None where the amounts are not known."""
    if not result.settings.amount:
        return None
    segment, level = (ALL, ALL) if gate.level in (None, ANY) else (gate.segment, gate.level)
    name = "false_alarm_amount" if gate.metric in ABOUT_FALSE_ALARMS else "missed_amount"
    question = {"models": model, "segments": segment, "metrics": [name, "value_recall", "positives"]}
    has_threshold = gate.parameter is not None and metrics_of(result.settings)[gate.metric].over == "thresholds"
    priced = result.ask(thresholds=gate.parameter) if has_threshold else result
    settled = priced.ask(**question).metrics
    figures = priced.ask(**question, periods=period).estimates.query("baseline.isna()") if gate.early else settled
    figures = figures[(figures.level == level) & (figures.period == period)].dropna(subset="value")
    if (amount := next(figures[figures.metric == name].itertuples(), None)) is None:
        return None

    words = "In money: missed fraud" if name == "missed_amount" else "In money: false alarms"
    if gate.early:
        words += f" will come to about {whole(amount.value)} ({whole(amount.ci_low)} to {whole(amount.ci_high)})"
        words += f" on the rows so far in {period}"
    else:
        words += f" came to {whole(amount.value)} in {'all periods' if period == ALL else period}"
    if segment != ALL:
        words += f" for {segment} {level}"
    elif gate.level == ANY:
        words += " over all levels"
    if (threshold := Measure.of(amount).parameter) is not None:
        words += f" at a threshold of {threshold:g}"
    if name == "missed_amount":
        history = History(priced, settled[settled.level == level], Measure("value_recall", threshold), model, segment)
        now = figures[figures.metric == "value_recall"].head(1)
        earlier = _gates_baseline(result, gate.model_copy(update={"segment": segment, "level": level}), model, period)
        words += _excess(history, now, amount.value, earlier)
    return f"{words}."
