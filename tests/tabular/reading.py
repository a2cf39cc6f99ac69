"""The reader, called in this process."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from plainfit.settings import Settings
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.reader import read_file
from plainfit.tabular.storage.stored_rows import StoredRows


class Read(NamedTuple):
    columns: dict
    types: dict
    warnings: dict
    read_as: dict


def read(content, **options):
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        summary = read_file(folder / "file", folder / "rows", ReadOptions(**options), Settings())
        with StoredRows(folder / "rows", summary["columns"], folder) as stored:
            columns = stored.whole(list(stored.profiles))
            columns |= {} if stored.weights() is None else {"(weight)": stored.weights().tolist()}
    types = {column["name"]: column["type"] for column in summary["columns"]}
    return Read(
        columns, types, {each["code"]: each for each in summary["warnings"]}, summary["read_as"]
    )
