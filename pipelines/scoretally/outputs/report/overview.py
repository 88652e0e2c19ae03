"""The first screen of an evaluation: is the model all right?"""

from collections.abc import Iterator
from datetime import date
from functools import partial

import numpy as np

from scoretally.explanation.results import Explanation
from scoretally.gates import Gates
from scoretally.metrics.wording import counted, note_of
from scoretally.outputs.report.challengers import against_champion
from scoretally.outputs.report.changes import Changes
from scoretally.outputs.report.lookup import AUC, Lookup, is_from_scores_alone
from scoretally.outputs.report.parts import Notes, Panel, Reason, Summary, Table, Tone, sentences
from scoretally.outputs.report.tiles import period_tiles
from scoretally.outputs.report.verdicts import gates_answer, gates_table, judged
from scoretally.periods import ALL, days_of, periods_in_words, span

_RECENT = 6  # mature periods before the latest, in which a break is still worth a mention


def _notices(lookup: Lookup) -> Notes:
    lines = list(lookup.result.warnings)
    shares = [row.value for (_, _, measure), row in lookup.figures.items() if measure.metric == "left_out_share"]
    if not any(share > 0 for share in shares) and not lookup.timeline.undated:
        lines.append("No row was left out.")
    for mark, meaning in (("partial", "Scores cover only part of"), ("thin", "There are far fewer rows than usual in")):
        if periods := [period for period, marks in lookup.marks.items() if mark in marks]:
            lines.append(f"{meaning} {periods_in_words(periods)} ({mark}).")
    return Notes(lines)


def _drops(lookup: Lookup, changes: Changes, period: str, only_breaks: bool = False) -> str:
    """The first model's headline figures that are worse than before, or nothing."""
    model = lookup.models[0]
    return ", ".join(
        f"{measure.title} {measure.change(change.difference.value)}"
        for measure in lookup.headlines_of(model)
        if (change := changes.of(model, period, measure))
        and (changes.is_break(model, change) if only_breaks else changes.direction(model, change) == "worse")
    )


def _dried_up(lookup: Lookup) -> list[str]:
    """The mature periods that came after the one the page answers for, and ended thin."""
    model, timeline = lookup.models[0], lookup.timeline
    later = [p for p in lookup.periods if p > lookup.focus and (model, p) in lookup.slices and p not in lookup.immature]
    return [p for p in later if p not in timeline.misdated and days_of(p)[1] < timeline.parts[model][p].as_of]


def _movement(lookup: Lookup, changes: Changes) -> tuple[str, Tone]:
    model, period = lookup.models[0], lookup.period_name(lookup.focus)
    if lookup.periods and not lookup.settled:
        return f"No {lookup.settings.period} is mature yet", "unsure"
    if thin := _dried_up(lookup):
        return f"{model} scored too few rows in {periods_in_words(thin)} to be judged there", "unsure"
    rows = {m: row for m in lookup.headlines_of(model) if (row := lookup.figure(model, lookup.focus, m))}
    if not rows:
        return f"{model} has no figures", "plain"
    if undefined := [measure for measure, row in rows.items() if np.isnan(row.value)]:
        return f"{undefined[0].title} is undefined in {period}: {note_of(rows[undefined[0]])}", "unsure"
    if not (baseline := changes.baseline(model, lookup.focus)):
        measure, row = next(iter(rows.items()))
        return f"{model} has a {measure.title} of {measure.text(row.value)} in {period}", "plain"
    kind = "sound " + lookup.settings.period if baseline.skipped else lookup.settings.period
    before = f"{counted(len(baseline.periods), kind)} before".removeprefix("1 ")
    if drops := _drops(lookup, changes, lookup.focus):
        return f"{model} is worse in {period} than in the {before}: {drops}", "bad"
    return f"{model} shows no clear drop in {period} against the {before}", "plain"


def _breaks(lookup: Lookup, changes: Changes) -> Iterator[Reason]:
    """One sentence for the recent breaks that no other sentence covers, with the figures of the latest."""
    periods = sorted({*lookup.settled[-_RECENT - 1 :], *lookup.immature} - {lookup.focus, lookup.current or ALL})
    found = {period: drops for period in periods if (drops := _drops(lookup, changes, period, only_breaks=True))}
    if found:
        model, latest = lookup.models[0], max(found)
        names = periods_in_words([f"{p} (estimated)" if p in lookup.immature else p for p in found])
        figures = f": {found[latest]}" if len(found) == 1 else f". In {latest}: {found[latest]}"
        link = {"model": model, "period": latest, "section": "trends"}
        yield Reason(f"{model} had a break in {names}{figures}.", "Earlier", link)


