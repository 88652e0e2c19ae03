"""The `gains` table: the positives in each tenth of the rows, from the riskiest down."""

import numpy as np
import pandas as pd

from scoretally.metrics.batch import Batch
from scoretally.metrics.cuts import ROUNDING
from scoretally.metrics.slices import Slices
from scoretally.metrics.tables import Piece, ragged, table
from scoretally.tally.ranking import at, ratio
from scoretally.tally.schema import POSITIVE

BANDS = 10


def _bands(r: Batch) -> Piece:
    """A cell that two bands share is split between them in proportion."""
    traffic, positives = r.traffic.sum(axis=0), r.weight[POSITIVE]
    cumulative = np.cumsum(traffic, axis=-1)
    total = cumulative[:, -1:]
    edges = total * np.arange(BANDS + 1) / BANDS
    first = (cumulative[:, None, :-1] <= edges[:, :-1, None] * (1 + ROUNDING)).sum(axis=-1)
    last = (cumulative[:, None, :-1] < edges[:, 1:, None] * (1 - ROUNDING)).sum(axis=-1)

    # Of the cell that each band ends in: the traffic that lies beyond the band, and the positives among it.
    in_cell, beyond = at(traffic, last), at(cumulative, last) - edges[:, 1:]
    beyond = np.where(beyond > total * ROUNDING, beyond, 0)
    positives_beyond = at(positives, last) * ratio(beyond, in_cell)
    caught = at(r.cumulative[POSITIVE], last) - positives_beyond
    in_band = np.maximum(np.diff(caught, prepend=0), 0)

    # The order within a cell is unknown: its positives may all come first, or all last.
    most = at(positives, last) - np.maximum(at(r.traffic[POSITIVE], last) - beyond, 0)
    least = np.maximum(at(r.traffic[POSITIVE], last) - (in_cell - beyond), 0)
    hidden = np.maximum(most - positives_beyond, positives_beyond - least) * (at(r.spread, last) & (beyond > 0))

    settings, model = r.context.settings, r.context.model
    score_low, score_high = np.sort(settings.sign_of(model) * np.array([at(r.low, last), at(r.high, first)]), axis=0)
    all_positives = np.where(r.positives > 0, r.positives, np.nan)[:, None]
    columns = {
        "band": np.arange(1, BANDS + 1),
        "score_low": score_low,
        "score_high": score_high,
        "rows": total / BANDS,
        "positives": in_band,
        "capture": caught / all_positives,
        "lift": in_band / all_positives * BANDS,
        "error_bound": hidden / all_positives,
    }
    kept = np.broadcast_to((total > 0) & (model not in settings.decisions), last.shape)
    return np.nonzero(kept)[0], {name: np.broadcast_to(values, kept.shape)[kept] for name, values in columns.items()}


@table("gains", "band score_low score_high rows positives capture lift error_bound", band=int)
def gains_table(slices: Slices) -> pd.DataFrame:
    return ragged("gains", slices, _bands)
