"""What a name, an alias and an id look like."""

import hashlib
import re
import secrets
import unicodedata

from anyascii import anyascii

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}"
ALIAS = r"[A-Za-z][A-Za-z0-9_.-]{0,62}"
LONGEST_NAME = 63
_ID = re.compile(r"(ds|job|key)_[0-9a-f]{12,}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME, text)) and not is_id(text)


def without_extension(filename: str) -> str:
    """Only a table's extension goes, so `sales.final.csv` keeps `sales.final`."""
    extension = (
        r"(\.(csv|tsv|txt|data?|arff|xlsx?|ods|jsonl?|ndjson|parquet|sqlite3?|db))?(\.gz|\.zip)?$"
    )
    return re.sub(extension, "", filename, flags=re.IGNORECASE)


def name_from_file(filename: str) -> str:
    """The file's name in ASCII, without its folder and its extension.

    In scripts without letter case, such as Chinese and Arabic, many words come out alike, so such
    a name ends in a digest of the original. So does any transliteration that is cut short.

    >>> [name_from_file(name) for name in ("C:/tmp/Ventes été.csv.gz", "Größe.xlsx", "Продажи")]
    ['Ventes-ete', 'Grosse', 'Prodazhi']
    """
    stem = without_extension(re.split(r"[/\\]", filename)[-1])
    stem = unicodedata.normalize("NFKC", stem)
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", anyascii(stem)).strip("-_.")
    by_sound = any(unicodedata.category(character) == "Lo" for character in stem)
    if by_sound or (not stem.isascii() and not 0 < len(name) <= LONGEST_NAME):
        digest = hashlib.sha256(stem.encode(errors="replace")).hexdigest()[:6]
        name = f"{name[: LONGEST_NAME - 7] or 'dataset'}-{digest}"
    return name[:LONGEST_NAME] if is_name(name[:LONGEST_NAME]) else "dataset"
