"""Encoding Python values for a request's path, query, form or JSON body."""

import json
import math
from collections.abc import Mapping
from datetime import date
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]


def reference(thing: str | Json) -> str:
    """The id or `name@version` of a dataset or version, given as text or as its record."""
    if isinstance(thing, str):
        return thing
    return str(thing.get("id") or f"{thing['name']}@{thing['version']}")


def path_part(thing: str | Json) -> str:
    return quote(reference(thing), safe="@")


def header_warnings(headers: Mapping[str, str]) -> Json:
    """What is returned in place of a reply that was saved as a file."""
    details = json.loads(headers.get("X-Warnings", "[]"))
    return {"warnings": [{"detail": detail} for detail in details]}


def form_fields(options: Json) -> dict[str, str]:
    """Encode options as the fields of a form or a query, leaving out those that are None."""
    return {key: _field(value) for key, value in options.items() if value is not None}


def _field(value: Any) -> str:
    if isinstance(value, list | tuple):
        items = list(map(_field, value))
        return json.dumps(items) if any("," in item for item in items) else ",".join(items)
    return str(value) if isinstance(value, str | date) else dumps(value).decode()


def records(table: Any) -> list[Json]:
    if hasattr(table, "to_dicts"):
        table = table.to_dicts()
    elif hasattr(table, "to_dict"):
        table = table.to_dict("records") if table.ndim == 2 else table.to_dict()
    rows = [table] if isinstance(table, Mapping) else table
    return [{str(name): _cell(value) for name, value in row.items()} for row in rows]


def _cell(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    value = value.item() if hasattr(value, "item") and not hasattr(value, "isoformat") else value
    if isinstance(value, float) and not math.isfinite(value):  # JSON has neither.
        return None if math.isnan(value) else str(value)
    return value


def dumps(value: Any) -> bytes:
    """Encode a value as JSON. NumPy's numbers become numbers, and dates and decimals their text."""
    return json.dumps(
        value, default=lambda each: each.tolist() if hasattr(each, "tolist") else str(each)
    ).encode()
