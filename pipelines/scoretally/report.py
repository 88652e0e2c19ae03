"""Any result as a page, as a notebook display or as Plotly figures. Nothing here needs Spark."""

from datetime import date
from os import PathLike, fspath
from typing import Any

from scoretally.outputs.report import rendering
from scoretally.outputs.report.destination import save
from scoretally.result import AnyResult, Gates


def html(result: AnyResult, gates: Gates = None, as_of: date | None = None) -> str:
    """The whole page, with its data and scripts inside it. `gates` and `as_of` are as in `check`."""
    return rendering.document(result.page(gates, as_of))


def write_report(result: AnyResult, out: str | PathLike[str], gates: Gates = None, as_of: date | None = None) -> str:
    """Write the page to a path or URI, and return where it went."""
    return save(html(result, gates, as_of), fspath(out))


def figures(result: AnyResult) -> dict[str, Any]:
    """Each chart by name, as the page opens it. `result.ask(...)` picks other periods, models and segments."""
    return result.figures()
