"""One explanation from start to end."""

import logging
from collections.abc import Mapping
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession

from scoretally.errors import InputError, collecting, refuse, suggestion
from scoretally.explanation.accounting import account
from scoretally.explanation.columns import Searched, check_first_rows, find_searched
from scoretally.explanation.comparison import Comparison, comparison_for, is_mature
from scoretally.explanation.conditions import in_sql, in_words
from scoretally.explanation.discovery import Discovery, discover
from scoretally.explanation.question import Question, parse_question, searched_columns
from scoretally.explanation.results import Explanation
from scoretally.explanation.scanning import Scan
from scoretally.explanation.wording import Wording
from scoretally.periods import periods_in_words
from scoretally.settings import Settings
from scoretally.sources.conditions import type_mentioned_columns
from scoretally.sources.failures import scanning
from scoretally.sources.opening import open_rows, with_source
from scoretally.sources.rows import Rows, wanted_columns

log = logging.getLogger(__name__)

_MOST_UNSCORED = 0.01
_NEEDS_THRESHOLD = "threshold is required: the scores of {model} are not probabilities, so no cut-off is usual"


def _opened(
    source: Any, spark: SparkSession | None, values: Mapping[str, Any]
) -> tuple[Rows, list[Searched], Question]:
    """Everything that can be refused without a long scan is refused here."""
    s, question, problems = parse_question(with_source(values, source))
    columns, names = open_rows(source, spark, s, wanted_columns(s), problems), searched_columns(s)
    with collecting(problems):
        if columns.is_text:
            columns.decimal, columns.is_decimal_given = s.decimal or columns.decimal, bool(s.decimal)
            with scanning(s):
                type_mentioned_columns(columns, *(name.replace("`", "``") for name in names))
        rows = Rows(columns, s, s.as_of or s.today())
        searched = find_searched(columns, names)
        problems += rows.problems
    refuse(problems)
    models = rows.settings.model_names
    if (model := question.model or models[0]) not in models:
        raise InputError(f"model: there is no {model!r}. {suggestion(model, models)}")
    if (score := s.scores[0] if s.model_column else model).casefold() in map(str.casefold, names):
        raise InputError(f"explain_by: {score!r} is the score itself, which would explain every error; leave it out")
    with scanning(s):
        check_first_rows(columns.frame, searched)
    return rows, searched, question


def _given_threshold(s: Settings, question: Question, model: str) -> float | None:
    if question.threshold is not None and model not in s.decisions:
        return question.threshold
    if thresholds := s.thresholds_of(model):
        return thresholds[0]
    if s.score_type_of(model) == "rank":
        raise InputError(_NEEDS_THRESHOLD.format(model=model))
    return 0.0 if s.score_type_of(model) == "log_odds" else None


def _checked_baseline(comparison: Comparison, question: Question, model: str, counts: pd.DataFrame) -> list[str]:
    """The periods of the baseline that have cases."""
    if not (counts.is_scored & (counts.span == 0)).any():
        raise InputError(f"period: {model} has no scores in {comparison.period}. Check period, where and as_of.")
    with_cases = set(counts.span[counts.is_case & (counts.weight > 0)])
    against = [span.period for at, span in enumerate(comparison.spans) if at and at in with_cases]
    if question.against and 0 in with_cases and not against:
        raise InputError(
            f"against: {model} has no scored and labelled {'positives' if question.metric == 'recall' else 'negatives'}"
            f" in {periods_in_words(question.against)}. Name other periods, or none."
        )
    return against


def _warnings(rows: Rows, comparison: Comparison, against: list[str], counts: pd.DataFrame) -> list[str]:
    period, warnings = comparison.period, []
    if missing := [span.period for span in comparison.spans[1:] if span.period not in against]:
        outcome = "so the baseline is shorter" if against else "so this shows where the model is weakest now"
        warnings.append(f"There is nothing to compare with in {periods_in_words(missing)}, {outcome}.")
    unsettled = [each for each in against if not is_mature(rows, each)] if comparison.is_mature else [period]
    if unsettled and not (comparison.is_at_same_age and against):
        remedy = "" if rows.settings.has_report_dates else " With reported_at, periods are compared at the same age."
        warnings.append(
            f"The labels of {periods_in_words(unsettled)} are still arriving, so a slice may stand out only because "
            f"its frauds are reported sooner or later than others.{remedy}"
        )
    now = counts[counts.span == 0]
    if (unscored := now.rows[~now.is_scored].sum()) > _MOST_UNSCORED * now.rows.sum():
        warnings.append(f"{unscored:,} rows ({unscored / now.rows.sum():.0%}) have no score, and are not explained.")
    return warnings


def _explained(rows: Rows, searched: list[Searched], question: Question) -> Explanation:
    s = rows.settings
    model = question.model or s.model_names[0]
    given = _given_threshold(s, question, model)
    threshold = 0.5 if given is None else given
    if rows.late_labels:
        rows.late_labels.check_reports()
    log.info("Counting errors")
    comparison = comparison_for(rows, question, f"score{s.model_names.index(model)}")
    scan = Scan(rows, comparison, model, threshold, question.metric)
    counts = scan.counts()
    if given is None and (counts.low.min() < 0 or counts.high.max() > 1):
        raise InputError(_NEEDS_THRESHOLD.format(model=model))
    if rows.late_labels and not counts.positive.any():
        rows.late_labels.check_some_key_matches()
    against = _checked_baseline(comparison, question, model, counts)

    discovery, names = Discovery(None, []), []
    if has_cases := (counts.is_case & (counts.span == 0) & (counts.weight > 0)).any():
        log.info("Searching")
        cases, operands = scan.cases(searched, counts)
        discovery = discover(cases)
        rules = [found.rule for found in discovery.slices]
        names = [(in_sql(rule, cases.features, operands), in_words(rule, cases.features)) for rule in rules]
    if names:
        log.info("Counting the slices")
        counts = scan.counts([condition for condition, _ in names])
    found = account(discovery, names, counts, bool(s.amount))

    shown = None if model in s.decisions else threshold
    is_at_same_age = comparison.is_at_same_age and bool(against)
    wording = Wording(model, comparison.period, against, question.metric, shown, is_at_same_age, len(searched))
    return Explanation(
        conclusion=wording.conclusion(found) if has_cases else wording.without_cases(),
        warnings=_warnings(rows, comparison, against, counts) if has_cases else [],
        settings={
            "model": model,
            "period": comparison.period,
            "metric": question.metric,
            "threshold": shown,
            "against": against,
            "at_same_label_age": is_at_same_age,
            "as_of": rows.as_of.isoformat(),
            "explain_by": [column.name for column in searched],
            "verdict": found.verdict,
            "cause": wording.cause(found),
            "cases": found.total.cases,
            "errors": found.total.errors,
            "mix": found.mix,
            "within": None if found.mix is None else found.extra_errors - found.mix,
        },
        slices=found.slices,
        shifts=found.shifts,
    )


def run(source: Any, spark: SparkSession | None, values: Mapping[str, Any]) -> Explanation:
    """Answer one question from the rows alone."""
    rows, searched, question = _opened(source, spark, values)
    with scanning(rows.settings):
        return _explained(rows, searched, question)
