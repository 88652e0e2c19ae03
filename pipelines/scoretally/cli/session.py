"""The Spark session of a command."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from scoretally.errors import InputError
from scoretally.settings import Settings
from scoretally.settings.groups import Labelled

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


_BRIEF_BYTES = 30_000_000


def _local_settings(s: Labelled | None) -> dict[str, str]:
    """Tuning for one machine. Under spark-submit or Spark Connect, the cluster's own settings stand."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**30
    # In a brief job, the optimising compiler takes more time than its code saves.
    files = [source.path or "" for source in s.sources] if isinstance(s, Settings) else []
    is_brief = len(files) == 1 and os.path.isfile(files[0]) and os.path.getsize(files[0]) < _BRIEF_BYTES
    return {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", f"{min(max(memory // 4, 1), 8)}g"),
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC" + (" -XX:TieredStopAtLevel=1" if is_brief else ""),
        "spark.sql.shuffle.partitions": str(os.cpu_count() or 2),
        "spark.ui.enabled": "false",
    }


@contextmanager
def _jvm_silenced() -> Iterator[None]:
    """A JVM that starts in here keeps a scratch file as its stderr, which is shown only if it fails to."""
    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile() as scratch:
        os.dup2(scratch.fileno(), 2)
        try:
            yield
        except BaseException:
            scratch.seek(0)
            os.write(saved, scratch.read())
            raise
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def start_spark(s: Labelled | None = None, verbose: bool = False) -> "SparkSession":
    """For a run with these settings. The session is Sail's where they allow it."""
    try:
        from pyspark.sql import SparkSession
    except ModuleNotFoundError:
        raise InputError(
            "this command needs an engine: install scoretally[local] or [spark], or use spark-submit"
        ) from None
    from scoretally.sources.engines import chooses_sail, sail_session, spark_only

    if chooses_sail(s.engine if isinstance(s, Settings) else "spark", spark_only(s) if s else "this command"):
        return sail_session()
    builder = SparkSession.builder
    if "SPARK_REMOTE" in os.environ or SparkSession.getActiveSession():
        return builder.getOrCreate()
    if not verbose:
        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):  # they repeat errors, SQL and all
            _python_logger(name).disabled = True
    usual = {
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.ui.showConsoleProgress": "false",
        "spark.python.sql.dataFrameDebugging.enabled": "false",  # it records a stack for every Column
    }
    publishes = isinstance(s, Settings) and s.publish
    if publishes or (s and any(source.table or source.sql for source in s.sources)):
        usual["spark.sql.catalogImplementation"] = "hive"
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        submitted = _submitted_settings()
        unset = {name: value for name, value in usual.items() if name not in submitted}
        return builder.config(map={**unset}).getOrCreate()
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later, and there is no `java` on PATH and no JAVA_HOME")
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    builder = builder.appName("scoretally").config(map={**usual, **_local_settings(s)})
    if verbose:
        return builder.getOrCreate()
    with _jvm_silenced():
        return builder.config("spark.log.level", "OFF").getOrCreate()


def _submitted_settings() -> dict[str, str]:
    """What spark-submit was given, by flags or by the cluster's defaults."""
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()  # joins spark-submit's JVM, without which a SparkConf is empty
    return dict(SparkConf().getAll())


def _python_logger(name: str) -> logging.Logger:
    try:
        from pyspark.logger import PySparkLogger
    except ModuleNotFoundError:  # Spark 3.5
        return logging.getLogger(name)
    return PySparkLogger.getLogger(name)
