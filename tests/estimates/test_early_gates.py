from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest

from benchmarks.late_labels import THRESHOLD, World, first_day
from scoretally.result import Result
from scoretally.tally.schema import ENTITY_GROUPS, POSITIVE

MONTH = 20  # September 1976
HEALTHY = World("statements", 8_000, seed=3, models=2)
ATTACKED = replace(HEALTHY, attack=MONTH)
DROP = {"metric": "recall", "max_drop": 0.02}


def verdict(world, day, history=12, **gate):
    night = Result.of(world.night(first_day(MONTH) + timedelta(day - 1), history))
    return night.check([gate | {"early": True}]).iloc[0]


@pytest.mark.parametrize(
    "gate",
    [
        DROP,
        DROP | {"against": "reference"},
        {"metric": "recall", "min": 0.47},
        {"metric": "recall", "parameter": 0.4, "max_drop": 0.02},
        {"metric": "positives", "max": 7500},
        {"metric": "positives", "max_rise": 0.1},
        {"metric": "fraud_bps", "max_drop": 5},
    ],
    ids=str,
)
def test_an_attack_fails_in_its_own_month_and_a_healthy_model_passes(gate):
    attacked, healthy = (verdict(replace(world, models=1), 28, **gate) for world in (ATTACKED, HEALTHY))

    assert (attacked.verdict, attacked.period, attacked.passed) == ("fail", "1976-09", False), attacked.reason
    assert attacked.reason.startswith("1976-09 so far is estimated at")
    assert ("in 1975-10" if "against" in gate else "in 1976-03, 1976-04 and 1976-05") in attacked.reason
    assert healthy.verdict == "pass", healthy.reason


def test_a_new_month_does_not_hide_the_attacked_one():
    found = verdict(ATTACKED, 32, **DROP)

    assert (found.verdict, found.period) == ("fail", "1976-09")


def test_a_total_is_judged_by_the_days_so_far():
    assert verdict(HEALTHY, 15, metric="positives", min=5000).verdict == "pass"
    assert "over as many days" in verdict(HEALTHY, 15, metric="positives", max_drop=0.3).reason


def test_a_young_store_neither_blocks_nor_claims_to_know():
    found = verdict(ATTACKED, 28, history=3, **DROP)

    assert (found.verdict, found.passed) == ("inconclusive", True)
    assert "no period is mature yet" in found.reason
    assert not verdict(ATTACKED, 28, history=3, **DROP, on_inconclusive="fail").passed


def test_a_period_with_few_reports_is_passed_over():
    found = verdict(HEALTHY, 1, **DROP)

    assert (found.verdict, found.period) == ("pass", "1976-08")


def test_beats_fails_the_model_that_is_behind():
    assert verdict(HEALTHY, 20, metric="roc_auc", beats="challenger").verdict == "fail"
    assert verdict(HEALTHY, 20, metric="roc_auc", model="challenger", beats="champion").verdict == "pass"


def with_more_missed(night, on_one_card):
    """Twice the missed fraud in the current month: on one card, or on as many as the rest is."""
    cells = night.tally.cells
    more = cells[(cells.period == "1976-09") & (cells.outcome == POSITIVE) & (cells.high < THRESHOLD)]
    more = more.assign(group=more.group * 0 if on_one_card else (more.group + 1) % ENTITY_GROUPS)
    return Result(night.settings, replace(night.tally, cells=pd.concat([cells, more], ignore_index=True)), night.as_of)


def test_one_busy_card_is_no_attack():
    night = replace(HEALTHY, models=1).night(first_day(MONTH) + timedelta(27))
    one, many = (with_more_missed(night, each).check([DROP | {"early": True}]).iloc[0] for each in (True, False))

    assert (one.verdict, many.verdict) == ("pass", "fail")
    assert many.value < 0.4
    assert f"estimated at {many.value:.1%}" in one.reason
