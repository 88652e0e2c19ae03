"""Estimates from report delays, in a world whose settled figures are known."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks.late_labels import World, first_day, settles
from scoretally.metrics.estimates import latest_estimates
from scoretally.metrics.estimates.delays import DelayCurve
from scoretally.metrics.estimates.reports import Reports
from scoretally.metrics.evaluation import Evaluation
from scoretally.periods import EPOCH
from scoretally.tally.schema import REPORT, Tally

MONTH = 20  # September 1976, which has 30 days
DAY_30 = first_day(MONTH) + timedelta(29)
WORLD = World("lognormal", 5_000, seed=7, models=2)
NAMES = ["positives", "recall", "precision", "roc_auc", "average_precision", "missed_amount"]


@pytest.fixture(scope="module")
def night():
    return WORLD.night(DAY_30)


def test_the_curve_is_the_true_one_though_recent_days_are_cut_off_and_busier():
    chances = np.array([0.1, 0.2, 0.4, 0.2, 0.1])
    day, delay = (grid.ravel() for grid in np.meshgrid(np.arange(12), np.arange(5)))
    day, delay = day[day + delay <= 11], delay[day + delay <= 11]
    rows, same = 1e6 * 2.0**day * chances[delay], np.ones(len(day))
    reports = Reports(day, delay, same > 0, 11 * same.astype(int), same, same, rows, rows, rows, rows, rows)

    assert DelayCurve(reports, np.array([]), 4).shares[0] == pytest.approx(np.cumsum(chances), rel=1e-6)
    assert rows[delay == 0].sum() / rows.sum() > 0.3  # what pooling them would have said of 0.1


def test_estimates_lie_near_the_settled_figures_and_the_labels_so_far_do_not(night):
    rows = latest_estimates(night.estimates, "champion").set_index("metric").loc[NAMES]
    so_far, final = (WORLD.figures(MONTH, DAY_30, until, NAMES)[0] for until in (DAY_30, settles(MONTH)))

    assert (set(rows.period), set(rows.method)) == ({"1976-09"}, {"reports"})
    assert (np.abs(rows.value - final) < 1.5 * (rows.ci_high - rows.ci_low) / 2).all()
    assert (np.abs(rows.value - final) < np.abs(so_far - final) / 5)[["recall", "average_precision"]].all()
    assert rows.reported.iloc[0] == so_far[0]
    assert rows.reported_share.iloc[0] == pytest.approx(so_far[0] / final[0], rel=0.1)


def test_a_difference_is_that_of_the_two_estimates_and_surer_than_two_apart(night):
    rows = night.estimates.query("period == '1976-09' and metric == 'average_precision'")
    champion, challenger, lead = rows.itertuples()

    assert (champion.baseline, challenger.baseline, lead.baseline) == (None, None, "champion")
    assert lead.value == pytest.approx(challenger.value - champion.value)
    assert lead.ci_high - lead.ci_low < np.hypot(*(row.ci_high - row.ci_low for row in (champion, challenger)))


def test_only_immature_periods_have_estimates_and_older_ones_are_surer(night):
    rows = night.estimates.query("model == 'champion' and metric == 'recall'")

    assert list(rows.period) == ["1976-06", "1976-07", "1976-08", "1976-09"]
    assert (rows.ci_high - rows.ci_low).is_monotonic_increasing
    assert rows.reported_share.is_monotonic_decreasing


def test_a_narrow_question_still_learns_from_the_whole_history(night):
    asked = night.ask(since="1976-09", models="challenger", metrics="recall").estimates
    whole = night.estimates.query("period == '1976-09' and model == 'challenger' and metric == 'recall'")

    pd.testing.assert_frame_equal(asked, whole.reset_index(drop=True))


@pytest.mark.parametrize(
    ("day", "history", "reason"),
    [(29, 3, "too little history: no period is mature yet"), (1, 12, "too few reports so far")],
)
def test_thin_evidence_gives_a_null_and_its_reason(day, history, reason):
    rows = WORLD.night(first_day(MONTH) + timedelta(day), history).ask(periods="1976-09", metrics="recall").estimates

    assert len(rows) == 3
    assert rows[["value", "ci_low", "ci_high", "reported_share"]].isna().all(axis=None)
    assert rows.note.str.startswith(reason).all()


def test_a_feed_that_stops_is_not_taken_for_less_fraud():
    world = replace(WORLD, models=1)
    whole, stopped = world.night(DAY_30), DAY_30 - timedelta(10)
    cells = whole.tally.cells
    recent = range(MONTH - 3, MONTH + 1)
    pieces = [
        p for month in recent for p in world.cells(month, min(DAY_30, first_day(month + 1) - timedelta(1)), stopped)
    ]
    frames = [cells[cells.period.astype(str) < "1976-06"], world.stacked(pieces, recent)]
    cells = pd.concat(frames).astype({"period": "category"})
    cells = cells[(cells.kind != REPORT) | (cells.day + cells.delay <= (stopped - EPOCH).days)]
    stalled = Evaluation(whole.settings, Tally(whole.tally.parts, cells), DAY_30)

    before, after = (each.ask(periods="1976-09", metrics="positives").estimates.iloc[0] for each in (whole, stalled))
    assert after.reported < before.reported / 2
    assert after.ci_low < before.value < after.ci_high


def test_development_shows_that_caught_fraud_is_reported_sooner(night):
    rows = night.development.query("model == 'champion' and days == 21")
    caught, missed = (np.average(r.reported_share, weights=r.positives) for _, r in rows.groupby(rows.score_low < 0.5))

    assert caught > missed + 0.1
    assert (rows.score_low.to_numpy()[:-1] > rows.score_high.to_numpy()[1:]).all()
    assert night.development.groupby(["model", "score_low"]).reported_share.is_monotonic_increasing.all()


def test_the_backtest_says_what_was_said_on_the_night_and_what_came_of_it():
    world = replace(WORLD, models=1)
    later = world.night(settles(MONTH), history=12).ask(periods="1976-09", metrics=["recall", "positives"])
    first = MONTH + 4 - 11  # of the later night's history
    then = world.night(DAY_30, history=MONTH + 1 - first).ask(periods="1976-09", metrics=["recall", "positives"])
    rows = later.backtest.query("age_days == 30")

    assert sorted(set(later.backtest.age_days)) == [7, 14, 30, 60]
    assert list(rows.estimate) == pytest.approx(list(then.estimates.value), rel=0.002)
    assert list(rows.ci_high) == pytest.approx(list(then.estimates.ci_high), rel=0.02)
    assert list(rows.final) == pytest.approx(list(later.metrics.value))


def test_reports_that_all_come_years_late_give_a_warning():
    """As when `reported_at` is the day on which an old table was loaded."""
    night = replace(WORLD, models=1).night(DAY_30)
    cells, today = night.tally.cells, DAY_30 + timedelta(2000)
    cells = cells.assign(delay=cells.delay.mask(cells.kind == REPORT, (today - EPOCH).days - cells.day))
    loaded = Evaluation(night.settings, Tally([replace(p, as_of=today) for p in night.tally.parts], cells), today)

    assert any(
        "100% of a period's positives are reported after it counts as mature" in each for each in loaded.warnings
    )
    assert loaded.development.query("days < 730").reported_share.max() < 0.01
