"""The Bayes-optimal classifier (Mitchell, section 6.7)."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation, Vote
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema, to_text
from plainfit_models.core.splits import Splits, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.meta.wrapping import check_rows, inner_splits, usable
from plainfit_models.probability.bayes_rule import log_priors


@dataclass(frozen=True)
class BayesOptimal(Learner):
    """Several learners as hypotheses, voting by their posterior probability.

    P(v | D) = Σ P(v | h)·P(h | D), where P(h | D) ∝ P(h)·P(D | h), and P(D | h) is the likelihood
    of the labels when held out, allowing for a share of `noise` among them.
    """

    name = "bayes_optimal"
    tasks = ("classification",)

    hypotheses: tuple[Learner, ...] = param(max_items=20, help="The learners that vote.")
    priors: tuple[float, ...] | None = param(
        None, minimum=0, max_items=20, help="One for each hypothesis. By default they are equal."
    )
    rule: Literal["optimal", "map"] = param(
        "optimal", help="optimal lets all vote; map keeps only the likeliest."
    )
    folds: int = param(5, minimum=2, maximum=100, help="Folds that give the likelihood.")
    noise: float = param(0.01, above=0, below=1, help="The share of labels taken to be random.")

    def can_use(self, column: Column) -> bool:
        return any(hypothesis.can_use(column) for hypothesis in self.hypotheses)

    def holdout_fraction(self) -> float:
        return 0.2

    def has_time_limit(self) -> bool:
        return any(hypothesis.has_time_limit() for hypothesis in self.hypotheses)

    def with_time_share(self, share: float) -> Self:
        each = share / max(len(self.hypotheses), 1) / (self.folds + 1)
        return replace(self, hypotheses=tuple(h.with_time_share(each) for h in self.hypotheses))

    def seconds(self, schema: Schema, rows: int) -> float:
        return (self.folds + 1) * sum(h.seconds(schema, rows) for h in self.hypotheses)

    def check(self, schema: Schema, rows: int) -> None:
        if not self.hypotheses:
            raise Refusal("invalid_parameter", "Give at least one hypothesis.", "params.hypotheses")
        if self.priors is not None and (
            len(self.priors) != len(self.hypotheses) or not any(self.priors)
        ):
            detail = f"Give {len(self.hypotheses)} priors, one for each hypothesis, and not all 0."
            raise Refusal("invalid_parameter", detail, "params.priors")
        for hypothesis in self.hypotheses:
            if not hypothesis.can_do("classification"):
                detail = f"{hypothesis.name} does not classify, so it cannot be a hypothesis."
                raise Refusal("unsuitable_algorithm", detail, "params.hypotheses")
            names = [column.name for column in schema.features if hypothesis.can_use(column)]
            hypothesis.check(schema.select(names), rows)
        check_rows(rows)

    def fit(self, table: Table, run: Run) -> "PosteriorVote":
        splits = inner_splits(table, self.folds, run)
        seconds = self.seconds(table.schema, len(table)) / len(self.hypotheses)
        weigh = partial(self._weigh, splits)
        weighed = run.distribute(weigh, table, self.hypotheses, "hypothesis", seconds)
        likelihoods, models = zip(*weighed, strict=True)
        priors = np.array(self.priors or [1.0] * len(models))
        priors = priors / priors.sum()
        odds = np.exp((logs := log_priors(priors) + likelihoods) - logs.max())
        names = [f"{index}: {each.name}" for index, each in enumerate(self.hypotheses, 1)]
        figures = np.column_stack([priors, likelihoods, odds / odds.sum()])
        for name, (prior, likelihood, posterior) in zip(names, figures.tolist(), strict=True):
            run.trace(hypothesis=name, prior=prior, log_likelihood=likelihood, posterior=posterior)
        weights = figures[:, 2] if self.rule == "optimal" else np.eye(len(odds))[odds.argmax()]
        return PosteriorVote(table.schema, names, list(models), weights, figures)

    def _weigh(
        self, splits: Splits, table: Table, hypothesis: Learner, run: Run
    ) -> tuple[float, Model]:
        """The log-likelihood of the hypothesis's held-out answers, and its model of all rows."""
        rows, tested = usable(hypothesis, table), table.take(tested_rows(splits))
        classes = len(table.schema.classes)
        beliefs = hypothesis.held_out(rows, splits, run).beliefs(classes)
        in_the_truth = beliefs[np.arange(len(tested)), tested.y]
        chances = (1 - self.noise) * in_the_truth + self.noise / classes
        return float(tested.row_weights @ np.log(chances)), hypothesis.fit(rows, run)


@dataclass(frozen=True, eq=False)
class PosteriorVote(Model, kind="jury"):
    names: list[str]
    models: list[Model]
    weights: Array
    figures: Array

    def predict(self, table: Table) -> Predictions:
        voters = np.flatnonzero(self.weights > 1e-15)
        answers = [self.models[index].predict(table) for index in voters]
        votes = [
            weight * each.beliefs(len(self.labels))
            for weight, each in zip(self.weights[voters], answers, strict=True)
        ]
        return Predictions.most_probable(np.sum(votes, axis=0)).with_warnings_of(answers)

    def explain(self, table: Table) -> list[Explanation]:
        answers = np.column_stack([model.predict(table).values for model in self.models])
        totals = self.predict(table).beliefs(len(self.labels)).tolist()
        return [
            {
                "kind": "votes",
                "totals": dict(zip(map(to_text, self.labels), shares, strict=True)),
                "unanimous": len(set(votes)) == 1,
                "votes": [
                    Vote(
                        voter=self.names[h],
                        vote=self.labels[votes[h]],
                        weight=float(self.weights[h]),
                    )
                    for h in np.argsort(-self.weights, kind="stable")
                ],
            }
            for votes, shares in zip(answers, totals, strict=True)
        ]

    def describe(self) -> descriptions.Description:
        rows = [
            [name, *figures]
            for name, figures in zip(self.names, self.figures.tolist(), strict=True)
        ]
        headings = ["hypothesis", "prior", "held-out log-likelihood", "posterior"]
        return {"hypotheses": descriptions.listing("Hypotheses", headings, rows)}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(len(self.names) == len(self.models), "names")
        checks.require(checks.non_negative("weights", len(self.models)).any(), "weights")
