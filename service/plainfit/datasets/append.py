"""Appending a file's rows to a dataset. They are read by the dataset's recipes."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from plainfit.datasets import downloads, repeats
from plainfit.datasets.profile import Profile, Summary, is_numeric_or_temporal, type_to_read
from plainfit.datasets.profiling import profiles_as_stored
from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.settings import Settings
from plainfit.tabular import sql
from plainfit.tabular.formats.detection import open_table
from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import Policy
from plainfit.tabular.values.categories import folded
from plainfit_models.core.errors import DataWarning, suggestion

_OF_ONE_FILE = "delimiter", "quote", "encoding", "skip_rows", "sheet", "sheets"


@dataclass
class Part:
    """Stored rows, and what is known of them."""

    path: Path
    summary: Summary

    def __post_init__(self) -> None:
        self.columns = {column["name"]: column for column in self.summary["columns"]}
        self.indices = {name: index for index, name in enumerate(self.columns)}

    def has_values(self, name: str) -> bool:
        return name in self.columns and self.columns[name]["distinct"] > 0


def append_file(
    first: Part,
    source: Path,
    options: ReadOptions,
    settings: Settings,
    policy: Policy,
    may_repeat: bool,
) -> Summary:
    """Write `rows.parquet` beside the source, and `original.parquet` with the columns' names."""
    folder = source.parent
    added = _read_like(first, source, options, settings, policy)
    warnings = [*_compare_columns(first, added, policy), *_own_warnings(first, added)]
    columns = [_merged(column, added) for column in first.columns.values()]
    rows, before = folder / "rows.parquet", first.summary["read_as"]
    parts = [*before.get("parts", [first.summary["row_count"]]), added.summary["row_count"]]
    weighted = _concatenate(first, added, rows)
    with StoredRows(rows, columns, folder) as stored:
        if not may_repeat:
            repeats.refuse_repeats(stored.row_hashes(), parts)
        downloads.write_parquet(stored, folder / "original.parquet")
        columns = profiles_as_stored(stored.database, rows, columns, sum(parts))
    kept = _lasting_options(first) | {"types": {c["name"]: type_to_read(c) for c in columns}}
    read_as = {key: value for key, value in before.items() if key not in _OF_ONE_FILE}
    read_as |= {"format": "parquet", "decimal": ".", "weighted": weighted}
    read_as |= {"options": kept, "parts": parts}
    return Summary(row_count=sum(parts), columns=columns, read_as=read_as, warnings=warnings)


def _merged(column: Profile, added: Part) -> Profile:
    """A column that was empty has had no type until now. Any other's recipe may have grown."""
    if not added.has_values(column["name"]):
        return column
    new = added.columns[column["name"]]
    if not column["distinct"]:
        return new
    if not is_numeric_or_temporal(column):
        return column
    reading = column["read_as"] | new["read_as"]
    reading.pop("replace", None)
    if made := column["read_as"].get("replace"):
        reading["replace"] = made
    return column | {"read_as": reading}


def _lasting_options(first: Part) -> dict[str, Any]:
    """Those of the first upload's options that are about its columns, and not about its file."""
    options = first.summary["read_as"].get("options", {})
    return {key: options[key] for key in ("missing", "names") if key in options}


def _read_like(
    first: Part, source: Path, options: ReadOptions, settings: Settings, policy: Policy
) -> Part:
    """A file that names none of the columns is taken by position, if the first one was."""
    lasting, rows = _lasting_options(first), source.with_name("added.parquet")
    header = first.summary["read_as"].get("header")
    if options.missing is None:
        options = replace(options, missing=lasting.get("missing"))
    if not options.names and (header is False or "names" in lasting):
        scratch = Path(mkdtemp(dir=source.parent))
        grid = open_table(source, options, settings, scratch, first.columns.keys())
        known = set(map(folded, first.columns))
        if isinstance(grid, Grid) and known.isdisjoint(map(folded, grid.names)):
            options = replace(options, names=list(first.columns), header=header)
    return Part(rows, read_file(source, rows, options, settings, first.columns, policy))


def _compare_columns(first: Part, added: Part, policy: Policy) -> list[DataWarning]:
    warnings: list[DataWarning] = []
    extra = [name for name in added.columns if name not in first.columns]
    shares_some = len(extra) < len(added.columns)
    for name, column in first.columns.items():
        if name in added.columns:
            _check_booleans(column, added.columns[name])
        elif shares_some and (policy.absent == "missing" or column["type"] == "identifier"):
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


def _check_booleans(column: Profile, new: Profile) -> None:
    for each in new["top"] if column["distinct"] and column["read_as"].get("boolean") else ():
        if folded(each["value"]) not in ("true", "false"):
            detail = (
                f"{quoted(column['name'])} is true or false in the dataset, but the new rows have "
                f'{quoted(str(each["value"]))}. "replace" can mend it.'
            )
            raise unreadable("column_mismatch", detail, column=column["name"])


def _own_warnings(first: Part, added: Part) -> list[DataWarning]:
    """Those of reading the file, less what they say of columns that were left out."""
    left_out = added.columns.keys() - first.columns.keys()
    return [
        each
        for each in added.summary["warnings"]
        if each["code"] != "identifier" and each.get("column") not in left_out
    ]


def _concatenate(first: Part, added: Part, destination: Path) -> bool:
    """Returns whether the rows have weights."""
    with sql.connect(destination.parent) as database:
        sql.fit_to_width(database, len(first.columns))
        sources = [sql.parquet_source(part.path) for part in (first, added)]
        held = [sql.column_types(database, source) for source in sources]
        weighted = any("weight" in each for each in held)
        selects = [
            f"SELECT {_select(first, part, other, stored, weighted)} FROM {source}"
            for part, other, stored, source in zip(
                (first, added), (added, first), held, sources, strict=True
            )
        ]
        both = " UNION ALL BY NAME ".join(selects)
        sql.write_parquet(database, both, destination, len(first.columns))
    return weighted


def _select(first: Part, part: Part, other: Part, stored: dict[str, str], weighted: bool) -> str:
    """SQL for one part's cells, under the names that they have in the first."""
    cells = []
    for name, index in first.indices.items():
        own = part.indices.get(name)
        if not part.has_values(name) and (part is not first or other.has_values(name)):
            cells.append(f"NULL AS c{index}")  # It takes the other part's type.
        elif first.columns[name]["read_as"].get("boolean"):
            cells.append(f"lower(c{own}) AS c{index}")
        else:
            cells.append(f"c{own} AS c{index}")
        if f"k{own}" in stored:
            cells.append(f"k{own} AS k{index}")
    if weighted:
        cells.append("weight" if "weight" in stored else "1 AS weight")
    return ", ".join(cells)
