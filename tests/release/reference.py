"""`python -m tests.release.reference` writes the manual's pages that come from the code."""

import dataclasses
import inspect
import json

from plainfit.settings import Settings
from plainfit.web.api.system import GROUPS
from plainfit_models import catalog
from tests.support.tables import ROOT

FOLDER = ROOT / "docs" / "reference"


def _table(headings, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def _literal(value):
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _setting_default(value):
    for unit, size in (("GiB", 2**30), ("MiB", 2**20)):
        if type(value) is int and value and value % size == 0:
            return f"{value // size} {unit}"
    return _literal(value if isinstance(value, bool) else str(value)) if value != "" else ""


def _settings():
    yield "# Settings"
    yield "A flag of `plainfit serve` wins over its variable. Sizes are given in bytes."
    rows = [
        [f"`PLAINFIT_{each.name.upper()}`", _setting_default(each.default), each.metadata["help"]]
        for each in dataclasses.fields(Settings)
    ]
    yield _table(["Variable", "Default", "Meaning"], rows)


def _routes():
    yield "# Routes"
    yield "`/docs` on a running service has every request and reply."
    rows = [
        [f"`{route.method} {route.path}`", route.role or "none", inspect.getdoc(route.view)]
        for group in GROUPS
        for route in group.routes
    ]
    yield _table(["Route", "Least role", "Does"], rows)


def _parameter(name, schema):
    default = _literal(schema["default"]) if "default" in schema else "required"
    forms = [schema, schema.get("items", {}), *schema.get("anyOf", ())]
    choices = ", ".join(_literal(choice) for form in forms for choice in form.get("enum", ()))
    line = f"- `{name}` ({default}): {schema['description']}"
    return f"{line} The choices are {choices}." if choices else line


def _parameters():
    yield "# Parameters"
    yield (
        "Each [algorithm](algorithms.md) has its formula, and then its parameters with their "
        "defaults in brackets.\n`GET /algorithms` also gives their types and bounds."
    )
    for entry in catalog.listing():
        yield f"## {entry['name']}"
        summary_and_formula = inspect.getdoc(catalog.LEARNERS[entry["name"]]).replace("\n\n", "\n")
        parameters = [_parameter(*each) for each in entry["params"]["properties"].items()]
        yield "\n".join([summary_and_formula, *parameters])


def pages():
    """The text of each page, by its path."""
    parts = {"settings": _settings(), "routes": _routes(), "parameters": _parameters()}
    return {FOLDER / f"{name}.md": "\n\n".join(each) + "\n" for name, each in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
