"""Field types that take values the way people type them."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, Discriminator, Field, Tag

from scoretally.errors import suggestion
from scoretally.periods import days_of


def _listed(value: Any) -> Any:
    is_many = isinstance(value, Iterable) and not isinstance(value, str | Mapping | BaseModel)
    return list(value) if is_many else [value]


def _distinct(values: list[Any]) -> list[Any]:
    return [value for index, value in enumerate(values) if value not in values[:index]]


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return str(_as_day(value)) if isinstance(value, int | float | date) else value


def _as_day(value: Any) -> Any:
    return value.date() if isinstance(value, datetime) else value


def _day(value: Any) -> Any:
    # pydantic alone would read 20260115 as seconds since 1970.
    try:
        return datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise ValueError(f"{value!r} is not a date such as 2026-01-15") from None


def _period(label: str) -> str:
    try:
        days_of(label)
    except ValueError:
        raise ValueError(f"{label!r} is not a period such as 2026-01, 2026-01-15, 2026-W03, 2026-Q1 or 2026") from None
    return label


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = sorted(available_timezones())
        raise ValueError(f"{name!r} is not a time zone. {suggestion(name, known)}") from None
    return name


def _not_nan(value: float) -> float:
    if math.isnan(value):
        raise ValueError("NaN is not a number to compare with")
    return value


def _is_column(value: Any) -> bool:
    return isinstance(value, str) and not re.fullmatch(r"-?[\d.]+(e-?\d+)?", value)


# Picking the branch first gives one complaint about a bad value instead of one per branch.
T = TypeVar("T")
PerModel = Annotated[
    Annotated[T, Tag("[one]")] | Annotated[dict[str, T], Tag("[each]")],
    Discriminator(lambda value: "[each]" if isinstance(value, Mapping) else "[one]"),
]
OrColumn = Annotated[
    Annotated[T, Tag("[one]")] | Annotated[str, Tag("[each]")],
    Discriminator(lambda value: "[each]" if _is_column(value) else "[one]"),
]

OneOrMany = BeforeValidator(_listed)
Distinct = AfterValidator(_distinct)

Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, Field(min_length=1)]
Names = Annotated[list[Name], OneOrMany, Distinct]
Day = Annotated[date, BeforeValidator(_day)]
Period = Annotated[Text, AfterValidator(_period)]
Zone = Annotated[str, AfterValidator(_zone)]
Number = Annotated[float, AfterValidator(_not_nan)]
Numbers = Annotated[list[Number], OneOrMany, Distinct]
Shares = Annotated[list[Annotated[float, Field(gt=0, le=1)]], OneOrMany, Distinct]
Counts = Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], OneOrMany, Distinct]
