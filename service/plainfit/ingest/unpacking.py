"""From the bytes that were sent to a file in a known format, and from text to UTF-8."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, NamedTuple

from plainfit.errors import Problem
from plainfit.ingest.grid import quoted, too_large, unreadable
from plainfit.settings import MIB, Settings

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_KNOWN = "Send CSV, TSV, ARFF, Excel, OpenDocument, JSON or Parquet."


def unpack(path: Path, scratch: Path, settings: Settings) -> tuple[Path, str | None]:
    """The table's own file, and its format if that is a binary one."""
    try:
        for layer in range(3):
            with path.open("rb") as file:
                magic = file.read(4)
            inner = scratch / f"unpacked{layer}"
            if magic.startswith(b"\x1f\x8b"):
                with gzip.open(path) as packed:
                    _copy(packed, inner, settings)  # type: ignore[arg-type]
            elif magic != b"PK\x03\x04":
                return path, {b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "xls"}.get(magic)
            elif workbook := _unzip(path, inner, settings):
                return path, workbook
            path = inner
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise unreadable("damaged_file", f"The archive cannot be opened: {error}.") from None
    raise unreadable("damaged_file", "The file is an archive within archives. Send the table.")


def _unzip(path: Path, destination: Path, settings: Settings) -> str | None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > settings.max_unpacked_bytes:
            raise _too_much(settings)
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


def _too_much(settings: Settings) -> Problem:
    return too_large(
        "The file's size once unpacked", settings.max_unpacked_bytes, "max_unpacked_bytes"
    )


def _copy(packed: IO[bytes], destination: Path, settings: Settings) -> None:
    """Measure first, so that a file past the limit never reaches the disk."""
    size = 0
    while chunk := packed.read(4 * MIB):
        if (size := size + len(chunk)) > settings.max_unpacked_bytes:
            raise _too_much(settings)
    packed.seek(0)
    with destination.open("wb") as file:
        while chunk := packed.read(4 * MIB):
            file.write(chunk)


class Text(NamedTuple):
    """A file in UTF-8 whose `lines` end in a line feed, less any blank ones at its end."""

    path: Path
    encoding: str
    head: str
    lines: int
    longest_line: int


def decode(path: Path, encoding: str | None, scratch: Path) -> Text:
    if encoding is None:
        import chardet

        # With no line end after it, a last "é" in cp1252 would pass for the start of UTF-8.
        content = path.read_bytes()
        content += b"" if content.endswith(b"\n") else b"\n\n"
        found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
        del content
        if not (encoding := found["encoding"]):
            kind = found.get("mime_type", "binary")
            raise Problem(
                415, "unsupported_format", f"The file is not a table but {kind}. {_KNOWN}"
            )
    try:
        return _transcode(path, encoding.lower(), scratch / "text")
    except (UnicodeError, LookupError):
        detail = f'The file is not text in {quoted(encoding)}. Set "encoding", or save it as UTF-8.'
        raise unreadable("bad_encoding", detail) from None


def _transcode(path: Path, encoding: str, destination: Path) -> Text:
    head, ends, lines, running, longest = "", 0, 0, 0, 0
    with path.open(encoding=encoding) as source, destination.open("w", encoding="utf-8") as file:
        while chunk := source.read(MIB):
            if "\0" in chunk:
                raise Problem(415, "unsupported_format", f"The file is not text. {_KNOWN}")
            if not head:
                head = chunk = chunk.lstrip("\ufeff")
            first, last = chunk.find("\n"), chunk.rfind("\n")
            longest = max(longest, running + (len(chunk) if first < 0 else first))
            running = running + len(chunk) if last < 0 else len(chunk) - last - 1
            ends += chunk.count("\n")
            if content := len(chunk.rstrip("\n")):
                lines = ends - (len(chunk) - content) + 1
            file.write(chunk)
    if not head.strip():
        raise unreadable("empty_file", "The file is empty.")
    return Text(destination, encoding, head, lines, longest)


def text_format(head: str) -> str:
    start = head.lstrip()
    if re.match(r"(?:%[^\n]*\n\s*)*+@(relation|attribute)", start, re.IGNORECASE):
        return "arff"
    if re.match(r'(?:(?:#|//|```)[^\n]*\n\s*)*+(\{\s*["}]|\[\s*[\[{\]])', start):
        return "json"
    if re.match(r"(?:\|[^\n]*\n\s*)++[^\n]*\.\s*\n\s*[^\n:]+: ", start):
        detail = (
            "This is a C4.5 names file, not a table. Upload its data file, with the columns "
            'in "names".'
        )
        raise Problem(415, "unsupported_format", detail)
    if re.match(r"<(\?xml|!doctype|html|svg)|%PDF-|\{\\rtf", start, re.IGNORECASE):
        raise Problem(415, "unsupported_format", f"The file is a document, not a table. {_KNOWN}")
    return "csv"
