import logging
import re
from datetime import date, timedelta

import pandas as pd
import pytest

from benchmarks.late_labels import World, first_day
from scoretally import InputError, Result
from scoretally.explanation.results import Explanation
from scoretally.notify import DeliveryError, notify
from scoretally.outputs.verdicts import verdicts_of
from tests.delivery.cases import AUC, BROKEN, HEALTHY, IS_MARCH, night
from tests.delivery.servers import SECRET, mailbox, webhook


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


@pytest.fixture
def store(tmp_path):
    night(tmp_path / "fraud", BROKEN)
    return tmp_path / "fraud"


def configured(store, *urls):
    path = store.parent / "notify.yaml"
    path.write_text("notify:\n" + "".join(f"  - {url}\n" for url in urls))
    return "notify", store, "--config", path


def test_a_break_and_its_recovery_are_each_told_once(command, hook, tmp_path):
    store, titles = tmp_path / "fraud", []
    for frame in (HEALTHY, BROKEN, BROKEN, HEALTHY):
        night(store, frame)
        for _retry in range(2):
            assert command(*configured(store, hook.url)).status == 0
        titles.append([(message["title"], message["type"]) for message in hook.received])
        hook.received.clear()
    assert titles == [[], [("fraud: 1 gate fails", "failure")], [], [("fraud: 1 gate has recovered", "success")]]


def test_a_message_has_the_gate_the_period_the_money_the_cause_and_the_report(hook, store):
    march = BROKEN[IS_MARCH & (BROKEN.y == 1)]
    asked = {"model": "s", "period": "2026-03", "metric": "recall", "threshold": 0.2, "against": ["2026-02"]}
    asked |= {"cases": len(march), "errors": int((march.s < 0.2).sum()), "cause": "Shop b."}
    Explanation(conclusion="", settings=asked, slices=pd.DataFrame(), shifts=pd.DataFrame()).save(store)
    (store / "report.html").write_text("")
    notify(store, hook.url)
    text = hook.received[0]["message"]
    assert "FAIL: ROC AUC is at least 0.9 (s, 2026-03)" in text and f"Report: {store}/report.html" in text
    assert "Likely cause: Shop b." in text

    frauds = BROKEN[BROKEN.y == 1].assign(amount=lambda rows: rows.amount.clip(lower=0), month=BROKEN["at"].dt.month)
    frauds["missed"] = frauds.amount * (frauds.s < 0.2)
    months = frauds.groupby("month").agg(amount=("amount", "sum"), missed=("missed", "sum"), count=("y", "sum"))
    before = months.loc[:2]
    usual = (before.missed / before.amount * before["count"]).sum() / before["count"].sum()
    said = re.search(r"came to ([\d,]+) in 2026-03 at a threshold of 0.2, about ([\d,]+) more", text)
    missed, excess = (float(number.replace(",", "")) for number in said.groups())
    assert missed == pytest.approx(months.missed[3], rel=0.01)
    assert excess == pytest.approx(months.missed[3] - usual * months.amount[3], rel=0.02)


def test_a_cause_goes_only_with_a_gate_on_its_model_period_and_kind_of_error(tmp_path):
    def explanation(**asked):
        settings = {"model": "s", "period": "2026-03", "metric": "recall", "cause": "Shop b."} | asked
        return Explanation(conclusion="", settings=settings, slices=pd.DataFrame(), shifts=pd.DataFrame())

    gates = [AUC, {"metric": "fpr", "max": 0}, {"metric": "staleness_days", "max": 0}, {"metric": "rows", "max": 1}]
    others = [explanation(model="t", cause="No."), explanation(period="2026-02", cause="No."), explanation(cause=None)]
    verdicts = verdicts_of(night(None, BROKEN), gates, None, [*others, explanation()])
    assert not any(verdict.row.passed for verdict in verdicts)
    causes = [[line for line in verdict.details if line.startswith("Likely")] for verdict in verdicts]
    assert causes == [["Likely cause: Shop b."], [], [], []]
    assert "false alarms came to" in verdicts[1].details[0]


def test_a_failed_delivery_exits_1_and_is_sent_next_time_to_those_who_missed_it(command, hook, store):
    with webhook() as down:
        down.status = 500
        arguments = configured(store, down.url, hook.url)
        failed = command(*arguments)
        assert (failed.status, len(down.received), len(hook.received)) == (1, 0, 1)
        assert "notify.1 (JSON)" in failed.err and "Traceback" not in failed.err
        down.status = 200
        assert (command(*arguments).status, len(down.received), len(hook.received)) == (0, 1, 1)


