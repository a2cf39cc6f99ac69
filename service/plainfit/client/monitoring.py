"""The client's methods for a model in service."""

import os
from datetime import date
from pathlib import Path
from typing import Any

from plainfit.client.connection import Connection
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

    def send_outcomes(self, name: str, outcomes: Any, **options: Any) -> Json:
        """Say what really happened: in a path, records or a frame, with `id` and `actual`.

        Keywords say how to split a file.
        """
        path = f"/models/{path_part(name)}/outcomes"
        if not isinstance(outcomes, str | os.PathLike):
            return self._json("POST", path, body={"outcomes": records(outcomes)})
        with Path(outcomes).open("rb") as opened:
            sent = {"file": (Path(outcomes).name, opened)}
            return self._json("POST", path, data=form_fields(options), files=sent)
