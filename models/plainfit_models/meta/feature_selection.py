"""Wrapper feature selection (Kohavi and John, 1997)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.learner import Learner
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Splits
from plainfit_models.core.table import Table
from plainfit_models.evaluation import metrics
from plainfit_models.meta.wrapping import (
    Chosen,
    Search,
    chosen,
    chosen_metric,
    inner_splits,
    mean_score,
    merit,
)

Subset = list[str]
Scorer = Callable[[Subset], float | None]
Judge = Callable[[list[Subset], str, Run], list[float | None]]
"""Scores several subsets, and reports its progress to the run under the noun that it is given."""


@dataclass(frozen=True)
class FeatureSelection(Search):
    """Any learner, on the columns that greedy forward selection or backward elimination keeps.

    Each step adds, or drops, the column that scores best on validation rows. Forward selection
    stops when nothing improves, and backward elimination when every drop would do harm. Under its
    default evaluation a third of the rows train, a third validate and a third give the score.
    """

    name = "feature_selection"
    tasks = ("classification", "regression")

    direction: Literal["forward", "backward"] = param("forward", help="Add columns, or drop them.")
    folds: int | None = param(
        None, minimum=2, maximum=100, help="Validate by this many folds, in place of half the rows."
    )
    count: int | None = param(
        None, minimum=1, maximum=10_000, help="Go on until exactly this many columns are kept."
    )

    def holdout_fraction(self) -> float:
        return 1 / 3

    def takes_exposure(self) -> bool:
        return False

    def seconds(self, schema: Schema, rows: int) -> float:
        return self.learner.seconds(schema, rows) * len(schema.features) * (self.folds or 1)

    def _scorer(self, metric: str, splits: Splits, table: Table, run: Run) -> Scorer:
        parts = [(table.take(train), table.take(test)) for train, test in splits]
        predictors = [(self.learner.subset_predictor(*part, run), part[1]) for part in parts]

        def score(names: Subset) -> float | None:
            return mean_score(
                metrics.measure(metric, held, predict(names)) for predict, held in predictors
            )

        return score

    def _score_afresh(
        self, metric: str, splits: Splits, table: Table, names: Subset, run: Run
    ) -> float | None:
        return self._scorer(metric, splits, table.select(names), run)(names)

    def _judge(self, table: Table, metric: str, run: Run) -> Judge:
        """A learner's shortcut is prepared once, here. Fitting afresh can be done anywhere."""
        splits = inner_splits(table, self.folds, run)
        if type(self.learner).subset_predictor is not Learner.subset_predictor:
            score = self._scorer(metric, splits, table, run)
            return lambda subsets, noun, part: part.each(lambda s, _: score(s), subsets, noun)

        def judge(subsets: list[Subset], noun: str, part: Run) -> list[float | None]:
            seconds = len(splits) * self.learner.seconds(
                table.schema.select(subsets[0]), len(table)
            )
            afresh = partial(self._score_afresh, metric, splits)
            return part.distribute(afresh, table, subsets, noun, seconds)

        return judge

    def fit(self, table: Table, run: Run) -> Chosen:
        metric = chosen_metric(self.metric, table.schema, self.gives_probabilities())
        judge, names = self._judge(table, metric, run), [c.name for c in table.schema.features]
        forward = self.direction == "forward"
        verb = "added" if forward else "dropped"
        kept, score = ([], None) if forward else (names, judge([names], "subset", run)[0])
        goal = min(self.count or (len(names) if forward else 1), len(names))
        sizes, scores = ([], []) if forward else ([len(kept)], [score])
        rows = list[list[object]]()
        run.trace(step=0, features=kept, score=score)
        while len(kept) != goal:
            step = len(run.traced)
            if forward:
                moves = [name for name in names if name not in kept]
                subsets = [[n for n in names if n in kept or n == move] for move in moves]
            else:
                moves = kept
                subsets = [[n for n in kept if n != move] for move in moves]
            part = run.part(0.9 * (1 - 0.8 ** (step - 1)), 0.9 * (1 - 0.8**step))
            tried = judge(subsets, f"step {step}, candidate", part)
            best = int(np.argmax([merit(metric, each) for each in tried]))
            before, after = merit(metric, score), merit(metric, tried[best])
            is_worthwhile = after > before if forward else after >= before
            moved = bool(self.count or not kept or is_worthwhile)
            rows += [
                [step, move, each, verb if moved and index == best else None]
                for index, (move, each) in enumerate(zip(moves, tried, strict=True))
            ]
            candidates = dict(zip(moves, tried, strict=True))
            run.trace(step=step, candidates=candidates, **{verb: moves[best] if moved else None})
            if not moved:
                break
            kept, score = subsets[best], tried[best]
            sizes.append(len(kept))
            scores.append(score)
        account: descriptions.Description = {
            "kept": descriptions.listing("The columns kept", ["column"], [[name] for name in kept]),
            "selection": descriptions.curve(
                "Validation score", "columns", metric, {metric: scores}, sizes, len(kept)
            ),
            "steps": descriptions.listing("Each step", ["step", "column", metric, "outcome"], rows),
        }
        return chosen(self.learner, table.select(kept), account, run.part(0.9, 1))
