"""How near the estimates come to figures that are known, and what early gates make of them.

python -m benchmarks.estimates [coverage] [differences] [speed] [attack] [alarms] [ceiling] [held_out] [cost]

Together they take about half an hour on two cores.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from benchmarks.late_labels import HELD_OUT, SHAPES, USES, World, first_day, settles
from scoretally.gates import judge
from scoretally.gates.early import FALSE_ALARMS_A_YEAR, FEWEST_REPORTS
from scoretally.metrics.evaluation import Evaluation
from scoretally.periods import ALL

SIZES = (500, 2_000, 20_000)
AGES = (14, 30, 60)
METRICS = ["positives", "recall", "precision", "roc_auc", "average_precision", "missed_amount"]
FIRST = 11  # the first month with a year behind it


def looks(world: World, months: range, ages: tuple[int, ...] = AGES) -> Iterator[dict[str, object]]:
    """Each month's estimates at each age, beside the labels so far and the figure that its rows settled at.

    With two models, these are the challenger's less the champion's. Day 60 is seen from the next month's day 30.
    """
    for month in months:
        for day in sorted({min(age, 30) for age in ages}):
            today = first_day(month) + timedelta(day - 1)
            seen = {day: month} | ({60: month - 1} if day == 30 and 60 in ages else {})
            labels = [str(first_day(each))[:7] for each in seen.values()]
            rows = world.night(today).ask(periods=labels, metrics=METRICS).estimates
            rows = rows[rows.baseline.notna() == (world.models > 1)]
            for (age, each), label in zip(seen.items(), labels, strict=True):
                so_far, final = (world.figures(each, today, until, METRICS) for until in (today, settles(each)))
                so_far, final = (values[1] - values[0] if world.models > 1 else values[0] for values in (so_far, final))
                for row in rows[rows.period == label].itertuples():
                    index = METRICS.index(row.metric)
                    yield {
                        "shape": world.shape,
                        "frauds": world.frauds,
                        "age": age,
                        "metric": row.metric,
                        "final": final[index],
                        "error": row.value - final[index],
                        "error_so_far": so_far[index] - final[index],
                        "reach": (row.ci_high - row.ci_low) / 2,
                        "covers": np.nan
                        if np.isnan(row.value)
                        else 100.0 * (row.ci_low <= final[index] <= row.ci_high),
                    }


def worlds(frauds: int, models: int = 1, uses: str = "geometric", first_seed: int = 0) -> list[World]:
    return [World(shape, frauds, seed, models, uses=uses) for seed, shape in enumerate(SHAPES, first_seed)]


def _in_each(study: Callable[[World], list[dict[str, object]]], among: Iterable[World]) -> pd.DataFrame:
    with ProcessPoolExecutor() as pool:
        return pd.DataFrame(row for rows in pool.map(study, among) for row in rows)


def _show(title: str, table: pd.DataFrame | pd.Series, places: int = 1) -> None:
    print(f"\n{title}\n{table.round(places).to_string()}", flush=True)


def _months(world: World) -> list[dict[str, object]]:
    return list(looks(world, range(FIRST, FIRST + (60 if world.models > 1 or world.frauds > 2_000 else 120))))


def coverage() -> None:
    found = _in_each(_months, (world for size in SIZES for world in worlds(size)))
    _show("Intervals that cover, %", found.pivot_table("covers", ["frauds", "age"], "metric")[METRICS])
    _show("The same by shape", found.pivot_table("covers", "shape", ["frauds", "age"]))
    _show("Months with an estimate", found[found.metric == "recall"].pivot_table("covers", "frauds", "age", "count"))
    day30 = found[(found.age == 30) & found.metric.isin(["recall", "average_precision"])]
    errors = day30.set_index(["metric", "frauds", "shape"])[["error", "error_so_far"]].abs()
    _show("Mean absolute error on day 30", errors.groupby(level=[0, 1]).mean(), 3)
    by_shape = errors.groupby(level=[0, 1, 2]).mean()
    _show("Over that of the labels so far", (by_shape.error / by_shape.error_so_far).unstack(), 2)


def differences() -> None:
    found = _in_each(_months, worlds(2_000, 2))
    _show("Challenger minus champion: intervals that cover, %", found.pivot_table("covers", "age", "metric"))


def speed() -> None:
    found = pd.DataFrame(
        look | {"delays": factor}
        for factor in (0.75, 1.33)
        for world in worlds(2_000)
        for month in range(FIRST, FIRST + 15)
        for look in looks(replace(world, speed=(month, factor)), range(month, month + 1), (30,))
    )
    found["error"] /= np.where(found.metric.isin(["positives", "missed_amount"]), found.final, 1)
    _show("A sudden change in speed, day 30", found.pivot_table(["error", "covers"], "metric", "delays"), 3)


GATES = [{"metric": "recall", "max_drop": drop, "early": True} for drop in (0.02, 0.05)]


def _mature(night: Evaluation, baselines: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The table `metrics`, derived again only when another month has matured."""
    if (key := " ".join(night.timeline.mature_periods("champion"))) not in baselines:
        baselines[key] = night.ask(metrics=["recall", "positives"]).metrics
    return baselines[key]


