"""Metrics in money. Refunds and null amounts count as nothing at stake."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from scoretally.metrics.batch import Batch
from scoretally.metrics.cuts import Cut
from scoretally.metrics.registry import METRICS, NON_NEGATIVE, UNIT, Estimate, Metric, metric
from scoretally.metrics.thresholds import cut_at
from scoretally.settings import Settings
from scoretally.settings.custom import CustomMetric
from scoretally.tally.ranking import Array
from scoretally.tally.schema import NEGATIVE, POSITIVE, UNLABELLED

_NOTHING_AT_STAKE = "no positive has an amount above zero"
_NOT_KEPT = "the negatives' amounts were not kept for this period; compute it again"
_SAVINGS_RANGE = (-np.inf, 1.0)


class Ledger(NamedTuple):
    """The confusion matrix in rows and in money: first what is flagged, then what is not."""

    fp: Array
    tp: Array
    fp_amount: Array
    tp_amount: Array
    tn: Array
    fn: Array
    tn_amount: Array
    fn_amount: Array


Formula = Callable[[Ledger], Array]


def of_ledger(cut: Cut, formula: Formula, why_undefined: str) -> Estimate:
    """A formula at a cut. The bound holds if the formula is monotone in each quantity, as all those here are."""
    r, share = cut.r, cut.flagged_share()
    sums = np.concatenate([r.weight[:UNLABELLED], r.amount_sum[:UNLABELLED]])
    ledger = np.concatenate([(sums * share).sum(axis=-1), (sums * (1 - share)).sum(axis=-1)])
    value, bound = formula(Ledger(*ledger)), np.zeros(len(r))
    if (unordered := r.pick(sums, cut.cell) * cut.unordered.any(axis=0)).any():
        for corner in product((0, 1), repeat=4):
            moved = unordered * (np.array(corner)[:, None] - cut.fraction)
            gap = np.abs(formula(Ledger(*(ledger + np.concatenate([moved, -moved])))) - value)
            bound = np.fmax(bound, gap)
    step = 1e-20 * r.labelled  # complex-step differentiation
    gradient = np.array([np.imag(formula(Ledger(*(ledger + 1j * step * unit[:, None])))) for unit in np.eye(8)])
    flagged, passed = np.split((gradient / step)[..., None], 2)
    moves = passed + (flagged - passed) * share
    support = r.count[:UNLABELLED].sum(axis=0)
    estimate = Estimate(value, bound, r.influence(*moves[:2]), support, amount_influence=r.influence(*moves[2:]))
    lacks_amounts = np.isnan(ledger).any(axis=0) & np.isfinite(formula(Ledger(*np.nan_to_num(ledger, nan=1.0))))
    return estimate.undefined(~np.isfinite(value), why_undefined).noted(np.isnan(value) & lacks_amounts, _NOT_KEPT)


_in_money = partial(metric, unit="money", over="thresholds", requires=("amount",), interval="heavy_tailed", paired=True)


@metric(None, NON_NEGATIVE, unit="money", requires=("amount",))
def fraud_amount(r: Batch) -> Estimate:
    """The amount of all the positives."""
    return of_ledger(Cut.at_threshold(r, np.inf), lambda c: c.tp_amount + c.fn_amount, "no labelled rows")


@_in_money("lower", NON_NEGATIVE)
def missed_amount(r: Batch, threshold: float) -> Estimate:
    """The amount of the positives that are not flagged."""
    return of_ledger(cut_at(r, threshold), lambda c: c.fn_amount, "no labelled rows")


@_in_money("lower", NON_NEGATIVE)
def false_alarm_amount(r: Batch, threshold: float) -> Estimate:
    """The amount of the negatives that are flagged."""
    return of_ledger(cut_at(r, threshold), lambda c: c.fp_amount, "no labelled rows")


@_in_money("lower", (0.0, 10_000.0), unit="number", title="Fraud in basis points")
def fraud_bps(r: Batch, threshold: float) -> Estimate:
    """The missed amount per 10,000 of the labelled amount that is not flagged."""
    return of_ledger(
        cut_at(r, threshold), lambda c: 10_000 * c.fn_amount / (c.fn_amount + c.tn_amount), "no amount is let pass"
    )


@_in_money("higher", UNIT, unit="share")
def value_recall(r: Batch, threshold: float) -> Estimate:
    """Share of the positives' amount that is flagged."""
    return of_ledger(cut_at(r, threshold), lambda c: c.tp_amount / (c.tp_amount + c.fn_amount), _NOTHING_AT_STAKE)


