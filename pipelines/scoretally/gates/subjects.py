"""What a gate can be about, and how its rule is put in words."""

from typing import Any

from scoretally.gates.change import is_total
from scoretally.metrics import Metric
from scoretally.metrics.disparities import RATES
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.feeds import CHECKS
from scoretally.metrics.money import metrics_of
from scoretally.metrics.wording import Measure
from scoretally.periods import ALL
from scoretally.settings import Gate, Settings
from scoretally.settings.gate import ANY

DISPARITIES = {f"{rate}_disparity": rate for rate in RATES}


def subjects(settings: Settings) -> list[str]:
    return [*metrics_of(settings), *CHECKS, *DISPARITIES]


def metric_behind(gate: Gate, settings: Settings) -> Metric:
    return metrics_of(settings)[DISPARITIES.get(gate.metric, gate.metric)]


def asked_by(gate: Gate, result: Evaluation, model: str, periods: list[str] | None = None) -> Evaluation:
    """A gate's metric and segment, with the counts behind them. By default, in every period."""
    metric, question = metric_behind(gate, result.settings), dict[str, Any]()
    if metric.over and gate.parameter not in (None, *(result.settings.parameters_of(metric.over, model) or [])):
        question[metric.over] = gate.parameter
    metrics = [metric.name, "positives", "rows", "unscored", "unlabelled"]
    return result.everything.ask(models=model, periods=periods, segments=gate.segment, metrics=metrics, **question)


def describe(gate: Gate) -> str:
    """The rule in the settings' own names. It identifies the gate from night to night."""
    words = [gate.metric if gate.parameter is None else f"{gate.metric}@{gate.parameter:g}"]
    if gate.segment != ALL:
        words.append(f"for {gate.segment}={gate.level}")
    rules = {
        ">= {:g}": gate.min,
        "<= {:g}": gate.max,
        "drops at most {:g}": gate.max_drop,
        "rises at most {:g}": gate.max_rise,
        "beats {}": gate.beats,
    }
    words.append(" and ".join(text.format(value) for text, value in rules.items() if value is not None))
    if gate.against == "reference":
        words.append("from the reference")
    return " ".join(["early", *words] if gate.early else words)


def _rule_in_words(gate: Gate, metric: Metric | None) -> str:
    def level(value: float) -> str:
        return f"{value * 100:g}%" if metric and metric.unit == "share" else f"{value:,.10g}"

    def change(value: float) -> str:
        if metric and is_total(metric) and value < 1:
            return f"{value * 100:g}%"
        return level(value).replace("%", " pt")

    is_worsening = metric and metric.better == "lower" and gate.max_rise is None
    limits = {"is at least": gate.min, "is at most": gate.max}
    changes = {"rises by at most" if is_worsening else "falls by at most": gate.max_drop}
    changes = changes if is_worsening else changes | {"rises by at most": gate.max_rise}
    rules = [f"{words} {level(value)}" for words, value in limits.items() if value is not None]
    rules += [f"{words} {change(value)}" for words, value in changes.items() if value is not None]
    rule = f"beats that of {gate.beats}" if gate.beats else " and ".join(rules)
    return f"{rule} from the reference period" if gate.against == "reference" else rule


def title(gate: Gate, settings: Settings) -> str:
    """The rule in the report's names and units."""
    if gate.metric in CHECKS:
        return f"{CHECKS[gate.metric].title} {_rule_in_words(gate, None)}"
    metric = metric_behind(gate, settings)
    subject = Measure(metric.name, gate.parameter).title
    if gate.segment != ALL:
        subject += f" in every {gate.segment}" if gate.level == ANY else f" for {gate.segment} {gate.level}"
    if gate.metric in DISPARITIES:
        return f"{subject} {_rule_in_words(gate, None)} times that of the largest level"
    return f"{subject}{', estimated,' if gate.early else ''} {_rule_in_words(gate, metric)}"
