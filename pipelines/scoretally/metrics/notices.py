"""Things in a result that its reader should be told in words."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from scoretally.metrics.feeds import CHECKS, Watch
from scoretally.metrics.timeline import Scope, Timeline
from scoretally.periods import ALL, Window, days_of, periods_in_words
from scoretally.tally.schema import SLICE, UNLABELLED, TallySource

_LEFT_OUT = {"unlabelled": "no label", "unscored": "no score", "undated": "no time"}


def _left_out(model: str, own: pd.DataFrame, timeline: Timeline) -> Iterator[str]:
    periods = own[own.period != ALL] if (own.period != ALL).any() else own
    counts = periods.groupby("metric").value.sum()
    counts["undated"] = timeline.undated[model].unscored if model in timeline.undated else 0
    if reasons := [f"{counts[name]:,.0f} {name} ({why})" for name, why in _LEFT_OUT.items() if counts.get(name)]:
        yield f"{model}: rows left out: {', '.join(reasons)}."


def _likely_mistakes(model: str, own: pd.DataFrame, timeline: Timeline, window: Window) -> Iterator[str]:
    parts = [part for part in timeline.parts[model].values() if window.holds(part.period)]
    if silent := [part.period for part in parts if not part.scored]:
        yield f"{model} has stopped scoring: every score is null in {periods_in_words(silent)}."
    if model not in timeline.settings.decisions and parts and all(part.span == "binary" for part in parts):
        yield f"{model} holds only 0 and 1. If these are predicted classes, give the scores behind them."
    spans = {part.span == "real" for part in parts if part.scored}
    if len(spans) > 1 and timeline.settings.score_type_of(model) == "auto":
        outside = periods_in_words([part.period for part in parts if part.span == "real"])
        yield f"{model} leaves [0, 1] in {outside}, so there and in `all` it is not read as a probability."
    auc = own[own.metric == "roc_auc"]
    # With many periods, some 95% interval misses by chance, so one period's takes twice the reach.
    highest = auc.ci_high + (auc.ci_high - auc.value) * (auc.period != ALL) + auc.error_bound
    inverted = auc.period[highest < 0.5].tolist()
    if inverted or (auc.value[auc.period == ALL] < 0.3).any():
        where = "" if ALL in inverted or not inverted else f" in {periods_in_words(inverted)}"
        yield (
            f"{model} looks inverted{where}: its ROC AUC is below 0.5. A higher score must mean more likely "
            "positive; check the score column, `direction` and `positive`."
        )


def _by_period(own: pd.DataFrame, metric: str) -> pd.Series:
    return own[(own.metric == metric) & (own.period != ALL)].set_index("period").value


def _repeated_keys(own: pd.DataFrame) -> Iterator[str]:
    repeats = own[own.metric == "duplicates"].set_index("period").value
    repeats = repeats.drop(ALL, errors="ignore") if len(repeats) > 1 else repeats
    if (found := repeats[repeats > 0]).size:
        yield (
            f"About {found.sum():,.0f} rows repeat a key, in {periods_in_words(list(found.index))}. If they were "
            "loaded twice, counts are too high and intervals too narrow."
        )


def _positives_dry_up(model: str, own: pd.DataFrame, timeline: Timeline) -> Iterator[str]:
    """Where reports have no dates, this is the only sign that they have stopped."""
    settled = [period for period in timeline.mature_periods(model) if not timeline.is_thin(model, period)]
    positives, rows = (_by_period(own, name).reindex(settled).dropna() for name in ("positives", "rows"))
    if len(rows) > 1:
        usual = (positives / rows).iloc[-13:-1].quantile(0.75) * rows.iloc[-1]
        if usual >= 20 and positives.iloc[-1] < usual / 5:
            yield (
                f"{rows.index[-1]} has {positives.iloc[-1]:,.0f} positives where about {usual:,.0f} are usual. "
                "Check that labels are still arriving."
            )


def _declines(model: str, tally: TallySource, timeline: Timeline) -> Iterator[str]:
    s = timeline.settings
    if s.weight:
        cells = tally.fetch(list(timeline.parts[model]), [ALL], [SLICE])
        cells = cells[(cells.model == model) & cells.partner.isna()]
        declined, labelled = (cells[is_so] for is_so in (cells.outcome == UNLABELLED, cells.outcome < UNLABELLED))
        declined = declined.sort_values("low")
        middle = declined.low.iloc[np.searchsorted(declined.rows.cumsum(), declined.rows.sum() / 4)]
        among, others = (labelled[is_so] for is_so in (labelled.low >= middle, labelled.low < middle))
        if among.weight.sum() * others.rows.sum() > 1.5 * others.weight.sum() * among.rows.sum() > 0 and (
            declined.rows[declined.low >= middle].sum() > among.rows.sum()
        ):
            yield (
                f"The labelled rows that score like {model}'s unlabelled ones weigh more than the rest. If `weight` "
                "makes them stand for declines, alert rates and their thresholds count declines twice: use let_through."
            )
            return
    if not s.let_through:
        yield (
            "These figures describe approved traffic only. Rows in unlabelled_where are mostly the champion's own "
            "catches, so it looks worse than it is and challengers better; let_through gives figures for all traffic."
        )


def _broken_feeds(tally: TallySource, timeline: Timeline, as_of: date) -> Iterator[str]:
    s, said = timeline.settings, set()
    for model in (model for model in s.scoring_models if s.time and timeline.dated_parts(model)):
        # A run over a table of the past was never meant to reach today.
        is_current = s.last or (s.as_of and not s.until)
        today = as_of if is_current else min(as_of, days_of(timeline.dated_parts(model)[-1].period)[1])
        watch = Watch(tally, timeline, model, today)
        for name, check in CHECKS.items() if watch.parts else ():
            if (
                (name in ("staleness_days", "missing_days") or model == s.scoring_models[0])
                and (sign := check(watch)).is_alarming
                and sign.words not in said
            ):
                said.add(sign.words)
                yield f"{model}: {sign.words} ({name})."


def notices(metrics: pd.DataFrame, tally: TallySource, timeline: Timeline, scope: Scope, as_of: date) -> list[str]:
    """The warnings for a table of the whole population's metrics."""
    found = [] if scope.window else list(_broken_feeds(tally, timeline, as_of))
    for model, own in list(metrics.groupby("model", sort=False))[:1]:
        found += [*_repeated_keys(own), *_positives_dry_up(model, own, timeline)]
        if timeline.settings.unlabelled_where and own.value[own.metric == "unlabelled"].any():
            found += _declines(model, tally, timeline)
    for model, own in metrics.groupby("model", sort=False):
        found += [*_left_out(model, own, timeline), *_likely_mistakes(model, own, timeline, scope.window or Window())]
    found += [f"{model} has no score in any row." for model, parts in timeline.parts.items() if not parts]
    counts = metrics.groupby("metric").value.sum()
    if counts.get("rows") and not counts["positives"]:
        found.append("No row is positive; check the label and `positive`.")
    if uneven := timeline.unevenly_covered(scope):
        found.append(f"{' and '.join(uneven)} cover different rows; compare them by their paired difference.")
    return found