def at_stake(r: Batch) -> Array:
    return r.amount_sum[POSITIVE].sum(axis=-1, keepdims=True)


def caught_along(r: Batch) -> Array:
    """The positives' amount down to and including each cell."""
    return np.cumsum(r.amount_sum[POSITIVE], axis=-1)


def _savings(cost: float | None, alerts: Array, labelled: Array, caught: Array, stake: Array) -> Array:
    cost = cost or np.nan
    without_model = np.where(np.real(stake) < np.real(cost * labelled), stake, cost * labelled)
    return 1 - (cost * alerts + stake - caught) / np.where(np.real(without_model) > 0, without_model, np.nan)


def savings_from(r: Batch, caught: Array, alerts: Array) -> Array:
    """Savings for columns of money caught and of labelled alerts."""
    return _savings(r.context.settings.review_cost, alerts, r.labelled[:, None], caught, at_stake(r))


def _savings_at(r: Batch, cut: Cut) -> Estimate:
    def formula(c: Ledger) -> Array:
        alerts, cost = c.tp + c.fp, r.context.settings.review_cost
        return _savings(cost, alerts, alerts + c.fn + c.tn, c.tp_amount, c.tp_amount + c.fn_amount)

    return of_ledger(cut, formula, _NOTHING_AT_STAKE)


@_in_money("higher", _SAVINGS_RANGE, unit="share", requires=("amount", "review_cost"))
def savings(r: Batch, threshold: float) -> Estimate:
    """Share of the cost saved, against the cheaper of flagging nothing and flagging everything."""
    return _savings_at(r, cut_at(r, threshold))


@metric("higher", _SAVINGS_RANGE, unit="share", requires=("amount", "review_cost"))
def best_savings(r: Batch) -> Estimate:
    """Savings at the threshold that saves most."""
    caught, nothing = caught_along(r), np.zeros((len(r), 1))
    along = savings_from(r, caught, r.cumulative[NEGATIVE] + r.cumulative[POSITIVE])
    hidden = savings_from(r, caught, r.before[NEGATIVE] + r.before[POSITIVE])
    idle = savings_from(r, nothing, nothing)[:, 0]
    best = np.argmax(along, axis=-1)
    value = np.maximum(r.pick(along, best), idle)
    bound = np.maximum(np.where(r.spread, hidden, -np.inf).max(axis=-1) - value, 0)
    cut = Cut.through(r, np.where(value > idle, best, -1))
    threshold = np.where(value > idle, r.pick(r.low, best), np.nan)
    estimate = replace(_savings_at(r, cut), value=value, bound=bound, threshold=threshold)
    return estimate.noted(value == idle, "flagging nothing saves most")


def custom_metric(name: str, custom: CustomMetric) -> Metric:
    def function(r: Batch, threshold: float) -> Estimate:
        def formula(ledger: Ledger) -> Array:
            return np.broadcast_to(custom.value(ledger._asdict(), np.float64), len(r))

        return of_ledger(cut_at(r, threshold), formula, "the formula has no finite value here")

    title, unbounded = name.replace("_", " ").capitalize(), (-np.inf, np.inf)
    own = replace(METRICS["missed_amount"], name=name, title=title, unit="number", description=f"{custom.formula}.")
    return replace(own, function=function, better=custom.better, range=unbounded, requires=())


def metrics_of(settings: Settings) -> dict[str, Metric]:
    """The registered metrics, and the settings' own."""
    return METRICS | {name: custom_metric(name, custom) for name, custom in settings.custom_metrics.items()}
