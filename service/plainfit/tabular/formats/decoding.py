"""From a text file's bytes to UTF-8, and which format that text is in."""

import re
from itertools import filterfalse, islice
from pathlib import Path
from typing import NamedTuple

from plainfit.errors import Problem
from plainfit.settings import MIB
from plainfit.tabular.grid import quoted, unreadable

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_KNOWN = "Send CSV, TSV, ARFF, Excel, OpenDocument, JSON or Parquet."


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

        found = chardet.detect(_sample(path), max_bytes=3 * MIB, include_encodings=_ENCODINGS)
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


def _sample(path: Path) -> bytes:
    """The start, and the next parts with more than ASCII: a first accent may come very late."""
    with path.open("rb") as file:
        parts = iter(lambda: file.read(MIB), b"")
        sample = b"".join([next(parts, b""), *islice(filterfalse(bytes.isascii, parts), 3)])
    # With no line end after it, a last "é" in cp1252 would pass for the start of UTF-8.
    return sample if sample.endswith(b"\n") else sample + b"\n\n"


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
