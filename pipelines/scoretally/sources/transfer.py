"""Moving small tables between the driver and Spark without starting Python on an executor, and keeping large ones."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec

import pandas as pd
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from scoretally.sources.failures import first_line

log = logging.getLogger(__name__)

# Spark 3.5 imports distutils, which Python dropped in 3.12 and which setuptools brings back.
if not hasattr(DataFrame, "toArrow") and not find_spec("distutils"):
    import_module("setuptools")


def to_pandas(frame: DataFrame) -> pd.DataFrame:
    # toArrow, from Spark 4, is fast whatever the session's configuration.
    return frame.toArrow().to_pandas() if hasattr(type(frame), "toArrow") else frame.toPandas()


def to_spark(spark: SparkSession, table: pd.DataFrame, schema: str) -> DataFrame:
    """createDataFrame would pickle the rows through Python workers unless the session enables Arrow."""
    records = F.lit(json.dumps(table.to_dict("records")))
    return spark.range(0, 1, 1, 1).select(F.inline(F.from_json(records, f"array<struct<{schema}>>")))


@contextmanager
def persisted(frame: DataFrame) -> Iterator[DataFrame]:
    """Keep the rows for the length of the block. Serverless platforms refuse, and compute them again at each use."""
    with ExitStack() as stack:
        try:
            stack.callback(frame.persist().unpersist)
        except PySparkException as error:
            log.debug("The rows are not persisted: %s", first_line(error))
        yield frame
