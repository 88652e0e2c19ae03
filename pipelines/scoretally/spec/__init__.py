"""The one settings model behind YAML, flags and keyword arguments."""

from scoretally.spec.base import Spec
from scoretally.spec.gate import Gate
from scoretally.spec.model import ScoreType, Settings
from scoretally.spec.parsing import (
    explain,
    parse_settings,
    read_config,
    read_yaml,
    salvage_settings,
    validated,
)
from scoretally.spec.source import Frauds, Source

__all__ = [
    "Frauds",
    "Gate",
    "ScoreType",
    "Settings",
    "Source",
    "Spec",
    "explain",
    "parse_settings",
    "read_config",
    "read_yaml",
    "salvage_settings",
    "validated",
]
