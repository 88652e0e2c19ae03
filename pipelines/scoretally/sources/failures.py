"""Telling whose fault a failure is, and saying so without the secrets that SQL and URLs may hold."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import Column
from pyspark.sql import functions as F

from scoretally.errors import InputError
from scoretally.settings import Settings, Source
from scoretally.settings.secrets import from_environment

# Wraps the messages that our own expressions raise, to find them again in Spark's.
_OPEN, _CLOSE = "<scoretally>", "</scoretally>"

# Spark reports these under the same headings as bad input, such as FAILED_READ_FILE. Running again may help.
_TRANSIENT = re.compile(
    r"(Connect|Socket\w*|Timeout|UnknownHost|NoRouteToHost|NoHttpResponse|ConnectionClosed|SSL|TTransport|"
    r"BlockMissing|Communications|SQLRecoverable|SQLTransient\w*)Exception|OutOfMemoryError|FILE_NOT_EXIST|"
    r"Connection (refused|reset|timed out)|connection attempt failed|Could not connect to meta store|"
    r"Status Code: (5\d\d|429)|Input/output error|No space left on device"
)
_DAMAGED = re.compile(
    r"CANNOT_READ_FILE_FOOTER|Could not read footer|is not a Parquet file|ParquetDecodingException|Malformed ORC|"
    r"can not read class org\.apache\.parquet|[Cc]ould not decompress|FAILED_TO_UNCOMPRESS|EOFException|"
    r"MALFORMED_RECORD|Malformed records|Unexpected end of input stream|TextParsingException|"
    r"ChecksumException|ZipException|org\.apache\.orc\.\S*Exception"
)
_MISMATCHED = re.compile("Parquet column cannot be converted|PARQUET_COLUMN_DATA_TYPE_MISMATCH|CANNOT_MERGE_SCHEMAS")
_REFUSED = re.compile(
    r"CAST_INVALID_INPUT|CAST_OVERFLOW|DIVIDE_BY_ZERO|INCONSISTENT_BEHAVIOR_CROSS_VERSION|DATETIME_PATTERN|"
    r"Illegal pattern|Unknown pattern letter|CANNOT_PARSE_TIMESTAMP|DATA_SOURCE_NOT_FOUND|FAILED_JDBC|"
    r"(?<!Spark)SQL\w*Exception|No suitable driver|ClassNotFoundException|UnsupportedFileSystemException|"
    r"UnsupportedCharset|INVALID_PARAMETER_VALUE|CONFLICTING_DIRECTORY_STRUCTURES|Conflicting directory structures|"
    r"requirement failed: Option|URISyntaxException"
)
_SECRET_OPTION = re.compile(r"pass|pwd|secret|token|key|url|credential", re.IGNORECASE)
_SQL_LITERAL = re.compile(r"""'((?:\\.|[^'\\])*)'?|"((?:\\.|[^"\\])*)"?|\b(\d{8,})\b""", re.DOTALL)
_URL_SECRET = re.compile(r"://[^/:@]*:([^@]+)@|[?&;][\w.-]+=([^&;]+)")
_SQL_EXCERPT = re.compile(r"\n*== SQL.*?(\n\s*\^+|\Z)", re.DOTALL)  # it may cut a literal short
_SHORTEST_SECRET = 4  # hiding anything shorter would garble the message


class SparkFailure(RuntimeError):
    """Stands for a failure that is not the input's fault, and whose own message holds a secret."""


def failure(*words: Column | str) -> Column:
    """An expression that fails the query with a message meant for the user."""
    pieces = (F.lit(piece) if isinstance(piece, str) else piece for piece in (_OPEN, *words, _CLOSE))
    return F.raise_error(F.concat(*pieces))


def options_of(source: Source) -> dict[str, str]:
    """The reader's options, with each `${NAME}` taken from the environment."""
    return {name: from_environment(value, "source options") for name, value in source.options.items()}


def is_transient(error: Exception) -> bool:
    return bool(_TRANSIENT.search(str(error)))


def sql_of(s: Settings) -> list[str]:
    """Every SQL expression that the settings apply to the rows."""
    given = [s.where, s.unlabelled_where, *s.decisions.values(), *(segment.sql for segment in s.segments)]
    return [sql for sql in (*given, s.let_through.where if s.let_through else None) if sql]


