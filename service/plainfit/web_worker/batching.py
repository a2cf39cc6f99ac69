"""Predicting the rows of requests that arrive together in one call of their model.

A model takes hardly longer over ten rows than over one. No request waits on a timer: a batch is
closed as soon as a turn of the event loop has added nothing to it.
"""

import asyncio
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field

from plainfit.blocking import call_without_blocking
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import DEFAULTS
from plainfit.prediction.predictor import Caller, Predictor
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web.context import Question
from plainfit_models.core.usual_inputs import FEWEST_FOR_A_SHARE

_MOST_REQUESTS = 32
"""So few that a batch of quick requests is never costly work."""


@dataclass
class _Batch:
    """Each request's rows, and then its answers. Without `answers`, each is predicted alone."""

    rows: list[Records | Columns]
    answers: list[Answers] | None = None
    is_done: asyncio.Event = field(default_factory=asyncio.Event)


class Batcher:
    def __init__(self, predictor: Predictor, threads: Executor) -> None:
        self._predictor, self._threads = predictor, threads
        self._gathering: dict[object, _Batch] = {}

    async def answers(self, question: Question, caller: Caller) -> Answers | None:
        """The question's answers if it was part of a batch, or None if it must be asked alone."""
        loaded, rows, options, _ = question
        count = len(rows)
        # Others' rows would thin out the share of gaps that a larger request is warned of.
        is_small = count < FEWEST_FOR_A_SHARE and loaded.cost.is_quick(count, "answers")
        if options is not DEFAULTS or not is_small:
            return None
        # A caller's role decides what it is shown, and the log has its key's name.
        group = id(loaded), caller.role, caller.key_name
        batch = self._gathering.get(group)
        if batch and len(batch.rows) < _MOST_REQUESTS:
            index = len(batch.rows)
            batch.rows.append(rows)
            await batch.is_done.wait()
        else:
            index, batch = 0, _Batch([rows])
            await self._gather_and_predict(group, batch, loaded, caller)
        return batch.answers[index] if batch.answers else None

    async def _gather_and_predict(
        self, group: object, batch: _Batch, loaded: LoadedModel, caller: Caller
    ) -> None:
        try:
            await self._gather(group, batch)
            if len(batch.rows) > 1:
                predict = self._predictor.predict_together
                with suppress(Exception):  # The request that caused it will meet it again, alone.
                    batch.answers = await call_without_blocking(
                        self._threads, predict, loaded, batch.rows, caller
                    )
        finally:
            batch.is_done.set()

    async def _gather(self, group: object, batch: _Batch) -> None:
        """Let requests join the batch until it is full, or a turn of the loop brings none."""
        self._gathering[group] = batch
        try:
            size = 0
            while size < len(batch.rows) < _MOST_REQUESTS:
                size = len(batch.rows)
                await asyncio.sleep(0)
        finally:
            if self._gathering.get(group) is batch:  # A full one may have a successor already.
                del self._gathering[group]
