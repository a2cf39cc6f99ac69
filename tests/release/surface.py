"""Everything that a program may rely on, one fact a line.

`python -m tests.release.surface` adds new facts to surface.txt. It never removes one.
"""

import dataclasses
import inspect
import json
import re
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
_PROSE = ("description", "summary", "title", "info", "tags", "example")
_CODE = re.compile(
    r"""(?:Problem\(\s*\d+,|unusable\(|unreadable\(|Refusal\(|"code":|\bcode=|_warn\(\w+,
        |_warnings\(\w+,\ \w+,|_note\(|\d{3}:\ \(|or\ 400,\ \()\s*"([a-z_]+)" """,
    re.VERBOSE,
)


def codes():
    """Of errors and warnings, as the source spells them."""
    files = (path for folder in ("service", "models") for path in (ROOT / folder).rglob("*.py"))
    return {code for path in files for code in _CODE.findall(path.read_text())}


def _leaves(value, path):
    if isinstance(value, list) and not path.endswith(" default"):
        for item in value:
            named = isinstance(item, dict) and "in" in item
            yield from _leaves(item, f"{path} {item['name']}" if named else path)
    elif isinstance(value, dict) and value:
        if "properties" in value:
            optional = value["properties"].keys() - value.get("required", ())
            yield from (f"{path} optional = {name}" for name in optional)
        for key, item in value.items():
            if key not in _PROSE or path.endswith("properties"):
                yield from _leaves(item, f"{path} {key}")
    else:
        yield f"{path} = {json.dumps(value)}"


def _flags(command, path):
    for index, each in enumerate(command.params):
        names = each.opts if each.opts[0].startswith("-") else [f"argument {index}"]
        default = "required" if each.required else repr(each.default)
        yield from (f"{path} {name} = {each.type.name}, {default}, {each.envvar}" for name in names)
    for name, inner in getattr(command, "commands", {}).items():
        yield from _flags(inner, f"{path} {name}")


def _parameters(function, path):
    for index, each in enumerate(inspect.signature(function).parameters.values()):
        where = index if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.name
        yield f"python {path} {where} = {each.replace(annotation=each.empty)}"


def _members(owner, path, special=True):
    for member, found in inspect.getmembers(owner):
        if not member.startswith("_") or (special and member.endswith("__")):
            if inspect.isfunction(found):
                yield from _parameters(found, f"{path}.{member}")
            elif isinstance(found, property):
                yield f"python {path}.{member} = property"


def _python():
    """What a function returns is promised by its members, and not by its class's name."""
    for name in plainfit.__all__:
        if inspect.isclass(public := getattr(plainfit, name)):
            yield from _members(public, name)
        else:
            yield from _parameters(public, name)
            yield from _members(get_type_hints(public)["return"], f"{name}()", special=False)


def facts():
    algorithms = {each["name"]: each for each in catalog.listing()}
    return {
        *_leaves(openapi_document(), "http"),
        *_leaves(algorithms, "algorithm"),
        *_flags(typer.main.get_command(cli.app), "plainfit"),
        *(f"setting {each.name} = {each.default}" for each in dataclasses.fields(Settings)),
        *(f"code {code}" for code in codes()),
        *_python(),
    }


def recorded():
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded() | facts())))
