"""Where rows and late labels come from."""

from os import PathLike
from typing import Any, Self

from pydantic import Field, field_serializer, model_validator

from scoretally.settings.base import Spec
from scoretally.settings.fields import Name, Names, Text
from scoretally.settings.secrets import Sql, Uri


class Source(Spec):
    """Where rows come from: a catalog table, a query, files, or any Spark reader such as JDBC."""

    table: Name | None = None
    sql: Sql | None = None
    path: Uri | None = None
    format: Name | None = None
    options: dict[str, Text] = Field({}, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, values: Any) -> Any:
        return {"path": values} if isinstance(values, str | PathLike) else values

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        origins = [origin for origin in (self.table, self.sql, self.path or self.format) if origin]
        if len(origins) != 1:
            raise ValueError("give one of table, sql and path (or, for JDBC, a format with its options)")
        if self.path and self.path.lower().startswith("jdbc:"):
            raise ValueError("a JDBC URL is not a path; give {format: jdbc, options: {url: ..., dbtable: ...}}")
        return self

    @field_serializer("options", when_used="json")
    def _no_secrets(self, options: dict[str, str]) -> dict[str, str]:
        return dict.fromkeys(options, "(not stored)")


class Frauds(Spec):
    """A table that lists confirmed frauds only."""

    source: Source
    key: Names = Field([])
    reported_at: Name | None = None
    time_format: Name | None = None


class Labels(Frauds):
    """A table with both classes."""

    label: Name
    positive: Name | None = None