def _found(pattern: re.Pattern[str], texts: Iterable[str | None]) -> list[str]:
    """What the pattern captures, also as Spark may print it: unquoted, or in pieces around an escape."""
    whole = [part for text in texts for groups in pattern.findall(text or "") for part in groups]
    pieces = [piece for part in whole for piece in (part, unquote(part), *re.split(r"\\.|\s", part))]
    return [piece for piece in pieces if len(piece) >= _SHORTEST_SECRET]


def _secrets_of(source: Source) -> list[str]:
    options = options_of(source)
    queries = [value for name, value in options.items() if name.lower() in ("query", "dbtable", "preparequery")]
    named = [value for name, value in options.items() if value and _SECRET_OPTION.search(name)]
    return [*named, *_found(_URL_SECRET, [source.path, *named]), *_found(_SQL_LITERAL, [source.sql, *queries])]


def _hidden(text: str, secrets: list[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = re.sub(rf"(?<![a-z]){re.escape(secret)}(?![a-z])", "(hidden)", text, flags=re.IGNORECASE)
    return re.sub(r"(?i)(password|pwd)=[^;&\s]*", r"\1=(hidden)", text)


def first_line(error: Exception, *sql: str) -> str:
    """The gist of an error, without the literals of the SQL that it is about."""
    line = _hidden(str(error), _found(_SQL_LITERAL, sql)).strip().partition("\n")[0]
    return re.sub(r"\s*SQLSTATE: \w+|;\s*(line \d+ pos \d+;?)?$", "", line)[:400]


def _line_with(pattern: re.Pattern[str], text: str) -> str | None:
    line = next(filter(pattern.search, text.splitlines()), None)
    return line and re.sub(r"^.*(Exception|Error): |\s*SQLSTATE: \w+", "", line).strip()


def _fault_of_input(text: str, is_users_query: bool) -> str | None:
    """What is wrong with the input, if an error with this text is its fault."""
    if own := re.search(f"{_OPEN}(.*?){_CLOSE}", text, re.DOTALL):
        return own[1]
    if _TRANSIENT.search(text):
        return None
    file = re.search(r"while reading file (\S+?)\.?(\s|$)", text)
    what = file[1] if file else "a file"
    if cause := _line_with(_MISMATCHED, text):
        remedy = "give it one type, or cast each part in a `sql` source"
        return f"{what} has a column of another type than the other files; {remedy}. Spark said: {cause}"
    if cause := _line_with(_DAMAGED, text):
        return f"{what} is damaged, cut short or not in the expected format; replace it. Spark said: {cause}"
    return text.strip().partition("\n")[0] if is_users_query else _line_with(_REFUSED, text)


@contextmanager
def _judged(setting: str, given: Sequence[Source], sql: list[str], is_users_query: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:  # our own words quote no SQL, but may quote a path
        in_paths = _found(_URL_SECRET, (source.path for source in given))
        raise InputError(*(_hidden(problem, in_paths) for problem in error.problems)) from None
    except Exception as error:  # classic Spark, py4j and Connect share no narrower base
        secrets = [*_found(_SQL_LITERAL, sql), *(secret for source in given for secret in _secrets_of(source))]
        text = str(error)
        if reason := _fault_of_input(text, is_users_query and isinstance(error, AnalysisException)):
            reason = _hidden(reason, secrets)
            raise InputError(f"{setting}: {reason if _OPEN in text else first_line(Exception(reason))}") from None
        told = "\n".join(map(str, filter(None, (error, error.__cause__ or error.__context__))))
        if (safe := _hidden(_SQL_EXCERPT.sub("", told) if secrets else told, secrets)) == told:
            raise
        raise SparkFailure(f"{type(error).__name__}: {safe}").with_traceback(error.__traceback__) from None


def blamed_on_input(setting: str, *sources: Source) -> AbstractContextManager[None]:
    """For opening what `setting` names. Spark's refusals become InputErrors, and other failures pass."""
    return _judged(setting, sources, [], is_users_query=True)


def scanning(settings: Settings) -> AbstractContextManager[None]:
    """For queries over rows that have been opened and checked. One that Spark cannot analyse is a bug of ours."""
    return _judged("source", settings.sources, sql_of(settings), is_users_query=False)
