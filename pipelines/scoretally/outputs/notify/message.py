"""The words of a notification."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from scoretally.metrics.wording import counted
from scoretally.outputs.notify.memory import Told
from scoretally.outputs.terminal import one_line
from scoretally.outputs.verdicts import Verdict, count_in_words, is_allowed, place_of


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    kind: Literal["failure", "warning", "success"]


def _lines(verdict: Verdict, before: Told) -> Iterator[str]:
    row = verdict.row
    yield f"{'RECOVERED' if row.verdict == 'pass' else verdict.word.upper()}: {row.title} ({place_of(row)})"
    yield f"Gate {row.gate}: {row.reason}."
    if row.passed and before.period not in (None, verdict.period):
        yield f"It was stopped by {before.period}, which this verdict is not about."
    yield from verdict.details


def _headline(news: Sequence[Verdict]) -> str:
    """The worst of the news."""
    for word, one, many in (
        ("fail", "fails", "fail"),
        ("inconclusive", "is inconclusive", "are inconclusive"),
        ("pass", "has recovered", "have recovered"),
    ):
        if count := sum(verdict.row.verdict == word for verdict in news):
            return f"{counted(count, 'gate')} {one if count == 1 else many}"
    raise ValueError("there is no news")


def compose(
    name: str, verdicts: Sequence[Verdict], news: Sequence[Verdict], told: Mapping[str, Told], report: str
) -> Message:
    """`news` are those of the verdicts that have changed since `told`."""
    news = sorted(news, key=lambda verdict: (verdict.row.passed, verdict.row.verdict))
    if report.startswith(("http://", "https://")) and "#" not in report and news[0].period:
        report += "#" + urlencode({"model": news[0].row.model, "period": news[0].period})
    paragraphs: list[list[str]] = []
    for verdict in news:
        said = {line for lines in paragraphs for line in lines} & set(verdict.details)
        paragraphs.append([line for line in _lines(verdict, told[verdict.name]) if line not in said])
    changed = {verdict.name for verdict in news}
    standing = [verdict for verdict in verdicts if not verdict.row.passed and verdict.name not in changed]
    reminders = [f"Still stopping the pipeline: {verdict.row.title} ({place_of(verdict.row)})" for verdict in standing]
    paragraphs.append([*reminders, count_in_words(verdict.row for verdict in verdicts), f"Report: {report}"])

    title, body = f"{name}: {_headline(news)}", "\n\n".join("\n".join(map(one_line, lines)) for lines in paragraphs)
    if standing:
        title += f"; {len(standing)} still {'stops' if len(standing) == 1 else 'stop'} the pipeline"
    if not all(verdict.row.passed for verdict in news):
        return Message(one_line(title), body, "failure")
    is_all_well = not standing and not any(is_allowed(verdict.row) for verdict in news)
    return Message(one_line(title), body, "success" if is_all_well else "warning")
