"""Any learner, on a sample of the rows or on the columns that matter most."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Split, Splits, sample
from plainfit_models.core.table import Array, Table
from plainfit_models.meta.wrapping import Wrapper, refuse_auto_inside
from plainfit_models.preprocessing.screening import most_related_columns


@dataclass(frozen=True)
class Subsample(Wrapper):
    """Any learner, on a random share of the rows, or on the columns most related to the target.

    Each column is judged alone, and on the training rows of each fit. `auto` uses this for a table
    that is too large for its time limit.
    """

    name = "subsample"
    tasks = ("classification", "regression")

    row_share: float = param(1.0, above=0, maximum=1, help="The share of the rows to learn from.")
    columns: int | None = param(
        None, minimum=1, maximum=10_000, help="How many columns to keep. By default, all."
    )

    def check(self, schema: Schema, rows: int) -> None:
        refuse_auto_inside(self.learner, "params.learner")
        self.learner.check(schema, self._count(rows))

    def seconds(self, schema: Schema, rows: int) -> float:
        narrowed = replace(schema, features=schema.features[: self.columns])
        return self.learner.seconds(narrowed, self._count(rows))

    def _count(self, rows: int) -> int:
        return math.ceil(self.row_share * rows)

    def _sampled(self, table: Table, rows: Array, run: Run) -> Array:
        numbered = replace(table.select(()), rows=np.arange(len(table))).take(rows)
        return sample(numbered, self._count(len(rows)), np.random.default_rng(run.seed)).rows

    def _narrowed(self, table: Table, rows: Array) -> Table:
        """The whole table, with the columns that these rows choose."""
        if self.columns is None:
            return table
        return table.select(most_related_columns(table.take(rows), self.columns))

    def fit(self, table: Table, run: Run) -> Model:
        rows = self._sampled(table, np.arange(len(table)), run)
        return self.learner.fit(self._narrowed(table, rows).take(rows), run)

    def validated(
        self, table: Table, splits: Splits, stop_by: float, run: Run
    ) -> tuple[Learner, Predictions]:
        thinned = [Split(self._sampled(table, train, run), test) for train, test in splits]
        if self.columns is None:
            used = np.unique(np.concatenate([rows for split in thinned for rows in split]))
            among_used = [Split(*map(used.searchsorted, split)) for split in thinned]
            settled, answers = self.learner.validated(table.take(used), among_used, stop_by, run)
            return replace(self, learner=settled), answers
        started, waves = time.monotonic(), math.ceil(len(splits) / run.cores)

        def validate(index: int, child: Run) -> tuple[Learner, Predictions]:
            """Each split has columns of its own, and so settles the learner by itself."""
            child.progress(0, "screening the columns")
            split, wave = thinned[index], index // run.cores + 1
            own_stop = started + (stop_by - started) * wave / waves
            narrowed = self._narrowed(table, split.train)
            return self.learner.validated(narrowed, [split], own_stop, child)

        learners, parts = zip(*run.each(validate, range(len(splits)), "fold"), strict=True)
        by_size = sorted(learners, key=lambda each: each.seconds(table.schema, len(table)))
        median = replace(self, learner=by_size[len(by_size) // 2])
        return median, Predictions.gather(parts, [split.test for split in splits])
