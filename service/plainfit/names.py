"""What a name, an alias and an id look like."""

import re
import secrets
import unicodedata

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}"
ALIAS = r"[A-Za-z][A-Za-z0-9_.-]{0,62}"
_ID = re.compile(r"(ds|job|key)_[0-9a-f]{12,}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME, text)) and not is_id(text)


def name_from_file(filename: str) -> str:
    """
    >>> name_from_file("C:/tmp/Ventes été 2024.csv.gz")
    'Ventes-ete-2024'
    """
    extension = r"(\.(csv|tsv|txt|data?|arff|xlsx?|ods|jsonl?|ndjson|parquet))?(\.gz|\.zip)?$"
    stem = re.sub(extension, "", re.split(r"[/\\]", filename)[-1], flags=re.IGNORECASE)
    plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", plain).strip("-_.")[:63]
    return name if is_name(name) else "dataset"