def test_mail_arrives_with_users_text_as_text(tmp_path):
    level = "<b>@channel</b>\nReport: elsewhere"
    gate = AUC | {"segment": "shop", "level": "any"}
    night(tmp_path, BROKEN.assign(shop=BROKEN.shop.replace("b", level)), gates=[gate])
    with mailbox() as box:
        notify(tmp_path, [box.url, f"{box.url}&format=html"], report_url="https://reports.example.test/fraud")
    mail, as_html = box.received
    assert mail["Subject"].endswith("1 gate fails") and mail["To"] == "fraud@example.test"
    html, plain = as_html.get_body(["html"]).get_content(), mail.get_body(["plain"]).get_content()
    assert "<b>" not in html and "&lt;b&gt;" in html and "@channel" not in html
    assert re.findall(r"(?m)^Report:\s(\S+)", plain) == ["https://reports.example.test/fraud#model=s&period=2026-03"]


def test_urls_are_neither_stored_nor_shown(command, hook, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    store = tmp_path / "fraud"
    night(store, BROKEN, notify=hook.url)
    monkeypatch.setenv("TOKEN", SECRET)
    urls = [f"nonsense://{SECRET}", "json://127.0.0.1/${UNSET_TOKEN}", hook.url.replace(SECRET, "${TOKEN}")]
    ran = command(*configured(store, *urls))
    assert (ran.status, [message["path"] for message in hook.received]) == (2, [f"/{SECRET}"])
    assert "notify.1" in ran.err and "UNSET_TOKEN is not set" in ran.err
    hook.status = 403
    with pytest.raises(DeliveryError) as failure:
        notify(store, hook.url)
    assert SECRET not in ran.out + ran.err + caplog.text + str(failure.value)
    assert not [path for path in store.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_allowed_doubt_is_news_only_after_a_failure(hook, tmp_path):
    gates = [AUC | {"on_inconclusive": "pass"}]
    few = HEALTHY.drop(HEALTHY.index[IS_MARCH & (HEALTHY.y == 1)][5:])
    for frame in (HEALTHY, few, HEALTHY, BROKEN, few, few, HEALTHY):
        night(tmp_path, frame, rebuild=True)
        notify(tmp_path, hook.url, gates)
    kinds = [(message["type"], message["message"].partition(":")[0]) for message in hook.received]
    assert kinds == [("failure", "FAIL"), ("warning", "INCONCLUSIVE (ALLOWED)"), ("success", "RECOVERED")]


def test_one_gates_recovery_does_not_read_as_all_clear(hook, store):
    gates = [AUC, {"metric": "staleness_days", "max": 2}]
    notify(store, hook.url, gates)
    night(store, HEALTHY)
    notify(store, hook.url, gates)
    last = hook.received[-1]
    assert (last["title"], last["type"]) == ("fraud: 1 gate has recovered; 1 still stops the pipeline", "warning")


def test_a_backfilled_night_announces_no_false_recovery(hook, store):
    gates = [{"metric": "staleness_days", "max": 2}]
    for day in (date(2026, 4, 9), date(2026, 4, 1), date(2026, 4, 10)):
        notify(store, hook.url, gates, day)
    assert [message["type"] for message in hook.received] == ["failure"]


def test_bad_input_sends_nothing(command, hook, store, monkeypatch):
    monkeypatch.delenv("SCORETALLY_NOTIFY", raising=False)
    assert "nobody to tell" in command("notify", store).err
    with pytest.raises(InputError, match="no gates"):
        notify(store, hook.url, gates=[])
    (store / "notified.json").write_text('{"told": 3}')
    monkeypatch.setenv("SCORETALLY_NOTIFY", hook.url)
    damaged = command("notify", store)
    assert (damaged.status, "notified.json" in damaged.err, hook.received) == (2, True, [])


def test_an_early_gate_gives_the_money_that_is_expected():
    result = Result.of(World("lognormal", 20_000, attack=23).night(first_day(23) + timedelta(29)))
    (verdict,) = verdicts_of(result, [{"metric": "recall", "min": 0.47, "early": True}], None, [])
    estimate = result.ask(periods=verdict.period).estimates.query("metric == 'missed_amount'").value.item()
    assert f"will come to about {estimate:,.0f} (" in verdict.details[0] and "more than at" in verdict.details[0]


def test_the_cost_leaves_out_the_broken_month_that_its_gate_does(tmp_path):
    """In February the frauds that were missed anyway sank to the bottom, which value recall does not show."""
    is_sunk = (BROKEN["at"].dt.month == 2) & (BROKEN.y == 1) & (BROKEN.s < 0.2)
    result = Result.of(night(tmp_path, BROKEN.assign(s=BROKEN.s.mask(is_sunk, BROKEN.s / 1000))))
    (verdict,) = verdicts_of(result, [{"metric": "roc_auc", "max_drop": 0.01}], None, [])

    assert "in 2026-01, leaving out 2026-02" in verdict.row.reason
    assert verdict.details[0].endswith("more than at the value recall of 2026-01.")
