"""The notebook display and the Plotly figures, which need no browser."""

import numpy as np
import pytest

from benchmarks.report import payments
from scoretally.metrics.wording import Measure, bound_text
from scoretally.outputs.report.points import short_thresholds
from scoretally.report import figures, html
from tests.report import cases
from tests.report.cases import evaluated


def notebook_html(result):
    return result._repr_html_()


def test_figures_are_the_charts_as_the_page_opens_them(usual):
    charts, curves = figures(usual), usual.overall.curves
    assert {"prevalence", "roc", "trade_off", "calibration", "distribution", "drift", "segments", "folds"} < set(charts)
    latest, line = curves[(curves.model == "m1") & (curves.period == "2022-06")], charts["roc"].data[-1]
    assert (line.name, line.y.tolist()) == ("m1", latest.tpr.tolist())
    assert line.customdata[:, 1].tolist() == latest.alerts.tolist()
    assert (charts["roc"].layout.xaxis.type, charts["roc"].layout.title.text) == ("log", "ROC curve: 2022-06")
    assert charts["average_precision"].layout.yaxis.range == charts["adjusted_average_precision"].layout.yaxis.range
    assert "2022-06 (lowest ROC AUC)" in [trace.name for trace in charts["roc_by_period"].data]


def test_trends_have_intervals_and_mark_immature_months(usual):
    chart = figures(usual.ask(models="m0", segments="all"))["roc_auc"]
    rows = usual.overall.metrics.query("model == 'm0' and metric == 'roc_auc' and period != 'all'")
    estimates = usual.overall.estimates.query("model == 'm0' and metric == 'roc_auc'")
    band, line, dotted = chart.data
    low, high = ([*rows[end][rows.mature], *estimates[end]] for end in ("ci_low", "ci_high"))
    assert band.y[:-1].tolist() == [*low, *high[::-1]]
    assert np.isnan(line.y[6:]).all() and dotted.y[5:].tolist() == [line.y[5], *estimates.value]
    assert [(shape.x0, shape.x1) for shape in chart.layout.shapes] == [(5.5, 7.5)]
    assert [symbol.endswith("open") for symbol in line.marker.symbol] == (~rows.mature).tolist()


@pytest.mark.parametrize(
    "question",
    [
        {"periods": "2022-02", "models": "m1"},
        {"periods": "all"},
        {"since": "2022-07"},
        {"segments": "merchant", "metrics": "ks"},
        {"thresholds": [0.1, float("inf")], "at_fpr": [], "models": "m0", "until": "2022-02"},
    ],
    ids=str,
)
def test_a_narrowed_result_has_a_page(usual, question):
    asked = usual.ask(**question)
    assert f"<h3>{asked.overall.metrics.model.iloc[0]} in " in notebook_html(asked)
    assert ('data-panel="folds"' in html(asked)) == ("segments" not in question)


def test_a_recent_break_and_the_months_still_settling_are_said():
    text = notebook_html(cases.usual(maturity_days=30, folds=None))
    assert "m0 shows no clear drop in 2022-07" in text and "m0 had a break in 2022-06: ROC AUC -0." in text
    assert "Still settling</b> <span>2022-08." in text
    assert "had a break" not in notebook_html(evaluated(payments(8, 1, 3000)))


def test_a_fall_in_fraud_is_not_blamed_on_the_model():
    frame = payments(4, 1, 20_000)
    frame = frame[(frame.paid_on < "2022-04") | (frame.is_fraud == 0) | (frame.index % 5 == 0)]
    text = notebook_html(evaluated(frame))
    assert "<h1>m0 shows no clear drop" in text and "with the rate</span>" in text


def test_a_thin_week_sets_no_axis_and_the_lowest_week_is_the_lowest_of_all():
    result = cases.ragged_weeks()
    charts, text = figures(result), notebook_html(result)
    assert "2021-W52 (partial, thin)" in text and "since 2022-W01" in html(result)
    band, line, lone = charts["difference"].data
    assert "2021-W52" not in band.x and np.isnan(line.y[0]) and "too few rows to judge" in lone.text[0]
    assert charts["difference"].layout.yaxis.range[1] < lone.y[0]
    assert "2022-W03 (lowest ROC AUC)" in [trace.name for trace in charts["roc_by_period"].data]
    assert {trace.line.shape for trace in charts["trade_off"].data} == {"hv"}


