"""The sections of an evaluation's page, in order."""

from datetime import date

from scoretally.explanation.results import Explanation
from scoretally.gates import Gates
from scoretally.metrics.evaluation import Evaluation
from scoretally.outputs.report.audit import audit_section, periods_panel
from scoretally.outputs.report.causes import causes_section
from scoretally.outputs.report.challengers import challengers_section
from scoretally.outputs.report.curves import curves_section
from scoretally.outputs.report.lookup import Lookup
from scoretally.outputs.report.money import money_section
from scoretally.outputs.report.overview import summary
from scoretally.outputs.report.parts import Page, Section
from scoretally.outputs.report.points import stops_of
from scoretally.outputs.report.scores import scores_section
from scoretally.outputs.report.slices import segments_section
from scoretally.outputs.report.threshold import threshold_section
from scoretally.outputs.report.trends import trends_section


def sections(lookup: Lookup, explanations: list[Explanation]) -> list[Section]:
    """What happened, where, at what cost, and what to do about it; then the detail."""
    points = stops_of(lookup)
    found = [
        trends_section(lookup),
        causes_section(explanations),
        segments_section(lookup),
        money_section(lookup),
        challengers_section(lookup),
        threshold_section(lookup, points),
        curves_section(lookup, points),
        scores_section(lookup, points),
        audit_section(lookup),
    ]
    return [section for section in found if section]


def evaluation_page(result: Evaluation, gates: Gates, as_of: date | None, explanations: list[Explanation]) -> Page:
    lookup = Lookup(result)
    shown = [why for why in explanations if (why.settings["model"], why.settings["period"]) in lookup.slices]
    first_screen = summary(lookup, gates, as_of, shown)
    if not lookup.models:
        return Page(first_screen, list)
    return Page(first_screen, lambda: sections(lookup, shown), [periods_panel(lookup)])
