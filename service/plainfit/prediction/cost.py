"""How long a prediction will take, judged by the model's last ones."""

import time
from collections import deque

from plainfit_models.artifact import Artifact

_TRIAL_ROWS = 32
_SECONDS_A_VALUE = 2e-7
"""To read one cell of a request, or to write one probability of its answer."""


class CostEstimator:
    """Times are a thread's processor time, which waiting for other threads does not lengthen."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        model = artifact.model
        self._handling = _SECONDS_A_VALUE * (len(model.schema.features) + len(model.labels))
        self._rates = {explain: deque[float](maxlen=3) for explain in (False, True)}

    def seconds(self, rows: int, explain: bool) -> float:
        """The least of the recent rates counts, since a first call also imports and compiles."""
        if not self._rates[explain]:
            self._try_out(min(rows, _TRIAL_ROWS), explain)
        return rows * (self._handling + min(self._rates[explain].copy()))

    def record(self, rows: int, explain: bool, seconds: float) -> None:
        """The time for a few rows is mostly the call's own, and says little of many."""
        if rows >= _TRIAL_ROWS:
            self._rates[explain].append(seconds / rows)

    def _try_out(self, rows: int, explain: bool) -> None:
        model, table = self._artifact.model, self._artifact.sample.take(slice(rows))
        work = model.explain if explain else model.predict
        work(table.take(slice(1)))
        started = time.thread_time()
        work(table)
        self._rates[explain].append((time.thread_time() - started) / len(table))