def _cause(lookup: Lookup, explanations: list[Explanation]) -> Iterator[Reason]:
    recent = {*lookup.settled[-_RECENT - 1 :], *lookup.immature, ALL}
    for why in [why for why in explanations if why.cause and why.settings["period"] in recent][:1]:
        link = {"model": why.settings["model"], "period": why.settings["period"], "section": "causes"}
        yield Reason(str(why.cause), "Likely cause" if why.settings["verdict"] == "worse" else "Weak spot", link)


def _unsettled(lookup: Lookup, changes: Changes) -> Iterator[Reason]:
    """Which periods are still settling, and what the current one's estimate says."""
    if not lookup.immature:
        return
    model, current, link = lookup.models[0], lookup.current, None
    if current is None:
        rows = (row for row in lookup.overall.estimates.itertuples() if row.model == model and note_of(row))
        why = max(rows, key=lambda row: row.period, default=None)
        words = sentences("Those figures will move.", f"There is no estimate: {why.note}." if why else "")
    elif drops := _drops(lookup, changes, current):
        words = f"{model} is estimated to be worse in {current}: {drops}."
        link = {"model": model, "period": current, "section": "segments"}
    elif changes.baseline(model, current) and not is_from_scores_alone(lookup.best(model, current, AUC)):
        words = f"The estimate (≈) for {current} shows no clear drop."
    else:
        words = "≈ marks an estimate of the settled figure."
    yield Reason(f"{span(sorted(lookup.immature))}. {words}", "Still settling", link)


def _depth(panel: Panel) -> int:
    """About how many table rows tall a panel is."""
    table = panel.opening()
    return len(table.rows) if isinstance(table, Table) else 0


def summary(lookup: Lookup, gates: Gates, as_of: date | None, explanations: list[Explanation]) -> Summary:
    facts = [counted(len(lookup.models), "model"), *([span(lookup.periods)] if lookup.periods else [])]
    facts = [", ".join(facts), f"As of {lookup.result.as_of}"]
    title = f"Evaluation against {lookup.settings.label or 'reported labels'}"
    notices = Panel("notices", "Rows left out, and warnings", "", partial(_notices, lookup))
    if not lookup.models:
        return Summary(title, facts, "There are no figures to show", [], "unsure", [notices])

    changes, tables = Changes(lookup), []
    verdicts, why_none = judged(lookup.result, gates, as_of)
    answer, tone = _movement(lookup, changes)
    reasons = [*_unsettled(lookup, changes), *_cause(lookup, explanations)]
    if verdicts is not None:
        meaning = "Judged on the whole result, not on this range of periods." if lookup.result.scope.window else ""
        tables.append(Panel("gates", "Gates", meaning, partial(gates_table, verdicts)))
    if verdicts is not None and not lookup.result.scope.window:
        reasons.append(Reason(f"{answer}.", "Settled" if lookup.immature else "Latest"))
        answer, tone = gates_answer(verdicts)
    if tone != "bad" and lookup.current and _drops(lookup, changes, lookup.current):
        answer, tone = f"{answer}, but {lookup.current} looks worse", "unsure"
    reasons += _breaks(lookup, changes)
    if why_none:
        reasons.append(Reason(why_none, "Gates"))

    tiles = partial(period_tiles, lookup, changes)
    panels = [Panel("latest", "", "", tiles, [lookup.model, lookup.period], "full")]
    if current := lookup.current:
        estimate = partial(tiles, period=current)
        panels.insert(0, Panel("estimate", f"Estimate for {current}", "", estimate, [lookup.model], "full"))
    if challengers := against_champion(lookup):
        tables.append(challengers)
    if len(tables) < 2:
        return Summary(title, facts, answer, reasons, tone, [*panels, *tables, notices])
    columns = [[table] for table in tables]
    min(columns, key=lambda column: _depth(column[0])).append(notices)
    return Summary(title, facts, answer, reasons, tone, panels, columns)
