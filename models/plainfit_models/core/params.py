"""Parameters as data: a field's type and `param(...)` give its JSON Schema and its validation."""

import json
import operator
from collections.abc import Callable, Mapping
from dataclasses import MISSING, Field, field, fields
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from plainfit_models.core.errors import Refusal, suggestion
from plainfit_models.core.table import LARGEST_NUMBER

Json = dict[str, Any]
ParseLearner = Callable[[Json], Any]

_JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    dict: "object",
    type(None): "null",
}
_BOUNDS = {
    "minimum": ("at least", operator.ge),
    "maximum": ("at most", operator.le),
    "exclusiveMinimum": ("above", operator.gt),
    "exclusiveMaximum": ("below", operator.lt),
}
_LEARNER = {
    "type": "object",
    "title": "learner",
    "properties": {"algorithm": {"type": "string"}, "params": {"type": "object"}},
    "required": ["algorithm"],
    "additionalProperties": False,
}


def param(
    default: Any = MISSING,
    *,
    help: str,
    minimum: float | None = None,
    maximum: float | None = None,
    above: float | None = None,
    below: float | None = None,
    max_items: int = 100,
    tune: tuple[Any, ...] = (),
) -> Any:
    """Declare a learner's parameter; with no default it is required.

    Its annotation may be `bool`, `int`, `float`, `str`, a `Literal`, `dict[str, Any]`, a
    `Learner`, a `tuple[..., ...]` of one of these, or a union. Bounds apply to every number in it,
    and whatever sizes the work needs a `maximum`. `tune` lists the values worth searching.
    """
    bounds = zip(_BOUNDS, (minimum, maximum, above, below), strict=True)
    metadata = {
        "help": help,
        "bounds": {name: bound for name, bound in bounds if bound is not None},
        "max_items": max_items,
        "tune": tune,
    }
    return field(default=default, metadata=metadata, kw_only=True)


def declared(learner: type) -> dict[str, Field[Any]]:
    """A learner's parameters, by name."""
    return {each.name: each for each in fields(learner) if "help" in each.metadata}


def to_json(value: Any) -> Any:
    """A parameter's value as a request would give it."""
    if isinstance(value, tuple):
        return [to_json(item) for item in value]
    return value.spec() if hasattr(value, "spec") else value


@cache
def json_schema(learner: type) -> Json:
    hints = get_type_hints(learner)
    properties, required = {}, []
    for name, each in declared(learner).items():
        properties[name] = _schema(hints[name], each.metadata)
        properties[name]["description"] = each.metadata["help"]
        if each.default is MISSING:
            required.append(name)
        else:
            properties[name]["default"] = to_json(each.default)
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def parse(learner: type, given: Mapping[str, Any], inner: ParseLearner | None = None) -> Json:
    """Check a request's parameters, and return them as the learner's fields hold them."""
    properties = json_schema(learner)["properties"]
    parsed = {}
    for name, value in given.items():
        if name not in properties:
            detail = f'There is no parameter "{name}". {suggestion(name, properties)}'
            raise Refusal("unknown_parameter", detail, f"params.{name}")
        try:
            parsed[name] = _convert(properties[name], value, inner)
        except ValueError:
            shown = json.dumps(value, ensure_ascii=False, default=str)[:80]
            detail = f'"{name}" must be {in_words(properties[name])}, not {shown}.'
            if isinstance(value, int | float) and abs(value) >= LARGEST_NUMBER:
                detail = f'"{name}" is too large: no number may reach {LARGEST_NUMBER:g}.'
            raise Refusal("invalid_parameter", detail, f"params.{name}") from None
    return parsed


def in_words(schema: Json) -> str:
    """What a parameter accepts, as a phrase."""
    if "anyOf" in schema:
        return ", or ".join(in_words(option) for option in schema["anyOf"])
    if "enum" in schema:
        return " or ".join(json.dumps(choice) for choice in schema["enum"])
    if schema["type"] == "array":
        return f"a list of up to {schema['maxItems']}, each {in_words(schema['items'])}"
    if schema.get("title") == "learner":
        return 'a learner, {"algorithm": …, "params": {…}}'
    noun = {
        "boolean": "true or false",
        "integer": "a whole number",
        "number": "a number",
        "string": "text",
        "object": "an object",
        "null": "null",
    }[schema["type"]]
    bounds = [f"{words} {schema[key]:,}" for key, (words, _) in _BOUNDS.items() if key in schema]
    return f"{noun} ({' and '.join(bounds)})" if bounds else noun


def _schema(hint: Any, metadata: Mapping[str, Any]) -> Json:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(option, metadata) for option in arguments]}
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is tuple:
        items = _schema(arguments[0], metadata)
        return {"type": "array", "items": items, "maxItems": metadata["max_items"]}
    if hasattr(hint, "spec"):
        return dict(_LEARNER)
    bounds = metadata["bounds"] if hint in (int, float) else {}
    return {"type": _JSON_TYPES[origin or hint], **bounds}


def _convert(schema: Json, value: Any, inner: ParseLearner | None) -> Any:
    """Convert `value` to its field's type. Raise ValueError if the schema does not allow it."""
    for option in schema.get("anyOf", ()):
        try:
            return _convert(option, value, inner)
        except ValueError:
            continue
    match schema.get("type"), value:
        case "integer" | "number", int() | float() if not isinstance(value, bool):
            return _number(schema, value)
        case "array", list() | tuple() if len(value) <= schema["maxItems"]:
            return tuple(_convert(schema["items"], item, inner) for item in value)
        case "object", dict() if schema.get("title") == "learner":
            if inner and isinstance(value.get("algorithm"), str):
                return inner(value)
        case "string", str() if value in schema.get("enum", [value]):
            return value
        case ("boolean", bool()) | ("object", dict()) | ("null", None):
            return value
    raise ValueError


def _number(schema: Json, value: float) -> float:
    within = all(holds(value, schema[key]) for key, (_, holds) in _BOUNDS.items() if key in schema)
    if not (within and abs(value) < LARGEST_NUMBER):
        raise ValueError
    if schema["type"] == "number":
        return value
    if value != int(value):
        raise ValueError
    return int(value)
