"""A made-up world in which every fraud's score and report day are known, and its tally on any night. No Spark."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from scoretally.metrics import METRICS
from scoretally.metrics.batch import Batch, Context
from scoretally.metrics.evaluation import Evaluation
from scoretally.periods import ALL, EPOCH
from scoretally.settings import parse_settings
from scoretally.tally.ranking import rank
from scoretally.tally.schema import (
    COLUMNS,
    ENTITY,
    ENTITY_GROUPS,
    JOINT,
    NAMES,
    NEGATIVE,
    POSITIVE,
    REPORT,
    SLICE,
    Part,
    Tally,
)
from scoretally.tally.sums import SUMS

MODELS = ["champion", "challenger"]
SEPARATION = np.array([2.8, 3.1])  # the mean evidence of a fraud; that of an honest payment is 0
THRESHOLD = 0.5  # at the champion's mean, so that its recall is 0.5
ATTACK = 0.5 / 0.39  # an attack multiplies fraud by this, and the champion misses all that it adds
HONEST_PER_FRAUD = 200
SETTLING_DAYS = 120
_STEP, _REACH = 0.025, 8  # cells are this wide in evidence, out to this far
_EDGES = SEPARATION[0] + _STEP * np.arange(-_REACH / _STEP, _REACH / _STEP + 1)
_COARSE = 8  # cells to a cell of reports, entities or pairs
_FIRST_MONTH = np.datetime64("1975-01")

Random = np.random.Generator
# Each fraud's delay in days, from its card's number and how far its evidence is above the champion's threshold.
Shape = Callable[[Random, np.ndarray, np.ndarray], np.ndarray]


def _of_first(card: np.ndarray, values: np.ndarray) -> np.ndarray:
    """By card, the value of its first fraud."""
    return values[np.searchsorted(card, np.arange(card[-1] + 1))]


def lognormal(random: Random, card: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """A median of 18 days for a card whose first fraud was flagged, and of 35 for the others."""
    return random.lognormal(np.log(np.where(_of_first(card, margin) >= 0, 18, 35)), 0.7)[card]


def statements(random: Random, card: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Two humps: a review within days, likelier the higher the score, or else the next statement and a dispute."""
    size = card[-1] + 1
    is_reviewed = random.random(size) < 0.1 + 0.5 * expit(2 * _of_first(card, margin))
    review, dispute = random.exponential(4, size), random.uniform(0, 30, size) + random.gamma(3, 9, size)
    return np.where(is_reviewed, review, dispute)[card]


