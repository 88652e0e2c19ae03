"""Opening a source as a DataFrame."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from glob import escape, glob
from pathlib import Path
from posixpath import basename, dirname
from typing import Any

from pyspark.sql import SparkSession

from scoretally.errors import InputError, suggestion
from scoretally.settings import Source
from scoretally.settings.groups import Labelled
from scoretally.sources import spark_files
from scoretally.sources.columns import Columns
from scoretally.sources.csv_files import read_csv_files
from scoretally.sources.engines import URI, is_spark_frame, session_for, spark_only
from scoretally.sources.failures import blamed_on_input, options_of
from scoretally.sources.handover import can_hand_over, shares_disk
from scoretally.sources.listing import FORMATS, Listing, fixed_part, listing, local_files
from scoretally.sources.memory_tables import is_memory_table, read_memory_table
from scoretally.sources.spark_files import STRICT
from scoretally.sources.table_formats import ANY_LOG, read_table, refuse_hive_transactions, table_at
from scoretally.sources.typed_files import read_typed_files
from scoretally.sources.wanted import Wanted
from scoretally.tuning import is_sail

_SMALL_BYTES = 1_500_000
_MOST_FOLDERS_TO_ASK = 5  # for a table's log, where each question is a request to the cluster's storage
# The options that the driver's readers obey, or have no need of. Any other sends the files to Spark's.
_OWN_OPTIONS = {
    *("sep", "delimiter", "quote", "escape", "encoding", "charset", "header", "multiline", "inferschema", "mode"),
    *("mergeschema", "recursivefilelookup", "datetimerebasemode", "int96rebasemode", *STRICT),
}
_HADOOP_CODECS = (".snappy", ".deflate", ".lz4")


def _on_driver(spark: SparkSession, path: str) -> str | None:
    """The absolute path, if it names the driver's files. A relative one starts at Python's folder, not the JVM's."""
    if URI.match(path):
        return None
    absolute = os.path.abspath(os.path.expanduser(re.sub("^file:(//)?", "", path)))
    if os.path.exists(absolute) or local_files(absolute):
        return absolute
    is_classic = shares_disk(spark) and not is_sail(spark)
    if is_sail(spark) or (
        is_classic and spark.sparkContext._jsc.hadoopConfiguration().get("fs.defaultFS").startswith("file:")
    ):
        raise InputError(f"PATH_NOT_FOUND: {path}")
    return None


def _table_among(spark: SparkSession, folders: list[str], is_local: bool) -> tuple[str, str] | None:
    """The table that is, or holds, one of the folders."""
    if is_local:
        around = dict.fromkeys(str(at) for folder in folders for at in (Path(folder), *Path(folder).parents))
        return table_at(around, lambda at, log: bool(glob(f"{escape(at)}/{log}")))
    tops = list(dict.fromkeys(re.sub(r"(/data)?(/[^/]*=[^/]*)*$", "", folder) for folder in folders))
    likely = (top for top in tops[:_MOST_FOLDERS_TO_ASK] if spark_files.exists(spark, f"{top}/{ANY_LOG}"))
    return table_at(likely, lambda at, log: spark_files.exists(spark, f"{at}/{log}"))


def _read_listed(spark: SparkSession, files: Listing, options: dict[str, str], wanted: Wanted) -> Columns:
    is_own = can_hand_over(spark, files) and options.keys() <= _OWN_OPTIONS
    if files.kind == "json":
        return spark_files.read_json(spark, files, options, wanted)
    if files.kind == "csv":
        is_own = is_own and not any(file.endswith(_HADOOP_CODECS) for file in files.files)
        return (read_csv_files if is_own else spark_files.read_csv)(spark, files, options, wanted)
    if is_own and files.kind != "avro":
        return read_typed_files(spark, files, options, wanted)
    try:
        return spark_files.read_typed(spark, files, options, wanted)
    except Exception as error:  # its class differs between Spark versions
        if not (lacking := re.search(r"(Illegal|Unsupported) Parquet type[^.\n]*", str(error))):
            raise
    try:
        return read_typed_files(spark, files, options, wanted)  # such as pandas's nanoseconds
    except InputError as error:
        raise InputError(f"Spark cannot read these files ({lacking[0]}), and nor can the driver: {error}") from None


