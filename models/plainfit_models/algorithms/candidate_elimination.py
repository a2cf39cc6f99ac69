"""The candidate-elimination algorithm (Mitchell, chapter 2)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.errors import DataWarning, Refusal, suggestion
from plainfit_models.core.explanations import Explanation, Vote
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema, to_text
from plainfit_models.core.table import Array, Table

ANY, UNKNOWN = -1, -2
Hypothesis = tuple[int, ...]
"""For each attribute, the code of the one value that it allows, or ANY."""

MOST_ATTRIBUTES, MOST_GENERAL, MOST_COUNTED = 20, 2000, 20_000


@dataclass(frozen=True)
class CandidateElimination(Learner):
    """Every conjunction of attribute values that fits all the examples: the version space.

    A positive example generalises the specific boundary S and prunes the general boundary G; a
    negative one specialises G. The members vote on a new row. A missing value matches only "?".
    """

    name = "candidate_elimination"
    tasks = ("classification",)
    column_types = ("categorical",)

    values: dict[str, Any] | None = param(
        None, help="Each attribute's possible values, where the rows do not show them all."
    )

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if len(schema.classes) != 2:
            detail = f"A concept has two classes, and this target has {len(schema.classes)}."
            raise Refusal("unsuitable_algorithm", detail, "target")
        if len(schema.features) > MOST_ATTRIBUTES:
            detail = f"A version space takes {MOST_ATTRIBUTES} attributes at most. Choose features."
            raise Refusal("unsuitable_algorithm", detail, "features")
        self._domains(schema)

    def _domains(self, schema: Schema) -> list[list[str]]:
        """Each attribute's values: its levels, then those that only `values` lists."""
        domains = {
            c.name: {to_text(v).casefold(): to_text(v) for v in c.levels} for c in schema.features
        }
        for name, given in (self.values or {}).items():
            if name not in domains:
                detail = f'"{name}" has values but is not a feature. {suggestion(name, domains)}'
                raise Refusal("invalid_parameter", detail, "params.values")
            if not isinstance(given, list) or len(given) > 1000:
                detail = f'The values of "{name}" must be a list of up to 1,000.'
                raise Refusal("invalid_parameter", detail, "params.values")
            for value in given:
                domains[name].setdefault(to_text(value).casefold(), to_text(value))
        return [list(domain.values()) for domain in domains.values()]

    def fit(self, table: Table, run: Run) -> "VersionSpace":
        domains, examples = self._domains(table.schema), _examples(table)
        positive = table.y == table.schema.positive
        if not positive.any():
            raise Refusal("no_positive_example", "A concept needs at least one positive example.")
        specific: Hypothesis | None = None
        general = [(ANY,) * len(domains)]
        for row in run.steps(len(table), "example"):
            example = tuple(examples[row].tolist())
            if positive[row]:
                specific = _generalised(specific, example)
                general = [g for g in general if _covers(g, example)]
            else:
                general = _specialised(general, example, specific, domains)
            if not general:
                raise _emptied(table, row)
            if row < 100 or run.full_trace:
                negatives = examples[: row + 1][~positive[: row + 1]]
                run.trace(
                    row=int(table.rows[row]),
                    positive=bool(positive[row]),
                    specific=[_words(specific, domains)],
                    general=[_words(g, domains) for g in general[: descriptions.LONGEST]],
                    size=_size(specific, negatives, domains),
                )
        assert specific is not None
        members = _members(specific, examples[~positive])
        return VersionSpace(table.schema, domains, specific, general, members)


def _emptied(table: Table, row: int) -> Refusal:
    shown = ", ".join(f"{name} = {value}" for name, value in table.record(row).items())
    detail = f"No conjunction fits: row {table.rows[row]} ({shown}) emptied the version space."
    return Refusal(
        "empty_version_space", f"{detail} Try id3, which does not need one rule to fit every row."
    )


def _examples(table: Table, schema: Schema | None = None) -> Array:
    features = (schema or table.schema).features
    return np.column_stack([np.where(table.missing(c), UNKNOWN, table[c.name]) for c in features])


def _covers(hypothesis: Hypothesis, other: Hypothesis) -> bool:
    return all(mine in (ANY, its) for mine, its in zip(hypothesis, other, strict=True))


def _generalised(specific: Hypothesis | None, example: Hypothesis) -> Hypothesis:
    """The minimal generalisation of S that covers a positive example."""
    pairs = zip(specific or example, example, strict=True)
    return tuple(mine if mine == its and its != UNKNOWN else ANY for mine, its in pairs)


def _specialised(
    general: list[Hypothesis],
    negative: Hypothesis,
    specific: Hypothesis | None,
    domains: Sequence[Sequence[str]],
) -> list[Hypothesis]:
    """G, with each member that covers a negative example given its minimal specialisations."""
    kept = [g for g in general if not _covers(g, negative)]
    new = dict.fromkeys(
        (*g[:j], value, *g[j + 1 :])
        for g in general
        if _covers(g, negative)
        for j, domain in enumerate(domains)
        for value in (range(len(domain)) if specific is None else [specific[j]])
        if g[j] == ANY and value not in (ANY, negative[j])
    )
    if len(kept) + len(new) > MOST_GENERAL:
        detail = f"The general boundary grew past {MOST_GENERAL:,} hypotheses. Put positive"
        raise Refusal("too_large", f"{detail} examples first, or choose fewer features.")
    return kept + [h for h in new if not any(_covers(g, h) for g in kept)]


