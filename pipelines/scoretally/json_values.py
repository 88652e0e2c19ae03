"""Table values as JSON has them."""

import math
from typing import Any


def for_json(value: Any) -> Any:
    """JSON has no NaN and no infinity: the first becomes null, and the second text."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
