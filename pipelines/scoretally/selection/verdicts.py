"""Reading the tables, and saying in plain words what they show."""

from itertools import pairwise

import numpy as np
import pandas as pd

from scoretally.metrics import METRICS
from scoretally.metrics.wording import counted
from scoretally.selection.ranking import SIGNIFICANCE
from scoretally.selection.results import in_front
from scoretally.selection.settings import Training

CLOSE = 0.01  # a total within this share of the best one is as good


def _listed(items: list[str]) -> str:
    shown = items if len(items) <= 6 else [*items[:5], f"{len(items) - 5} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _folds(count: int, s: Training) -> str:
    how = {
        "time": f"forward in time with a gap of {s.gap_days or 0} days",
        "entity": f"split by {s.entity}",
        "key": f"split by {', '.join(s.row_key)}",
        "column": f"from the column {s.folds}",
    }
    return f"{counted(count, 'fold')}, {how[s.split_kind or '']}"


def ranking_conclusion(ranking: pd.DataFrame, figure: str, folds: int, s: Training) -> str:
    best, others = ranking.iloc[0], ranking.iloc[1:].dropna(subset="mean")
    spread = f" (standard deviation {best['std']:.4f})" if folds > 1 else ""
    verb = "ranks first, with" if len(ranking) > 1 else "has"
    sentences = [f"{best.model} {verb} a mean {figure} of {best['mean']:.4f}{spread} over {_folds(folds, s)}."]
    if folds == 1:
        return (
            f"{sentences[0]} One fold cannot show whether a lead is more than chance." if len(others) else sentences[0]
        )
    is_clear = (others.p_value < SIGNIFICANCE) & (others.difference.abs() > others.error_bound + best.error_bound)
    named = others.model + others.p_value.map(lambda p: " (p < 0.001)" if p < 0.001 else f" (p = {p:.2g})").astype(str)
    if is_clear.any():
        sentences.append(f"It is clearly better than {_listed(named[is_clear].tolist())}.")
    if not is_clear.all():
        sentences.append(f"These folds cannot tell it from {_listed(named[~is_clear].tolist())}.")
    return " ".join(sentences)


def fit_verdicts(decomposition: pd.DataFrame) -> pd.Series:
    """For each value and loss: `best`, `close`, or which of bias and variance is to blame for being worse.

    Blame goes by the parts of the squared loss. Those of the 0-1 loss are signed, and in the log loss one
    overfitted probability of 0 shows up as bias. Nothing is assumed about which end of the sweep is simpler.
    """
    squared = decomposition[decomposition.loss == "squared"].set_index("value")
    leaning = decomposition.value.map(squared.variance - squared.bias)
    best = decomposition.loss.map(decomposition.groupby("loss").total.idxmin()).to_numpy()
    cases = {
        "best": decomposition.index == best,
        "close": decomposition.total <= decomposition.total[best].to_numpy() * (1 + CLOSE),
        "overfits": leaning > leaning[best].to_numpy(),
    }
    return pd.Series(np.select(list(cases.values()), list(cases), "underfits"), decomposition.index, dtype=object)


def fit_conclusion(decomposition: pd.DataFrame, loss: str) -> str:
    rows = decomposition[decomposition.loss == loss]
    best = rows[rows.verdict == "best"].iloc[0]
    name = best.parameter
    sentences = [f"The {loss.replace('zero_one', '0-1')} loss is lowest at {name} {best.value:g} ({best.total:.4g})."]
    findings = {
        "close": f"It is within {CLOSE:.0%} of that at {name} {{}}.",
        "underfits": f"The model underfits at {name} {{}}: it is too rigid for the pattern, so bias is higher.",
        "overfits": f"The model overfits at {name} {{}}: it follows its training sample, so variance is higher.",
    }
    for verdict, finding in findings.items():
        if values := [f"{value:g}" for value in rows.value[rows.verdict == verdict]]:
            sentences.append(finding.replace("{}", _listed(values)))
    if best.value in (rows.value.min(), rows.value.max()):
        sentences.append("The best value is at an end of the sweep, so a better one may lie beyond it.")
    if np.isnan(best.noise):
        sentences.append("One label per row cannot tell noise from bias, so `bias` holds both.")
    elif best.total and loss == "zero_one":
        sentences.append(
            f"Noise is {best.noise / best.total:.0%} of the lowest loss. Under the 0-1 loss it varies with {name}, "
            "because a noisy label costs a fit that picks the likelier class and helps one that does not."
        )
    elif best.total:
        sentences.append(f"Noise, which no model can remove, is {best.noise / best.total:.0%} of the lowest loss.")
    return " ".join(sentences)


def curve_conclusion(curve: pd.DataFrame, figure: str) -> str:
    front = curve[in_front(curve)].sort_values(["size", "rank"])
    leaders = list(front.drop_duplicates("size", keep=False).itertuples())  # at the sizes where one is clearly ahead
    last = next(front[front["size"] == front["size"].max()].itertuples())
    sentences = []
    if changes := [(a, b) for a, b in pairwise(leaders) if a.model != b.model]:
        first = leaders[0]
        sentences = [f"{first.model} leads on {figure} with {first.size:,} training rows ({first.mean:.4f})."]
        sentences += [f"{b.model} takes the lead between {a.size:,} and {b.size:,} rows." for a, b in changes]
    elif leaders and curve.model.nunique() > 1:
        sizes = _listed([f"{row.size:,}" for row in leaders])
        where = "at every size" if len(leaders) == curve["size"].nunique() else f"with {sizes} rows"
        sentences = [f"{leaders[0].model} leads on {figure} {where}."]
    if len(level := front.model[front["size"] == last.size].tolist()) > 1:
        sentences.append(f"{_listed(level)} are level with {last.size:,} rows: the gap is within their spread.")
    sentences.append(f"With {last.size:,} rows, {last.model} has {figure} {last.mean:.4f}.")
    own = curve[curve.model == last.model].dropna(subset="mean")
    if len(own) > 1:
        before = own.iloc[-2]
        gain = (last.mean - before["mean"]) * (1 if METRICS[last.metric].better == "higher" else -1)
        is_rising = gain > max(np.nan_to_num(before["std"]), CLOSE * abs(last.mean))
        outlook = "so more rows should still help" if is_rising else "so more rows are unlikely to help much"
        sentences.append(f"It gained {gain:.4f} since {before['size']:,} rows, {outlook}.")
    return " ".join(sentences)
