"""A dataset's rows and then a file's, which is read by the dataset's columns and recipes."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from plainfit.datasets import downloads
from plainfit.datasets.profile import Profile, Summary, type_to_read
from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.errors import Problem
from plainfit.settings import Settings
from plainfit.tabular import sql
from plainfit.tabular.formats.detection import open_table
from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.values.categories import folded
from plainfit_models.core.errors import DataWarning, suggestion

_MOST_STRAYS = 0.05


@dataclass
class Part:
    """Stored rows, and what is known of them."""

    path: Path
    summary: Summary

    def __post_init__(self) -> None:
        self.columns = {column["name"]: column for column in self.summary["columns"]}
        self.cells = {name: f"c{index}" for index, name in enumerate(self.columns)}

    def has_values(self, name: str) -> bool:
        return name in self.columns and self.columns[name]["distinct"] > 0


def append_file(
    first: Part,
    source: Path,
    options: ReadOptions,
    settings: Settings,
    *,
    may_lack: bool,
    is_replaced: bool,
) -> Summary:
    """Write `rows.parquet` beside the source, and `original.parquet` with the columns' names.

    With `may_lack`, a column that the file lacks is missing in its rows, and is no error.
    A file that `is_replaced` has had the dataset's replacements, and does not get them again.
    """
    folder = source.parent
    added = _read_like(first, source, options, settings, is_replaced)
    warnings = [*_compare_columns(first, added, may_lack), *_own_warnings(first, added)]
    # A column that was empty has had no type until now.
    columns = [
        added.columns[name] if added.has_values(name) and not first.has_values(name) else column
        for name, column in first.columns.items()
    ]
    rows, original = folder / "rows.parquet", folder / "original.parquet"
    weighted = any(part.summary["read_as"].get("weighted") for part in (first, added))
    _concatenate(first, added, weighted, rows)
    with StoredRows(rows, columns, folder) as stored:
        downloads.write_parquet(stored, original)
    kept = _lasting_options(first) | {"types": {c["name"]: type_to_read(c) for c in columns}}
    as_stored = ReadOptions(names=list(first.columns), missing=[], types=kept["types"])
    summary = read_file(original, folder / "profiled.parquet", as_stored, settings)
    for profile, column in zip(summary["columns"], columns, strict=True):
        profile["type"], profile["read_as"] = column["type"], column["read_as"]
    header = first.summary["read_as"].get("header")
    summary["read_as"] |= {"header": header, "weighted": weighted, "options": kept}
    summary["warnings"] = warnings
    return summary


def _lasting_options(first: Part) -> dict[str, Any]:
    """Those of the first upload's options that are about its columns, and not about its file."""
    options = first.summary["read_as"].get("options", {})
    return {key: options[key] for key in ("missing", "names") if key in options}


def _read_like(
    first: Part, source: Path, options: ReadOptions, settings: Settings, is_replaced: bool
) -> Part:
    """A file that names none of the columns is taken by position, if the first one was."""
    lasting, rows = _lasting_options(first), source.with_name("added.parquet")
    header = first.summary["read_as"].get("header")
    if options.missing is None:
        options = replace(options, missing=lasting.get("missing"))
    if not options.names and (header is False or "names" in lasting):
        scratch = Path(mkdtemp(dir=source.parent))
        grid = open_table(source, options, settings, scratch, first.columns.keys())
        if isinstance(grid, Grid) and {*map(folded, grid.names)}.isdisjoint(
            map(folded, first.columns)
        ):
            options = replace(options, names=list(first.columns), header=header)
    like = deepcopy(first.columns)
    if is_replaced:
        for column in like.values():
            column["read_as"].pop("replace", None)
    return Part(rows, read_file(source, rows, options, settings, like))


def _compare_columns(first: Part, added: Part, may_lack: bool) -> list[DataWarning]:
    warnings: list[DataWarning] = []
    extra = [name for name in added.columns if name not in first.columns]
    shares_some = len(extra) < len(added.columns)
    for name, column in first.columns.items():
        if name in added.columns:
            _check_values(column, added)
        elif shares_some and (may_lack or column["type"] == "identifier"):
            detail = f"The new rows have no column {quoted(name)}, so it is missing in them."
            warnings.append({"code": "absent_column", "detail": detail, "column": name})
        else:
            advice = suggestion(name, extra) if extra else 'Set "absent" to "missing" to allow it.'
            detail = f"The new rows have no column {quoted(name)}. {advice}"
            raise unreadable("absent_column", detail, column=name)
    for name in extra:
        detail = f"The dataset has no column {quoted(name)}, so that one was left out."
        warnings.append({"code": "skipped_column", "detail": detail, "column": name})
    return warnings


def _check_values(column: Profile, added: Part) -> None:
    """A few stray words become missing, as in any upload. More mean that it is another column."""
    name, new = column["name"], added.columns[column["name"]]
    unit, new_unit = column["read_as"].get("unit"), new["read_as"].get("unit")
    if not column["distinct"]:
        return
    if new_unit and new_unit != unit and (unit or new_unit == "%"):
        raise _mismatch(name, f"is in {unit or 'plain numbers'}", f"are in {new_unit}")
    if column["read_as"].get("boolean"):
        for each in new["top"]:
            if folded(each["value"]) not in ("true", "false"):
                raise _mismatch(name, "is true or false", f"have {quoted(str(each['value']))}")
    for warning in added.summary["warnings"]:
        is_stray = warning["code"] == "stray_values" and warning["column"] == name
        if is_stray and warning["count"] > _MOST_STRAYS * added.summary["row_count"]:
            others = f"have other values ({warning['count']:,}), from line {warning['line']}"
            raise _mismatch(name, f"is {type_to_read(column)}", others, warning["line"])


def _mismatch(name: str, old: str, new: str, line: int | None = None) -> Problem:
    detail = f'{quoted(name)} {old} in the dataset, but the new rows {new}. "replace" can mend it.'
    return unreadable("column_mismatch", detail, line, name)


def _own_warnings(first: Part, added: Part) -> list[DataWarning]:
    """Those of reading the file, less what they say of columns that were left out."""
    left_out = added.columns.keys() - first.columns.keys()
    return [
        each
        for each in added.summary["warnings"]
        if each["code"] != "identifier" and each.get("column") not in left_out
    ]


def _concatenate(first: Part, added: Part, weighted: bool, destination: Path) -> None:
    def select(part: Part, other: Part) -> str:
        cells = []
        for name, stored_as in first.cells.items():
            cell = part.cells.get(name, "NULL")
            if not part.has_values(name) and (part is added or other.has_values(name)):
                cell = "NULL"  # It takes the other part's type.
            elif first.columns[name]["read_as"].get("boolean"):
                cell = f"lower({cell})"
            cells.append(f"{cell} AS {stored_as}")
        if weighted:
            cells.append(f"{'weight' if part.summary['read_as'].get('weighted') else 1} AS weight")
        return f"SELECT {', '.join(cells)} FROM {sql.parquet_source(part.path)}"

    with sql.connect(destination.parent) as database:
        sql.fit_to_width(database, len(first.cells))
        both = f"{select(first, added)} UNION ALL {select(added, first)}"
        sql.write_parquet(database, both, destination, len(first.cells))
