"""The look of every chart, and the marks that charts share."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from scoretally.outputs.report.parts import Plot
from scoretally.tally.ranking import Array

INK, MUTED, PALE, GRID = "#1c2733", "#5d6b7a", "#a9b6c3", "#e9edf1"
# Okabe and Ito's palette, which colour-blind readers can tell apart. Dashes and symbols back it up.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333"]
_DASHES = ["solid", "solid", "6px,3px", "2px,2px", "7px,2px,2px,2px", "12px,3px"]
_SYMBOLS = ["circle", "diamond", "square", "triangle-up", "cross", "triangle-down", "star", "x"]
_LONGEST_LABEL = 28

_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "zeroline": False,
    "ticklabelstandoff": 5,
    "title": {"font": {"size": 12}},
}
THEME = {
    "layout": {
        "font": {
            "family": '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Helvetica, Arial, sans-serif',
            "size": 12,
            "color": MUTED,
        },
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 44, "r": 16, "t": 8, "b": 26},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": {"color": INK}},
        "hoverlabel": {"bgcolor": "white", "bordercolor": "#c5ced8", "font": {"color": INK}, "align": "left"},
        "hovermode": "closest",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
_IN_THE_DARK = {
    INK: "#e4eaf0",
    MUTED: "#9eacba",
    PALE: "#5f6f7f",
    GRID: "#2c3742",
    "white": "#1a222b",
    COLOURS[0]: "#3d9fe0",
    COLOURS[4]: "#a8dcfa",
    COLOURS[6]: "#d5dbe1",
}
# For charts.js: the colours to swap, and that of the line that marks the reader's choice.
THEMES = {
    "light": {"template": THEME, "colours": {}, "mark": "#8794a1"},
    "dark": {"template": THEME, "colours": _IN_THE_DARK, "mark": "#71808f"},
}


@dataclass(frozen=True)
class Columns:
    """A trace's `customdata`, kept by column so that a page holds each column once."""

    columns: Sequence[Array]


def literal(text: str) -> str:
    """Text that Plotly will show as it is: not as its subset of HTML, a template or TeX."""
    return escape(text, quote=False).replace("{", "&#123;").replace("$", "&#36;")


def label(text: str) -> str:
    """A literal name that fits a legend or an axis. Long names often differ only at one end, so both stay."""
    half = _LONGEST_LABEL // 2
    return literal(text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}")


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def series(name: str, index: int, x: Any, y: Any, hover: str, mode: str = "lines", **more: Any) -> dict[str, Any]:
    """A line or points in the `index`-th style. `hover` is a Plotly template, so it must hold no user's text."""
    colour = COLOURS[index % len(COLOURS)]
    return {
        "type": "scatter",
        "mode": mode,
        "name": label(name),
        "legendgroup": str(index),
        "x": x,
        "y": y,
        "line": {"color": colour, "width": 2, "dash": _DASHES[index % len(_DASHES)]},
        "marker": {"color": colour, "symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 9 if mode == "markers" else 6},
        "hovertemplate": f"<b>%{{fullData.name}}</b><br>{hover}<extra></extra>",
        **more,
    }


def guide(x: Any, y: Any) -> dict[str, Any]:
    """A faint reference line."""
    line = {"color": "#9aa7b4", "width": 1, "dash": "dot"}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip", "showlegend": False}


def rule(axis: str, value: float) -> dict[str, Any]:
    """A faint line across the chart, at `value` on the x or the y axis."""
    across = "y" if axis == "x" else "x"
    ends = {f"{axis}0": value, f"{axis}1": value, f"{across}0": 0, f"{across}1": 1, f"{across}ref": "paper"}
    return {"type": "line", "line": {"color": MUTED, "width": 1, "dash": "dot"}, **ends}


def whiskers(value: Array, low: Array, high: Array) -> dict[str, Any]:
    return {"array": high - value, "arrayminus": value - low, "thickness": 1.5, "width": 0}


def band(x: Sequence[Any], low: Array, high: Array, index: int) -> dict[str, Any]:
    """The area from `low` to `high`, broken wherever there is no interval."""
    known = np.flatnonzero(np.isfinite(low + high))
    outline: list[Any] = []
    heights = []
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        outline += [*(x[place] for place in (*run, *run[::-1])), None]
        heights += [low[run], high[run][::-1], np.array([np.nan])]
    return guide(outline, np.concatenate(heights)) | {
        "fill": "toself",
        "fillcolor": translucent(COLOURS[index % len(COLOURS)], 0.14),
        "line": {"width": 0},
        "legendgroup": str(index),
    }


def axis(title: str = "", is_share: bool = False, **more: Any) -> dict[str, Any]:
    named = {"title": {"text": title, "standoff": 8}} if title else {}
    return named | ({"tickformat": ".4~p"} if is_share else {}) | more


def holding(values: Array) -> dict[str, Any]:
    """An axis's range, if the values give one."""
    finite = values[np.isfinite(values)]
    if not len(finite) or finite.min() == finite.max():
        return {}
    margin = 0.06 * np.ptp(finite)
    return {"range": [float(finite.min() - margin), float(finite.max() + margin)]}


def log_share_axis(title: str, smallest: float) -> dict[str, Any]:
    """Shares from the power of ten below `smallest` up to 100%."""
    first = int(np.clip(np.floor(np.log10(smallest)), -6, -1))
    powers = range(0, first - 1, -1 if first > -5 else -2)
    return axis(
        title,
        type="log",
        range=[first, 0.02],
        tickvals=[10.0**power for power in powers],
        ticktext=[f"{10.0 ** (power + 2):g}%" for power in powers],
        tickangle=0,
    )


def names_axis(names: Sequence[str]) -> dict[str, Any]:
    """Rows from the top down, at 0, 1, 2 and so on. Positions keep names that look alike apart."""
    places, labels = list(range(len(names))), [label(name) for name in names]
    return axis(
        range=[len(names) - 0.4, -0.6], tickvals=places, ticktext=labels, tickfont={"color": INK}, fixedrange=True
    )


def plot(data: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], height: int = 300, **more: Any) -> Plot:
    named = sum(trace.get("showlegend", True) for trace in data)
    room_for_legend = 20 * max((named - 1) // 3, 0)
    return Plot(data, {"xaxis": x, "yaxis": y, "height": height + room_for_legend, "showlegend": named > 1, **more})


def rows_height(rows: int) -> int:
    return max(26 * rows + 80, 170)