def long_tail(random: Random, card: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """A Weibull tail that outlasts maturity, after two days of processing."""
    return (2 + 40 * np.exp(-0.3 * _of_first(card, margin)) * random.weibull(0.9, card[-1] + 1))[card]


def by_payment(random: Random, card: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """A median of 18 days for each flagged fraud and of 35 for each missed one. A card's are all quick or all slow."""
    return np.where(margin >= 0, 18, 35) * random.lognormal(0, 0.7, card[-1] + 1)[card]


def one_by_one(random: Random, card: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Gamma, sooner the higher the score. A card's first report brings its others over the next ten days or so."""
    first = random.gamma(2, 14 * np.exp(-0.25 * _of_first(card, margin)))[card]
    return first + random.exponential(10, len(card)) * (np.diff(card, prepend=-1) == 0)


SHAPES: dict[str, Shape] = {shape.__name__: shape for shape in (lognormal, statements, long_tail, by_payment)}
HELD_OUT: dict[str, Shape] = {"one_by_one": one_by_one}  # not tried until the method and the gate were fixed


# How many times each of some stolen cards is used. The last two average twice.
USES: dict[str, Callable[[Random, int], np.ndarray]] = {
    "once": lambda random, cards: np.ones(cards, dtype=int),
    "geometric": lambda random, cards: random.geometric(0.5, cards),
    "power_law": lambda random, cards: np.minimum(random.zipf(2.43, cards), 150),
}


def score_of(evidence: np.ndarray) -> np.ndarray:
    return expit(2 * (evidence - SEPARATION[0]))


def first_day(month: int) -> date:
    return (_FIRST_MONTH + month).astype("datetime64[D]").item()


def last_day(month: int) -> date:
    return first_day(month + 1) - timedelta(1)


def settles(month: int) -> date:
    return last_day(month) + timedelta(SETTLING_DAYS)


def month_of(day: date) -> int:
    return int((np.datetime64(day, "M") - _FIRST_MONTH).astype(int))


def _summed(keys: dict[str, np.ndarray], sums: dict[str, np.ndarray], **names: object) -> dict[str, np.ndarray]:
    """Cells, as arrays. `cell` and `other` number the ranges of the two models' evidence, `width` to a range."""
    codes = np.ravel_multi_index([key - key.min() for key in keys.values()], [np.ptp(k) + 1 for k in keys.values()])
    _, first, owner = np.unique(codes, return_index=True, return_inverse=True)
    cells = {name: key[first] for name, key in keys.items()}
    width = 1 if names["kind"] == SLICE else _COARSE
    for key, prefix in (("cell", ""), ("other", "partner_")):
        start = cells.pop(key, np.zeros(len(first), dtype=int)) * width
        cells |= {f"{prefix}low": score_of(_EDGES[start]), f"{prefix}high": score_of(_EDGES[start + width] - 1e-6)}
    cells |= {name: np.bincount(owner, values) for name, values in sums.items()}
    defaults = {"group": 0, "day": 0, "delay": 0, "partner": -1} | names | {"kind": _KINDS.index(names["kind"])}
    return {name: np.full(len(first), value) for name, value in defaults.items()} | cells


_KINDS = [SLICE, ENTITY, JOINT, REPORT]


def _sums(rows: np.ndarray, cell: np.ndarray, is_positive: np.ndarray, amount: np.ndarray) -> dict[str, np.ndarray]:
    score = score_of(_EDGES[cell] + _STEP / 2)
    terms = {"score_sum": score, "score2_sum": score**2, "loss_sum": -np.log(np.where(is_positive, score, 1 - score))}
    terms |= {"amount_sum": amount, "amount2_sum": amount**2}
    return {name: rows * terms.get(name, 1.0) for name in SUMS}


@dataclass(frozen=True)
class World:
    """Volume follows the season and the week. A stolen card's frauds happen on one day."""

    shape: str
    frauds: int  # in an average month
    seed: int = 0
    models: int = 1
    attack: int | None = None  # the month from whose first day fraud evades the champion
    speed: tuple[int, float] | None = None  # from this month on, delays are this many times as long
    weaker: float = 0.0  # how much less evidence frauds leave
    uses: str = "geometric"

    def daily_volume(self, month: int) -> np.ndarray:
        """Relative to an average day."""
        day = (first_day(month) - EPOCH).days + np.arange((first_day(month + 1) - first_day(month)).days)
        return (1 + 0.3 * np.cos(2 * np.pi * (day + 10) / 365.25)) * np.where(day % 7 // 2 == 1, 1.3, 0.88)

    def cells(self, month: int, rows_until: date, labels_until: date) -> list[dict[str, np.ndarray]]:
        """The months before a change are those of the plain world, and are made once."""
        is_attacked = self.attack is not None and month >= self.attack
        slowness = self.speed[1] if self.speed and month >= self.speed[0] else 1.0
        return replace(self, attack=None, speed=None)._cells(month, rows_until, labels_until, is_attacked, slowness)

    @lru_cache(maxsize=64)  # noqa: B019
    def _cells(
        self, month: int, rows_until: date, labels_until: date, is_attacked: bool, slowness: float
    ) -> list[dict[str, np.ndarray]]:
        made, days = _month(self, month, is_attacked, slowness), (rows_until - first_day(month)).days + 1
        volume = self.daily_volume(month)
        own = made["day"] <= (rows_until - EPOCH).days
        is_positive = (made["day"] + made["delay"] <= (labels_until - EPOCH).days)[own]
        honest = np.floor(made["honest"] * volume[:days].sum() / volume.sum() + 0.5)
        filled, found = np.flatnonzero(honest), []
        for model in range(self.models):
            cell, names = made["cell"][model, own], {"model": model, "period": month}
            every = np.append(cell, filled)
            outcome = np.append(np.where(is_positive, POSITIVE, NEGATIVE), np.full(len(filled), NEGATIVE))
            rows, amount = (
                np.append(np.ones(len(cell)), honest[filled]),
                np.append(made["amount"][own], 0 * filled + 55),
            )
            sums = _sums(rows, every, outcome == POSITIVE, amount)
            found.append(_summed({"outcome": outcome, "cell": every}, sums, kind=SLICE, **names))
            if not (known := np.flatnonzero(is_positive)).size:
                continue
            sums = {name: values[known] for name, values in sums.items()}
            keys = {"outcome": outcome[known], "cell": cell[known] // _COARSE}
            dated = {name: made[name][own][known] for name in ("day", "delay")}
            found.append(_summed(keys | dated, sums, kind=REPORT, **names))
            found.append(_summed(keys | {"group": made["group"][own][known]}, sums, kind=ENTITY, **names))
            if model:
                other = {"other": made["cell"][0, own][known] // _COARSE}
                found.append(_summed(keys | other, sums, kind=JOINT, partner=0, **names))
        return found

    def _parts(self, month: int, today: date) -> list[Part]:
        first = first_day(month)
        volume = self.daily_volume(month)[: (today - first).days + 1] * self.frauds * HONEST_PER_FRAUD / 30.4
        days = {"first_day": first, "last_day": first + timedelta(len(volume) - 1), "daily_rows": volume.tolist()}
        models = MODELS[: self.models]
        return [
            Part(model, str(first)[:7], today, int(volume.sum()), 0, "unit", False, partners, **days)
            for model in models
            for partners in [{other: "same" for other in models if other != model}]
        ]

    def night(self, today: date, history: int = 12, **settings: object) -> Evaluation:
        """What a store holds after the run on `today`. A mature month was last computed on the day that it settled."""
        months = range(month_of(today) + 1 - history, month_of(today) + 1)
        days = {month: min(today, settles(month)) for month in months}
        pieces = [piece for month, day in days.items() for piece in self.cells(month, min(day, last_day(month)), day)]
        parts = [part for month, day in days.items() for part in self._parts(month, day)]
        values = {"scores": MODELS[: self.models], "time": "paid_at", "key": "id", "entity": "card", "amount": "amount"}
        values |= {"frauds": {"source": "chargebacks", "reported_at": "reported_at"}, "thresholds": [THRESHOLD]}
        return Evaluation(parse_settings(values | settings), Tally(parts, self.stacked(pieces, months)), today)

    def figures(self, month: int, today: date, labels_until: date, names: list[str]) -> np.ndarray:
        """By model, the metrics of the month's rows up to `today`, with the labels of another day."""
        pieces = self.cells(month, min(today, last_day(month)), labels_until)
        cells, settings = self.stacked(pieces, range(month, month + 1)), parse_settings({"scores": "s", "label": "y"})
        batches = [
            Batch.of(rank(cells[(cells.kind == SLICE) & (cells.model == model)]), Context(settings, "s", "probability"))
            for model in MODELS[: self.models]
        ]
        return np.array([[METRICS[name].compute(batch, THRESHOLD).value[0] for name in names] for batch in batches])

    def reported(self, month: int) -> np.ndarray:
        """By each day until it settles, how many of the month's reports the champion had flagged, and had missed."""
        made = _month(replace(self, attack=None), month, self.attack is not None and month >= self.attack, 1.0)
        age, days = made["day"] + made["delay"] - (first_day(month) - EPOCH).days, 30 + SETTLING_DAYS
        is_flagged = _EDGES[made["cell"][0]] > SEPARATION[0] - _STEP / 2
        return np.cumsum([np.bincount(age[own], minlength=days)[:days] for own in (is_flagged, ~is_flagged)], axis=1)

    @staticmethod
    def stacked(pieces: list[dict[str, np.ndarray]], months: range) -> pd.DataFrame:
        columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        columns["period"] -= months[0]
        periods = [str(first_day(month))[:7] for month in months]
        choices = {"model": MODELS, "partner": MODELS, "kind": _KINDS, "period": periods}
        for name in NAMES:
            codes = columns.get(name, np.zeros(len(columns["rows"]), dtype=int))
            columns[name] = pd.Categorical.from_codes(codes, choices.get(name, [ALL]))
        return pd.DataFrame({name: columns[name].astype(kind) for name, kind in COLUMNS.items()}, copy=False)


@lru_cache(maxsize=64)
def _month(world: World, month: int, is_attacked: bool, slowness: float) -> dict[str, np.ndarray]:
    """The month's frauds, and the honest payments in each cell."""
    random = np.random.default_rng([world.seed, world.frauds, month])
    volume, surge = world.daily_volume(month), ATTACK if is_attacked else 1
    cards = random.poisson(surge * volume * world.frauds / (30.4 if world.uses == "once" else 60.8))
    day = (first_day(month) - EPOCH).days + np.repeat(np.arange(len(volume)), cards)
    card = np.repeat(np.arange(len(day)), USES[world.uses](random, len(day)))
    # A card's frauds share a quarter of their evidence's variance, and the two models two thirds.
    shared = 0.5 * random.standard_normal(len(day))[card] + 0.65 * random.standard_normal(len(card))
    evidence = SEPARATION[:, None] - world.weaker + shared + np.sqrt(0.3275) * random.standard_normal((2, len(card)))
    is_hidden = (random.random(len(day)) > 1 / surge)[card]
    evidence[0] = np.where(is_hidden, SEPARATION[0] - np.abs(evidence[0] - SEPARATION[0]), evidence[0])
    # Each month runs up to a few percent fast or slow.
    shape = (SHAPES | HELD_OUT)[world.shape]
    delay = shape(random, card, evidence[0] - SEPARATION[0]) * random.lognormal(0, 0.02) * slowness
    return {
        "day": day[card],
        "delay": np.minimum(delay, 700).astype(int),
        "group": random.integers(ENTITY_GROUPS, size=len(day))[card],
        "amount": random.lognormal(4.6, 1, len(card)),
        "cell": np.clip(np.searchsorted(_EDGES, evidence) - 1, 0, len(_EDGES) - 2),
        "honest": random.poisson(np.diff(ndtr(_EDGES)) * volume.sum() / 30.4 * world.frauds * HONEST_PER_FRAUD),
    }
