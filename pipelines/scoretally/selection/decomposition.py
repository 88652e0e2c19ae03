"""Splitting the expected loss of a model's refits into bias, variance and noise, in one pass."""

import math
from collections.abc import Callable, Mapping
from typing import Any, get_args

import pandas as pd
from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from scoretally import periods
from scoretally.errors import InputError, refuse
from scoretally.selection import table
from scoretally.selection.settings import DecompositionSettings, Loss
from scoretally.selection.table import INPUT, LABEL, TRUTH, WEIGHT
from scoretally.sources.failures import scanning
from scoretally.sources.rows import Rows
from scoretally.sources.transfer import to_pandas

PARTS = ("total", "bias", "variance", "noise")
NOISE_IN_BIAS = "bias includes noise: one label per row cannot separate them"

_WIDEST_LOGIT = math.log(2.0**52 - 1)  # probabilities are clipped to [2^-52, 1 - 2^-52], as in log_loss


def run(source: Any, spark: SparkSession | None, values: Mapping[str, Any]) -> pd.DataFrame:
    s, columns = table.opened(DecompositionSettings, source, spark, values)
    reading = s.for_reading()
    rows = Rows(columns, reading, reading.today())
    truth = table.truth_columns(columns, s.truth, s.inputs)
    refuse(columns.problems)
    scores = [f"score{index}" for index in range(len(s.scores))]
    weight = [F.col("weight").alias(WEIGHT)] if s.weight else []
    frame = rows.within(periods.Window(), **truth).select(*scores, *truth, *weight, *table.label_columns())
    with scanning(reading):
        sums = loss_sums(frame, scores, s.score_type == "log_odds")
        table.refuse_bad_rows(sums, rows)
    return parts_table(sums)


def _mean(values: str, term: Callable[[Column], Column] = lambda value: value) -> Column:
    return F.aggregate(values, F.lit(0.0), lambda total, value: total + term(value)) / F.size(values)


def _sigmoid(logit: Column) -> Column:
    return 1 / (1 + F.exp(-logit))


def _logit(chance: Column) -> Column:
    return F.when(chance <= 0, -math.inf).when(chance >= 1, math.inf).otherwise(F.log(chance) - F.log1p(-chance))


def _clipped(logit: Column) -> Column:
    return F.least(F.greatest(logit, F.lit(-_WIDEST_LOGIT)), F.lit(_WIDEST_LOGIT))


def _cross_entropy(truth: Column, logit: Column) -> Column:
    return F.log1p(F.exp(-F.abs(logit))) + F.greatest(logit, F.lit(0.0)) - truth * logit


def _squared(t: Column) -> list[Column]:
    centre, noise = F.col("mean_chance"), t * (1 - t)
    total = _mean("chances", lambda q: t * (1 - q) * (1 - q) + (1 - t) * q * q)
    return [total, (centre - t) * (centre - t), _mean("chances", lambda q: (q - centre) * (q - centre)), noise]


def _log(t: Column) -> list[Column]:
    centre = F.col("mean_logit")
    noise = F.when((t > 0) & (t < 1), -t * F.log(t) - (1 - t) * F.log1p(-t)).otherwise(0.0)
    # KL(g || q) is the cross-entropy of g with q less that of g with itself, and its mean needs no g:
    # the terms in g are g times the logit, whose mean is the centre's own.
    zero = F.lit(0.0)
    variance = _mean("logits", lambda z: _cross_entropy(zero, z)) - _cross_entropy(zero, centre)
    return [_mean("logits", lambda z: _cross_entropy(t, z)), _cross_entropy(t, centre) - noise, variance, noise]


def _zero_one(t: Column) -> list[Column]:
    """Domingos (2000). Where the majority is wrong, straying from it helps, so variance counts against the loss."""
    votes = F.col("votes")
    is_biased = (votes >= 0.5) != (t >= 0.5)
    straying = F.least(votes, 1 - votes)
    optimal = F.when(t >= 0.5, votes).otherwise(1 - votes)
    variance = F.when(is_biased, -straying).otherwise(straying)
    return [
        t * (1 - votes) + (1 - t) * votes,
        is_biased.cast("double"),
        variance,
        (2 * optimal - 1) * F.least(t, 1 - t),
    ]


