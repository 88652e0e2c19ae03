"""How each period's headline figures compare with earlier ones. gates/change.py says what is worse."""

import math

from scoretally.gates.change import Change, Figure, History
from scoretally.metrics.wording import Measure
from scoretally.outputs.report.lookup import ADJUSTED_AP, AP, Lookup, is_estimate, is_from_scores_alone

WITH_THE_RATE = "with the rate"


class Changes:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._histories: dict[tuple[str, Measure], History] = {}

    def _history(self, model: str, measure: Measure) -> History:
        """An immature period has its estimate or nothing, since the labels so far would pass for a drop."""
        lookup = self._lookup
        history = History.of(lookup.result, lookup.own(model, measure), model)
        for period in lookup.immature:
            row = lookup.best(model, period, measure)
            if is_estimate(row) and not math.isnan(row.ci_low):
                history.figures[period] = Figure.estimated(row)
            elif row and (is_estimate(row) or not row.mature):
                history.figures.pop(period, None)
        return history

    def of(self, model: str, period: str, measure: Measure) -> Change | None:
        if (model, measure) not in self._histories:
            self._histories[model, measure] = self._history(model, measure)
        return None if self._lookup.is_thin(model, period) else self._histories[model, measure].change(period)

    def direction(self, model: str, change: Change) -> str:
        """Average precision is the model's doing only as far as its adjusted form moves too."""
        direction = change.direction()
        if direction == "better" and is_from_scores_alone(self._lookup.best(model, change.period, change.measure)):
            return "level"
        if change.measure != AP or direction == "level":
            return direction
        adjusted = self.of(model, change.period, ADJUSTED_AP)
        return direction if adjusted is None or adjusted.direction() == direction else WITH_THE_RATE

    def is_break(self, model: str, change: Change) -> bool:
        adjusted = self.of(model, change.period, ADJUSTED_AP) if change.measure == AP else None
        return change.is_break and (adjusted is None or adjusted.is_break)

    def baseline(self, model: str, period: str) -> Change | None:
        """The first headline figure's change, to name the periods that it is measured from."""
        return self.of(model, period, self._lookup.headlines_of(model)[0])
