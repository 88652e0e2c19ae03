"""Gather the evidence for one gate: its period, its slices and their figures."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date

import pandas as pd

from scoretally.errors import listed
from scoretally.gates import rules
from scoretally.gates.change import Figure, History, candidates, is_total, latest_before
from scoretally.gates.due import days_so_far, most_repeated, periods_due
from scoretally.gates.early import early_finding
from scoretally.gates.finding import Finding, NoEvidence
from scoretally.gates.levels import of_every_level, widening_for
from scoretally.gates.subjects import DISPARITIES, asked_by, metric_behind
from scoretally.metrics.evaluation import Evaluation
from scoretally.metrics.feeds import CHECKS, Watch
from scoretally.metrics.timeline import Scope
from scoretally.metrics.wording import Measure, level_name
from scoretally.periods import ALL
from scoretally.settings import Gate
from scoretally.settings.gate import ANY
from scoretally.settings.segments import FOLD

_SURELY_UNSCORED = 30  # rows with no score, where none has one


class Judge:
    def __init__(self, result: Evaluation, gate: Gate) -> None:
        self.gate, self.timeline, self.settings, self._result = gate, result.timeline, result.settings, result
        self.model = gate.model or self.settings.model_names[0]
        self.period: str | None = None

    def finding(self, today: date) -> Finding:
        try:
            finding = self._finding(today)
        except NoEvidence as missing:
            finding = Finding("fail", str(missing))
        return replace(finding, period=finding.period or self.period)

    def _finding(self, today: date) -> Finding:
        gate = self.gate
        if not self.timeline.dated_parts(self.model):
            raise NoEvidence(f"{self.model} has no scores")
        if gate.metric in CHECKS:
            return self._feed(today)
        self.metric = metric_behind(gate, self.settings)
        if gate.early:
            return self._unscored() or early_finding(self._result.everything, gate, self.model)
        *earlier, latest = periods_due(self._result, gate, self.metric, self.model)
        if gate.metric == "duplicates" and latest != ALL and not gate.limits_change:
            return self._of_period(most_repeated(self.timeline, self.model, latest))
        for period in reversed(earlier):
            with suppress(NoEvidence):
                if (finding := self._of_period(period)).verdict == "fail":
                    return finding
        finished = [period for period in self.timeline.parts[self.model] if period < latest][-1:]
        if not (finished and self.metric.needs_labels and days_so_far(self.timeline, self.model, latest)):
            return self._of_period(latest)
        with suppress(NoEvidence):  # a period's first days are too little to judge by, unless they are decisive
            if (finding := self._of_period(latest)).verdict != "inconclusive":
                return finding
        return self._unscored() or self._of_period(*finished)

    def _unscored(self) -> Finding | None:
        """A failure if the model, or a level that the gate is about, has no score in the latest period."""
        period = max(part.period for model in self.timeline.models for part in self.timeline.dated_parts(model))
        if period not in self.timeline.parts[self.model]:
            return Finding("fail", f"{self.model} has no scores in {period}", period=period)
        table = asked_by(self.gate, self._result, self.model, [period]).metrics
        table = table if self.gate.level in (None, ANY) else table[table.level == self.gate.level]
        rows, unscored, unlabelled = (table[table.metric == name] for name in ("rows", "unscored", "unlabelled"))
        is_silent = (rows.value.to_numpy() + unlabelled.value.to_numpy() == 0) & (unscored.value >= _SURELY_UNSCORED)
        if not is_silent.any():
            return None
        where = "" if self.gate.segment == ALL else f" for {listed(map(level_name, unscored.level[is_silent]), 20)}"
        return Finding("fail", f"{self.model} has no scores in {period}{where}", period=period)

    def _of_period(self, period: str) -> Finding:
        gate, self.period = self.gate, period
        if period not in self.timeline.groups(self.model, Scope()):
            raise NoEvidence(f"{self.model} has no {gate.metric} in {period}")
        if gate.metric in DISPARITIES:
            table = self._of_gate(asked_by(self.gate, self._result, self.model, [period]).disparities)
            return self._by_level(table[table.level != table.baseline_level], self._disparity)
        if gate.beats:
            return self._beats(period)
        rows = asked_by(gate, self._result, self.model, self._periods_to_read(period)).metrics
        finding = self._by_level(rows, self._of_level)
        is_from_reference = gate.metric == "psi" or gate.metric.startswith("ap_change")
        if is_from_reference or (gate.against, gate.level) == ("reference", ANY):
            reference = self.timeline.reference_period(self.model, gate.segment)
            return replace(finding, reason=f"{finding.reason}; the reference is {reference}")
        return finding

    def _feed(self, today: date) -> Finding:
        watch = Watch(self._result.tally, self.timeline, self.model, today)
        self.period, sign = watch.parts[-1].period, CHECKS[self.gate.metric](watch)
        if math.isnan(sign.value):
            raise NoEvidence(sign.words)
        return Finding(rules.between(sign.value, sign.value, self.gate.min, self.gate.max), sign.words, sign.value)

    def _periods_to_read(self, period: str) -> list[str]:
        if not self.gate.limits_change:
            return [period]
        if self.gate.against == "reference":
            return [period, self.timeline.reference_period(self.model, self.gate.segment) or period]
        earliest = min(latest_before(candidates(self.timeline, self.model, self.metric), period), default=period)
        return [each for each in self.timeline.parts[self.model] if earliest <= each <= period] or [period]

    def _of_gate(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = table[table.metric == self.metric.name]
        return rows if self.gate.parameter is None else rows[rows.parameter == self.gate.parameter]

    def _by_level(self, table: pd.DataFrame, judge: Callable[[pd.DataFrame, float], Finding]) -> Finding:
        if self.gate.level != ANY:
            return judge(table[table.level == (ALL if self.gate.level is None else self.gate.level)], 1.0)
        levels = table[(table.segment != FOLD) | (table.level != "mean")].groupby("level", dropna=False, sort=False)
        findings, widening = {}, widening_for(len(levels.indices))
        lack = NoEvidence(f"{self.period} has no segment {self.gate.segment}; backfill it with --since")
        for level, rows in levels:
            try:
                findings[level if isinstance(level, str) else None] = judge(rows, widening)
            except NoEvidence as missing:
                lack = missing
        if not findings:
            raise lack
        return of_every_level(findings, len(levels.indices))

    def _of_level(self, rows: pd.DataFrame, widening: float) -> Finding:
        gate, period = self.gate, str(self.period)
        history = History(self._result, rows, Measure(gate.metric, gate.parameter), self.model, gate.segment)
        if period not in history.rows and is_total(self.metric) and history.rows:  # a level that has gone
            history.figures[period] = Figure(0, 0, 0, 0, 0)
        if period not in history.figures:
            return self._undefined(rows[rows.period == period], history)
        if not gate.limits_change:
            return rules.limits(gate, self.metric, history.measure, history.figures[period], widening)
        if change := history.change(period, gate.against):
            return rules.changes(gate, change, widening)
        raise NoEvidence(
            f"there is no mature period before {period} that is sound and has this figure to compare with; "
            "if the source has one, backfill it with --since"
        )

    def _undefined(self, rows: pd.DataFrame, history: History) -> Finding:
        """Among many levels, one with no figure is passed over, unless that is because the model stopped scoring it."""
        if (row := history.rows.get(self.period)) is None:
            raise NoEvidence(f"{self.model} has no {self.gate.metric} in {self.period}")
        counts = dict(zip(rows.metric, rows.value, strict=True))
        if counts["unscored"] >= _SURELY_UNSCORED and not counts["rows"] + counts["unlabelled"]:
            return Finding("fail", f"undefined in {self.period}: {counts['unscored']:,.0f} rows have no score")
        raise NoEvidence(f"undefined in {self.period}: {row.note}")

    def _disparity(self, rows: pd.DataFrame, widening: float) -> Finding:
        if rows.ratio.isna().all():
            raise NoEvidence(f"there is no {self.gate.metric} in {self.period}; the largest level has none")
        return rules.disparity(self.gate, rows.iloc[0], widening)

    def _beats(self, period: str) -> Finding:
        champion = self.settings.model_names[0]
        challenger = str(self.gate.beats if self.model == champion else self.model)
        if challenger not in self.timeline.models:
            raise NoEvidence(f"{challenger} has no scores")
        asked = asked_by(self.gate, self._result, challenger, [period])
        if (rows := self._of_gate(asked.comparisons)).empty:
            raise NoEvidence(self._why_unpaired(challenger, champion, period))
        if math.isnan((row := rows.iloc[0]).difference):
            raise NoEvidence(f"undefined in {period}: {row.note}")
        positives = asked.metrics.value[asked.metrics.metric == "positives"].iloc[0]
        return rules.beats(self.metric, Measure(self.metric.name), row, self.model == champion, positives)

    def _why_unpaired(self, challenger: str, champion: str, period: str) -> str:
        parts = {model: self.timeline.parts[model].get(period) for model in (challenger, champion)}
        if silent := [model for model, part in parts.items() if not (part and part.scored)]:
            return f"{silent[0]} has no scores in {period}"
        if champion in self.timeline.parts[challenger][period].partners:
            return f"{challenger} and {champion} have no {self.gate.metric} in common in {period}"
        return (
            f"{challenger} and {champion} were never scanned as a pair in {period}, or share no row there. "
            f"Run again with --since {period} and both in scores, {champion} first"
        )
