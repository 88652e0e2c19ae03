"""The manual against the code. slow_examples.py runs its examples."""

import re
from pathlib import Path

import pytest

import scoretally
from scoretally.gates.problems import gate_problems
from scoretally.metrics import METRICS, TABLES
from scoretally.metrics.feeds import CHECKS
from scoretally.settings import Settings, parse_settings
from scoretally.settings.parsing import read_yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_every_metric_setting_and_column_is_documented():
    for m in METRICS.values():
        assert f"| `{m.name}` | {f'`{m.over}`' if m.over else ''} | {m.better or ''} | {m.description} |" in page(
            "metrics"
        )
    assert [name for name in Settings.model_fields if f"`{name}`" not in page("settings")] == []
    for name, table in TABLES.items():
        assert f"| `{name}` | `{', '.join(table.columns)}` |" in page("tables")


@pytest.mark.parametrize("name", ["settings", "nightly", "gates", "segments", "money", "declines", "tutorial"])
def test_the_settings_shown_are_valid(name):
    shown = re.findall(r"```yaml\n(.*?)```", page(name), re.DOTALL)
    assert shown
    for text in shown:
        settings = parse_settings(read_yaml(text, name))
        assert list(gate_problems(settings, settings.model_names)) == []


def test_every_public_name_and_feed_check_is_documented():
    assert [name for name in scoretally.__all__ if f"`{name}" not in page("python").replace("scoretally.", "")] == []
    assert [name for name in CHECKS if f"`{name}`" not in page("gates")] == []


def test_links_lead_somewhere():
    for path in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            assert linked.exists(), (path.name, target)
            if anchor:
                assert re.search(f"(?im)^#+ {anchor.replace('-', '.')}$", linked.read_text()), (path.name, anchor)
