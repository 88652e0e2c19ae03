"""Which session a run uses: the caller's, Sail's or a local Spark."""

import os
import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from scoretally.errors import InputError
from scoretally.settings import Settings
from scoretally.settings.groups import Engine, Labelled
from scoretally.sources.failures import sql_of
from scoretally.tuning import QUOTED, is_sail, tune_for

URI = re.compile(r"(?!file:)[a-zA-Z][\w+.-]+:/")  # of anything but the driver's files
# Functions that a test holds to Spark's answers. Some others differ with no error.
SAME_ON_SAIL = "abs coalesce dayofweek hour length lower month substring trim upper year".split()  # noqa: SIM905
_KEYWORDS = ("and", "or", "not", "in", "when", "then", "else", "between")

# Under `python -c`, Spark Connect's client takes itself to be in a doctest, and exits unless it finds a Spark home.
if not find_spec("py4j"):
    from unittest.mock import patch  # slow to import

    with patch.dict(os.environ, SPARK_HOME=os.path.dirname(pyspark.__file__)):
        import_module("pyspark.sql.connect")


def needs_spark(task: str) -> InputError:
    remedy = "set `engine: spark`" if find_spec("py4j") else "install scoretally[spark] in place of scoretally[local]"
    return InputError(f"{task} needs Spark, not Sail: {remedy}")


def spark_only(s: Labelled) -> str | None:
    """What a run asks for that only Spark can do, as far as the settings show."""
    if not isinstance(s, Settings):
        return "model selection"
    for source in s.sources:
        if not source.path:
            return "reading a table, a query or a database"
        if URI.match(source.path):
            return "reading a cluster's storage"
        if (source.format or "").lower() == "json" or re.search(r"(?i)\.(nd)?jsonl?(\.\w+)?$", source.path):
            return "reading JSON"
    called = re.findall(r"(\w+)\s*\(", re.sub(QUOTED, " ", " ".join(sql_of(s))).lower())
    if s.engine == "auto" and (untried := sorted(set(called) - {*SAME_ON_SAIL, *_KEYWORDS})):
        return f"unless `engine: sail` accepts Sail's own version of it, the SQL function {untried[0]}"
    return "publishing" if s.publish else None


@cache
def sail_session() -> SparkSession:
    """A Spark Connect server inside this process, with no Java. It listens on the loopback address alone."""
    os.environ.setdefault("RUST_LOG", "off")
    os.environ.setdefault("SAIL_EXECUTION__BATCH_SIZE", "32768")  # 6% faster than its default
    from pysail.spark import SparkConnectServer

    server = SparkConnectServer("127.0.0.1")
    server.start()
    builder = SparkSession.builder.remote("sc://{}:{}".format(*server.listening_address))
    session = builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    vars(session).update(is_sail=True, server=server)
    return session


def _has_sail() -> bool:
    """Sail speaks only the versions of Spark Connect that it knows, and is tested with this one."""
    return bool(find_spec("pysail")) and pyspark.__version__.startswith("4.2.")


def chooses_sail(engine: Engine, task: str | None) -> bool:
    """For a run that was given no session. `task` is what it asks for that Sail cannot do."""
    if engine == "sail":
        if not _has_sail():
            raise InputError("engine: sail is not installed; install scoretally[local], or leave engine unset")
        if task:
            raise needs_spark(task)
        return True
    if {"SPARK_REMOTE", "PYSPARK_GATEWAY_PORT"} & os.environ.keys():
        return False
    active = SparkSession.getActiveSession()
    if engine == "auto" and not task and _has_sail() and (active is None or is_sail(active)):
        return True
    if is_sail(active) if active else not find_spec("py4j"):  # only Spark Connect's client is here
        raise needs_spark(task or "engine: spark")
    return False


def is_spark_frame(source: object) -> bool:
    return hasattr(type(source), "sparkSession")


def session_for(source: Any, spark: SparkSession | None, engine: Engine, task: str | None) -> SparkSession:
    """A Spark DataFrame's own session, or the given one, or else that of the engine."""
    session = source.sparkSession if is_spark_frame(source) else spark
    if session is None:
        session = sail_session() if chooses_sail(engine, task) else SparkSession.builder.getOrCreate()
    elif is_sail(session) and task:
        raise needs_spark(task)
    tune_for(session)
    return session


def is_read_by_sail(kind: pa.DataType) -> bool:
    """Whether a Parquet column of this type can go to Sail as it is. Others are copied first."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    plain = (pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.large_string(), pa.date32(), pa.timestamp("ns"))
    return kind in (*plain, pa.timestamp("us"), pa.timestamp("us", "UTC")) or pa.types.is_signed_integer(kind)


def read_on_sail(spark: SparkSession, files: list[str], schema: StructType, rows: int) -> DataFrame:
    """Local Parquet files. Sail takes a file that it cannot find for an empty one, so the rows are counted."""
    frame = spark.read.schema(schema).parquet(*(f"file://{quote(file)}" for file in files))
    if (found := frame.count()) != rows:
        raise RuntimeError(f"Sail found {found:,} rows in files that hold {rows:,}; did they change meanwhile?")
    return frame
