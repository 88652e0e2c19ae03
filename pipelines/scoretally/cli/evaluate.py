"""`scoretally evaluate`."""

from scoretally.cli.scanning import scanning_command
from scoretally.settings import Settings

evaluate = scanning_command(Settings, "running", "Evaluate the scores in a table, period by period.")
