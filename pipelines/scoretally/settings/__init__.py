"""The one settings model behind YAML, flags and keyword arguments."""

from scoretally.settings.base import Spec
from scoretally.settings.gate import Gate
from scoretally.settings.model import Settings
from scoretally.settings.models import ScoreType
from scoretally.settings.parsing import parse_settings, read_config, salvage, validated
from scoretally.settings.source import Source

__all__ = ["Gate", "ScoreType", "Settings", "Source", "Spec", "parse_settings", "read_config", "salvage", "validated"]
