"""From estimators, or their descriptions in a settings file, to the list of models to fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pyspark.ml import Estimator, Pipeline, Transformer, classification, feature, regression
from pyspark.ml.param import Params

from scoretally.errors import InputError, collecting, refuse, suggestion
from scoretally.selection.params import Point, owner, point_name, points, unknown, with_params
from scoretally.selection.table import LABEL
from scoretally.settings import ScoreType, Spec, validated
from scoretally.settings.fields import Name
from scoretally.sources.failures import blamed_on_input


class Stage(Spec):
    estimator: Any = None
    params: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)


class Description(Stage):
    stages: list[Any] = []  # noqa: RUF012
    path: Name | None = None
    grid: Any = None
    score: Name | None = None
    score_type: ScoreType = "auto"


@dataclass(frozen=True, eq=False)
class Candidate:
    """One model to fit. Candidates whose `preparation` is the same objects share its fit."""

    name: str
    preparation: tuple[Any, ...]
    estimator: Estimator
    score: str | None
    score_type: ScoreType

    def __str__(self) -> str:
        return " > ".join(type(stage).__name__ for stage in (*self.preparation, self.estimator))


def _is_stage_class(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Estimator | Transformer)


def _stage_class(name: str) -> type:
    module, _, attribute = name.rpartition(".")
    try:
        homes = [import_module(module)] if module else [feature, regression, classification]
    except (ImportError, TypeError) as error:
        raise InputError(f"cannot import {name}: {error}") from None
    known = {key: kind for home in homes for key, kind in vars(home).items() if _is_stage_class(kind)}
    if attribute not in known:
        raise InputError(f"there is no estimator {name!r}. {suggestion(attribute, known)}")
    return known[attribute]


def _stages(given: Any) -> list[Params]:
    """The stages of an estimator, a pipeline, a class name or a mapping, with nested pipelines laid flat."""
    if isinstance(given, Mapping):
        stage = validated(Stage, given)
        return with_params(_stages(stage.estimator), stage.params)
    if isinstance(given, Pipeline | list):
        return [stage for part in (given if isinstance(given, list) else given.getStages()) for stage in _stages(part)]
    if isinstance(given, str):
        kind = _stage_class(given)
        try:
            return [kind()]
        except TypeError as error:
            raise InputError(f"{given} cannot be made from its name alone: {error}") from None
    if not isinstance(given, Estimator | Transformer):
        raise InputError(f"expected a pyspark.ml estimator or its class name, not {given!r}")
    return [given]


def _described_stages(description: Description) -> list[Params]:
    if [description.estimator is not None, bool(description.stages), bool(description.path)].count(True) != 1:
        raise InputError("give one of estimator, stages and path")
    given = description.stages or description.estimator
    if description.path:
        try:
            with blamed_on_input("path"):
                given = Pipeline.load(description.path)
        except InputError:
            raise
        except Exception:  # Spark's readers share no narrower base
            raise InputError(f"path: {description.path} does not hold a saved, unfitted Pipeline") from None
    stages = with_params(_stages(given), description.params)
    if not stages or not isinstance(stages[-1], Estimator):
        raise InputError("it must end in an estimator that is not fitted yet; for a fitted model, use `evaluate`")
    return stages


def _ready(stage: Any, label: str | None, is_last: bool) -> Any:
    """The stage, reading the checked 0/1 label, and with a seed that is the same in every Python process."""
    point: Point = {}
    reads_label = stage.hasParam("labelCol") and not isinstance(stage, feature.RFormula)  # which writes it
    if reads_label and (is_last or not stage.isSet("labelCol") or stage.getOrDefault("labelCol") == label):
        point["labelCol"] = LABEL
    if stage.hasParam("seed") and not stage.isSet("seed"):
        point["seed"] = 0
    return with_params([stage], point)[0]


def _named(given: Any) -> Mapping[str, Any]:
    if isinstance(given, Mapping) and not given.keys() & {"estimator", "stages"}:
        return {str(name): one for name, one in given.items()}
    listed = given if isinstance(given, list | tuple) else [given]
    names = [one if isinstance(one, str) else type(one).__name__.replace("dict", "model") for one in listed]
    if len(set(names)) < len(names):
        raise InputError("candidates: two are of the same class; give them as {name: estimator}")
    return dict(zip(names, listed, strict=True))


def _variants(name: str, description: Description, stages: list[Any], grid: list[Point]) -> Iterator[Candidate]:
    """One candidate for each point of its own grid, and of as much of the shared one as it has parameters for."""
    shared = [{key: value for key, value in point.items() if owner(stages, key)} for point in grid]
    merged = [common | own for common in shared for own in points(description.grid or {})]
    for suffix, point in {point_name(point): point for point in merged}.items():
        *preparation, estimator = with_params(stages, point)
        full_name = f"{name}[{suffix}]" if suffix else name
        yield Candidate(full_name, tuple(preparation), estimator, description.score, description.score_type)


def build_candidates(given: Any, grid: Any, label: str | None, setting: str = "candidates") -> list[Candidate]:
    """Every candidate at every point of its grid, or an InputError with all that is wrong."""
    named, own_grids = _named(given), {}
    problems = [] if named else [f"{setting} is empty"]
    if isinstance(grid, Mapping):
        own_grids = {name: grid[name] for name in named if name in grid}
        grid = {key: values for key, values in grid.items() if key not in named}
    shared: list[Point] = [{}]
    with collecting(problems, setting):
        shared = points(grid or {})

    candidates: list[Candidate] = []
    every_stage = []
    for name, one in named.items():
        with collecting(problems, f"{setting}.{name}" if setting == "candidates" else setting):
            values = dict(one) if isinstance(one, Mapping) else {"estimator": one}
            description = validated(Description, values | ({"grid": own_grids[name]} if name in own_grids else {}))
            stages = _described_stages(description)
            stages = [_ready(stage, label, index == len(stages) - 1) for index, stage in enumerate(stages)]
            every_stage += stages
            candidates += _variants(name, description, stages, shared)
    if not problems:
        place = "grid" if setting == "candidates" else "parameter"
        unused = [key for point in shared for key in point if not owner(every_stage, key)]
        problems += [f"{place}: {unknown(key, every_stage)}" for key in unused]
    refuse(problems)
    return candidates


def columns_read(candidates: list[Candidate]) -> set[str] | None:
    """The only columns that the candidates can read, or None when that cannot be known."""
    estimators = [candidate.estimator for candidate in candidates]
    is_built_in = all(type(estimator).__module__ == classification.__name__ for estimator in estimators)
    if not is_built_in or any(candidate.preparation for candidate in candidates):
        return None
    read = ("featuresCol", "weightCol", "validationIndicatorCol")
    return {e.getOrDefault(name) for e in estimators for name in read if e.hasParam(name) and e.isDefined(name)}
