"""From a text file's bytes to UTF-8, and which format that text is in."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from plainfit.errors import Problem
from plainfit.settings import MIB
from plainfit.tabular.grid import quoted, unreadable
from plainfit_models.core.errors import DataWarning

_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "koi8-r", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("gb18030", "cp932", "euc_jis_2004", "cp949"),
]
"""Not Big5 or Thai, for which chardet takes many a Western table that has a few accents."""
_EXAMINED_BYTES = 32 * MIB
_KNOWN = "Send CSV, TSV, ARFF, Excel, OpenDocument, JSON, Parquet or SQLite."


class Text(NamedTuple):
    """A file in UTF-8 whose lines end in a line feed. Blank ones at its end are not counted."""

    path: Path
    encoding: str
    head: str
    line_count: int
    longest_line: int

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8") as file:
            yield from file


def decode(path: Path, encoding: str | None, scratch: Path) -> Text:
    encoding = (encoding or _likeliest_encoding(path)).lower()
    try:
        return _transcode(path, encoding, scratch / "text")
    except (UnicodeError, LookupError):
        detail = f'The file is not text in {quoted(encoding)}. Set "encoding", or save it as UTF-8.'
        raise unreadable("bad_encoding", detail) from None


def guess_warnings(text: Text, given: str | None) -> list[DataWarning]:
    """A warning if the encoding is a code page, which unlike Unicode can only be guessed."""
    if given or text.encoding.startswith("utf"):
        return []
    detail = (
        f"The file is not Unicode, and was read as {quoted(text.encoding)}. If its letters look "
        'wrong, set "encoding" or save it as UTF-8.'
    )
    return [{"code": "guessed_encoding", "detail": detail}]


def _likeliest_encoding(path: Path) -> str:
    import chardet

    with path.open("rb") as file:
        start = file.read(_EXAMINED_BYTES + 1)  # A byte more shows that the file goes on.
    best = chardet.detect(start, max_bytes=_EXAMINED_BYTES, include_encodings=_ENCODINGS)
    if not best["encoding"]:
        detail = f"The file is not a table but {best['mime_type']}. {_KNOWN}"
        raise Problem(415, "unsupported_format", detail)
    return "utf-8" if best["encoding"] == "ascii" else best["encoding"]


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
