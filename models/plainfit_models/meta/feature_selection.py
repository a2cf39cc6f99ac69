"""Wrapper feature selection (Kohavi and John, 1997)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation import metrics
from plainfit_models.meta.wrapping import (
    Chosen,
    Search,
    chosen,
    chosen_metric,
    inner_splits,
    merit,
)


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

    def seconds(self, schema: Schema, rows: int) -> float:
        return self.learner.seconds(schema, rows) * len(schema.features) * (self.folds or 1)

    def _judge(
        self, table: Table, metric: str, run: Run
    ) -> Callable[[Sequence[str]], float | None]:
        splits = inner_splits(table, self.folds, run)
        parts = [(table.take(train), table.take(test)) for train, test in splits]
        predictors = [(self.learner.subset_predictor(*part, run), part[1]) for part in parts]

        def judge(names: Sequence[str]) -> float | None:
            scores = [metrics.measure(metric, held, predict(names)) for predict, held in predictors]
            known = [score for score in scores if score is not None]
            return sum(known) / len(known) if known else None

        return judge

    def fit(self, table: Table, run: Run) -> Chosen:
        metric = chosen_metric(self.metric, table.schema, self.gives_probabilities())
        judge, names = self._judge(table, metric, run), [c.name for c in table.schema.features]
        forward = self.direction == "forward"
        verb = "added" if forward else "dropped"
        kept, score = ([], None) if forward else (names, judge(names))
        goal = min(self.count or (len(names) if forward else 1), len(names))
        sizes, scores = ([], []) if forward else ([len(kept)], [score])
        rows = list[list[object]]()
        run.trace(step=0, features=kept, score=score)
        while len(kept) != goal:
            step = len(run.traced)
            moves = [name for name in names if (name in kept) != forward]
            subsets = [
                [name for name in names if (name in kept) != (name == move)] for move in moves
            ]
            part = run.part(0.9 * (1 - 0.8 ** (step - 1)), 0.9 * (1 - 0.8**step))
            tried = part.each(lambda subset, _: judge(subset), subsets, f"step {step}, candidate")
            best = int(np.argmax([merit(metric, each) for each in tried]))
            now, then = merit(metric, score), merit(metric, tried[best])
            moved = bool(self.count or not kept or then > now or (then == now and not forward))
            rows += [
                [step, move, each, verb if moved and place == best else None]
                for place, (move, each) in enumerate(zip(moves, tried, strict=True))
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
