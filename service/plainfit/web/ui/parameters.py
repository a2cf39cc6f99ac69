"""An algorithm's parameters as a person types them, read by their JSON Schemas."""

import json
import re
from contextlib import suppress
from typing import Any

from plainfit.records import Json
from plainfit.web.ui.forms import number

_EDGES: Json = {"type": "array", "items": {"type": "number"}}


def options_of(schema: Json) -> list[Json]:
    """The kinds of value that a parameter takes, apart from none."""
    return [each for each in schema.get("anyOf", [schema]) if each["type"] != "null"]


def listed_values(schema: Json) -> list[Any]:
    """Every value that it takes, if they are few."""
    first, *others = options_of(schema)
    if others:
        return []
    return [True, False] if first["type"] == "boolean" else list(first.get("enum", ()))


def hint(schema: Json) -> str:
    """How to type a value that is not a single word or number."""
    last = options_of(schema)[-1]
    items = last.get("items", {})
    if items.get("title") == "learner":
        return "Algorithms' names, with commas between them."
    if items.get("type") in ("integer", "number", "string"):
        return "Put commas between several."
    is_nested = last["type"] in ("object", "array") and last.get("title") != "learner"
    return "Write it as JSON." if is_nested else ""


def read(text: str, schema: Json) -> Any:
    """Parses a parameter's value. What cannot be parsed stays text, for the algorithm to refuse.

    >>> read("16,8", {"type": "array", "items": {"type": "integer"}})
    [16, 8]
    >>> read("area: 1, age: -1", {"type": "object"})
    {'area': 1, 'age': -1}
    """
    text = text.strip()
    if text.casefold() in ("none", "null") and "none" not in listed_values(schema):
        return [] if schema.get("type") == "array" else None
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    for option in options_of(schema):
        if (value := _read_as(text, option)) is not None:
            return value
    return text


def _read_as(text: str, option: Json) -> Any:
    match option["type"]:
        case "integer" | "number":
            return None if isinstance(value := number(text), str) else value
        case "boolean":
            return {"true": True, "false": False}.get(text.casefold())
        case "string" if "enum" in option:
            return text.casefold() if text.casefold() in option["enum"] else None
        case "string":
            return text
        case "array":
            between = r"[,;]" if option["items"].get("type") == "string" else r"[,;\s]"
            items = re.split(between, text.strip("[]()"))
            return [read(item, option["items"]) for item in items if item.strip()]
        case "object" if option.get("title") == "learner":
            return {"algorithm": text}
    pairs = [item.rpartition(":") for item in text.strip("{}").split(",")]
    if not all(name for name, _, _ in pairs):
        return None
    return {name.strip(' "'): number(value.strip(' "')) for name, _, value in pairs}


def written(value: Any) -> str:
    """The text that `read` turns back into this value."""
    match value:
        case None | []:
            return "none"
        case str():
            return value
        case {"algorithm": str(name)} if not value.get("params"):
            return name
        case list() if all(re.fullmatch(r"[\w.-]+", written(item)) for item in value):
            text = ", ".join(map(written, value))
            # One name alone could be taken for a number.
            return json.dumps(value) if isinstance(value[0], str) and text.isdigit() else text
    return json.dumps(value, ensure_ascii=False)


def read_bands(text: str) -> dict[str, list[Any]]:
    """Each column's edges. `written_bands` gives the text back.

    >>> read_bands("age: 25, 60; fee: 9.5")
    {'age': [25, 60], 'fee': [9.5]}
    """
    pairs = (part.rpartition(":") for part in text.split(";") if part.strip())
    return {name.strip(): _read_as(edges, _EDGES) for name, _, edges in pairs}


def written_bands(bands: dict[str, list[float]]) -> str:
    return "; ".join(f"{name}: {written(edges)}" for name, edges in bands.items())
