"""Form fields, from the JSON Schemas of an algorithm's parameters."""

import json
from typing import NamedTuple

from plainfit.records import Json
from plainfit_models.core.params import in_words


class Field(NamedTuple):
    """Its value is JSON, or bare text. `choices` maps each such value to its caption."""

    name: str
    help: str
    choices: dict[str, str]
    usual: str
    value: str = ""


def of(schema: Json, learners: list[str]) -> list[Field]:
    """`learners` are the algorithms that another may be built around."""
    return [_field(name, each, learners) for name, each in schema["properties"].items()]


def _field(name: str, schema: Json, learners: list[str]) -> Field:
    help, usual = schema["description"], schema.get("default")
    specs = {json.dumps({"algorithm": learner}): learner for learner in learners}
    if schema.get("title") == "learner":
        return Field(name, help, specs, "")
    if schema.get("items", {}).get("title") == "learner":
        return Field(name, help, {}, "", f"[{', '.join(list(specs)[:3])}]")
    options = [option for option in schema.get("anyOf", [schema]) if option["type"] != "null"]
    listed = options[0].get("enum") or ([True, False] if options[0]["type"] == "boolean" else [])
    if len(options) == 1 and listed:
        values = ([None] if usual is None else []) + sorted(listed, key=lambda each: each != usual)
        return Field(
            name,
            help,
            {json.dumps(v): "default" if v is None else json.dumps(v).strip('"') for v in values},
            "",
        )
    simple = options[0]["type"] in ("integer", "number") and len(options) == 1
    return Field(
        name,
        help if simple else f"{help} Takes {in_words(schema)}.",
        {},
        "" if usual is None else json.dumps(usual),
    )
