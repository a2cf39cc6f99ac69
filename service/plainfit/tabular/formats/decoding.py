"""From a text file's bytes to UTF-8, and which format that text is in."""

import re
from collections.abc import Iterator
from itertools import filterfalse, islice
from pathlib import Path
from typing import NamedTuple

from plainfit.errors import Problem
from plainfit.settings import MIB
from plainfit.tabular.grid import quoted, unreadable
from plainfit_models.core.errors import DataWarning

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_CODE_PAGES = [
    *("cp1252", "cp1250", "cp1251", "koi8-r", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
]
_WESTERN_LEAD = 0.02
"""Added to cp1252's score. A few accents fit many code pages, and it is by far the commonest."""
_BETWEEN_WORDS = bytes.maketrans(bytes([*range(0x30), *range(0x3A, 0x40)]), b" " * 54)
"""No byte of these is ever part of a longer character."""
_EURO_IN_CP950 = "€".encode("cp950")
"""chardet knows only Hong Kong's Big5, which lacks this sign, so it must not be shown one."""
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

    sample = _sample(path)
    without_euros = b" ".join(word for word in sample.split(b" ") if _EURO_IN_CP950 not in word)
    candidates = chardet.detect_all(
        without_euros or sample,
        ignore_threshold=True,
        max_bytes=3 * MIB,
        include_encodings=_UNICODE + _CODE_PAGES,
    )
    best = max(
        candidates,
        key=lambda each: each["confidence"] + _WESTERN_LEAD * (each["encoding"] == "Windows-1252"),
    )
    if not best["encoding"]:
        kind = best.get("mime_type", "binary")
        raise Problem(415, "unsupported_format", f"The file is not a table but {kind}. {_KNOWN}")
    if best["encoding"].startswith("Big5") and _EURO_IN_CP950 in sample:
        return "cp950"
    return "utf-8" if best["encoding"] == "ascii" else best["encoding"]


def _sample(path: Path) -> bytes:
    """The words with more than ASCII, which a table's figures and English would drown.

    The first of them may come very late. A file with control bytes has no words to pick.
    """
    with path.open("rb") as file:
        start = file.read(MIB)
        if re.search(rb"[\0-\x08]", start):
            return start
        later = filterfalse(bytes.isascii, iter(lambda: file.read(MIB), b""))
        content = b"".join([b"" if start.isascii() else start, *islice(later, 3)])
        is_cut = bool(file.read(1))
    words = content.translate(_BETWEEN_WORDS).split()
    if is_cut and len(words) > 1:
        words.pop()
    # With no line end after it, a last "é" in cp1252 would pass for the start of UTF-8.
    return b" ".join(word for word in dict.fromkeys(words) if not word.isascii()) + b"\n\n"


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
