"""Parts as HTML, and as Plotly figures."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import chain, product
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from scoretally.outputs.report.parts import Dial, Page, Panel, Plot, panels_of
from scoretally.outputs.report.payload import packed
from scoretally.outputs.report.plotting import THEME, THEMES, Columns, literal

_SCRIPTS = ["payload.js", "address.js", "tables.js", "charts.js", "dial.js", "page.js"]


def _sparkline(values: Sequence[float], noise: float) -> str:
    """An SVG path through the values in a box of 100 by 30, broken where one is undefined."""
    heights = np.array(values)
    if np.isfinite(heights).sum() < 2:
        return ""
    low, high = np.nanmin(heights), np.nanmax(heights)
    heights = 15 - 30 * (heights - (low + high) / 2) / (max(high - low, 3 * noise) or 1)
    moves = np.where(np.isnan(np.append(np.nan, heights[:-1])), "M", "L")
    steps = zip(moves, np.linspace(0, 100, len(heights)), heights, strict=True)
    return "".join(f"{move}{x:.1f} {y:.1f}h0" for move, x, y in steps if np.isfinite(y))


@cache
def _templates() -> Environment:
    loader = PackageLoader("scoretally.outputs.report", "assets")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {"sparkline": _sparkline, "kind": lambda part: type(part).__name__}
    return templates


def _file(package: str, folder: str, name: str) -> str:
    return (files(package) / folder / name).read_text(encoding="utf-8")


def _asset(name: str) -> str:
    return _file("scoretally.outputs.report", "assets", name)


def _views(panel: Panel) -> dict[str, Any]:
    """The panel under every combination of its controls, with the last control changing fastest."""
    macros: Any = _templates().get_template("parts.html").module
    views = []
    for choices in product(*(control.options for control in panel.by)):
        content = panel.draw(*choices)
        view: dict[str, Any] = {"caption": panel.caption(choices), "html": str(macros.content(content))}
        if isinstance(content, Plot):
            view["plot"] = {"data": content.data, "layout": content.layout, "follows": content.follows}
        elif isinstance(content, Dial):
            view["dial"] = content.setup
        views.append(view)
    return {"by": [control.name for control in panel.by], "views": views}


def document(page: Page) -> str:
    summary, sections = page.summary, page.sections()
    panels = [*summary.panels, *chain(*summary.columns), *panels_of(sections)]
    shared = {control.name: control for panel in panels for control in panel.by if control.is_shared}
    data = {"themes": THEMES, "panels": {panel.name: _views(panel) for panel in panels}}
    parts = {"summary": summary, "sections": sections, "shared": [shared[name] for name in sorted(shared)]}
    style = _asset("parts.css") + _asset("page.css")
    scripts = [_file("plotly", "package_data", "plotly.min.js"), *map(_asset, _SCRIPTS)]
    return _templates().get_template("page.html").render(parts, style=style, payload=packed(data), scripts=scripts)


def fragment(page: Page) -> str:
    """The first screen and some folded panels, with no script, in styles that reach nothing around it."""
    return _templates().get_template("notebook.html").render(vars(page), style=_asset("parts.css"))


def plotly_figures(page: Page) -> dict[str, Any]:
    from plotly.graph_objects import Figure

    figures = {}
    for panel in panels_of(page.sections()):
        if not isinstance(chart := panel.opening(), Plot):
            continue
        data = [
            {
                name: np.column_stack(value.columns) if isinstance(value, Columns) else value
                for name, value in trace.items()
            }
            for trace in chart.data
        ]
        choices = ", ".join(control.options[control.default] for control in panel.by)
        text = literal(f"{panel.title}: {choices}" if choices else panel.title)
        title = {"text": text, "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}}
        frame = {"template": THEME, "title": title, "margin": {"t": 80}, "height": chart.layout["height"] + 80}
        figures[panel.name] = Figure(data, chart.layout | frame)
    return figures
