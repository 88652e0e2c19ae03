"""`scoretally report`."""

import subprocess
import sys

import pytest

from benchmarks.report import payments
from scoretally.outputs.report.destination import default_destination
from tests.report import cases


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("report") / "store"
    cases.evaluated(payments(2, 1, 600), store=str(store), tag="first")
    source = {"path": "payments.csv", "options": {"password": "hunter2"}}
    cases.evaluated(payments(3, 1, 600), store=str(store), source=source, segments=[])
    return store


def test_it_writes_into_the_store_without_spark(store):
    script = "import sys; sys.modules['pyspark'] = None; from scoretally.cli.main import main; main()"
    run = subprocess.run([sys.executable, "-c", script, "report", store], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, f"{store}/report.html\n", "")
    page = (store / "report.html").read_text("utf-8")
    assert "m0 in 2022-03" in page and "payments.csv" in page and "hunter2" not in page


def test_a_tag_and_uris(store, command, tmp_path):
    out = tmp_path / "new" / "page.html"
    assert command("report", store.as_uri(), "--tag", "first", "--out", out.as_uri()).out == f"{out.as_uri()}\n"
    assert "m0 in 2022-02" in out.read_text("utf-8")
    assert list(out.parent.iterdir()) == [out]
    assert default_destination("s3://bucket/a/?region=x", "first") == "s3://bucket/a/report-first.html?region=x"


def test_a_failed_gate_from_a_config_is_shown_and_exits_0(store, command, tmp_path):
    (config := tmp_path / "gates.yaml").write_text("gates: [{metric: roc_auc, min: 0.999}]")
    assert command("report", store, "--config", config, "--out", tmp_path / "page.html").status == 0
    assert "<h1>The gate fails</h1>" in (tmp_path / "page.html").read_text("utf-8")


def test_a_past_night_is_judged_as_of_then(store, command, tmp_path):
    (config := tmp_path / "gates.yaml").write_text("gates: [{metric: staleness_days, max: 45}]")
    for flags, answer in (([], "fails"), (["--as-of", "2022-04-02"], "passes"), (["--as-of", "2022-4-2"], "passes")):
        assert command("report", store, "--config", config, "--out", tmp_path / "page.html", *flags).status == 0
        assert f"<h1>The gate {answer}</h1>" in (tmp_path / "page.html").read_text("utf-8")


def test_a_day_that_cannot_be_read_is_refused_with_an_example(store, command):
    ran = command("check", store, "--as-of", "02/04/2022")
    assert ran.status == 2
    assert "2026-01-31" in ran.err


def test_a_range_of_periods_gets_a_page_of_its_own(store, command, tmp_path):
    (config := tmp_path / "gates.yaml").write_text("gates: [{metric: roc_auc, min: 0.999}]")
    out = command("report", store, "--until", "2022-02", "--config", config).out
    assert out == f"{store}/report-until-2022-02.html\n"
    page = (store / "report-until-2022-02.html").read_text("utf-8")
    assert "2022-01 to 2022-02" in page and 'value="2022-03"' not in page and "Judged on the whole result" in page


def test_a_selection_store(command, tmp_path):
    cases.cross_validation().save(tmp_path)
    assert command("report", tmp_path).status == 0
    assert "ranks first</h1>" in (tmp_path / "report.html").read_text("utf-8")


def test_bad_input_is_a_message(store, command, tmp_path):
    (config := tmp_path / "gates.yaml").write_text("gates: [{metric: roc_au, min: 0.9}]")
    mistakes = {
        "no results": [tmp_path / "nothing"],
        "is a folder": [store, "--out", tmp_path],
        "cannot write": [store, "--out", config / "page.html"],
        "Did you mean 'roc_auc'": [store, "--config", config],
        "leave no period": [store, "--since", "2030"],
        "no tag": [store, "--tag", "second"],
    }
    for words, arguments in mistakes.items():
        outcome = command("report", *arguments)
        assert outcome.status == 2 and words in outcome.err
    assert list(tmp_path.iterdir()) == [config]
