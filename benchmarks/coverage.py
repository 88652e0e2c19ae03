"""How often the 95% intervals cover the truth, and how often the paired test rejects two equal models.

Each simulated sample is one day of a table, so the figures are those of the whole product.
"""

import logging
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

import scoretally
from scoretally.cli.session import start_spark
from scoretally.settings import parse_settings

SAMPLES_PER_RUN = 200
FPR, RECALL, THRESHOLD = 0.01, 0.5, 0.2
AMOUNT_SPREAD = 1.5  # of the logarithm: the largest 1% of the payments hold a fifth of the money. The mean is 1.
REVIEW_COST = 0.1
PAIRED = ["roc_auc", "average_precision", "log_loss", "recall_at_fpr", "missed_amount", "value_recall"]
OF_LEVELS = ["roc_auc", "average_precision", "recall", "recall_at_fpr"]


@dataclass(frozen=True)
class Scenario:
    name: str
    positives: int
    negatives: int
    weight: float = 1  # of each negative: one in this many was sampled
    per_card: float = 1  # mean frauds on a stolen card
    separation: float = 1.8  # between the classes' means, in standard deviations; ROC AUC is 0.90
    let_through: float = 0  # with this, `a` declines what it flags but for this share

    @property
    def prevalence(self) -> float:
        """Also the alert rate that is asked about."""
        return self.positives / (self.positives + self.negatives * self.weight)

    def score(self, evidence: np.ndarray) -> np.ndarray:
        return expit(0.7 * evidence - 3)

    def sample(self, random: np.random.Generator) -> pd.DataFrame:
        """Two equally good, correlated models. Rows of one card share half their variance."""
        frauds = random.geometric(1 / self.per_card, random.poisson(self.positives / self.per_card))
        honest = random.geometric(1 / self.per_card, random.poisson(self.negatives / self.per_card))
        card = np.repeat(np.arange(len(frauds) + len(honest)), np.concatenate([frauds, honest]))
        y = card < len(frauds)

        def noise() -> np.ndarray:
            return (random.standard_normal(card[-1] + 1)[card] + random.standard_normal(len(card))) / np.sqrt(2)

        shared = 0.8 * noise() + self.separation * y
        scores = {model: self.score(shared + 0.6 * noise()) for model in "ab"}
        identity = card + random.integers(2**40)
        is_risky = (scores["a"] >= THRESHOLD) & (self.let_through > 0)
        is_drawn = is_risky & (random.random(len(y)) < self.let_through)
        columns = {
            "w": np.where(y, 1, self.weight),
            "card": identity,
            "half": identity % 2,  # a segment that keeps each card's rows together
            "amount": random.lognormal(0, AMOUNT_SPREAD, len(y)) / np.exp(AMOUNT_SPREAD**2 / 2),
            "drawn": is_drawn,
            "declined": is_risky & ~is_drawn,
        }
        return pd.DataFrame({"y": y, **columns, **scores})

    def truth(self) -> dict[str, float]:
        """The population's figures, by integrating over the two normal distributions."""
        p = self.prevalence
        z = np.linspace(10, -8, 400_001)
        tpr, fpr, score = ndtr(self.separation - z), ndtr(-z), self.score(z)
        alerts = p * tpr + (1 - p) * fpr
        hits, alarms = p * np.gradient(tpr), (1 - p) * np.gradient(fpr)
        cut = np.argmax(score < THRESHOLD)
        area = (tpr * np.gradient(fpr))[fpr <= FPR].sum()
        return {
            "roc_auc": ndtr(self.separation / np.sqrt(2)),
            "average_precision": (tpr / alerts * hits).sum(),
            "log_loss": -(hits * np.log(score) + alarms * np.log1p(-score)).sum(),
            "brier": (hits * (1 - score) ** 2 + alarms * score**2).sum(),
            "precision": p * tpr[cut] / alerts[cut],
            "recall": tpr[cut],
            "f1": 2 * p * tpr[cut] / (p + alerts[cut]),
            "fpr": fpr[cut],
            "recall_at_fpr": ndtr(self.separation + ndtri(FPR)),
            "partial_roc_auc": 0.5 + 0.5 * (area - FPR**2 / 2) / (FPR - FPR**2 / 2),
            "precision_at_recall": p * RECALL / np.interp(RECALL, tpr, alerts),
            "precision_at_alert_rate": np.interp(p, alerts, tpr),
            "recall_at_alert_rate": np.interp(p, alerts, tpr),
            "fraud_amount": self.positives,
            "missed_amount": self.positives * (1 - tpr[cut]),
            "false_alarm_amount": self.negatives * self.weight * fpr[cut],
            "fraud_bps": 10_000 * p * (1 - tpr[cut]) / (1 - alerts[cut]),
            "value_recall": tpr[cut],
            "savings": 1 - (REVIEW_COST * alerts[cut] + p * (1 - tpr[cut])) / min(p, REVIEW_COST),
        }


