"""Every feature on a small and a large table that the scan was not tuned on."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import scoretally
from benchmarks import data
from benchmarks.timing import HEADLINE, NIGHTLY, seconds
from benchmarks.warm import spark
from scoretally.demo import SETTINGS

Case = tuple[str, Callable[[], Any]]


def _saved(frame: DataFrame, rows: int, name: str, kind: str = "parquet") -> str:
    """The path of a variation of the table, written once."""
    path = data.FOLDER / f"shuffled-{rows}-{name}"
    frame.write.mode("ignore").option("header", "true").format(kind).save(str(path))
    return str(path)


def _evaluation(source: Any, **settings: Any) -> Callable[[], Any]:
    return lambda: scoretally.evaluate(source, spark=spark(), **HEADLINE | settings).metrics


def _other_columns() -> dict[str, Column]:
    chance = F.col("champion")
    logit = F.log(chance / (1 - chance))
    return {
        "logit": logit,
        "overconfident": 1 / (1 + F.exp(-5 * (logit + 4))),
        "squashed": 0.5 + chance / 1000,
        "single": chance.cast("float"),
        "votes": F.round(F.sqrt(chance) * 200) / 200,
        "points": F.round(600 + 20 * logit).cast("int"),
        "vector": array_to_vector(F.array(1 - chance, chance)),
        "weight": F.when(F.col("is_fraud"), 1.0).otherwise(10.0),
        "verdict": F.when(F.col("is_fraud"), "fraud").otherwise("genuine"),
        "day": F.date_format("paid_at", "yyyy-MM-dd"),
        "moment": F.date_format("paid_at", "yyyy-MM-dd HH:mm:ss"),
    }


def _evaluations(rows: int, store: str) -> Iterator[Case]:
    frame = spark().read.parquet(str(data.shuffled(rows)))
    varied = partial(_evaluation, _saved(frame.withColumns(_other_columns()), rows, "varied"))
    frauds = {"source": _saved(frame.filter("is_fraud").select("payment_id"), rows, "frauds")}
    yield "one model by month", varied()
    yield "log-odds", varied(scores="logit", score_type="log_odds")
    yield "overconfident scores", varied(scores="overconfident")
    yield "scores squashed into a band", varied(scores="squashed")
    yield "FLOAT scores", varied(scores="single")
    yield "a forest's votes", varied(scores="votes")
    yield "scorecard points", varied(scores="points")
    yield "ML vectors", varied(scores="vector")
    yield "text labels", varied(label="verdict", positive="fraud")
    yield "text dates", varied(time="day")
    yield "text timestamps", varied(time="moment")
    yield "timezone", varied(timezone="America/New_York")
    yield "period: day", varied(period="day")
    yield "weight", varied(weight="weight")
    yield "20 thresholds", varied(thresholds=[step / 21 for step in range(1, 21)])
    yield "tolerance: 0", varied(tolerance=0)
    yield "frauds", varied(label=None, frauds=frauds, key="payment_id")
    yield "entity", varied(entity="card_id")
    yield "entity and top_k", varied(entity="card_id", top_k=100)
    yield "two models", varied(scores=["champion", "challenger"])
    yield "the nightly job", varied(**NIGHTLY, store=store, rebuild=True)
    yield "the demo's settings", varied(**SETTINGS)
    three = frame.select("paid_at", "is_fraud", "champion")
    for kind in ("orc", "csv", "json"):
        yield kind.upper(), _evaluation(_saved(three, rows, kind, kind))
    yield "pandas", _evaluation(three.toPandas())


def _selections(rows: int) -> Iterator[Case]:
    scores = ["champion", "challenger"]
    labelled = {"source": str(data.shuffled(rows)), "spark": spark(), "label": "is_fraud"}
    given = labelled | {"entity": "card_id", "features": scores}
    model = {"estimator": "LogisticRegression", "params": {"maxIter": 5}}
    yield "bias_variance, 2 refits", partial(scoretally.bias_variance, **labelled, scores=scores)
    yield (
        "cross_validate, given scores",
        partial(scoretally.cross_validate, **labelled, scores=scores, key="payment_id"),
    )
    yield "cross_validate, 5 fits", partial(scoretally.cross_validate, {"model": model}, **given)
    sweep = {"parameter": "regParam", "values": [0, 0.1], "refits": 3}
    yield "bias_variance_study, 6 fits", partial(scoretally.bias_variance_study, model, **given, **sweep)
    yield "learning_curve, 5 fits", partial(scoretally.learning_curve, {"model": model}, **given, repeats=1)


def features() -> None:
    """Seconds through Python in a warm session, for 12,000 and 4.8 million rows. ONLY=A|B picks by name."""
    logging.getLogger("scoretally").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as store:
        small, large = ([*_evaluations(rows, store), *_selections(rows)] for rows in data.SIZES)
        seconds(large[0][1], warm_ups=3)
        for (name, few), (_, many) in zip(small, large, strict=True):
            if any(text in name for text in os.environ.get("ONLY", "").split("|")):
                print(f"  {name:<40}{seconds(few, warm_ups=1):9.2f}{seconds(many):9.2f}", flush=True)