def _matches(specific: Hypothesis, examples: Array) -> Array:
    """For each example, a bit mask of the constraints of S that it meets."""
    constrained = [j for j, value in enumerate(specific) if value != ANY]
    met = examples[:, constrained] == np.array(specific)[constrained]
    return np.asarray(met @ (1 << np.arange(len(constrained))))


def _members(specific: Hypothesis, negatives: Array) -> Array:
    """The version space's hypotheses, each as a bit mask of the constraints of S that it keeps.

    A subset of the constraints is a member if every negative example breaks one of them.
    """
    bits = sum(value != ANY for value in specific)
    covering = np.zeros(1 << bits, dtype=bool)
    covering[_matches(specific, negatives)] = True
    for bit in range(bits):
        halves = covering.reshape(-1, 2, 1 << bit)
        halves[:, 0] |= halves[:, 1]
    return np.flatnonzero(~covering)


def _size(specific: Hypothesis | None, negatives: Array, domains: list[list[str]]) -> int | None:
    if specific is not None:
        return len(_members(specific, negatives))
    if math.prod(len(domain) + 1 for domain in domains) > MOST_COUNTED:
        return None
    every = np.array(list(product(*(range(ANY, len(domain)) for domain in domains))))
    for negative in negatives:
        every = every[~((every == ANY) | (every == negative)).all(axis=1)]
    return len(every) + 1


def _words(hypothesis: Hypothesis | None, domains: Sequence[Sequence[str]]) -> list[str]:
    if hypothesis is None:
        return ["∅"] * len(domains)
    return ["?" if v == ANY else domain[v] for v, domain in zip(hypothesis, domains, strict=True)]


@dataclass(frozen=True, eq=False)
class VersionSpace(Model, kind="version_space"):
    domains: list[list[str]]
    specific: Hypothesis
    general: list[Hypothesis]
    members: Array

    @cached_property
    def _sides(self) -> tuple[int, int]:
        positive = self.schema.positive or 0
        return 1 - positive, positive

    def _votes(self, table: Table) -> Array:
        met, indices = np.unique(
            _matches(self.specific, _examples(table, self.schema)), return_inverse=True
        )
        ayes = np.array([np.count_nonzero(self.members & ~bits == 0) for bits in met])[indices]
        return np.column_stack([len(self.members) - ayes, ayes])[:, self._sides]

    def predict(self, table: Table) -> Predictions:
        votes = self._votes(table)
        split = np.flatnonzero(votes.min(axis=1)).tolist()
        detail = "The hypotheses that fit the examples disagree; the answer is their majority's."
        doubt = DataWarning(code="split_vote", detail=detail, count=len(split), row_indices=split)
        shares = votes / len(self.members)
        return Predictions(votes.argmax(axis=1), shares, warnings=(doubt,) if split else ())

    def _member(self, bits: int) -> str:
        kept = iter(bool(bits >> index & 1) for index in range(len(self.specific)))
        hypothesis = tuple(v if v != ANY and next(kept) else ANY for v in self.specific)
        return f"({', '.join(_words(hypothesis, self.domains))})"

    def explain(self, table: Table) -> list[Explanation]:
        voters = {bits: self._member(bits) for bits in self.members[:20].tolist()}
        matches = _matches(self.specific, _examples(table, self.schema)).tolist()
        return [
            {
                "kind": "votes",
                "totals": dict(zip(map(to_text, self.labels), totals, strict=True)),
                "unanimous": min(totals) == 0,
                "votes": [
                    Vote(voter=voter, vote=self.labels[self._sides[bits & ~met == 0]], weight=1)
                    for bits, voter in voters.items()
                ],
            }
            for met, totals in zip(matches, self._votes(table).tolist(), strict=True)
        ]

    def describe(self) -> descriptions.Description:
        names = [c.name for c in self.schema.features]
        space = 1 + math.prod(len(d) + 1 for d in self.domains)
        sizes = {
            "concept": self.labels[self._sides[1]],
            "version space": len(self.members),
            "hypothesis space": space if space < 2**53 else float(space),
        }
        specific = [_words(self.specific, self.domains)]
        general = [_words(g, self.domains) for g in self.general]
        return {
            "sizes": descriptions.facts("Hypotheses", sizes),
            "specific": descriptions.listing("The specific boundary S", names, specific),
            "general": descriptions.listing("The general boundary G", names, general),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(
            len(self.specific) == len(self.schema.features) <= MOST_ATTRIBUTES, "specific"
        )
        checks.indices("members", 2**MOST_ATTRIBUTES, ANY_LENGTH)
