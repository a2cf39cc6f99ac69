"""From the bytes that were sent to the table's own file."""

import gzip
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO

from plainfit.settings import MIB, Settings
from plainfit.tabular.grid import check_unpacked_size, quoted, unreadable

_BINARY = {b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "xls", b"SQLite format 3\0": "sqlite"}
"""Formats by their first bytes."""


def unpack(path: Path, scratch: Path, settings: Settings) -> tuple[Path, str | None]:
    """The table's own file, and its format if that is a binary one."""
    try:
        for layer in range(3):
            with path.open("rb") as file:
                magic = file.read(16)
            inner = scratch / f"unpacked{layer}"
            if magic.startswith(b"\x1f\x8b"):
                with gzip.open(path) as packed:
                    _copy(packed, inner, settings)  # type: ignore[arg-type]
            elif not magic.startswith(b"PK\x03\x04"):
                return path, _BINARY.get(magic) or _BINARY.get(magic[:4])
            elif workbook := _unzip(path, inner, settings):
                return path, workbook
            path = inner
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError):
        detail = (
            "The file starts as a workbook or an archive does, but it is damaged, cut short or "
            "protected by a password. Save or download it again."
        )
        raise unreadable("damaged_file", detail) from None
    raise unreadable("damaged_file", "The file is an archive within archives. Send the table.")


def _unzip(path: Path, destination: Path, settings: Settings) -> str | None:
    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(sum(member.file_size for member in archive.infolist()), settings)
        names = archive.namelist()
        if any(name.startswith("xl/workbook.") for name in names):
            return "xlsx"
        if "content.xml" in names:
            return "ods"
        files = [name for name in names if not re.search(r"(^|/)(\.|__MACOSX)|/$", name)]
        if len(files) != 1:
            held = ", ".join(map(quoted, files[:5])) or "nothing"
            raise unreadable("several_files", f"The zip must hold one table, but it holds {held}.")
        with archive.open(files[0]) as packed:
            _copy(packed, destination, settings)
    return None


def _copy(packed: IO[bytes], destination: Path, settings: Settings) -> None:
    """Unpack to a file. It is measured first, so that one past the limit never reaches disk."""
    size = 0
    while chunk := packed.read(MIB):  # Larger pieces unpack up to three times slower.
        size += len(chunk)
        check_unpacked_size(size, settings)
    packed.seek(0)
    with destination.open("wb") as file:
        shutil.copyfileobj(packed, file, MIB)
