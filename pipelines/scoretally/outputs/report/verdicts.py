"""The gates' verdicts, as a table and as the page's answer."""

from datetime import date
from typing import Any

import pandas as pd

from scoretally.errors import InputError
from scoretally.gates import Gates, judge
from scoretally.metrics.evaluation import Evaluation
from scoretally.outputs.report.parts import Cell, Table, Tone
from scoretally.outputs.verdicts import is_allowed, place_of

_TONES: dict[str, Tone] = {"fail": "bad", "inconclusive": "unsure", "pass": "good"}  # worst first
_VERBS = {
    "fail": ("fails", "fail"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "pass": ("passes", "pass"),
}


def judged(result: Evaluation, gates: Gates, as_of: date | None) -> tuple[pd.DataFrame | None, str]:
    """The gates' verdicts, or why there are none. A range of periods does not narrow what gates judge."""
    if result.scope.window:
        result = Evaluation(result.settings, result.tally, result.as_of)
    if gates is not None:
        return judge(result, gates, as_of), ""
    if not result.settings.gates:
        return None, "None are set, so nothing here passes or fails."
    try:
        return judge(result, None, as_of), ""
    except InputError as error:  # `ask` changed a setting that a gate leans on
        return None, f"They cannot be judged: {error}"


def gates_table(verdicts: pd.DataFrame) -> Table:
    def cells(row: Any) -> list[Cell]:
        verdict = Cell(row.verdict, "allowed" if is_allowed(row) else "", _TONES[row.verdict])
        return [verdict, Cell(row.title, f"{place_of(row)}: {row.reason}")]

    worst_first = sorted(verdicts.itertuples(), key=lambda row: list(_TONES).index(row.verdict))
    return Table(["Verdict", "Gate"], [cells(row) for row in worst_first], (0, 1))


def _verb(verdict: str, count: int) -> str:
    one, several = _VERBS[verdict]
    return one if count == 1 else several


def gates_answer(verdicts: pd.DataFrame) -> tuple[str, Tone]:
    total, stopping = len(verdicts), verdicts.verdict[~verdicts.passed].value_counts()

    def subject(count: int) -> str:
        if total == 1:
            return "The gate"
        return f"All {total} gates" if count == total else f"{count} of {total} gates"

    if len(stopping) > 1:
        kinds = " and ".join(f"{stopping[kind]} {_verb(kind, stopping[kind])}" for kind in _TONES if kind in stopping)
        return f"{subject(stopping.sum())} stop the pipeline: {kinds}", "bad"
    counts = verdicts.verdict.value_counts() if stopping.empty else stopping
    worst = next(verdict for verdict in _TONES if verdict in counts)
    answer = f"{subject(counts[worst])} {_verb(worst, counts[worst])}"
    if worst == "inconclusive":
        answer += ", which is allowed" if stopping.empty else ", which stops the pipeline"
    return answer, _TONES[worst]
