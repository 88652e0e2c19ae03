"""Move the positives that are still to come out of the negatives, and say how sure the result is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoretally.metrics.batch import Batch
from scoretally.metrics.estimates.doubt import Clustering, Doubt
from scoretally.metrics.variance import CoarseCells, Influence, Variance, of_positives
from scoretally.tally.ranking import Array, Ranking, at, ratio, suffix_sum, summed_by
from scoretally.tally.schema import ENTITY_GROUPS, LEVEL_GROUPS, NEGATIVE, POSITIVE
from scoretally.tally.sums import SUMS

# Sums in which a positive is unlike a negative of the same score. The others follow from the score.
OWN_SUMS = ("rows", "weight", "weight2", "traffic", "amount_sum", "amount2_sum")
_SMALLEST_PROBABILITY = 2.0**-52
_MOST_RESCALING = 4  # of the amounts of a band's few remaining negatives


def bands_of(r: Ranking, edges: Array) -> Array:
    return np.searchsorted(edges, r.low / 2 + r.high / 2, side="right")


def as_negatives(r: Batch, share: Array | float, of_amount: Array | float, outcome: int = POSITIVE) -> Batch:
    """The batch with a share of each cell's rows of one outcome counted as negatives."""
    sums = {name: values.copy() for name, values in r.sums.items()}
    for name, values in sums.items():
        moved = values[outcome] * (of_amount if name.startswith("amount") else share)
        values[NEGATIVE] += moved
        values[outcome] -= moved
    probability = np.minimum(ratio(r.score_sum[outcome], r.weight[outcome]), 1 - _SMALLEST_PROBABILITY)
    sums["loss_sum"][NEGATIVE] = r.loss_sum[NEGATIVE] - share * r.weight[outcome] * np.log1p(-probability)
    return Batch(r.low, r.high, sums, r.context)


