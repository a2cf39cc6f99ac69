"""Formats that store values and not only text: workbooks and JSON."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import Any

from plainfit.ingest.grid import Grid, Row, distinct_names, quoted, too_large, unreadable
from plainfit.ingest.layout import HEAD_ROWS, find_layout
from plainfit.ingest.options import ReadOptions
from plainfit.ingest.unpacking import Text
from plainfit.settings import Settings
from plainfit_models.core.errors import suggestion


class Speller:
    """Turns stored values into text, and notes the columns that held a boolean."""

    def __init__(self) -> None:
        self.booleans: set[int] = set()

    def rows(self, rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[Row]:
        for line, values in rows:
            if any(cells := [self._spell(place, value) for place, value in enumerate(values)]):
                yield line, cells

    def _spell(self, place: int, value: Any) -> str:
        match value:
            case str():
                return value.strip().replace("\r\n", "\n").replace("\0", "")
            case None:
                return ""
            case bool():
                self.booleans.add(place)
                return str(value).lower()
            case float():
                return "" if value != value else repr(value).removesuffix(".0")
            case date():
                return value.isoformat()
            case list():
                return json.dumps(value, ensure_ascii=False)
        return str(value)


def _laid_out(
    rows: Iterable[tuple[int, Sequence[Any]]], options: ReadOptions, expected: Collection[str]
) -> Grid:
    speller = Speller()
    spelt = speller.rows(islice(rows, options.skip_rows or 0, None))
    head = list(islice(spelt, HEAD_ROWS))
    layout = find_layout(head, options, expected)
    read_as = {"header": layout.header is not None, "skip_rows": layout.skipped}
    rest = layout.fitted(chain(head, spelt))
    return Grid(layout.names, rest, read_as, layout.warnings, booleans=speller.booleans)


def read_workbook(path: Path, kind: str, options: ReadOptions, expected: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if options.sheet is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name) for name in shown}
            filled = [name for name, sheet in sheets.items() if sheet.height > 1 or sheet.width > 1]
            tables = [name for name in filled if min(sheets[name].height, sheets[name].width) > 1]
            chosen = (tables or filled or names)[0]
        else:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            known = numbered | {name.casefold(): name for name in names}
            if options.sheet.casefold() not in known:
                detail = (
                    f"There is no sheet {quoted(options.sheet)}. {suggestion(options.sheet, names)}"
                )
                raise unreadable("invalid_option", detail)
            chosen, filled = known[options.sheet.casefold()], []
        sheet = book.get_sheet_by_name(chosen)
    except (CalamineError, IndexError) as error:
        raise unreadable("damaged_file", f"The workbook cannot be opened: {error}.") from None
    grid = _laid_out(enumerate(sheet.iter_rows() if sheet.height else (), 1), options, expected)
    grid.read_as |= {"format": kind, "sheet": chosen}
    if others := [quoted(name) for name in filled if name != chosen]:
        detail = f'The sheet {quoted(chosen)} was read. Set "sheet" for {", ".join(others[:9])}.'
        grid.warnings.append({"code": "several_sheets", "detail": detail})
    return grid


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
        with text.path.open(encoding="utf-8") as file:
            for line, content in enumerate(file, 1):
                if content.strip():
                    yield line, _loads(content, line, settings)

    if by_line:
        return _records(lines, kind, settings)
    items = _items(_loads(text.path.read_text(encoding="utf-8"), 1, settings))
    if items and all(isinstance(item, list) for item in items):
        grid = _laid_out(enumerate(items, 1), options, expected)
        grid.read_as |= kind
        return grid
    return _records(lambda: enumerate(items, 1), kind, settings)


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
        level = [
            item for each in holders for item in (each.values() if isinstance(each, dict) else each)
        ]
    raise too_deep(settings)


def _items(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    lists = [each for each in value.values() if isinstance(each, list)]
    if len(tables := [each for each in lists if each and isinstance(each[0], dict)]) == 1:
        return tables[0]
    columns = [list(each.values()) if isinstance(each, dict) else each for each in value.values()]
    if all(isinstance(each, list) for each in columns) and len(set(map(len, columns))) == 1:
        if lists or (
            len({tuple(each) for each in value.values()}) == 1 and "0" in next(iter(value.values()))
        ):
            return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
        return list(value.values())
    return [value]


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _records(
    records: Callable[[], Iterable[tuple[int, Any]]], read_as: dict[str, Any], settings: Settings
) -> Grid:
    """A record's number stands in for its line. Nested objects become columns such as `a.b`."""
    keys: dict[str, Any] = {}
    for line, record in records():
        if not isinstance(record, dict):
            detail = f'Record {line} is not an object such as {{"column": "value"}}.'
            raise unreadable("invalid_json", detail, line)
        keys.update(_flat(record))
        if len(keys) > settings.max_columns:
            raise too_large("The number of columns", settings.max_columns, "max_columns")
    speller = Speller()
    rows = ((line, list(map(dict(_flat(record)).get, keys))) for line, record in records())
    grid = Grid([], speller.rows(rows), read_as, booleans=speller.booleans)
    grid.names = distinct_names(list(keys), grid.warnings)
    return grid