def _fails(night: Evaluation, estimates: pd.DataFrame, baselines: dict[str, pd.DataFrame]) -> list[bool]:
    """Each gate's verdict. As in a store, the gates share the night's tables."""
    tables = {"metrics": _mature(night, baselines), "estimates": estimates}
    stored = Evaluation(night.settings, night.tally, night.as_of, stored=lambda name, _: tables[name])
    return list(judge(stored, GATES, night.as_of).verdict == "fail")


def _night(world: World, today: date) -> tuple[Evaluation, pd.DataFrame]:
    night = world.night(today, amount=None)
    return night, night.ask(metrics="recall").estimates


def _attacks(world: World) -> list[dict[str, object]]:
    found = []
    for month in range(FIRST, FIRST + (100 if world.uses == "geometric" else 30)):
        has_failed, baselines = False, dict[str, pd.DataFrame]()
        for day in (10, 12, 14, 21, 26, 28, 30):
            today = first_day(month) + timedelta(day - 1)
            has_failed = has_failed or _fails(*_night(replace(world, attack=month), today), baselines)[0]
            found.append(vars(world) | {"day": day, "failed": 100.0 * has_failed})
    return found


def attack() -> None:
    table = _in_each(_attacks, (world for uses in USES for size in SIZES[1:] for world in worlds(size, uses=uses)))
    _show("Attacks that have failed the gate, %", table.pivot_table("failed", ["uses", "frauds"], "day"))
    _show("The same by shape", table.pivot_table("failed", ["uses", "frauds", "shape"], "day"))