SCENARIOS = [
    Scenario("500", 500, 11_000),
    Scenario("5,000", 5000, 25_000),
    Scenario("500, 1 in 10", 500, 11_000, weight=10),
    Scenario("500, clustered", 500, 11_000, per_card=3),
    Scenario("50, AUC 0.95", 50, 2000, separation=2.326),
    Scenario("500, 10% let through", 500, 11_000, let_through=0.1),
    Scenario("500, 1% let through", 500, 11_000, let_through=0.01),
]


def simulate(scenario: Scenario, samples: int, folder: Path) -> pd.Series:
    """Coverage of each metric's interval over both models, then the paired tests' rejection rates."""
    truth, random = scenario.truth(), np.random.default_rng(SCENARIOS.index(scenario))
    covered, rejected = [], []
    for _ in range(samples // SAMPLES_PER_RUN):
        days = pd.date_range("2020-01-01", periods=SAMPLES_PER_RUN)
        rows = pd.concat(scenario.sample(random).assign(day=day) for day in days)
        rows.to_parquet(folder / "rows.parquet", index=False, coerce_timestamps="us", compression=None)
        result = scoretally.evaluate(
            folder / "rows.parquet",
            label="y",
            scores=["a", "b"],
            time="day",
            period="day",
            weight="w" if scenario.weight != 1 else None,
            entity="card" if scenario.per_card != 1 else None,
            thresholds=THRESHOLD,
            at_fpr=FPR,
            at_recall=RECALL,
            at_alert_rate=scenario.prevalence,
            tolerance=0.01,
            amount="amount",
            review_cost=REVIEW_COST,
            segments="half" if scenario.per_card != 1 else [],
            unlabelled_where="declined" if scenario.let_through else None,
            let_through={"where": "drawn", "rate": scenario.let_through} if scenario.let_through else None,
        )
        each_day = result.timeline.periods
        table = result.metrics[result.metrics.metric.isin(truth) & (result.metrics.period != "all")]
        table = table.assign(hit=table.metric.map(truth).between(table.ci_low, table.ci_high)).dropna(subset="value")
        levels = table[(table.segment != "all") & table.metric.isin(OF_LEVELS)]
        covered += [table[table.segment == "all"], levels.assign(metric=levels.metric + " of a level")]
        tests = result.ask(periods=each_day, metrics=PAIRED, segments="all").comparisons
        rejected.append(tests.assign(metric="paired " + tests.metric, hit=tests.p_value < 0.05))
        leads = tests[tests.metric == "average_precision"]
        rejected.append(leads.assign(metric="b beats a", hit=leads.ci_low > leads.error_bound))
    return 100 * pd.concat(covered + rejected).groupby("metric", sort=False).hit.mean()


def main(samples: int = 1000, *only: int) -> None:
    start_spark(parse_settings({"scores": "a", "label": "y"}))  # on Sail where that is installed
    chosen = [SCENARIOS[index] for index in only] or SCENARIOS
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame({scenario.name: simulate(scenario, samples, Path(folder)) for scenario in chosen})
    print(f"Percent of {samples:,} samples, by number of positives:\n{table.round(1).to_string()}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
