"""A setting means the same as a flag, in YAML and in Python."""

import pytest
import yaml

from scoretally.cli.scanning import gather
from scoretally.selection.settings import BiasVarianceSettings, CrossValidationSettings
from scoretally.settings import Settings, validated

EVALUATION = {
    "scores": "s",
    "replace": True,
    "direction": {"bureau": "lower"},
    "model_column": "model",
    "models": ["v1", "bureau"],
    "champion": "v1",
    "labels": {"source": {"table": "risk.cases"}, "key": ["a", "b"], "label": "outcome", "positive": "yes"},
    "let_through": {"where": "drawn = 1", "rate": 0.02},
    "segments": ["shop", ["country", "channel"], {"name": "size", "column": "amount", "edges": [10, 100]}],
    "fraud_type": "kind",
    "decisions": {"live": "decision = 'decline'"},
    "custom_metrics": {"f2": {"formula": "5 * tp / (5 * tp + 4 * fn + fp)", "better": "higher"}},
    "explain_by": ["shop", "country"],
    "notify": ["${ALERTS}"],
    "gates": [{"metric": "rows", "max_rise": 0.5, "against": "reference"}, {"metric": "roc_auc", "min": 0.8}],
}
SELECTION = {"candidates": {"tree": "DecisionTreeClassifier"}, "frauds": {"source": "f.csv"}, "maturity_days": 9}
STUDY = {"candidate": {"estimator": "DecisionTreeClassifier"}, "values": [1, 2]}


def typed(value):
    """As a user would type it: a list as a repeated flag, and anything nested as inline YAML."""
    if isinstance(value, bool):
        return value
    items = value if isinstance(value, list) else [value]
    return [yaml.dump(item, default_flow_style=True) if isinstance(item, list | dict) else str(item) for item in items]


@pytest.mark.parametrize(
    ("kind", "values"), [(Settings, EVALUATION), (CrossValidationSettings, SELECTION), (BiasVarianceSettings, STUDY)]
)
def test_flags_and_yaml_give_what_python_does(kind, values, tmp_path):
    (tmp_path / "settings.yaml").write_text(yaml.dump(values))
    expected = validated(kind, values)
    assert validated(kind, gather(tmp_path / "settings.yaml", {})) == expected
    assert validated(kind, gather(None, {name: typed(value) for name, value in values.items()})) == expected


def test_a_repeated_flag_adds_names():
    flags = {"decisions": ["{live: flagged}", "{strict: amount > 5}"]}
    assert gather(None, flags) == {"decisions": {"live": "flagged", "strict": "amount > 5"}}


def test_a_backfills_flags_replace_the_files_last(tmp_path):
    (tmp_path / "nightly.yaml").write_text("last: 4")
    assert gather(tmp_path / "nightly.yaml", {"since": ["2026-02"]}) == {"since": "2026-02"}
