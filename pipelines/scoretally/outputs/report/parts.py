"""What a page is made of. Parts hold plain text; it is escaped when they are rendered."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

Tone = Literal["good", "bad", "unsure", "plain"]


@dataclass(slots=True)
class Cell:
    text: str
    detail: str = ""  # smaller, under the text
    tone: Tone | None = None  # shows the text as a badge


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: Sequence[int] = (0,)
    footnote: str = ""


@dataclass(frozen=True)
class Tile:
    title: str
    value: str
    detail: str
    change: Cell | None = None  # a badge, and beside it what the change is from
    history: Sequence[float] = ()
    noise: float = 0  # how far chance moves it, which the line of its history must not blow up


@dataclass(frozen=True)
class Tiles:
    lead: str
    tiles: Sequence[Tile]
    footnote: str = ""


@dataclass(frozen=True)
class Notes:
    """Sentences in a list. With one, this also stands in for a chart that has nothing to show."""

    lines: Sequence[str]
    footnote: str = ""


@dataclass(frozen=True)
class Plot:
    """A Plotly figure as plain dictionaries, which are far quicker to make than Plotly's own objects."""

    data: list[dict[str, Any]]
    layout: dict[str, Any]
    follows: Literal["period", "threshold"] | None = None  # the reader's choice that an upright line marks
    footnote: str = ""


@dataclass(frozen=True)
class Dial:
    """The threshold control. `setup` is what dial.js reads."""

    setup: Mapping[str, Any]
    footnote: str = ""


Content = Table | Tiles | Notes | Plot | Dial


@dataclass(frozen=True, eq=False)
class Control:
    """A drop-down list. Every panel that is drawn by it follows it."""

    name: str
    label: str
    options: Mapping[Any, str]
    default: Any
    is_shared: bool = False  # by the whole page, from its top bar


@dataclass(frozen=True)
class Panel:
    """A titled card. `draw` takes one choice for each control in `by`."""

    name: str
    title: str
    meaning: str
    draw: Callable[..., Content]
    by: Sequence[Control] = ()
    width: Literal["third", "half", "full"] = "half"
    folded: bool = False

    @property
    def defaults(self) -> list[Any]:
        return [control.default for control in self.by]

    def opening(self) -> Content:
        return self.draw(*self.defaults)

    def caption(self, choices: Sequence[Any]) -> str:
        """The choices that are made far from the card, so that it can be read, printed or copied alone."""
        return " in ".join(c.options[choice] for c, choice in zip(self.by, choices, strict=True) if c.is_shared)


@dataclass(frozen=True)
class Section:
    """`controls` sit beside the title; a panel's other controls sit in the panel, unless they are shared."""

    name: str
    title: str
    panels: Sequence[Panel]
    controls: Sequence[Control] = ()
    remark: str = ""


class Reason(NamedTuple):
    """A sentence under the answer. `link` is the part of the page's address that leads to its evidence."""

    text: str
    topic: str = ""
    link: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Summary:
    """The first screen, which is also what a notebook shows. It has no chart and no control."""

    title: str
    facts: Sequence[str]
    answer: str
    reasons: Sequence[Reason]
    tone: Tone
    panels: Sequence[Panel]
    columns: Sequence[Sequence[Panel]] = ()  # side by side, under the panels


@dataclass(frozen=True)
class Page:
    """A notebook shows only the summary and the `folded` panels, so the sections are made on demand."""

    summary: Summary
    sections: Callable[[], Sequence[Section]]
    folded: Sequence[Panel] = ()


folded_panel = partial(Panel, width="full", folded=True)  # for detail that few readers open


def panels_of(sections: Sequence[Section]) -> Iterator[Panel]:
    return (panel for section in sections for panel in section.panels)


def sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))


def noted(content: Content, *notes: str) -> Content:
    return replace(content, footnote=sentences(content.footnote, *notes))


def table_of(
    header: Sequence[str], rows: Iterable[Iterable[object]], text_columns: Sequence[int] = (0,), footnote: str = ""
) -> Table:
    cells = [[cell if isinstance(cell, Cell) else Cell(str(cell)) for cell in row] for row in rows]
    return Table(header, cells, text_columns, footnote)
