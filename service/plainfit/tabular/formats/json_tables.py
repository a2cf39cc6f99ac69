"""Tables in JSON and JSON Lines."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from typing import Any

from plainfit.settings import Settings
from plainfit.tabular.formats.decoding import Text
from plainfit.tabular.formats.typed_values import grid_with_layout, grid_with_names
from plainfit.tabular.grid import Grid, check_columns, too_large, unreadable
from plainfit.tabular.options import ReadOptions


def read_json(
    text: Text, options: ReadOptions, settings: Settings, expected: Collection[str]
) -> Grid:
    """Records in a list, on a line each, or under one key; also pandas' split and column forms."""
    first, _, rest = text.head.strip().partition("\n")
    by_line = options.format == "jsonl" or (
        first.rstrip().endswith("}") and rest.lstrip().startswith("{")
    )
    kind = {"format": "jsonl" if by_line else "json", "encoding": text.encoding}

    def lines() -> Iterator[tuple[int, Any]]:
        for line, content in enumerate(text.lines(), 1):
            if content.strip():
                yield line, _loads(content, line, settings)

    if by_line:
        return _records(lines, kind, options, settings)
    items = _items(_loads(text.path.read_text(encoding="utf-8"), 1, settings))
    if items and all(isinstance(item, list) for item in items):
        grid = grid_with_layout(enumerate(items, 1), options, expected)
        grid.read_as |= kind
        return grid
    return _records(lambda: enumerate(items, 1), kind, options, settings)


def _loads(content: str, line: int, settings: Settings) -> Any:
    try:
        value = json.loads(content)
    except RecursionError:
        raise too_deep(settings) from None
    except ValueError as error:
        line += getattr(error, "lineno", 1) - 1
        detail = f"Line {line} is not JSON: {getattr(error, 'msg', error)}."
        raise unreadable("invalid_json", detail, line) from None
    check_depth(value, settings)
    return value


def too_deep(settings: Settings) -> Exception:
    return too_large("The nesting of the JSON", settings.max_json_depth, "max_json_depth")


def check_depth(value: Any, settings: Settings) -> None:
    level = [value]
    for _ in range(settings.max_json_depth + 1):
        if not (holders := [each for each in level if isinstance(each, dict | list)]):
            return
        contents = (each.values() if isinstance(each, dict) else each for each in holders)
        level = list(chain.from_iterable(contents))
    raise too_deep(settings)


def _items(value: Any) -> list[Any]:
    """The records, or the rows as lists, that a JSON value holds."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    lists = [each for each in value.values() if isinstance(each, list)]
    if len(tables := [each for each in lists if each and isinstance(each[0], dict)]) == 1:
        return tables[0]
    columns = [list(each.values()) if isinstance(each, dict) else each for each in value.values()]
    if not all(isinstance(each, list) for each in columns) or len(set(map(len, columns))) != 1:
        return [value]
    first, *others = map(list, value.values())
    if lists or ("0" in first and all(keys == first for keys in others)):  # Keyed by column.
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return list(value.values())


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _records(
    records: Callable[[], Iterable[tuple[int, Any]]],
    read_as: dict[str, Any],
    options: ReadOptions,
    settings: Settings,
) -> Grid:
    """A record's number stands in for its line. Nested objects become columns such as `a.b`."""
    keys: dict[str, Any] = {}
    for line, record in records():
        if not isinstance(record, dict):
            detail = f'Record {line} is not an object such as {{"column": "value"}}.'
            raise unreadable("invalid_json", detail, line)
        keys.update(_flat(record))
        check_columns(len(keys), settings)
    rows = ((line, list(map(dict(_flat(record)).get, keys))) for line, record in records())
    return grid_with_names(list(keys), rows, read_as, options)
