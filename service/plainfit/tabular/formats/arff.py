"""Weka's attribute-relation file format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from plainfit.settings import Settings
from plainfit.tabular.formats.decoding import Text
from plainfit.tabular.formats.java_dates import read_java_date
from plainfit.tabular.grid import (
    Grid,
    Row,
    check_columns,
    distinct_names,
    quoted,
    unreadable,
    without_last,
)
from plainfit.tabular.options import ReadOptions

_TOKEN = re.compile(
    r"""[\s]*+(?:'((?:[^'\\]++|\\.)*+)'|"((?:[^"\\]++|\\.)*+)"|([{},])|%.*|([^\s{},%'"][^\s{},%]*+)|(.))""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}


class Mark(str):
    """A token that is punctuation or a bare `?`, as against the same characters in quotes."""


def _tokens(text: str, line: int) -> list[str]:
    tokens = list[str]()
    for found in _TOKEN.finditer(text.strip()):
        single, double, mark, word, stray = found.groups()
        if stray:
            raise _wrong(line, "has a quote that is never closed")
        if mark or word == "?":
            tokens.append(Mark(mark or word))
        elif word:
            tokens.append(word)
        elif (inside := single if double is None else double) is not None:
            tokens.append(_ESCAPE.sub(_unescape, inside))
    return tokens


def _unescape(found: re.Match[str]) -> str:
    if len(found[1]) == 1:
        return _ESCAPED.get(found[1], found[1])
    code = int(found[1][1:], 16)
    return "\ufffd" if code == 0 or 0xD800 <= code < 0xE000 else chr(code)


def _is(token: str, mark: str) -> bool:
    return isinstance(token, Mark) and token == mark


def _wrong(line: int, what: str) -> Exception:
    return unreadable("invalid_arff", f"Line {line} {what}.", line)


@dataclass
class Attribute:
    name: str
    type: str
    levels: dict[str, None]
    pattern: str = ""

    @property
    def omitted(self) -> str:
        """The attribute's value in a sparse row that leaves it out."""
        return {"numeric": "0", "date": "1970-01-01"}.get(self.type, next(iter(self.levels), ""))

    def read(self, token: str, line: int) -> str:
        if _is(token, "?"):
            return ""
        if isinstance(token, Mark):
            raise _wrong(line, f"has a stray {quoted(token)}")
        if self.type == "categorical" and token.strip() not in self.levels:
            raise _wrong(line, f"has {quoted(token)}, which {quoted(self.name)} does not declare")
        if self.type != "date":
            return token.strip()
        moment = read_java_date(token, self.pattern)
        if moment is None:
            raise _wrong(line, f"has {quoted(token)}, which is no date of {quoted(self.name)}")
        return moment.isoformat()


def _attribute(tokens: list[str], line: int) -> Attribute:
    if len(tokens) < 3:
        raise _wrong(line, "declares an attribute without a name or a type")
    name, kind = tokens[1], tokens[2].lower()
    if _is(tokens[2], "{"):
        if not _is(tokens[-1], "}"):
            raise _wrong(line, "has a list of values that is never closed")
        levels = (token.strip() for token in tokens[3:-1] if not _is(token, ","))
        return Attribute(name, "categorical", dict.fromkeys(levels))
    if kind == "date":
        return Attribute(name, "date", {}, " ".join(tokens[3:]))
    if kind == "relational":
        detail = f"{quoted(name)} is a relational attribute: a table in a cell. Flatten it first."
        raise unreadable("invalid_arff", detail, line, name)
    if kind not in ("numeric", "real", "integer", "string"):
        raise _wrong(line, f"gives {quoted(name)} the unknown type {quoted(kind)}")
    return Attribute(name, "string" if kind == "string" else "numeric", {})


def read_arff(text: Text, options: ReadOptions, settings: Settings) -> Grid:
    lines = ((n, tokens) for n, line in enumerate(text.lines(), 1) if (tokens := _tokens(line, n)))
    attributes = []
    for line, tokens in lines:
        first = tokens[0]
        keyword = first.lower()
        if keyword == "@data":
            break
        if keyword == "@attribute":
            attributes.append(_attribute(tokens, line))
        elif keyword != "@relation":
            raise _wrong(line, f"starts with {quoted(first)}, not @relation, @attribute or @data")
        check_columns(len(attributes), settings)
    else:
        raise unreadable("invalid_arff", "The file has no @data line.")
    if not attributes:
        raise unreadable("invalid_arff", "The file declares no @attribute.")
    grid = Grid([], (), {"format": "arff", "encoding": text.encoding})
    grid.names = distinct_names([attribute.name for attribute in attributes], grid.warnings)
    grid.declared = {index: attribute.type for index, attribute in enumerate(attributes)}
    grid.rows = _rows(without_last(lines, options.skip_last_rows), attributes, grid.weights)
    return grid


def _rows(lines: Iterator[Row], attributes: list[Attribute], weights: list[float]) -> Iterator[Row]:
    omitted = [attribute.omitted for attribute in attributes]
    for line, tokens in lines:
        values, weight = [token for token in tokens if not _is(token, ",")], 1.0
        if len(values) > 3 and _is(values[-3], "{") and _is(values[-1], "}"):
            values, weight = values[:-3], _weight(values[-2], line)
        if values and _is(values[0], "{"):
            cells = _sparse(values, attributes, omitted.copy(), line)
        elif len(values) == len(attributes):
            cells = [each.read(value, line) for each, value in zip(attributes, values, strict=True)]
        else:
            raise _wrong(line, f"has {len(values)} values for {len(attributes)} attributes")
        weights.append(weight)
        yield line, cells


def _weight(token: str, line: int) -> float:
    if not re.fullmatch(r"([0-9]{1,20}\.?|[0-9]{0,20}\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})?", token):
        raise _wrong(line, f"has the weight {quoted(token)}, which is not a number of 0 or more")
    return float(token)


def _sparse(
    values: list[str], attributes: list[Attribute], cells: list[str], line: int
) -> list[str]:
    if len(values) % 2 or not _is(values[-1], "}"):
        raise _wrong(line, "is a sparse row, but not pairs of an index and a value within { }")
    for index, value in zip(values[1:-1:2], values[2:-1:2], strict=True):
        if not re.fullmatch(r"[0-9]{1,9}", index) or int(index) >= len(attributes):
            raise _wrong(line, f"has the index {quoted(index)}; the last is {len(attributes) - 1}")
        cells[int(index)] = attributes[int(index)].read(value, line)
    return cells
