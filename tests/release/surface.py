"""The names that a program may rely on, as the manual shows them.

A fact is a subject, such as a route, and one name that it has, such as a key. A default follows
its name after "=", and each of its choices after ":". surface.txt has a line for each subject.
`python -m tests.release.surface` adds new facts to it, and never removes one.
"""

import dataclasses
import inspect
import json
import re
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import get_type_hints

import typer

import plainfit
from plainfit import cli
from plainfit.settings import Settings
from plainfit.web.api.system import openapi_document
from plainfit_models import catalog
from tests.support.tables import ROOT

RECORD = Path(__file__).with_suffix(".txt")
_CODE = re.compile(
    r"""(?:Problem\(\s*\d+,|unusable\(|unreadable\(|Refusal\(|"code":|\bcode=|_warn\(\w+,
        |_warnings\(\w+,\ \w+,|column\.warn\(|_note\(|\d{3}:\ \(|or\ 400,\ \()\s*"([a-z_]+)" """,
    re.VERBOSE,
)


def codes():
    """Of errors and warnings, as the source spells them."""
    files = (path for folder in ("service", "models") for path in (ROOT / folder).rglob("*.py"))
    return {code for path in files for code in _CODE.findall(path.read_text())}


def _names(name, schema):
    """A key, its default and its choices, and then the keys within it."""
    yield f"{name}={_compact(schema['default'])}" if "default" in schema else name
    for form in (schema, *schema.get("anyOf", ())):
        yield from (f"{name}:{_compact(choice)}" for choice in form.get("enum", ()))
        yield from _keys(form, f"{name}.")


def _keys(schema, prefix=""):
    for name, inner in schema.get("properties", {}).items():
        yield from _names(prefix + name, inner)


def _compact(value):
    return json.dumps(value, separators=(",", ":")).strip('"').replace(" ", "\\u0020")


def _http():
    document = openapi_document()
    for name, schema in document["components"]["schemas"].items():
        yield f"object {name}", _keys(schema)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"route {path} {method.upper()}", _of_operation(operation)


def _of_operation(operation):
    yield from (status for status in operation["responses"] if status.startswith("2"))
    for each in operation.get("parameters", ()):
        if each["in"] != "path":
            yield from _names(each["name"], each["schema"])
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        yield media_type
        yield from _keys(body["schema"])


def _commands(command, path):
    def names():
        for each in command.params:
            is_flag, has_default = each.opts[0].startswith("-"), each.default not in (None, False)
            yield from each.opts if is_flag else [f"<{each.name}>"]
            if is_flag and has_default and not each.required:
                yield f"{each.opts[0]}={_compact(str(each.default))}"

    yield f"command {path}", ["--help", *names()]
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{path} {name}")


def _parameters(function):
    """A parameter that may be given by position is recorded with its position."""
    for index, each in enumerate(inspect.signature(function).parameters.values()):
        name = f"{index}.{each.name}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.name
        yield name if each.default is each.empty else f"{name}={_compact(repr(each.default))}"


def _members(owner, path, special=True):
    for member, found in inspect.getmembers(owner):
        if not member.startswith("_") or (special and member.endswith("__")):
            if inspect.isfunction(found):
                yield f"python {path}.{member}", _parameters(found)
            elif isinstance(found, property):
                yield f"python {path}", [member]


def _python():
    """What a function returns is promised by its members, and not by its class's name."""
    for name in plainfit.__all__:
        if inspect.isclass(public := getattr(plainfit, name)):
            yield from _members(public, name)
        else:
            yield f"python {name}", _parameters(public)
            yield from _members(get_type_hints(public)["return"], f"{name}()", special=False)


def _subjects():
    yield from _http()
    yield from _commands(typer.main.get_command(cli.app), "plainfit")
    yield from _python()
    for each in catalog.listing():
        yield f"algorithm {each['name']}", [*each["tasks"], *_keys(each["params"])]
    for each in dataclasses.fields(Settings):
        yield "settings", [f"{each.name}={_compact(str(each.default))}"]
    yield "codes", codes()


def facts():
    return {(subject, name) for subject, names in _subjects() for name in names}


def recorded():
    lines = (line.partition(": ") for line in RECORD.read_text().splitlines())
    return {(subject, name) for subject, _, names in lines for name in names.split()}


if __name__ == "__main__":
    subjects = groupby(sorted(recorded() | facts()), key=itemgetter(0))
    lines = (f"{subject}: {' '.join(name for _, name in pairs)}\n" for subject, pairs in subjects)
    RECORD.write_text("".join(lines))
