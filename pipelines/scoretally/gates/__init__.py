"""Pass-or-fail rules, judged on a result with no Spark."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import pandas as pd

from scoretally.errors import InputError, refuse
from scoretally.gates.judging import Judge
from scoretally.gates.problems import gate_problems
from scoretally.gates.subjects import describe, title
from scoretally.metrics.evaluation import Evaluation
from scoretally.settings import Gate, Settings, validated

COLUMNS = ["gate", "model", "period", "verdict", "passed", "value", "reason", "title"]

Gates = Iterable[Gate | dict[str, Any]] | None  # None stands for those in the settings


def with_gates(settings: Settings, gates: Gates) -> Settings:
    given = settings if gates is None else validated(Settings, {"scores": settings.scores, "gates": gates})
    return settings.model_copy(update={"gates": given.gates})


def judge(result: Evaluation, gates: Gates, as_of: date | None) -> pd.DataFrame:
    """One row per gate. `passed` is whether it lets the pipeline go on."""
    settings = with_gates(result.settings, gates)
    if not settings.gates:
        raise InputError("there are no gates to check: add `gates` to the settings, or give a config that has them")
    refuse(gate_problems(settings, list(result.timeline.parts), result.timeline.slicings))
    rows = []
    for gate in settings.gates:
        judging = Judge(result, gate)
        found = judging.finding(as_of or settings.today())
        passed = found.verdict == "pass" or (found.verdict == "inconclusive" and gate.on_inconclusive == "pass")
        names = describe(gate), judging.model, found.period
        rows.append((*names, found.verdict, passed, found.value, found.reason, title(gate, settings)))
    return pd.DataFrame(rows, columns=COLUMNS)
