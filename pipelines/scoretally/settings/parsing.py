"""From YAML text and loose values to checked settings, with every problem named."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from scoretally.errors import InputError, refuse, suggestion
from scoretally.settings.base import Spec
from scoretally.settings.custom import CustomMetric
from scoretally.settings.gate import Gate
from scoretally.settings.model import LetThrough, Settings
from scoretally.settings.segments import Segment
from scoretally.settings.source import Frauds, Labels, Source

Model = TypeVar("Model", bound=Spec)

_NESTED: dict[str, type[BaseModel]] = {
    "source": Source,
    "frauds": Frauds,
    "labels": Labels,
    "gates": Gate,
    "segments": Segment,
    "let_through": LetThrough,
    "custom_metrics": CustomMetric,
}


def read_yaml(text: str | bytes, origin: str) -> Any:
    """Parse YAML, leaving every scalar but null as text for the settings model to type.

    YAML's own typing would turn `yes` into True and `007` into 7, and keep `1e-3` as text.
    """
    import yaml

    class Loader(yaml.SafeLoader):
        def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
            tag = super().resolve(kind, value, implicit)
            is_typed = kind is yaml.ScalarNode and not tag.endswith((":null", ":merge"))
            return self.DEFAULT_SCALAR_TAG if is_typed else tag

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise InputError(f"{origin}, line {key.start_mark.line + 1}: {key.value!r} is set twice")
                seen.add(str(key.value))
            return super().construct_mapping(node, deep)

    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:  # its own message quotes the line, which may hold a password
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{origin}: not readable as text; save it as UTF-8") from None


def read_config(path: str | Path) -> dict[str, Any]:
    """The values in a settings file."""
    try:
        values = read_yaml(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"config: cannot read {path}: {error.strerror}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold settings as `name: value` lines")
    return values


def overridden(in_file: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings under those given beside it. One way to choose the periods replaces the other."""
    ways = [{"last"}, {"since", "until"}]
    chosen = [way for way in ways if any(given.get(name) for name in way)]
    dropped = {name for way in ways if chosen and way not in chosen for name in way}
    return {name: value for name, value in in_file.items() if name not in dropped} | dict(given)


def _complaints(error: ValidationError, model: type[BaseModel]) -> Iterator[str]:
    """One plain sentence for each of pydantic's complaints."""
    for item in error.errors():
        path = [str(part + 1) if isinstance(part, int) else part for part in item["loc"]]
        path = [part for part in path if not part.startswith("[")]
        place = ".".join(path)
        if item["type"] == "extra_forbidden":
            owner = next((_NESTED[part] for part in reversed(path[:-1]) if part in _NESTED), model)
            yield f"{place}: there is no such setting. {suggestion(path[-1], owner.model_fields)}"
        elif item["type"] == "missing":
            yield f"{place} is required"
        elif item["type"] == "value_error":
            yield f"{place or 'settings'}: {item['msg'].removeprefix('Value error, ')}"
        else:
            is_safe_to_show = "options" not in path and isinstance(item["input"], str | int | float)
            given = f", not {item['input']!r}" if is_safe_to_show else ""
            yield f"{place}: {item['msg'].replace('Input should', 'should')}{given}"


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Build any settings model, or raise an InputError with all that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(*_complaints(error, model)) from None


def salvage(model: type[Model], values: Mapping[str, Any]) -> tuple[Model, list[str]]:
    """The valid settings among `values`, and the problems with the rest.

    The caller can then check the columns too, and report everything in one message.
    """
    problems: list[str] = []
    rejected = set()
    try:
        settings = model.model_validate(values)
    except ValidationError as error:
        problems += _complaints(error, model)
        rejected = {item["loc"][0] for item in error.errors()}
        if any(field.is_required() and name in rejected for name, field in model.model_fields.items()):
            if not any(values.get(name) for name in ("label", "frauds", "labels")):
                problems.append("give either label or frauds")
            raise InputError(*problems) from None
        settings = model.model_validate({key: values[key] for key in values.keys() - rejected})
    if rejected & {"frauds", "labels"}:
        rejected.add("label")
    return settings, problems + [why for name, why in settings.conflicts() if name not in rejected]


def parse_settings(values: Mapping[str, Any]) -> Settings:
    settings, problems = salvage(Settings, values)
    refuse(problems)
    return settings


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Settings with some values replaced. Only conflicts that the changes bring are refused."""
    typed = validated(Settings, {"scores": settings.scores, **changes})
    after = settings.model_copy(update={name: getattr(typed, name) for name in changes})
    before = set(settings.conflicts())
    refuse(why for name, why in after.conflicts() if (name, why) not in before)
    return after