def _read_path(spark: SparkSession, source: Source, options: dict[str, str], wanted: Wanted) -> Columns:
    assert source.path
    if source.path.lower().endswith((".xlsx", ".xls", ".zip")) and not source.format:
        raise InputError(f"{source.path} is not a format that can be read; save it as CSV or Parquet")
    local = _on_driver(spark, source.path)
    path, is_local = local or source.path.rstrip("/"), bool(local)
    # On a cluster, a path that the driver also sees, such as a mounted volume, goes to Spark without a scheme.
    scheme = "file:" if is_local and (shares_disk(spark) or source.path.startswith("file:")) else ""
    uri = scheme + path
    given = FORMATS.get(source.format.lower(), source.format.lower()) if source.format else None
    is_file = is_local and os.path.isfile(path)

    def table_among(folders: list[str]) -> str | None:
        at, kind = (None if is_file else _table_among(spark, folders, is_local)) or (path, None)
        if at != path:
            raise InputError(
                f"{at} is a table in the {str(kind).title()} format, and only its log says which files count. "
                "Give that folder as the path, and choose rows with `where`."
            )
        return kind

    table = given if given and given not in FORMATS.values() else table_among([fixed_part(path, is_local)])
    if table == "stream":  # Spark's listing obeys the log of its own streaming sink
        found = [re.sub("^file:/+", "/", file) for file in spark_files.files_under(spark, uri)]
    elif table:
        rows = read_table(spark, table, uri, options, wanted)
        return Columns(rows) if is_spark_frame(rows) else read_memory_table(spark, rows, wanted)
    else:
        found = local_files(path) if is_local else spark_files.files_under(spark, path)
        refuse_hive_transactions(found)
        if [basename(file) for file in found] != [basename(path)]:
            table_among(list(dict.fromkeys(map(dirname, found))))
    files = listing(path, found, given, options.pop("pathglobfilter", "*"), is_local)
    columns = _read_listed(spark, replace(files, scheme=scheme), options, wanted)
    columns.is_text = files.kind in ("csv", "json")
    columns.is_small = 0 < (files.size or 0) <= _SMALL_BYTES
    return columns


def _missing(spark: SparkSession, source: Source, setting: str) -> InputError | None:
    """A better message than Spark's for a table or local path that does not exist."""
    if source.table:
        database, _, name = source.table.rpartition(".")
        if spark.catalog.tableExists(source.table) or (database and not spark.catalog.databaseExists(database)):
            return None
        listing_sql = f"SHOW TABLES IN {database}" if database else "SHOW TABLES"
        known = [row.tableName for row in spark.sql(listing_sql).collect()]
        return InputError(f"{setting}: there is no table {source.table!r}. {suggestion(name, known)}")
    if source.path and "://" not in source.path and not Path(source.path).exists() and not glob(source.path):
        neighbours = glob(escape(str(Path(source.path).parent)) + "/*")
        hint = suggestion(Path(source.path).name, [Path(name).name for name in neighbours]) if neighbours else ""
        return InputError(f"{setting}: there is nothing at {source.path}. {hint}".strip())
    return None


def is_frame(source: object) -> bool:
    return is_spark_frame(source) or is_memory_table(source)


def with_source(values: Mapping[str, Any], source: object) -> Mapping[str, Any]:
    """Settings values in which a function's `source` argument, if given, replaces the file's."""
    return values if source is None else {**values, "source": None if is_frame(source) else source}


def _open(spark: SparkSession, source: Source, options: dict[str, str], wanted: Wanted) -> Columns:
    if source.path:
        return _read_path(spark, source, {name.lower(): value for name, value in options.items()} | STRICT, wanted)
    if source.table:
        return Columns(spark.read.options(**options | STRICT).table(source.table))
    if source.sql:
        return Columns(spark.sql(source.sql))
    reader = spark.read.format(source.format or "")
    if (source.format or "").lower() == "jdbc":  # or Spark takes a zoneless time to be in the JVM's zone
        reader = reader.option("preferTimestampNTZ", "true")
    return Columns(reader.options(**options).load())


def open_source(spark: SparkSession, source: Any, wanted: Wanted | list[str], setting: str = "source") -> Columns:
    """The rows of a `Source` or of a table in Python. A list of names, the most telling first, keeps all columns."""
    wanted = wanted if isinstance(wanted, Wanted) else Wanted(wanted)
    if is_spark_frame(source):
        with blamed_on_input(setting):
            spark_files.check_files_behind(source)
        return Columns(source)
    if not isinstance(source, Source):
        return read_memory_table(spark, source, wanted)
    options = options_of(source)
    try:
        with blamed_on_input(setting, source):
            try:
                columns = _open(spark, source, options, wanted)
            except InputError as error:
                raise InputError(*(f"{setting}: {problem}" for problem in error.problems)) from None
            columns.frame.schema  # noqa: B018 (Connect analyses only on demand)
            if not source.path:
                spark_files.check_files_behind(columns.frame)
    except InputError as error:
        is_absent = re.search("PATH_NOT_FOUND|TABLE_OR_VIEW_NOT_FOUND", str(error))
        raise (is_absent and _missing(spark, source, setting)) or error from None
    return columns


def open_rows(
    source: Any, spark: SparkSession | None, s: Labelled, wanted: Wanted | list[str], problems: list[str]
) -> Columns:
    """The table that a run was given, or else that of its settings. Their `problems` join any failure's message."""
    if not (is_frame(source) or s.source):
        raise InputError(*problems or ["source is required: a DataFrame, a path, {table: ...} or {sql: ...}"])
    try:
        session = session_for(source, spark, s.engine, spark_only(s))
        return open_source(session, source if is_frame(source) else s.source, wanted)
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
