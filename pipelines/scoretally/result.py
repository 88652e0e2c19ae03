"""What users hold: tables from the layers below, with shortcuts to their verdicts, summary and report."""

import io
from abc import ABC, abstractmethod
from datetime import date
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from rich.console import Console

from scoretally.errors import InputError
from scoretally.explanation import results as explained
from scoretally.gates import Gates, judge
from scoretally.metrics.evaluation import Evaluation
from scoretally.outputs import summary
from scoretally.outputs.terminal import console
from scoretally.selection import results as selection
from scoretally.store import findings
from scoretally.store.store import SELECTION_FILE, Store, StoredTally

if TYPE_CHECKING:
    from scoretally.outputs.report.parts import Page


class AnyResult(ABC):
    """What every kind of result can do. The report is imported on use, to keep `show` and `check` quick."""

    if TYPE_CHECKING:  # these come from the tables' own class

        @property
        def warnings(self) -> list[str]: ...
        @property
        def table_names(self) -> tuple[str, ...]: ...
        def table(self, name: str) -> pd.DataFrame: ...
        def ask(self, **question: Any) -> Self: ...

    @abstractmethod
    def check(self, gates: Gates = None, as_of: date | None = None) -> pd.DataFrame:
        """The verdict of each gate, by default those in the settings. `as_of` is today, for staleness."""

    @abstractmethod
    def print_summary(self, out: Console) -> None:
        """The result at a glance."""

    @abstractmethod
    def page(self, gates: Gates = None, as_of: date | None = None) -> "Page":
        """What its report shows."""

    def figures(self) -> dict[str, Any]:
        """The report's charts as Plotly figures, by name."""
        from scoretally.outputs.report.rendering import plotly_figures

        return plotly_figures(self.page())

    def _repr_html_(self) -> str:
        from scoretally.outputs.report.rendering import fragment

        return fragment(self.page())

    def __repr__(self) -> str:
        text = io.StringIO()
        self.print_summary(console(file=text, force_jupyter=False))
        return text.getvalue().rstrip()


class Result(Evaluation, AnyResult):
    """What `evaluate` returns."""

    @cached_property
    def explanations(self) -> list["Explanation"]:
        """What `explain` has found and kept in this result's store, the latest period first."""
        found = explained.stored_explanations(self.tally.store) if isinstance(self.tally, StoredTally) else []
        return list(map(Explanation.of, found))

    def check(self, gates: Gates = None, as_of: date | None = None) -> pd.DataFrame:
        return judge(self, gates, as_of)

    def print_summary(self, out: Console) -> None:
        summary.print_evaluation(out, self)

    def page(self, gates: Gates = None, as_of: date | None = None) -> "Page":
        from scoretally.outputs.report.evaluation import evaluation_page

        return evaluation_page(self, gates, as_of, list(self.explanations))


class Concluded(findings.Findings, AnyResult):
    """A result with a conclusion in words, and no tally to ask or to gate."""

    @classmethod
    def of(cls, found: findings.Findings) -> Self:
        return cls(**vars(found))

    def ask(self, **question: Any) -> Self:
        if question:
            raise InputError(f"this is a {self.title.lower()}, which takes no questions; pick one of its tables")
        return self

    def check(self, gates: Gates = None, as_of: date | None = None) -> pd.DataFrame:
        raise InputError(f"gates judge an evaluation, and this is another kind of result ({self.title.lower()})")

    def print_summary(self, out: Console) -> None:
        summary.print_findings(out, self)

    def page(self, gates: Gates = None, as_of: date | None = None) -> "Page":
        from scoretally.outputs.report.selection import findings_page

        if gates:
            self.check(gates)
        return findings_page(self)


class Explanation(explained.Explanation, Concluded):
    """What `explain` returns."""


class CrossValidation(selection.CrossValidation, Concluded):
    """What `cross_validate` returns."""


class BiasVarianceStudy(selection.BiasVarianceStudy, Concluded):
    """What `bias_variance_study` returns."""


class LearningCurve(selection.LearningCurve, Concluded):
    """What `learning_curve` returns."""


def load(store: str | PathLike[str], tag: str | None = None) -> AnyResult:
    """Open what a store holds now, or what was kept under `tag`. Needs no JVM."""
    opened = Store.at(fspath(store))
    opened = opened.open_tag(tag) if tag else opened
    kinds: list[type[Concluded]] = [CrossValidation, BiasVarianceStudy, LearningCurve]
    found = findings.read(opened, SELECTION_FILE, kinds)
    return found or Result.of(opened.evaluation(opened.state()))
