"""Form fields, and reading what was typed into them.

The script posts a form, and gets back an address to go to, a part of the page, or an error.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl

from flask import request
from werkzeug.datastructures import MultiDict

from plainfit.errors import Problem, unusable
from plainfit.records import Json
from plainfit.store.database import Window
from plainfit.tabular.values.numbers import read_number
from plainfit.web import bodies

Values = MultiDict[str, str]


@dataclass(frozen=True)
class Field:
    """A control. Its `name` is the API's, with dots for nesting, so that a fault finds it.

    With `choices`, from value to caption, it is a list, in which a value may stand under one of
    the `headings`. `meanings` has the API's value for any choice that is no text, such as null.
    `parse` reads typed text that is no plain value, and `usual` says what a blank means.
    A field that `redraws` decides which others there are.
    """

    name: str
    label: str
    kind: Literal["text", "number", "date", "tick", "ticks", "radios"] = "text"
    choices: Mapping[str, str] = field(default_factory=dict)
    usual: str = ""
    help: str = ""
    redraws: bool = False
    headings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    meanings: Mapping[str, Any] = field(default_factory=dict)
    parse: Callable[[str], Any] = str

    def is_filled(self, values: Values) -> bool:
        return values.get(self.name) in self.meanings or self.read(values) is not None

    def read(self, values: Values) -> Any:
        """The value as the API takes it, or None if it was left blank."""
        if self.kind == "ticks":
            return values.getlist(self.name) or None
        text = values.get(self.name, "")
        if text in self.meanings:
            return self.meanings[text]
        if not (text := text if self.choices else text.strip()):
            return None
        if self.kind == "tick":
            return True
        return number(text) if self.kind == "number" else self.parse(text)


class Answer(NamedTuple):
    """A button that sends its form again, with this value."""

    caption: str
    name: str
    value: str


class Question(Problem):
    """A refusal that the user can settle on the spot: by an answer, or by filling in `fields`."""

    def __init__(
        self,
        detail: str,
        answers: Sequence[Answer] = (),
        fields: Sequence[Field] = (),
        values: Values | None = None,
    ) -> None:
        super().__init__(422, "invalid_request", detail)
        self.answers, self.fields, self.values = answers, fields, values or Values()


def posted() -> Values:
    text = bodies.raw_body().decode(errors="replace")
    return Values(parse_qsl(text, keep_blank_values=True))


def received(scratch: Path) -> tuple[Path, str, Values]:
    """A form's file, that file's name, and the other fields."""
    path, filename, form = bodies.receive(scratch, "max_upload_bytes")
    if path is None:
        raise unusable("invalid_request", "Choose a file.", "file")
    return path, filename, Values(form)


def go_to(location: str) -> Json:
    return {"location": location}


def request_from(fields: Iterable[Field], values: Values) -> Json:
    """The fields that were filled in, nested as their names say."""
    body: Json = {}
    for each in fields:
        if each.is_filled(values):
            group, _, key = each.name.rpartition(".")
            (body.setdefault(group, {}) if group else body)[key] = each.read(values)
    return body


def number(text: str) -> float | str:
    """Parses a typed number. Anything else stays text, for the API's checks to refuse.

    >>> [number(text) for text in (".1", "0,5", "20%", "1,000", "1e-3", "many")]
    [0.1, 0.5, 0.2, 1000, 0.001, 'many']
    """
    if not (found := read_number(text)):
        return text
    value = found.given(".") / (100 if found.unit == "%" else 1)
    return int(value) if value.is_integer() else value


def listed(names: Iterable[str], blank: str | None = None) -> dict[str, str]:
    """Choices that are their own captions, after one for no choice."""
    return ({} if blank is None else {"": blank}) | {name: name for name in names}


def whole_in_query(name: str) -> int | None:
    return request.args.get(name, type=lambda text: abs(int(text)) % 2**31)


def window(size: int, cursor: str = "older") -> Window:
    """The page of a list that the address asks for."""
    return Window(size, whole_in_query(cursor))
