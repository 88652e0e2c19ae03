"""Verdicts follow the evidence: a broken model fails, and a healthy one is not blocked by noise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from scoretally import InputError
from scoretally.gates.change import History
from scoretally.metrics.wording import Measure
from scoretally.result import Result
from tests.gates.cases import evaluated, month, months, verdict
from tests.oracles import figure


@pytest.mark.parametrize("metric", ["value_recall", "ks", "savings", "recall", "roc_auc"])
@pytest.mark.parametrize("positives", [8, 300])
def test_a_collapse_fails_however_few_the_positives(metric, positives):
    good, bad = (month(number, rows=3000, prevalence=positives / 3000, amount=50.0) for number in (1, 2))
    result = evaluated(good.assign(s=good.y * 0.8 + 0.1), bad.assign(s=0.1), amount="amount", review_cost=1)
    if (metric, positives) != ("savings", 8):
        assert verdict(result, metric=metric, max_drop=0.05, on_inconclusive="pass").verdict == "fail"
    assert verdict(result, metric=metric, min=0.9, on_inconclusive="pass").verdict == "fail"


@pytest.mark.parametrize("knows_broken_periods", [True, False])
def test_a_month_at_chance_is_no_baseline(knows_broken_periods):
    result = evaluated(months(0.94, 0.5, 0.87, rows=10_000))
    if not knows_broken_periods:  # as in a store of format 1
        parts = [replace(part, plausible_auc=None) for part in result.tally.parts]
        result = Result(result.settings, replace(result.tally, parts=parts), result.as_of)
    row = verdict(result, metric="roc_auc", max_drop=0.03)
    assert row.verdict == "fail"
    assert "in 2026-01, leaving out 2026-02" in row.reason and "worse" in row.reason
    history = History.of(result, Measure("roc_auc"), "s")
    assert history.change("2026-03").direction() == "worse"
    assert [change.period for change in history.breaks()] == ["2026-03", "2026-02"]


def test_a_month_that_leaked_its_labels_does_not_block_the_next():
    assert verdict(evaluated(months(0.9, 0.9, 0.9999, 0.9)), metric="roc_auc", max_drop=0.05).verdict == "pass"


def test_a_slow_decay_fails_against_the_reference():
    result = evaluated(months(*np.linspace(0.976, 0.864, 12)))
    assert verdict(result, metric="roc_auc", max_drop=0.05, on_inconclusive="pass").passed
    row = verdict(result, metric="roc_auc", max_drop=0.05, against="reference")
    assert row.verdict == "fail" and "in 2026-01" in row.reason


@pytest.mark.parametrize("day", ["1900-01-01", "1970-01-01", "2019-06-15", "2025-12-31", "9999-12-31"])
def test_a_stray_row_is_never_the_reference_nor_the_period_judged(day):
    stray = pd.DataFrame({"y": [0], "s": [0.05], "at": np.array([day], "datetime64[s]")})
    healthy = months(0.94, 0.94).astype({"at": "datetime64[s]"})
    moved = healthy.assign(s=healthy.s / 2 + (healthy["at"] >= "2026-02") / 2)
    for frame, expected in ((healthy, "pass"), (moved, "fail")):
        row = verdict(evaluated(frame, stray), metric="psi", max=0.2)
        assert (row.verdict, row.period) == (expected, "2026-02")
        assert "the reference is 2026-01" in row.reason


def test_psi_allows_for_a_small_sample_and_still_sees_a_real_shift():
    verdicts = [verdict(evaluated(months(0.9, 0.9, rows=60, seed=n)), metric="psi", max=0.2) for n in range(20)]
    assert np.median([row.value for row in verdicts]) > 0.3
    assert sum(row.passed for row in verdicts) >= 18 and all(row.verdict != "fail" for row in verdicts)
    shifted = evaluated(month(1, rows=60), month(2, rows=60, s=lambda rows: rows.s**0.2))
    assert verdict(shifted, metric="psi", max=0.2).verdict == "fail"


def test_a_floor_missed_by_a_small_samples_noise_is_no_failure():
    results = [evaluated(month(1, 0.87, prevalence=0.005, seed=seed)) for seed in range(12)]
    assert any(figure(result, "roc_auc").value < 0.85 for result in results)
    assert all(verdict(result, metric="roc_auc", min=0.85).verdict != "fail" for result in results)


def test_two_rows_do_not_make_a_model_look_inverted():
    pair = month(2, rows=2, prevalence=0.5, s=[0.1, 0.9])
    assert not any("inverted" in warning for warning in evaluated(month(1), pair).warnings)
    assert any("inverted in 2026-02" in warning for warning in evaluated(months(0.94, 0.1, 0.94, 0.94)).warnings)


@pytest.mark.parametrize(
    ("last", "gate", "expected"),
    [
        ({"rows": 6000}, {"metric": "rows", "max_rise": 0.5}, "fail"),
        ({"rows": 6000}, {"metric": "rows", "max_rise": 2999}, "fail"),
        ({"rows": 6000}, {"metric": "rows", "max_rise": 3000}, "pass"),
        ({"rows": 6000}, {"metric": "rows", "max_drop": 0.1}, "pass"),
        ({"rows": 1500}, {"metric": "rows", "max_drop": 0.2, "max_rise": 0.2}, "fail"),
        ({"s": 0.9}, {"metric": "alert_rate", "max_rise": 0.05}, "fail"),
        ({}, {"metric": "alert_rate", "max_rise": 0.05}, "pass"),
        ({"s": 0.9}, {"metric": "fpr", "max_rise": 0.05}, "fail"),
        ({"s": 0.9}, {"metric": "fpr", "max_drop": 0.05}, "fail"),
        ({"s": 0.0}, {"metric": "missed_amount", "max_rise": 0.5}, "fail"),
        ({"s": 0.9}, {"metric": "missed_amount", "max_rise": 0.5}, "pass"),
    ],
)
def test_rises_and_drops_of_any_metric(last, gate, expected):
    result = evaluated(months(0.94, 0.94), month(3, **last), amount="amount")
    assert verdict(result, **gate).verdict == expected


def test_a_month_in_progress_is_held_to_its_share_of_the_rows():
    frame = months(0.94, 0.94, 0.94)
    so_far = frame[frame["at"] <= "2026-03-10"]
    gate = {"metric": "rows", "max_drop": 0.2, "max_rise": 0.2}
    assert verdict(evaluated(so_far, as_of="2026-03-10"), **gate).verdict == "pass"
    assert verdict(evaluated(so_far, as_of="2026-03-25"), **gate).verdict == "fail"
    assert verdict(evaluated(so_far, so_far[so_far["at"] >= "2026-03"], as_of="2026-03-10"), **gate).verdict == "fail"


def test_any_level_names_those_that_fail_and_allows_for_their_number():
    frame = months(0.94, 0.94, rows=40_000, shop=lambda rows: np.arange(len(rows)) % 40)
    gate = {"metric": "roc_auc", "segment": "shop", "level": "any"}
    assert verdict(evaluated(frame, segments="shop"), **gate, max_drop=0.03).verdict == "pass"
    is_hit = (frame["at"] >= "2026-02") & frame.shop.isin([7, 31])
    for scores in (frame.s.mask(is_hit, 1 - frame.s), frame.s.mask(is_hit)):
        for rule in ({"max_drop": 0.03}, {"min": 0.93}):
            row = verdict(evaluated(frame.assign(s=scores), segments="shop"), **gate, **rule)
            assert row.verdict == "fail"
            assert row.reason.startswith("2 of 40 levels past the limit. 7: ") and "; 31: " in row.reason
    gone = verdict(evaluated(frame[~is_hit], segments="shop"), **gate | {"metric": "rows"}, max_drop=0.5)
    assert gone.reason.startswith("2 of 40 levels")


def test_disparities_and_calibration_are_judged_by_their_size():
    frame = month(1, rows=20_000)
    gate = {"metric": "fpr_disparity", "parameter": 0.2, "segment": "shop", "level": "any", "min": 0.8, "max": 1.25}
    for lift, expected in ((1.04, "pass"), (2, "fail")):
        result = evaluated(
            frame.assign(s=frame.s.mask(frame.shop == "b", frame.s * lift).clip(upper=1)), segments="shop", per_unit=256
        )
        assert verdict(result, **gate).verdict == expected
    assert verdict(evaluated(frame), metric="observed_to_expected", min=0.8, max=1.25).verdict == "fail"


def test_a_custom_metric_that_starts_like_psi_has_no_reference():
    result = evaluated(months(0.94, 0.94), custom_metrics={"psi_alerts": {"formula": "tp + fp"}})
    row = verdict(result, metric="psi_alerts", min=0)
    assert row.verdict == "pass"
    assert "reference" not in row.reason


def test_a_custom_metric_is_gated_like_any_other():
    custom = {"cost": {"formula": "(fn_amount + 3 * fp) / (tp + fp + fn + tn)", "better": "lower"}}
    result = evaluated(months(0.94, 0.94, 0.6), amount="amount", custom_metrics=custom)
    assert verdict(result, metric="cost", max_drop=0.2).verdict == "fail"
    with pytest.raises(InputError, match="already a metric"):
        verdict(evaluated(month(1), custom_metrics={"recall": {"formula": "tp"}}), metric="roc_auc", min=0)


def test_a_second_question_narrows_the_first():
    result = evaluated(months(0.9, 0.9, 0.9)).ask(since="2026-02").ask(until="2026-02")
    assert set(result.metrics.period) == {"2026-02", "all"} and figure(result, "rows").value == 3000


def test_titles_use_the_reports_names_and_units():
    result = evaluated(months(0.9, 0.9))
    row = verdict(result, metric="recall_at_fpr", parameter=0.01, max_drop=0.1, against="reference")
    assert row.title == "Recall at 1% FPR falls by at most 10 pt from the reference period"
