"""Hidden Markov models (Manning and Schütze, chapter 9), in their state-emission form."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES, Schema, Value, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.probability import initial_values
from plainfit_models.probability.em import EMLearner, EMSteps, likelihood_curve
from plainfit_models.probability.emissions import Emissions
from plainfit_models.probability.factors import CategoricalFactor, Factor, Memberships
from plainfit_models.probability.markov import HMMParameters, Inference, bounds

_PARTS = ("start", "transitions", "emissions")


@dataclass(frozen=True)
class HMM(EMLearner):
    """A chain of states behind a sequence of rows: counted from a target, or found by Baum-Welch.

    P(x, s) = π(s₁)·b(x₁ | s₁)·∏ a(sₜ₋₁, sₜ)·b(xₜ | sₜ). A prediction is the Viterbi path, with each
    step's posteriors. Symbols that training never showed behave like those that it showed once.
    """

    name = "hmm"
    tasks = ("sequence",)
    column_types = (*NUMBER_TYPES, "categorical")

    states: int | tuple[str, ...] | None = param(
        None,
        minimum=1,
        maximum=200,
        max_items=200,
        help="Hidden states, or their names, where there is no target. By default 2, or init's.",
    )
    smoothing: float | None = param(
        None, minimum=0, help="Added to every count. By default 0.01 with a target, and 0 without."
    )
    init: dict[str, Any] | None = param(
        None,
        help='Starting "start", "transitions" and "emissions": for each column, a list of {symbol: '
        'probability} or of {"mean", "variance"}. There are then no restarts.',
    )
    fixed: tuple[Literal["start", "transitions", "emissions"], ...] = param(
        (), help="The parts of init that EM leaves alone."
    )

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if schema.target and (self.init or self.states):
            detail = 'With a target the states are its values: leave out "states" and "init".'
            raise Refusal("invalid_parameter", detail, "params")
        if isinstance(self.states, tuple) and len(set(self.states)) < max(len(self.states), 1):
            raise Refusal("invalid_parameter", "Give each state its own name.", "params.states")
        initial_values.check_parts(self.init, self.fixed, _PARTS)
        self.given(schema)

    def memory(self, schema: Schema, rows: int) -> float:
        return 40.0 * rows * len(schema.classes or self.names())

    def names(self) -> tuple[Value, ...]:
        if isinstance(self.states, tuple):
            return self.states
        sized = [
            initial_values.listed(v, f'"{k}"')
            for k, v in (self.init or {}).items()
            if k != "emissions"
        ]
        return tuple(range(self.states or (len(sized[0]) if sized else 2)))

    def given(self, schema: Schema) -> dict[str, Any]:
        init, count = self.init or {}, len(self.names())
        shapes = {"start": (count,), "transitions": (count, count)}
        given: dict[str, Any] = {
            part: initial_values.probabilities(init[part], shape, f'"{part}"')
            for part, shape in shapes.items()
            if part in init
        }
        emissions = initial_values.factors(
            init.get("emissions", {}), schema.features, count, '"emissions"'
        )
        return given | {"emissions": emissions}

    def fit(self, table: Table, run: Run) -> "HiddenMarkovModel":
        if table.schema.target:
            return self._count(table, run)
        method = BaumWelch(self, table)
        best = self.run_em(method, bool(self.init), run)
        best.trace(method, run)
        chain = best.iterates[-1]
        members = Memberships(len(chain.start), chain.infer(table).posteriors)
        factors = tuple(
            _with_unseen(factor, table, members, 0.01, False) for factor in chain.factors
        )
        return HiddenMarkovModel(
            table.schema, self.names(), replace(chain, factors=factors), best.history
        )

    def _count(self, table: Table, run: Run) -> "HiddenMarkovModel":
        extra, states = 0.01 if self.smoothing is None else self.smoothing, table.schema.classes
        members, firsts = Memberships(len(states), table.row_weights, table.y), bounds(table)[:-1]
        later = np.setdiff1d(np.arange(len(table)), firsts)
        start = members.take(firsts).tally(np.zeros_like(firsts), 1)[0]
        moves = members.take(later).tally(table.y[later - 1], len(states))
        factors = Emissions(table, extra).fit(members, {})
        factors = tuple(_with_unseen(factor, table, members, extra, True) for factor in factors)
        # A state that no row has would otherwise be the likeliest source of every rare symbol.
        allowed = table.class_totals() > 0
        chain = HMMParameters(
            _shares((start + extra) * allowed), _shares((moves + extra) * allowed), factors
        )
        counts = {"start_counts": start.tolist(), "transition_counts": moves.tolist()}
        run.trace(
            sequences=len(firsts), **(counts | chain.working(table) if run.full_trace else {})
        )
        return HiddenMarkovModel(table.schema, states, chain, [])


def _shares(counts: Array, otherwise: Array | None = None) -> Array:
    totals = counts.sum(axis=-1, keepdims=True)
    fallback = 1 / counts.shape[-1] if otherwise is None else otherwise
    return np.where(totals > 1e-200, counts / np.maximum(totals, 1e-300), fallback)


def _with_unseen(
    factor: Factor, table: Table, members: Memberships, extra: float, share: bool
) -> Factor:
    """The factor with a probability for unseen symbols, estimated from those seen once.

    With `share`, the probabilities are renormalised to include it. Otherwise it is extra.
    """
    if not isinstance(factor, CategoricalFactor) or factor.unseen is not None:
        return factor
    cells, size = table[factor.column.name], len(factor.probabilities)
    counts, seen = members.tally(cells, size + 2)[:size], np.bincount(cells, minlength=size)[:size]
    unseen = (counts[seen == 1].sum(axis=0) + extra) / (
        counts.sum(axis=0) + extra * (size + 1) + 1e-9
    )
    if not share:
        return replace(factor, unseen=unseen)
    probabilities = np.where(seen[:, None] > 0, factor.probabilities, unseen)
    return replace(factor, probabilities=probabilities / (1 + unseen), unseen=unseen / (1 + unseen))


class BaumWelch(EMSteps[HMMParameters]):
    def __init__(self, learner: HMM, table: Table) -> None:
        self.table, self.fixed, self.extra = table, learner.fixed, learner.smoothing or 0.0
        self.count, self.given = len(learner.names()), learner.given(table.schema)
        self.emissions, self.weight = Emissions(table, self.extra), float(table.row_weights.sum())

    def start(self, restart: int, run: Run) -> HMMParameters:
        """The initial parameters for one restart: random, except for those that `init` gives.

        Every other restart favours self-transitions, a structure that random starts often miss.
        """
        count, given = self.count, self.given
        moves = run.rng.dirichlet(np.ones(count), count)
        if restart % 2 == 0:
            moves += 4 * np.eye(count)
        kept, features = given["emissions"], self.table.schema.features
        if len(kept) == len(features):
            factors = tuple(kept[column.name] for column in features)
        else:
            factors = self.emissions.fit(self.emissions.random_members(count, run.rng), kept)
        start = given.get("start", np.ones(count) / count)
        return HMMParameters(start, given.get("transitions", _shares(moves)), factors)

    def expect(self, current: HMMParameters) -> tuple[float, Inference]:
        inferred = current.infer(self.table)
        return float(self.table.row_weights @ inferred.step_logs), inferred

    def maximise(self, current: HMMParameters, expected: Inference) -> HMMParameters:
        weights, shares = self.table.weights, expected.posteriors
        members = Memberships(self.count, shares if weights is None else shares * weights[:, None])
        kept = self.given["emissions"] if "emissions" in self.fixed else {}
        start = _shares(members.weights[bounds(self.table)[:-1]].sum(axis=0) + self.extra)
        moves = _shares(expected.transitions + self.extra, current.transitions)
        return HMMParameters(
            current.start if "start" in self.fixed else start,
            current.transitions if "transitions" in self.fixed else moves,
            self.emissions.fit(members, kept),
        )

    def working(self, current: HMMParameters) -> dict[str, Any]:
        return current.working(self.table)


@dataclass(frozen=True, eq=False)
class HiddenMarkovModel(Model, kind="tagger"):
    states: tuple[Value, ...]
    chain: HMMParameters
    history: list[float]

    @property
    def labels(self) -> tuple[Value, ...]:
        return self.states

    def predict(self, table: Table) -> Predictions:
        posteriors, step_logs, _ = self.chain.infer(table)
        likelihoods = np.add.reduceat(step_logs, bounds(table)[:-1])
        return Predictions(self.chain.viterbi(table)[0], _shares(posteriors), likelihoods)

    def explain(self, table: Table) -> list[Explanation]:
        """Each column's log odds for the step's state against the likeliest other."""
        answers, rows = self.predict(table), np.arange(len(table))
        assert answers.probabilities is not None
        states, posteriors = answers.values, np.log(np.maximum(answers.probabilities, 1e-300))
        rivals = np.where(np.eye(len(self.states))[states], -np.inf, posteriors).argmax(axis=1)
        logs = [factor.log_likelihoods(table[factor.column.name]) for factor in self.chain.factors]
        amounts = np.column_stack([each[rows, states] - each[rows, rivals] for each in logs])
        context = posteriors[rows, states] - posteriors[rows, rivals] - amounts.sum(axis=1)
        unit = "log odds, starting from those that the sequence's other rows give"
        explanations = list[Explanation]()
        for row in range(len(table)):
            shown = self.contributions(table, row, amounts[row], unit, states[row])
            shown["against"], shown["base"] = self.states[rivals[row]], float(context[row])
            explanations.append(shown)
        return explanations

    def describe(self) -> descriptions.Description:
        chain, states = self.chain, self.states
        start = dict(zip(map(to_text, states), chain.start.tolist(), strict=True))
        return {
            "start": descriptions.facts("Start probabilities", start),
            "transitions": descriptions.matrix(
                "Transitions, from each row to each column", states, states, chain.transitions
            ),
            **{f"column:{f.column.name}": f.describe(states) for f in chain.factors},
            **({"log_likelihood": likelihood_curve(self.history)} if self.history else {}),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(len(self.states) == len(self.chain.start), "states")
