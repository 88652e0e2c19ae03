"""The other engine: the same tests in an environment that has Sail and no Spark, and a store that takes both."""

import os
import subprocess
from pathlib import Path

import pytest

import scoretally
from tests.oracles import assert_same_tables, sample

ROOT = Path(__file__).parents[2]
BIN = ROOT / ".venv-sail/bin"
TESTS = ["tests/scan", "tests/sources", "tests/sources/slow_rows.py", "tests/logs", "tests/gates/test_feeds.py"]


def on_sail(*arguments, how="-m"):
    without_java = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"} | {"PATH": str(BIN)}
    return subprocess.run(
        [BIN / "python", how, *map(str, arguments)], cwd=ROOT, env=without_java, capture_output=True, text=True
    )


def test_the_scan_input_and_known_answer_tests_pass():
    ran = on_sail("pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "-k", "not lenient", *TESTS)
    assert ran.returncode == 0, ran.stdout[-8000:]
    assert int(ran.stdout.splitlines()[-1].split()[0]) > 170


def test_a_store_takes_nights_from_either_engine(spark, tmp_path):
    sample(0, 60_000).to_parquet(path := tmp_path / "rows.parquet")
    settings = {"label": "y", "scores": ["s", "t"], "time": "at", "entity": "card", "key": "id", "folds": 3}
    settings |= {"segments": ["shop"], "amount": "amount"}
    scoretally.evaluate(path, spark=spark, store=tmp_path / "mixed", until="2026-01", **settings)
    flags = [
        f"--{name}={one}" for name, value in settings.items() for one in (value if isinstance(value, list) else [value])
    ]
    ran = on_sail("scoretally", "evaluate", path, *flags, "--since=2026-02", "--store", tmp_path / "mixed")
    assert ran.returncode == 0, ran.stderr
    assert_same_tables(scoretally.load(tmp_path / "mixed"), scoretally.evaluate(path, spark=spark, **settings))


@pytest.mark.parametrize(
    ("arguments", "task"),
    [
        (["evaluate", "--table", "payments"], "reading a table"),
        (["evaluate", "rows.jsonl"], "reading JSON"),
        (["evaluate", "rows.csv", "--publish", "risk.fraud"], "publishing"),
        (["evaluate", "rows.csv", "--where", "weekday(at) < 5"], "the SQL function weekday"),
        (["evaluate", "rows.csv", "--engine", "spark"], "engine: spark"),
        (["cross-validate", "rows.csv", "--key", "id"], "model selection"),
    ],
)
def test_a_request_that_needs_spark_says_so(arguments, task):
    ran = on_sail("scoretally", *arguments, "--label", "y", "--scores", "s")
    assert ran.returncode == 2 and task in ran.stderr and "install scoretally[spark]" in ran.stderr, ran.stderr


def test_a_one_line_program_runs(tmp_path):
    sample(0, 500).to_parquet(path := tmp_path / "rows.parquet")
    ran = on_sail(f"import scoretally; print(scoretally.evaluate('{path}', label='y', scores='s'))", how="-c")
    assert ran.returncode == 0 and "500" in ran.stdout, ran.stderr


def test_sail_is_refused_where_it_is_not_installed(command):
    ran = command("evaluate", "rows.csv", "--label", "y", "--scores", "s", "--engine", "sail")
    assert ran.status == 2 and "scoretally[local]" in ran.err
