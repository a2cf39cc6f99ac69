"""The work on datasets that a web worker hands to the reader's process."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from plainfit.datasets.append import Part, append_file
from plainfit.datasets.downloads import export, write_sorted
from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.settings import Settings
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import APPEND


def read(settings: Settings, source: str, destination: str, options: dict[str, Any]) -> Any:
    return read_file(Path(source), Path(destination), ReadOptions(**options), settings)


def append(
    settings: Settings,
    path: str,
    summary: Any,
    source: str,
    options: Any,
    may_lack: bool,
    may_repeat: bool,
) -> Any:
    first = Part(Path(path), summary)
    policy = replace(APPEND, absent="missing") if may_lack else APPEND
    return append_file(first, Path(source), ReadOptions(**options), settings, policy, may_repeat)


def page(settings: Settings, path: str, columns: Any, scratch: str, offset: int, limit: int) -> Any:
    with StoredRows(Path(path), columns, Path(scratch)) as stored:
        return [dict(zip(stored.profiles, row, strict=True)) for row in stored.rows(offset, limit)]


def download(
    settings: Settings, path: str, columns: Any, scratch: str, sort: Any = None, **options: str
) -> None:
    rows = Path(path)
    if sort:
        with StoredRows(rows, columns, Path(scratch)) as stored:
            write_sorted(stored, rows := Path(scratch) / "sorted.parquet", *sort)
    with StoredRows(rows, columns, Path(scratch)) as stored:
        export(stored, Path(scratch) / "export", **options)