def _with_truth(frame: DataFrame) -> DataFrame:
    """Add `t`, the best knowledge of each row's true probability, and `repeats`, the labels behind it."""
    if TRUTH in frame.columns:
        return frame.withColumns({"t": F.col(TRUTH), "repeats": F.lit(math.inf)})
    if INPUT not in frame.columns:
        return frame.withColumns({"t": F.col(LABEL), "repeats": F.lit(1.0)})
    weight = F.when(F.col(LABEL).isNotNull(), F.col(WEIGHT))
    same = Window.partitionBy(INPUT).rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    total, positive, squares = (F.sum(term).over(same) for term in (weight, weight * F.col(LABEL), weight * weight))
    t = F.when(F.col(LABEL).isNotNull(), F.try_divide(positive, total))
    return frame.withColumns({"t": t, "repeats": F.try_divide(total * total, squares)})


def _terms() -> dict[str, list[Column]]:
    t, repeats = F.col("t"), F.col("repeats")
    terms = {"squared": _squared(t), "log": _log(t), "zero_one": _zero_one(t)}
    # A rate seen in a few labels fits them too well, which passes noise off as bias. Bessel's correction undoes
    # that for the squared loss, and Miller and Madow's most of it for the log loss. Both vanish with `truth`.
    is_mixed = (repeats > 1) & (t > 0) & (t < 1)
    for loss, missed in (("squared", t * (1 - t) / (repeats - 1)), ("log", 0.5 / repeats)):
        total, bias, variance, noise = terms[loss]
        shift = F.when(is_mixed, missed).otherwise(0.0)
        terms[loss] = [total, bias - shift, variance, noise + shift]
    return terms


def loss_sums(frame: DataFrame, scores: list[str], is_log_odds: bool) -> pd.DataFrame:
    """One row of weighted sums over the rows of a table with the `label_columns` that have every score."""
    given = F.array(*scores)
    frame = _with_truth(frame if WEIGHT in frame.columns else frame.withColumn(WEIGHT, F.lit(1.0)))
    frame = frame.withColumns(
        {
            "chances": F.transform(given, _sigmoid) if is_log_odds else given,
            "logits": F.transform(given, _clipped if is_log_odds else lambda q: _clipped(_logit(q))),
            "votes": F.size(F.filter(given, lambda score: score >= (0.0 if is_log_odds else 0.5))) / len(scores),
            "is_used": F.col("t").isNotNull() & F.forall(given, F.isnotnull),
        }
    ).withColumns({"mean_chance": _mean("chances"), "mean_logit": _mean("logits")})
    is_used = F.col("is_used")
    sums = [
        F.sum(F.when(is_used, F.col(WEIGHT) * term)).alias(f"{loss}_{part}")
        for loss, terms in _terms().items()
        for part, term in zip(PARTS, terms, strict=True)
    ]
    counts = {
        "weight": F.sum(F.when(is_used, F.col(WEIGHT))),
        "used": F.count_if(is_used),
        "left_out": F.count_if(~is_used),
        "seen_once": F.count_if(is_used & (F.col("repeats") < 1 + 1e-9)),
        "estimated": F.count_if(is_used & (F.col("repeats") < math.inf)),
    }
    return to_pandas(
        frame.agg(*sums, *(count.alias(name) for name, count in counts.items()), *table.check_aggregates())
    )


def parts_table(sums: pd.DataFrame) -> pd.DataFrame:
    found = sums.astype(float).iloc[0]
    if not found.weight > 0:
        raise InputError("there is no usable row: none has a label, every score and a weight above 0")
    parts = pd.DataFrame(
        {"loss": loss, **{part: found[f"{loss}_{part}"] / found.weight for part in PARTS}} for loss in get_args(Loss)
    )
    notes = []
    if found.seen_once == found.used:
        parts["noise"] = math.nan
        notes.append(NOISE_IN_BIAS)
    elif found.estimated:
        notes.append("noise is estimated from repeated inputs")
        if found.seen_once:
            notes.append(f"bias includes that of {found.seen_once:,.0f} rows whose input is seen once")
    if found.left_out:
        notes.append(f"{found.left_out:,.0f} rows lack a label or a score and are left out")
    return parts.assign(note="; ".join(notes) or None)
