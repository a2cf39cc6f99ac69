"""What a user may say about how a file is to be read. Whatever is None is worked out."""

from dataclasses import dataclass, field

FORMATS = ("csv", "tsv", "arff", "xlsx", "xls", "ods", "json", "jsonl", "parquet", "sqlite")
TYPES = ("numeric", "categorical", "text", "date", "time", "identifier")


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: bool | None = None
    names: list[str] | None = None
    skip_rows: int | None = None
    skip_last_rows: int = 0
    keep_rows: bool = False
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing: list[str] | None = None
    sheet: str | None = None
    unpivot: bool = False
    types: dict[str, str] = field(default_factory=dict)
    replace: dict[str, dict[str, str | None]] = field(default_factory=dict)
