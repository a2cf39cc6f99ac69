"""The client's methods for a model in service."""

import os
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

from plainfit.client.connection import Connection
from plainfit.client.databases import as_file
from plainfit.client.encoding import Json, form_fields, path_part, records


class MonitoringCalls(Connection):
    def monitoring(
        self, model: str | Json, since: str | date | None = None, until: str | date | None = None
    ) -> Json:
        """What a version was asked, against its training rows. By default, in the last week."""
        period = form_fields({"since": since, "until": until})
        return self._json("GET", f"/models/{path_part(model)}/monitoring", params=period)

    def log(self, name: str) -> Json:
        """Whether a name's predictions are logged, for how long, and how many there are."""
        return self._json("GET", f"/models/{path_part(name)}/log")

    def set_log(self, name: str, enabled: bool = True, keep_days: int | None = None) -> Json:
        body = {"enabled": enabled} | ({} if keep_days is None else {"keep_days": keep_days})
        return self._json("PUT", f"/models/{path_part(name)}/log", body=body)

    def send_outcomes(
        self,
        name: str,
        outcomes: Any,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        query: str | None = None,
        **options: Any,
    ) -> Json:
        """Say what really happened: `id` and `actual`, in a path, records, a frame or a `query`.

        Where ids recur, `since` and `until` give the period of the predictions that they mean.
        Other keywords say how to split a file. Only a None in records withdraws an outcome.
        """
        path = f"/models/{path_part(name)}/outcomes"
        period = form_fields({"since": since, "until": until})
        if not isinstance(outcomes, str | os.PathLike):
            return self._json("POST", path, body={"outcomes": _objects(outcomes)}, params=period)
        with as_file(outcomes, query) as source, Path(source).open("rb") as opened:
            sent = {"file": (Path(source).name, opened)}
            return self._json("POST", path, data=form_fields(options), files=sent, params=period)


def _objects(outcomes: Any) -> list[Json]:
    """A frame's missing value, or a NaN, is sent as a blank, since a null would withdraw."""
    if hasattr(outcomes, "shape"):
        return list(map(_blank_if_missing, records(outcomes)))
    given = [outcomes] if isinstance(outcomes, Mapping) else list(outcomes)
    return [
        row if source.get("actual") is None else _blank_if_missing(row)
        for source, row in zip(given, records(given), strict=True)
    ]


def _blank_if_missing(row: Json) -> Json:
    return row | {"actual": ""} if row.get("actual", "") is None else row