@pytest.mark.parametrize("float32", [False, True])
def test_a_short_threshold_flags_the_same_scores(float32):
    random = np.random.default_rng(1)
    scores = random.standard_normal(3000) * 10.0 ** random.integers(-12, 12, 3000)
    scores = np.append(scores, [0, 0.7, 0.3, -0.3, 1, np.nextafter(1, 0), 1e-300, np.inf, -np.inf])
    scores = np.unique(scores.astype(np.float32) if float32 else scores)[::-1]
    wide = scores.astype(float)
    short = short_thresholds(wide, np.append(wide[1:], np.nan), float32)
    for compared in (short, short.astype(scores.dtype)):
        assert (scores >= compared[:, None]).sum(axis=1).tolist() == list(range(1, len(scores) + 1))
    assert np.median([len(f"{value:.15g}".strip("-0.").partition("e")[0]) for value in short]) <= 4


def test_candidates_within_their_spread_are_level():
    result = cases.learning_curve()
    result.curve.loc[result.curve["size"] == 100_000, ["mean", "std"]] = [[0.9068, 0.005], [0.9076, 0.005]]
    text = notebook_html(result)
    assert "<h1>trees and linear are level at 100,000" in text and text.count('class="badge good"') == 1


def test_noise_under_the_zero_one_loss_is_explained():
    study = cases.bias_variance()
    study.decomposition = study.decomposition.replace({"loss": {"log": "zero_one"}}).assign(noise=0.01)
    assert "Noise is what no model can remove" in notebook_html(study)
    study.settings = {"loss": "zero_one"}
    assert "noise varies with the model" in notebook_html(study) and "can remove" not in notebook_html(study)


def test_a_cause_is_named_on_the_first_screen_and_stays_text():
    result, why = cases.usual(folds=None), cases.explanation("merchant = '<i>shop 2'")
    result.explanations = [why]
    page = html(result)
    assert "Likely cause</b> <span>In 2022-06 m0 missed 90.0% of the frauds where merchant = &#39;&lt;i&gt;shop" in page
    assert 'id="causes"' in page and "6 to 18" in page and "6 to 18" in notebook_html(why)
    earlier = result.ask(until="2022-04")
    earlier.explanations = [why]
    assert "Likely cause" not in notebook_html(earlier)


def test_a_model_that_stopped_is_not_answered_for_by_an_earlier_month():
    frame = payments(4, 2, 800)
    frame.loc[frame.paid_on == "2022-04-01", "m0"] = np.nan
    assert "<h1>m0 scored too few rows in 2022-04 to be judged there" in html(evaluated(frame))


def test_no_mature_period_is_said():
    result = evaluated(payments(2, 2, 500), maturity_days=90, as_of="2022-03-01", segments="merchant")
    assert "<h1>No month is mature yet</h1>" in html(result)


@pytest.mark.parametrize(
    ("gates", "answer"),
    [
        ([], "m0 is worse in 2022-06 than in the 3 months before"),
        ([{"metric": "psi", "max": 9}], "The gate passes"),
        ([{"metric": "psi", "max": 9}, {"metric": "rows", "min": 1}], "All 2 gates pass"),
        ([{"metric": "roc_auc", "max_drop": 0.38}, {"metric": "rows", "min": 1}], "1 of 2 gates is inconclusive"),
        (
            [{"metric": "roc_auc", "max_drop": 0.38}, *({"metric": "rows", "min": n} for n in (1, 1e6, 1e7))],
            "3 of 4 gates stop the pipeline: 2 fail and 1 is inconclusive",
        ),
    ],
)
def test_the_answer(gates, answer):
    assert f"<h1>{answer}" in notebook_html(cases.usual(gates=gates, folds=None))


@pytest.mark.parametrize("case", [cases.marked_up, cases.cross_validation])
def test_the_display_is_light_and_names_stay_text(case):
    display = notebook_html(case())
    assert len(display) < 30_000 and "&lt;/script&gt;&lt;b&gt;x" in display
    assert "script>" not in display and "<a " not in display


def test_selection_results_have_figures():
    assert list(cases.cross_validation().figures()) == ["folds", "roc", "precision_recall"]
    assert list(figures(cases.bias_variance())) == ["bias_variance"]
    assert list(figures(cases.learning_curve())) == ["learning_curve"]


def test_small_figures_keep_their_digits_and_bounds_round_up():
    assert [Measure("fpr", 0.5).text(value) for value in (0.000441, 0.25, np.nan)] == ["0.044%", "25.0%", "–"]
    assert [Measure("psi").text(value) for value in (0.000043, 3e-12, 0)] == ["0.000043", "3.0e-12", "0.0000"]
    assert [bound_text(bound) for bound in (0.000251, 0.002, 0)] == ["± 0.00026", "± 0.002", "exact"]
