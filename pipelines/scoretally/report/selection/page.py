"""What the three pages share."""

from collections.abc import Iterable

from scoretally.report.audit import settings_panel
from scoretally.report.parts import Cell, Notes, Panel, Section, Summary, Table
from scoretally.selection.results import Selection

Page = tuple[Summary, list[Section]]


def table_of(header: list[str], rows: Iterable[Iterable[object]], text_columns: tuple[int, ...] = (0,)) -> Table:
    return Table(header, [[c if isinstance(c, Cell) else Cell(str(c)) for c in row] for row in rows], text_columns)


def page_of(
    result: Selection, answer: str, facts: list[str], headline: Panel, sections: list[Section], *audit: Panel
) -> Page:
    warnings = [Panel("notices", "Warnings", "", lambda: Notes(result.warnings))] * bool(result.warnings)
    summary = Summary(result.title, facts, answer, result.conclusion, "plain", [headline, *warnings])
    return summary, [*sections, Section("audit", "Audit", [*audit, settings_panel(result.settings)])]
