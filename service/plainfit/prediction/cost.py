"""How long a prediction will take, judged by the model's last ones."""

import time
from collections import deque
from typing import Literal, get_args

from plainfit_models.artifact import Artifact
from plainfit_models.core.table import Table

Work = Literal["answers", "explanations", "reasons"]
_TRIAL_ROWS = 32
_QUICK_SECONDS = 0.002
"""The longest that one prediction should hold the event loop."""
_SECONDS_A_VALUE = 2e-7
"""To read one cell of a request, or to write one probability of its answer."""


class CostEstimator:
    """Times are a thread's processor time, which waiting for other threads does not lengthen."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        model = artifact.model
        self._handling = _SECONDS_A_VALUE * (len(model.schema.features) + len(model.labels))
        self._rates = {work: deque[float](maxlen=3) for work in get_args(Work)}
        self._quick_rows = dict.fromkeys(get_args(Work), -1)

    def is_quick(self, rows: int, work: Work) -> bool:
        """Whether as many rows have been answered quickly, and no fewer slowly since."""
        return rows <= self._quick_rows[work]

    def seconds(self, rows: int, work: Work) -> float:
        """The least of the recent rates counts, since a first call also imports and compiles."""
        if not self._rates[work]:
            self._try_out(min(rows, _TRIAL_ROWS), work)
        return rows * (self._handling + min(self._rates[work].copy()))

    def record(self, rows: int, work: Work, seconds: float) -> None:
        """The time for a few rows is mostly the call's own, and says little of many."""
        if seconds + rows * self._handling > _QUICK_SECONDS:
            self._quick_rows[work] = min(self._quick_rows[work], rows - 1)
        elif rows > self._quick_rows[work]:
            self._quick_rows[work] = rows
        if rows >= _TRIAL_ROWS:
            self._rates[work].append(seconds / rows)

    def _try_out(self, rows: int, work: Work) -> None:
        model, table = self._artifact.model, self._artifact.sample.take(slice(rows))

        def run(table: Table) -> object:
            if work == "reasons":
                return model.attribute(table, model.predict(table).values)
            return model.explain(table) if work == "explanations" else model.predict(table)

        run(table.take(slice(1)))
        started = time.thread_time()
        run(table)
        self._rates[work].append((time.thread_time() - started) / len(table))
