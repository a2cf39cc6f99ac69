"""Every setting. Each is also a `PLAINFIT_…` environment variable."""

import os
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

MIB = 2**20
GIB = 2**30

_SERVICE_LINK = re.compile("PLAINFIT_PORT=(tcp|udp|sctp)://")
"""No setting of ours: Kubernetes gives every pod this address of a service named plainfit."""


def _setting(default: Any, help: str, secret: bool = False) -> Any:
    return field(default=default, metadata={"help": help}, repr=not secret)


@dataclass(frozen=True)
class Settings:
    host: str = _setting("127.0.0.1", "The address to listen on.")
    port: int = _setting(8000, "The port to listen on.")
    data_dir: Path = _setting(Path("plainfit-data"), "The folder that holds everything.")
    workers: int = _setting(2, "Web worker processes.")
    threads: int = _setting(16, "Threads in each web worker. Waits and uploads may hold half.")
    trainers: int = _setting(2, "Jobs that run at once; 0 serves the web alone.")
    job_cores: int = _setting(0, "Cores that one job may use; 0 for all of them.")
    text_encoder: str = _setting(
        "Xenova/all-MiniLM-L6-v2", "The sentence encoder: a Hugging Face name, a folder, or `none`."
    )

    database_url: str = _setting("", "A PostgreSQL URL, in place of SQLite.", secret=True)
    queue_url: str = _setting("", "A Redis URL, in place of SQLite.", secret=True)
    storage_url: str = _setting("", "An `s3://bucket/prefix` URL, in place of a folder.")
    store_timeout_seconds: int = _setting(5, "How long PostgreSQL or S3 may be silent.")
    dask_url: str = _setting("", "A Dask scheduler's address, to spread each job over its workers.")

    admin_key: str = _setting("", "A key with the `admin` role.", secret=True)
    predict_key: str = _setting("", "A key with the `predict` role.", secret=True)
    disable_auth: bool = _setting(False, "Let anyone who can reach the port do anything.")
    cors_origins: str = _setting("", "Origins whose pages may call the API, comma-separated.")
    trusted_proxies: int = _setting(0, "Proxies in front whose `X-Forwarded-…` headers hold.")
    client_timeout_seconds: int = _setting(60, "How long a client may stall in mid-request.")

    job_seconds: int = _setting(6 * 3600, "The longest that a job may run.")
    job_memory_bytes: int = _setting(8 * GIB, "The most memory that a job may use.")
    lease_seconds: float = _setting(15.0, "How long a silent trainer keeps its job.")
    max_queued_jobs: int = _setting(1000, "Jobs that may wait; one more is a 429.")
    job_record_days: int = _setting(0, "Days that an ended job's record is kept; 0 for good.")
    model_cache_bytes: int = _setting(512 * MIB, "Models that each web worker keeps loaded.")

    max_upload_bytes: int = _setting(2 * GIB, "The largest upload.")
    max_unpacked_bytes: int = _setting(8 * GIB, "The largest upload once it is unpacked.")
    max_columns: int = _setting(10_000, "Columns in a dataset.")
    max_cell_bytes: int = _setting(MIB, "The longest cell.")
    max_json_depth: int = _setting(64, "How deeply JSON may nest.")
    max_prediction_rows: int = _setting(100_000, "Rows in one prediction request.")
    max_prediction_bytes: int = _setting(32 * MIB, "The size of one prediction request.")

    @classmethod
    def from_environment(cls, **flags: Any) -> Self:
        """Flags that are not None win over variables, which win over defaults."""
        values = {name: value for name, value in flags.items() if value is not None}
        for each in fields(cls):
            variable = f"PLAINFIT_{each.name.upper()}"
            text = os.environ.get(variable, "").strip()
            if each.name not in values and text and not _SERVICE_LINK.match(f"{variable}={text}"):
                values[each.name] = _parse(variable, text, type(each.default))
        return cls(**values)


def _parse(variable: str, text: str, kind: type) -> Any:
    if kind is bool:
        if text.lower() not in ("1", "true", "yes", "0", "false", "no"):
            raise SystemExit(f'{variable} must be true or false, not "{text}".')
        return text.lower() in ("1", "true", "yes")
    if kind in (int, float) and not (text.replace(".", "", kind is float).isdecimal()):
        raise SystemExit(f'{variable} must be a number of 0 or more, not "{text}".')
    return kind(text)
