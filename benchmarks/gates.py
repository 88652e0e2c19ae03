"""How often the gates of conf/nightly.yaml block a healthy model, and how often they catch a broken one or its feed.

python -m benchmarks.gates [models] [feeds]
"""

import logging
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import scoretally
from benchmarks.late_labels import SEPARATION, SHAPES, World, first_day, settles
from scoretally.cli.session import start_spark
from scoretally.gates import judge
from scoretally.metrics.feeds import CHECKS
from scoretally.settings import parse_settings, read_config

GATES = read_config("conf/nightly.yaml")["gates"]
OF_FEEDS = [gate for gate in GATES if gate["metric"] in (*CHECKS, "duplicates")]
OF_MODELS = [gate for gate in GATES if gate not in OF_FEEDS]
RUNS = 100
HEALTHY = ndtr(SEPARATION[0] + ndtri(0.01))  # recall at 1% FPR
LOSS = 0.15  # of that recall


@dataclass(frozen=True)
class Decaying(World):
    """The champion loses `LOSS` of its recall, evenly over the months up to `end`."""

    end: int = 0
    months: int = 1

    def cells(self, month: int, rows_until: date, labels_until: date) -> list[dict[str, np.ndarray]]:
        progress = np.clip(1 - (self.end - month) / self.months, 0, 1)
        weaker = ndtri(HEALTHY) - ndtri(HEALTHY - LOSS * progress)
        return World(self.shape, self.frauds, self.seed, weaker=weaker).cells(month, rows_until, labels_until)


def _is_blocked(world: World, night: date, gates: list[dict[str, object]]) -> bool:
    return not judge(world.night(night, history=17), gates, night).passed.all()


def _model_runs(frauds: int) -> Iterator[dict[str, bool]]:
    settled = [gate for gate in OF_MODELS if not gate.get("early")]
    for run in range(RUNS):
        world, month = (list(SHAPES)[run % 3], frauds, run), 24 + run % 12
        nights = [first_day(month) + timedelta(day) for day in (4, 14, 24)]
        yield {
            "healthy": any(_is_blocked(World(*world), night, OF_MODELS) for night in nights),
            "step drop": _is_blocked(Decaying(*world, end=month), settles(month), settled),
            "slow decay": _is_blocked(Decaying(*world, end=month, months=12), settles(month), settled),
        }


def models() -> None:
    """A healthy month is blocked if any of three of its nights is. A drop is judged on the night that it settles."""
    found = {frauds: 100 * pd.DataFrame(_model_runs(frauds)).mean() for frauds in (500, 2_000)}
    print(f"Percent of {RUNS} runs blocked, by frauds a month:\n{pd.DataFrame(found).to_string()}")


def _feed_run(run: int, is_broken: bool, folder: Path) -> dict[str, bool]:
    """A quarter of 3,000 payments a day. Broken, it has all three faults, and each must fail its own gate."""
    random, today = np.random.default_rng(run), np.datetime64("2026-06-01") + run
    day = today - random.integers(90, size=270_000)
    rows = pd.DataFrame(
        {"id": random.integers(2**62, size=len(day)), "day": day, "s": random.random(len(day)).round(2)}
    )
    frauds = rows[["id", "day"]].sample(450, random_state=run)
    frauds["day"] += pd.to_timedelta(random.lognormal(3.2, 0.7, len(frauds)).astype(int), "D")
    if is_broken:
        twice = rows[rows.day == today - random.integers(3, 90)]
        rows, frauds = pd.concat([rows[rows.day <= today - 3], twice]), frauds[frauds.day <= today - 8]
    for name, table in (("rows", rows), ("frauds", frauds)):
        table.to_parquet(folder / f"{name}.parquet", index=False, coerce_timestamps="us")
    listed, night = {"source": str(folder / "frauds.parquet"), "reported_at": "day"}, today.item()
    result = scoretally.evaluate(folder / "rows.parquet", scores="s", time="day", key="id", frauds=listed, as_of=night)
    blocked = dict(zip((gate["metric"] for gate in OF_FEEDS), ~result.check(OF_FEEDS, night).passed, strict=True))
    if not is_broken:
        return {"healthy": any(blocked.values())}
    faults = {
        "stopped table": "staleness_days",
        "stopped fraud feed": "label_staleness_days",
        "double load": "duplicates",
    }
    return {fault: blocked[metric] for fault, metric in faults.items()}


def feeds(runs: int = 60) -> None:
    start_spark(parse_settings({"scores": "s", "label": "y"}))  # on Sail where that is installed
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        found = [_feed_run(run, is_broken, Path(folder)) for is_broken in (False, True) for run in range(runs)]
    print(f"Percent of {runs} runs blocked:\n{(100 * pd.DataFrame(found).astype(float).mean()).to_string()}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["models", "feeds"]:
        {"models": models, "feeds": feeds}[name]()