@dataclass(frozen=True, eq=False)
class Forecast:
    """A batch with the positives that it is still to gain. Arrays are by slice and cell, unless they say otherwise."""

    known: Batch
    to_come: dict[str, Array]  # each of OWN_SUMS
    band: Array
    noise: Array  # the variance that chance adds for each unit of weight to come
    doubt: Doubt
    amount_doubt: Doubt
    clustering: Clustering
    reason: Array  # by slice: why there is no estimate, or None
    is_fixed: bool = False  # the total does not follow the known positives, so their chance is an error too
    stands_for: Array | float = 1.0  # how many positives each known one will have become
    entities: CoarseCells | None = None  # of the known positives

    @cached_property
    def moved(self) -> dict[str, Array]:
        """What changes sides. A cell gives up no more than its negatives, and passes the rest to those below."""
        wanted, room = self.to_come["weight"], self.known.weight[NEGATIVE]
        spare = np.cumsum(room - wanted, axis=-1)
        waiting = np.maximum.accumulate(np.maximum(spare, 0), axis=-1) - spare
        weight = np.clip(wanted - np.diff(waiting, prepend=0), 0, room)
        moved = {name: weight * ratio(values, wanted) for name, values in self.to_come.items()} | {"weight": weight}
        share = ratio(weight, room)
        moved |= {name: share * self.known.sums[name][NEGATIVE] for name in SUMS if name not in OWN_SUMS}
        probability = np.clip(ratio(moved["score_sum"], weight), _SMALLEST_PROBABILITY, 1)
        return moved | {"loss_sum": -weight * np.log(probability)}

    @cached_property
    def settled(self) -> Batch:
        known = self.known
        kept = 1 - ratio(self.moved["weight"], known.weight[NEGATIVE])
        # Positives have amounts of their own, so what they leave behind is worked out by band, and spread over it.
        left, in_proportion = (
            self._by_band(values)
            for values in (known.amount_sum[NEGATIVE] - self.moved["amount_sum"], known.amount_sum[NEGATIVE] * kept)
        )
        scale = at(np.clip(ratio(left, in_proportion), 0, _MOST_RESCALING), self.band)
        sums = {name: values.copy() for name, values in known.sums.items()}
        for name, values in sums.items():
            values[POSITIVE] += self.moved[name]
            values[NEGATIVE] *= kept * scale if name.startswith("amount") else kept
        return Batch(known.low, known.high, sums, known.context)

    @property
    def reported_share(self) -> Array:
        return ratio(self.known.positives, self.settled.positives)

    @cached_property
    def _amounts(self) -> tuple[Array, Array]:
        """The mean amount of a cell's positives to come, and by slice the amounts' variance relative to that."""
        like = {name: self.settled.sums[name][POSITIVE] for name in OWN_SUMS} if self.is_fixed else self.to_come
        moved = {name: values.sum(axis=-1, keepdims=True) for name, values in like.items()}
        mean2 = ratio(moved["amount2_sum"], moved["weight2"])
        unevenness = ratio(mean2, ratio(moved["amount_sum"], moved["weight"]) ** 2) - 1
        return ratio(like["amount_sum"], like["weight"]), np.maximum(np.nan_to_num(unevenness), 0)

    @cached_property
    def _saturation(self) -> Array:
        """The part of an error, down to each cell, that is cut off because there are no more negatives to move."""
        left = self.settled.cumulative[NEGATIVE]
        variance = np.cumsum(self.moved["weight"] * self.noise, axis=-1)
        return np.where(variance > 0, 0.5 * np.exp(-ratio(left**2, 2 * variance)), 0)

    def slope(self, influence: Array, amount_influence: Array | None) -> tuple[Array, Array | None]:
        """How far a figure moves when a cell gains a positive of the usual amount, and the variance from amounts."""
        slope = influence[POSITIVE] - influence[NEGATIVE]
        slope = slope - suffix_sum(-np.diff(slope, append=slope[:, -1:]) * self._saturation)
        if amount_influence is None:
            return slope, None
        mean, unevenness = self._amounts
        of_amount = (amount_influence[POSITIVE] - amount_influence[NEGATIVE]) * mean
        return slope + of_amount, of_amount**2 * unevenness

    def _by_band(self, values: Array) -> Array:
        return summed_by(self.band, values, self.doubt.noise.shape[-1])

    def moves(self, slope: Array) -> Influence:
        """How far each known positive has moved a figure."""
        return Influence(self.known.influence(0, slope * self.stands_for))

    def own_excess(self, slope: Array) -> Array | float:
        """What entities add to a figure's variance among the known positives, as a share of that without them."""
        if self.entities is None:
            return 0.0
        groups = ENTITY_GROUPS if self.known.context.is_population else LEVEL_GROUPS
        by_entity, independent = of_positives(self.entities, self.moves(slope), groups)
        return ratio(by_entity.value, independent) - 1

    def clustered(self, slope: Array, noise: Array, own_excess: Array | float) -> Array:
        """What entities add to the variance of a figure, when each cell's positives have the variance `noise`.

        Mature periods give the steadier measure. But the first reports cluster in their own way, and one busy card can
        make up much of them, so the period's own measure stands wherever it is the larger.
        """
        usual = self.clustering.excess(ratio(self._by_band(slope * noise), np.sqrt(self._by_band(noise))))
        return np.maximum(usual, own_excess * (slope**2 * noise).sum(axis=-1))

    def variance(self, slope: Array, spread: Array | None, own_excess: Array | float) -> tuple[Array, Variance]:
        """A figure's variance about its settled value: from chance, and from one month being unlike another."""
        positives = self.settled.weight[POSITIVE]
        noise = (positives if self.is_fixed else self.moved["weight"]) * self.noise
        squares = slope**2 if spread is None else slope**2 + spread
        chance = (squares * noise).sum(axis=-1) + self.clustered(slope, noise, own_excess)
        doubt = self.doubt if spread is None else self.amount_doubt
        learning, wobble = doubt.variance(self._by_band(slope * positives), self.clustering)
        return chance + learning, wobble
