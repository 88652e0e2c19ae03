"""Whom a challenger would flag that the champion does not, and the reverse, at the same alert rate."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from scoretally.metrics.cuts import Cut
from scoretally.metrics.pairs import Pair, pairs
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import of_records, table
from scoretally.metrics.variance import CoarseCells
from scoretally.tally.ranking import Array
from scoretally.tally.schema import NEGATIVE, POSITIVE, UNLABELLED

_GROUPS = ("both", "only_model", "only_baseline", "neither")


def _flagged(cells: CoarseCells, rate: float) -> tuple[Array, Array]:
    """The share of each joint cell that one model flags: the estimate, and the least and the most that it can be."""
    cut = Cut.at_share(cells.r, [NEGATIVE, POSITIVE, UNLABELLED], rate)
    share = cut.flagged_share()
    estimate = cells.mean(np.broadcast_to(share, cells.r.weight.shape)).clip(0, 1)
    # A tie across the cut counts in proportion, so a cell that holds nothing else is known.
    is_tie = cells.is_one_cell & ~cells.mean(np.broadcast_to(cells.r.spread, cells.r.weight.shape)).astype(bool)
    is_known = is_tie | (estimate < 1e-12) | (estimate > 1 - 1e-12)
    return estimate, np.where(is_known, estimate, [[0.0], [1.0]])


def _swaps(pair: Pair, rate: float) -> Iterator[dict[str, Any]]:
    cells = pair.joint_cells
    (ours, our_ends), (theirs, their_ends) = (_flagged(side, rate) for side in pair.joint)
    is_positive, traffic = (cells.outcome == POSITIVE).to_numpy(), cells.traffic.to_numpy()
    amount = np.where(is_positive, cells.amount_sum, 0) if pair.batches[0].context.settings.amount else np.nan
    # Each model flags `rate` of the rows, so every group's rows are as uncertain as those that both flag.
    both, (least, most) = traffic @ (ours * theirs), (our_ends * their_ends) @ traffic
    rows_bound = max(most - both, both - least)
    for group, (is_ours, is_theirs) in zip(_GROUPS, [(1, 1), (1, 0), (0, 1), (0, 0)], strict=True):
        share = (ours if is_ours else 1 - ours) * (theirs if is_theirs else 1 - theirs)
        ends = (our_ends if is_ours else 1 - our_ends[::-1]) * (their_ends if is_theirs else 1 - their_ends[::-1])
        positives = cells.weight.to_numpy() * is_positive
        alerts = rate * traffic.sum()
        rows = {"both": both, "neither": traffic.sum() - 2 * alerts + both}.get(group, alerts - both)
        yield {
            "alert_rate": rate,
            "group": group,
            "rows": max(rows, 0),
            "positives": positives @ share,
            "positive_amount": np.sum(amount * share),
            "error_bound": max(rows_bound, np.abs(ends @ positives - positives @ share).max()),
            "amount_bound": np.abs(np.sum(amount * (ends - share), axis=-1)).max(),
        }


@table("swaps", "baseline alert_rate group rows positives positive_amount error_bound amount_bound")
def swaps_table(slices: Slices) -> pd.DataFrame:
    records = []
    for names, pair in pairs(slices):
        ours = pair.batches[0]
        # Joint cells that format 1 kept lack the unlabelled rows, and with `entity` there are none.
        if pair.joint_cells.rows.sum() == ours.count.sum() and ours.total.sum():
            own_rate = (ours.weight * (ours.low >= 1)).sum() / ours.total.sum()
            rates = [own_rate] if ours.context.is_policy else slices.settings.at_alert_rate
            records += [names | row for rate in rates for row in _swaps(pair, rate)]
    return of_records("swaps", records)
