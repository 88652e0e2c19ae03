"""A gate's verdict for someone who is not looking at the report: with the money at stake and the likely cause."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from scoretally.explanation.results import Explanation
from scoretally.gates import Gates, judge, with_gates
from scoretally.gates.subjects import metric_behind
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.feeds import CHECKS
from scoretally.metrics.money import metrics_of
from scoretally.outputs.costs import ABOUT_FALSE_ALARMS, cost_in_words
from scoretally.settings import Gate

_ABOUT_THE_SCORES = ("psi", "alert_rate")


def place_of(row: Any) -> str:
    """Of a row of the gate table."""
    return f"{row.model}, {row.period}" if isinstance(row.period, str) else row.model


def is_allowed(row: Any) -> bool:
    """Whether it is inconclusive, and lets the pipeline go on all the same."""
    return row.passed and row.verdict != "pass"


@dataclass(frozen=True)
class Verdict:
    gate: Gate
    row: Any  # of the gate table
    result: Evaluation
    explanations: Sequence[Explanation]

    @property
    def name(self) -> str:
        """What identifies the gate from night to night."""
        return f"{self.row.gate} ({self.gate.model})" if self.gate.model else self.row.gate

    @property
    def period(self) -> str | None:
        return self.row.period if isinstance(self.row.period, str) else None

    @property
    def word(self) -> str:
        return f"{self.row.verdict} (allowed)" if is_allowed(self.row) else self.row.verdict

    @cached_property
    def details(self) -> list[str]:
        """For a gate that stops the pipeline, what is known of its cost and its cause."""
        gate, model = self.gate, self.row.model
        metric = metrics_of(self.result.settings).get(gate.metric)
        if self.row.passed or gate.beats or not (metric and self.period) or math.isnan(self.row.value):
            return []
        sentences = []
        if is_about_errors := metric.needs_labels and metric.better and metric.unit != "count":
            sentences.append(cost_in_words(self.result, gate, model, self.period))
        if is_about_errors or gate.metric in _ABOUT_THE_SCORES:
            sentences.append(self._cause(fits_either_error=metric.over is None or not is_about_errors))
        return [sentence for sentence in sentences if sentence]

    def _cause(self, fits_either_error: bool) -> str | None:
        errors = "fpr" if self.gate.metric in ABOUT_FALSE_ALARMS else "recall"
        for explanation in self.explanations:
            asked = explanation.settings
            is_same = (asked["model"], asked["period"]) == (self.row.model, self.period)
            if is_same and explanation.cause and (fits_either_error or asked["metric"] == errors):
                return f"Likely cause: {explanation.cause}"
        return None


def _is_in_range(gate: Gate, result: Evaluation) -> bool:
    """A range of periods may have only mature ones, or only immature ones. That is no failure of the other's gates."""
    window, timeline = result.scope.window, result.timeline
    if not window or gate.metric in CHECKS or not metric_behind(gate, result.settings).needs_labels:
        return True
    parts = [part for own in timeline.parts.values() for part in own.values() if window.holds(part.period)]
    return any(timeline.is_mature(part) != gate.early for part in parts)


def verdicts_of(result: Evaluation, gates: Gates, as_of: date | None, causes: Sequence[Explanation]) -> list[Verdict]:
    """One for each gate; none if there are none."""
    if not (settings := with_gates(result.settings, gates)).gates:
        return []
    judged = zip(settings.gates, judge(result, settings.gates, as_of).itertuples(), strict=True)
    return [Verdict(gate, row, result, causes) for gate, row in judged if _is_in_range(gate, result)]


def count_in_words(rows: Iterable[Any]) -> str:
    """Of rows of the gate table."""
    passed = [row.passed for row in rows]
    return f"{sum(passed)} of {len(passed)} gates let the pipeline go on."
