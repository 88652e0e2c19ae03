"""Finding the columns that the settings name, and collecting what is wrong with them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from pyspark.errors import AnalysisException, ParseException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType, StructType

from scoretally.errors import suggestion
from scoretally.sources.failures import first_line
from scoretally.tuning import expression


@dataclass(frozen=True)
class Field:
    """A column, with the setting that asked for it."""

    setting: str
    name: str
    column: Column
    type: DataType

    def __str__(self) -> str:
        return f"{self.setting}: column {self.name!r}"


@dataclass(frozen=True)
class Check:
    """A test of every row, which rides on the main scan."""

    field: Field
    fails: Column
    complaint: str  # what the rows have, such as "a negative weight"
    remedy: str


def session_setting(spark: SparkSession, name: str) -> str:
    """Empty if it is not set, or if a serverless platform will not say."""
    with suppress(PySparkException):
        return spark.conf.get(name, None) or ""
    return ""


def quoted(*path: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in path)


def paths(schema: StructType, prefix: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], DataType]]:
    for member in schema.fields:
        yield (*prefix, member.name), member.dataType
        if isinstance(member.dataType, StructType):
            yield from paths(member.dataType, (*prefix, member.name))


def matching(schema: StructType, name: str) -> list[tuple[tuple[str, ...], DataType]]:
    """The columns or nested fields that `name` means, whatever their letter case."""
    found = [
        (path, kind)
        for path, kind in paths(schema)
        if name.casefold() in (".".join(path).casefold(), quoted(*path).casefold())
    ]
    shallowest = min((len(path) for path, _ in found), default=0)
    return [(path, kind) for path, kind in found if len(path) == shallowest]


@dataclass
class Columns:
    """One table's columns. Lookups that fail add to `problems`, so that all are reported together."""

    frame: DataFrame
    decimal: str = "."
    is_decimal_given: bool = False
    is_small: bool = False  # known to be so without a scan
    is_text: bool = False  # read from CSV or JSON, with no types of its own
    as_written: dict[tuple[str, ...], str] = field(default_factory=dict)  # where the text is of those given a type
    unread: list[str] = field(default_factory=list)  # the source's names, if the frame has only some
    types_found: list[DataType] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def find(self, setting: str, name: str | None) -> Field | None:
        if name is None:
            return None
        found = matching(self.frame.schema, name)
        if found and found[0][0] in self.as_written:
            found = matching(self.frame.schema, quoted(self.as_written[found[0][0]]))
        if len(found) == 1:
            self.types_found.append(found[0][1])
            return Field(setting, name, F.col(quoted(*found[0][0])), found[0][1])
        if found:
            self.problems.append(f"{setting}: {len(found)} columns are named {name!r}; rename all but one")
        else:
            known = [".".join(path) for path, _ in paths(self.frame.schema) if path[0]] + self.unread
            self.problems.append(f"{setting}: there is no column {name!r}. {suggestion(name, known)}")
        return None

    def find_all(self, setting: str, names: list[str]) -> list[Field]:
        return [found for name in names if (found := self.find(setting, name))]

    def wrong_type(self, found: Field, wanted: str) -> Column:
        """Record the problem, and return a placeholder so that checking can go on."""
        self.problems.append(f"{found} is {found.type.simpleString().upper()}, but must be {wanted}")
        return F.lit(None)

    def check(self, found: Field, fails: Column, complaint: str, remedy: str) -> None:
        self.checks.append(Check(found, fails, complaint, remedy))

    def _analysed(self, setting: str, sql: str, test: Callable[[Column], Column]) -> DataType | None:
        """The type of a user's SQL, once Spark has agreed to filter by a `test` of it, which refuses an aggregate."""
        try:
            return self.frame.filter(test(expression(sql))).select(expression(sql)).schema[0].dataType
        except (AnalysisException, ParseException) as error:
            self.problems.append(f"{setting}: {first_line(error, sql)}")
            return None

    def condition(self, setting: str, sql: str | None) -> Column | None:
        return expression(sql) if sql and self._analysed(setting, sql, lambda test: test) else None

    def expression(self, setting: str, sql: str) -> Field | None:
        """A user's SQL expression, as if it were a column."""
        if (kind := self._analysed(setting, sql, F.isnull)) is None:
            return None
        self.types_found.append(StringType())  # like text, it may take much code to work out
        return Field(setting, "sql", expression(sql), kind)


def failed_checks(frame: DataFrame, checks: list[Check]) -> list[str]:
    """Scan for the rows that fail each check, and describe them."""
    if not checks:
        return []
    summaries = [
        F.struct(F.count_if(check.fails), F.min(F.when(check.fails, check.field.column.cast("string"))))
        for check in checks
    ]
    return [
        f"{check.field} has {check.complaint} in {count:,} {'rows' if count > 1 else 'row'}, "
        f"such as {'null' if example is None else repr(example[:80])}. {check.remedy}"
        for check, (count, example) in zip(checks, frame.agg(*summaries).collect()[0], strict=True)
        if count
    ]
