"""The one error that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad settings or input. `problems` lists everything that was found wrong."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(dict.fromkeys(problems))

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n  - ".join([f"{len(self.problems)} problems:", *self.problems])


def refuse(problems: Iterable[str]) -> None:
    """Raise all the problems at once, if there are any."""
    if found := list(problems):
        raise InputError(*found)


@contextmanager
def collecting(problems: list[str], place: str = "") -> Iterator[None]:
    """An InputError ends the block and adds to `problems`, so that all can be reported together."""
    try:
        yield
    except InputError as error:
        problems += [f"{place}: {problem}" if place else problem for problem in error.problems]


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or lists them when none is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.55):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from: {listed(by_lower_case.values(), 20)}." if by_lower_case else "There are none."


def listed(names: Iterable[str], most: int) -> str:
    """Names with commas between them, cut short after `most`."""
    every = list(names)
    return ", ".join(every if len(every) <= most else [*every[:most], "..."])
