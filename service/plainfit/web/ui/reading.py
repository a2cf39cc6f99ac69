"""The controls for how a file is read, and the questions that an ambiguous file raises."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from plainfit.errors import Problem
from plainfit.records import Dataset, Json
from plainfit.tabular.values import dates
from plainfit.tabular.values.numbers import read_number
from plainfit.web.ui.forms import Answer, Field, Question, Values, request_from
from plainfit.web.ui.words import LABELS

_NOTHING = "(nothing)"
"""An option that is set to the empty text, which a blank control could not say."""


def _choice(name: str, choices: dict[str, str]) -> Field:
    return Field(name, LABELS[name], choices={"": "automatic"} | choices)


SPLITTING = (
    Field("sheet", LABELS["sheet"], usual="the first table"),
    _choice("delimiter", {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}),
    _choice("quote", {'"': "enclose fields", _NOTHING: "are only text"}),
    Field("encoding", LABELS["encoding"], usual="automatic"),
    _choice("header", {"true": "names the columns", "false": "is data"}),
    Field("names", LABELS["names"], usual="from the file", help="With commas between them."),
    Field("skip_rows", LABELS["skip_rows"], "number", usual="automatic"),
    Field("skip_last_rows", LABELS["skip_last_rows"], "number", usual="0"),
    Field("keep_rows", LABELS["keep_rows"], "tick"),
    _choice("decimal", {".": "point: 1,234.5", ",": "comma: 1.234,5"}),
    _choice("date_format", {"dmy": "day first", "mdy": "month first"}),
)
FIELDS = (
    *SPLITTING,
    _choice("missing", {_NOTHING: "only empty cells", "?": "empty cells and ?"}),
    Field("unpivot", LABELS["unpivot"], "tick"),
)
BESIDE_SHEET = FIELDS[1:]
_OF_TEXT = ("delimiter", "quote", "encoding")
_OF_VALUES = ("decimal", "date_format")
_LAID_OUT = ("csv", "tsv", "xlsx", "xls", "ods")
_FOR_ANY_FORMAT = ("skip_last_rows", "decimal", "date_format", "missing", "unpivot")


def options_from(fields: Sequence[Field], values: Values) -> Json:
    given = request_from(fields, values)
    return {name: "" if value == _NOTHING else value for name, value in given.items()}


def options_of(dataset: Dataset) -> Json:
    options: Json = dataset["read_as"].get("options", {})
    return options


def values_of(dataset: Dataset) -> Values:
    """The options that are in force, as their controls hold them."""
    options = options_of(dataset)
    given = {each.name: options[each.name] for each in FIELDS if each.name in options}
    unticked = {each.name for each in FIELDS if each.kind == "tick" and not given.get(each.name)}
    return Values({name: _as_text(given[name]) for name in given if name not in unticked})


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return (",".join(value) if isinstance(value, list) else str(value)) or _NOTHING


def fields_for(dataset: Dataset) -> list[Field]:
    """The controls that apply to its format. A list also offers whatever is in force."""
    found, values = dataset["read_as"], values_of(dataset)

    def applies(name: str) -> bool:
        if name in _OF_VALUES and ("parts" in found or "appended_to" in dataset):
            return False  # Each of its files was read by itself, and only their values are kept.
        if name == "sheet":
            return "sheet" in found and "sheets" not in found
        if name in _OF_TEXT:
            return "delimiter" in found or name in values
        return found.get("format") in _LAID_OUT or name in _FOR_ANY_FORMAT or name in values

    def with_value(field: Field) -> Field:
        value = values.get(field.name, "")
        if not field.choices or value in field.choices:
            return field
        return replace(field, choices={**field.choices, value: value})

    return [with_value(each) for each in FIELDS if applies(each.name)]


def findings(dataset: Dataset) -> list[str]:
    """How its file was read, whether that was said or found."""
    read_as = dataset["read_as"]
    found = {name: _as_text(read_as[name]) for name in read_as.keys() & LABELS}
    formats = filter(None, (c["read_as"].get("date_format") for c in dataset["columns"]))
    orders = (each if "%" in each else dates.order_of(each) or each for each in formats)
    found["date_format"] = ", ".join(dict.fromkeys(orders))
    known = Values({name: text for name, text in found.items() if text})
    return [f"Format: {read_as.get('format', 'a log')}", *_captioned(known)]


def _captioned(values: Values) -> list[str]:
    return [
        each.label
        if each.kind == "tick"
        else f"{each.label}: {each.choices.get(values[each.name], values[each.name])}"
        for each in FIELDS
        if each.name in values
    ]


def corrections(dataset: Dataset) -> list[str]:
    """What the user said of its file, which tells it from other readings of the same one."""
    if "appended_to" in dataset:
        return ["with rows added"]
    options, said = options_of(dataset), _captioned(values_of(dataset))
    said += [f"{column} as {kind}" for column, kind in options.get("types", {}).items()]
    return said + [f"values replaced in {column}" for column in options.get("replace", {})]


@contextmanager
def asking(fields: Sequence[Field], values: Values) -> Iterator[None]:
    """Turns a refusal of the file into a question, which these `fields` can answer.

    The fields are part of the question, so an answer is never applied to the next file.
    """
    try:
        yield
    except Problem as problem:
        if problem.code == "already_appended":
            again = Answer("Add them again anyway", "repeated", "keep")
            raise Question(problem.detail, [again], fields, values) from None
        if problem.status != 422:
            raise
        detail, answers = _ambiguity(problem) or (problem.detail, [])
        question = Question(detail, answers, fields, values)
        question.errors = problem.errors
        raise question from None


def _ambiguity(problem: Problem) -> tuple[str, list[Answer]] | None:
    found = re.match(r'(In ".*"), "(.*)" (on line \d+) could', problem.detail)
    if not found or problem.code not in ("ambiguous_date", "ambiguous_number"):
        return None
    column, text, line = found.groups()
    if problem.code == "ambiguous_number" and (number := read_number(text)):
        readings = {".": number.point, ",": number.comma}
        answers = [Answer(f"{value:.15g}", "decimal", mark) for mark, value in readings.items()]
    else:
        days = {order: dates.read_date(text, order) for order in ("dmy", "mdy")}
        answers = [
            Answer(f"{day.day} {day:%B}" if day else order, "date_format", order)
            for order, day in days.items()
        ]
    either = " or ".join(answer.caption for answer in answers)
    return f"Is {text} {either}? {column}, it is {line}.", answers
