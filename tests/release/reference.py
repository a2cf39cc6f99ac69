"""`python -m tests.release.reference` writes docs/reference.md from the code."""

import dataclasses
import inspect
import json

from plainfit.settings import Settings
from plainfit.web.api.system import GROUPS
from plainfit_models import catalog
from plainfit_models.core.params import in_words
from tests.support.tables import ROOT

PAGE = ROOT / "docs" / "reference" / "settings.md"


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )


def _size(value):
    for unit, size in (("GiB", 2**30), ("MiB", 2**20)):
        if type(value) is int and value and value % size == 0:
            return f"{value // size} {unit}"
    return f"`{json.dumps(value, default=str).strip(chr(34))}`" if value != "" else ""


def _algorithms():
    for entry in catalog.listing():
        yield f"### {entry['name']}"
        yield inspect.getdoc(catalog.LEARNERS[entry["name"]])
        yield f"Tasks: {', '.join(entry['tasks'])}."
        rows = [
            [
                f"`{name}`",
                f"`{json.dumps(each['default'])}`" if "default" in each else "required",
                each["description"],
                in_words(each),
            ]
            for name, each in entry["params"]["properties"].items()
        ]
        yield _table(["Parameter", "Default", "Meaning", "Takes"], rows)


def text():
    settings = [
        [f"`PLAINFIT_{each.name.upper()}`", _size(each.default), each.metadata["help"]]
        for each in dataclasses.fields(Settings)
    ]
    routes = [
        [f"`{route.method} {route.path}`", route.role or "none", inspect.getdoc(route.view)]
        for group in GROUPS
        for route in group.routes
    ]
    parts = [
        "# Reference",
        "Written from the code by `python -m tests.release.reference`.",
        "## Settings",
        "A flag wins over its variable. Sizes are given in bytes.",
        _table(["Variable", "Default", "Meaning"], settings),
        "## Routes",
        "`/docs` on a running service has every request and reply.",
        _table(["Route", "Least role", "Does"], routes),
        "## Algorithms",
        *_algorithms(),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text())