def _healthy_years(world: World) -> list[dict[str, object]]:
    """A year counts if any night fails. That takes 3 standard errors, so after a night under 1.5, two are skipped."""
    failed, day, baselines = np.zeros((10, len(GATES)), dtype=bool), 0, dict[str, pd.DataFrame]()
    while day < 365 * len(failed):
        night, rows = _night(world, first_day(FIRST) + timedelta(day))
        known = _mature(night, baselines)
        usual = known.value[known.mature & (known.metric == "recall") & (known.period != ALL)].tail(3).mean()
        lowness = ((usual - rows.value) / rows.std_error)[rows.reported >= FEWEST_REPORTS / 2].max()
        if lowness > 2.5 and not failed[day // 365].all():
            failed[day // 365] |= _fails(night, rows, baselines)
        day += 1 if lowness > 1.5 else 3
    return [vars(world) | gate | {"failed": has} for year in failed for gate, has in zip(GATES, year, strict=True)]


def alarms() -> None:
    """The seeds are not those on which the gate's strictness was set."""
    decades = {(2_000, "geometric"): 5, (500, "geometric"): 1, (2_000, "once"): 1, (2_000, "power_law"): 1}
    among = (worlds(size, 1, uses, 1000 + 10 * at) for (size, uses), count in decades.items() for at in range(count))
    table = _in_each(_healthy_years, (world for some in among for world in some))
    for names in (["uses", "frauds"], ["uses", "frauds", "shape"]):
        _show("Healthy years with an alarm, and all", table.pivot_table("failed", names, "max_drop", ["sum", "count"]))


def _reports(world: World, months: int, is_attacked: bool = False) -> np.ndarray:
    """By month, flagged or missed, and day."""
    seeded = (replace(world, seed=world.seed + 10 * (run // 1200)) for run in range(months))
    runs = ((run % 1200, own) for run, own in enumerate(seeded))
    return np.array([replace(own, attack=month if is_attacked else None).reported(month) for month, own in runs])


def _best_test(world: World) -> list[dict[str, object]]:
    """It knows the true delays, recall and variance. Its bar is set on 6,000 healthy months to allow the alarms."""
    day, healthy, attacked = 30 if world.frauds == 2_000 else 14, _reports(world, 6000), _reports(world, 1200, True)
    usual = healthy[:, 0].sum(axis=0) / np.maximum(healthy.sum(axis=(0, 1)), 1)
    null, seen = (
        (usual * n.sum(axis=1) - n[:, 0]) / np.sqrt(np.maximum(n.sum(axis=1), 1)) for n in (healthy, attacked)
    )
    spread, found = np.maximum(null.std(axis=0), 1e-9), []
    looking = {
        "every night, from 100 to 1,500 reports": lambda n: (n.sum(axis=1) >= 100) & (n.sum(axis=1) <= 1500),
        "on that day alone": lambda n: np.arange(n.shape[-1]) == day - 1,
    }
    for when, looks_on in looking.items():
        bar = np.quantile((null / spread * looks_on(healthy)).max(axis=1), (1 - FALSE_ALARMS_A_YEAR) ** (1 / 12))
        caught = (seen / spread * looks_on(attacked))[:, :day].max(axis=1) > bar
        found.append(vars(world) | {"looking": when, "caught": 100 * caught.mean()})
    return found


def ceiling() -> None:
    """What the reports allow any test of recall, and any estimate that does not assume the model to be healthy."""
    table = _in_each(_best_test, (world for size in SIZES[1:] for world in worlds(size)))
    _show("Attacks caught in time, %", table.pivot_table("caught", ["looking", "frauds"], "shape", margins=True))
    for world in worlds(500):
        so_far, final = np.moveaxis(_reports(world, 1200)[..., [29, -1]], -1, 0)
        recalls = [n[:, 0] / n.sum(axis=1) for n in (so_far * final.sum(axis=0) / so_far.sum(axis=0), so_far, final)]
        corrected, plain = (np.abs(recall - recalls[-1]).mean() for recall in recalls[:2])
        print(f"{world.shape}, 500 frauds: recall on day 30 is off by {corrected:.3f}, against {plain:.3f} so far")


def held_out() -> None:
    [shape] = HELD_OUT
    found = _in_each(_months, (World(shape, size, seed) for size in SIZES for seed in (0, 1)))
    _show("Intervals that cover, %", found.pivot_table("covers", ["frauds", "age"], "metric")[METRICS])
    day30 = found[found.age == 30].set_index(["metric", "frauds"])[["error", "error_so_far"]].abs()
    _show("Mean absolute error on day 30", day30.groupby(level=[0, 1]).mean().loc[["recall", "average_precision"]], 3)
    attacks = _in_each(_attacks, (World(shape, size) for size in SIZES[1:]))
    _show("Attacks that have failed the gate, %", attacks.pivot_table("failed", "frauds", "day"))
    years = _in_each(_healthy_years, (World(shape, 2_000, seed) for seed in range(4)))
    _show("Healthy years with an alarm, and all", years.groupby("max_drop").failed.agg(["sum", "count"]))


def cost() -> None:
    """Two models and a year of 20,000 frauds a month, as in the nightly benchmark's table."""
    night = worlds(20_000, 2)[0].night(first_day(FIRST + 1) - timedelta(1))
    for name in ("metrics", "estimates", "development", "backtest"):
        start = time.process_time()
        print(f"{name}: {len(night.table(name))} rows in {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    every = (coverage, differences, speed, attack, alarms, ceiling, held_out, cost)
    studies = {study.__name__: study for study in every}
    for name in sys.argv[1:] or studies:
        studies[name]()
