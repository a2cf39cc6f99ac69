"""The one entry for a prediction, whatever its protocol: limits, access and counting are here."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from plainfit.blocking import leave_event_loop
from plainfit.errors import unusable
from plainfit.prediction.answers import Answers
from plainfit.prediction.cost import Work
from plainfit.prediction.disclosure import check_periods, model_shown, redact_explanations
from plainfit.prediction.ids import sent_ids
from plainfit.prediction.inference import infer
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import DEFAULTS as DEFAULTS
from plainfit.prediction.options import Options as Options
from plainfit.prediction.quotas import CostlyQuota
from plainfit.records import Role
from plainfit.settings import Settings
from plainfit.tabular.grid import check_rows
from plainfit.tabular.raw_table import Columns, Records
from plainfit.tabular.row_reader import Batch

MOST_EXPLAINED = 1000
COSTLY_SECONDS = 0.1


@dataclass
class Caller:
    """Who makes one request. Close it once the reply is sent, to end any `turn` at costly work."""

    role: Role
    key_name: str | None = None
    is_trying: bool = False  # A what-if on a page is no part of the model's traffic.
    turn: ExitStack | None = None

    def close(self) -> None:
        if self.turn:
            self.turn.close()


Observer = Callable[[LoadedModel, Batch, Answers, Options, Caller], None]
"""Is told of every prediction that was answered, on the caller's thread."""


class Predictor:
    def __init__(self, settings: Settings, observers: Sequence[Observer] = ()) -> None:
        self._settings, self._observers = settings, observers
        self._costly = CostlyQuota(settings.threads)

    def predict(
        self, loaded: LoadedModel, rows: Records | Columns, options: Options, caller: Caller
    ) -> Answers:
        count = len(rows)
        self.check_limits(count, options.explain)
        if options.ids is not None or options.id_column is not None:
            options = replace(options, ids=sent_ids(rows, options.ids, options.id_column))
        work: Work = "explanations" if options.explain else "answers"
        work = "reasons" if options.reasons else work
        # A single row is never taken to be costly, though it may be too slow for the loop.
        if count > 1 and not loaded.cost.is_quick(count, work):
            leave_event_loop()  # An estimate may have to try the model out.
            self.expect_work(loaded.cost.seconds(count, work), caller)
        batch, answers = self._answer(loaded, rows, options, work, caller.role)
        self.announce(loaded, batch, answers, options, caller)
        if options.explain and caller.role == "predict":
            redact_explanations(loaded, batch.table, answers)
        return answers

    def predict_together(
        self, loaded: LoadedModel, requests: Sequence[Records | Columns], caller: Caller
    ) -> list[Answers] | None:
        """What `predict` gives each request under the default options, from one call of the model.

        It is None, and nothing has been counted, unless all the rows are plain. A warning belongs
        to one request, as an error does. The requests must each be quick, since they take no turn
        at costly work.
        """
        if (rows := loaded.reader.joined(requests)) is None:
            return None
        self.check_limits(len(rows))
        batch, answers = self._answer(loaded, rows, DEFAULTS, "answers", caller.role)
        if answers.warnings:
            return None
        self.announce(loaded, batch, answers, DEFAULTS, caller)
        edges = accumulate(map(len, requests), initial=0)
        return [answers.part(slice(start, end)) for start, end in pairwise(edges)]

    def _answer(
        self, loaded: LoadedModel, rows: Records | Columns, options: Options, work: Work, role: Role
    ) -> tuple[Batch, Answers]:
        """Work that has not proved quick moves to a thread, and is timed by that thread's clock.

        That clock is truer, but takes a system call.
        """
        clock = time.perf_counter
        if not loaded.cost.is_quick(len(rows), work):
            leave_event_loop()
            clock = time.thread_time
        batch = loaded.reader.read(rows, options)
        shown = model_shown(loaded, role)
        check_periods(shown, batch.table, role)
        started = clock()
        answers = infer(shown, batch, options)
        loaded.cost.record(len(batch.table), work, clock() - started)
        return batch, answers

    def announce(
        self, loaded: LoadedModel, batch: Batch, answers: Answers, options: Options, caller: Caller
    ) -> None:
        """Tell the observers of rows that were answered."""
        for observe in self._observers:
            observe(loaded, batch, answers, options, caller)

    def expect_work(self, seconds: float, caller: Caller) -> None:
        """If this much work is costly, wait for a turn at it, or refuse with a 429."""
        if seconds >= COSTLY_SECONDS and caller.turn is None:
            leave_event_loop()
            turn = ExitStack()
            turn.enter_context(self._costly.turn())
            caller.turn = turn

    def check_limits(self, count: int, explain: bool = False) -> None:
        check_rows(count, self._settings)
        if explain and count > MOST_EXPLAINED:
            detail = f"Ask for {MOST_EXPLAINED:,} explanations at most at once."
            raise unusable("too_large", detail, "explain")
