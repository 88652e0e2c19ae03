"""Setting the parameters of pyspark.ml stages from loose values, without touching the user's own objects."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from pyspark.errors import IllegalArgumentException
from pyspark.ml.param import Param, Params, TypeConverters

from scoretally.errors import InputError, refuse, suggestion
from scoretally.sources.failures import first_line

Point = dict[str | Param, Any]  # one value for each of some parameters


def _from_text(value: Any) -> Any:
    """Settings files leave every scalar as text."""
    if isinstance(value, list):
        return [_from_text(item) for item in value]
    for parse in (int, float, lambda text: json.loads(text.lower())) if isinstance(value, str) else ():
        try:
            return parse(value)
        except ValueError:
            continue
    return value


def converted(param: Param, value: Any) -> Any:
    is_untyped = param.typeConverter is TypeConverters.identity
    for attempt in [_from_text(value)] if is_untyped else [value, _from_text(value)]:
        try:
            return param.typeConverter(attempt)
        except (TypeError, ValueError):
            continue
    raise InputError(f"{param.name} cannot be {value!r}: it is the {param.doc}")


def owner(stages: Sequence[Params], name: str | Param) -> tuple[int, Param] | None:
    """The last stage that has a parameter, which may be named with its stage's class, as in `PCA.k`."""
    for index, stage in reversed(list(enumerate(stages))):
        for param in stage.params:
            if param == name or name in (param.name, f"{type(stage).__name__}.{param.name}"):
                return index, param
    return None


def unknown(name: str | Param, stages: Sequence[Params]) -> str:
    if isinstance(name, Param):
        return f"the parameter {name} belongs to another estimator"
    return f"there is no parameter {name!r}. {suggestion(name, (p.name for stage in stages for p in stage.params))}"


def with_params(stages: Sequence[Params], point: Mapping[Any, Any]) -> list[Any]:
    """The stages with these values set. Those that change are copies, and the rest are the same objects."""
    changed, problems = list(stages), []
    for name, value in point.items():
        if not (found := owner(stages, name)):
            problems.append(unknown(name, stages))
            continue
        index, param = found
        try:
            changed[index] = changed[index].copy({param: converted(param, value)})
        except InputError as error:
            problems += error.problems
        except IllegalArgumentException as error:
            problems.append(first_line(error).removeprefix(f"{param.parent} "))
    refuse(problems)
    return changed


def points(grid: Any) -> list[Point]:
    """Every combination in `{parameter: [values]}`, or the maps that a ParamGridBuilder built."""
    if isinstance(grid, Mapping):
        axes = [[values] if isinstance(values, str | int | float) else values for values in grid.values()]
        if all(hasattr(axis, "__len__") and not isinstance(axis, Mapping) and len(axis) for axis in axes):
            return [dict(zip(grid, values, strict=True)) for values in product(*axes)]
    elif isinstance(grid, list) and grid and all(isinstance(point, Mapping) for point in grid):
        return [dict(point) for point in grid]
    raise InputError("grid must be {parameter: [values]} with at least one value each, or a list of parameter maps")


def point_name(point: Point) -> str:
    def shown(value: Any) -> str:
        typed = _from_text(value)
        return str(typed).removesuffix(".0") if isinstance(typed, float) else str(typed)

    return ",".join(f"{getattr(name, 'name', name)}={shown(value)}" for name, value in point.items())
