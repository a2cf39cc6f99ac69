"""Case-based reasoning (Mitchell, section 8.5): retrieve, reuse and adapt."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal, suggestion
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry import neighbours
from plainfit_models.geometry.distances import Distance, Metric
from plainfit_models.geometry.neighbours import NeighbourPairs, check_remembered
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.linear.solvers import least_squares
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Sparse, dot_products
from plainfit_models.probability.discretization import total_entropy
from plainfit_models.probability.factors import Memberships


@dataclass(frozen=True)
class CaseBased(Learner):
    """The answer of the most similar past cases, adapted for how they differ.

    Similarity is Σ wᵢ·simᵢ / Σ wᵢ over the columns that the row knows: 1 − |a − b| / range for
    numbers, 1 or 0 for categories, and the cosine of the words for text. A case's missing value has
    the other cases' mean similarity. A case's numeric answer is moved by a linear estimate of what
    the differences are worth.
    """

    name = "case_based"
    tasks = ("classification", "regression")
    shows_training_rows = True

    k: int = param(
        3, minimum=1, maximum=1000, help="How many similar cases give the answer.", tune=(1, 3, 9)
    )
    weights: dict[str, Any] | None = param(
        None,
        help="Each column's weight; one not named has 1. By default, its predictive value.",
    )
    adapt: bool = param(
        True,
        help="Whether to adjust a number for how the cases differ from the row.",
        tune=(True, False),
    )

    def takes_weights(self) -> bool:
        """k counts cases, whatever they weigh."""
        return False

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        names = [column.name for column in schema.features]
        for name, weight in (self.weights or {}).items():
            if name not in names:
                detail = f'"{name}" has a weight but is not a feature. {suggestion(name, names)}'
                raise Refusal("invalid_parameter", detail, "params.weights")
            if type(weight) not in (int, float) or not 0 <= weight < 1e100:
                detail = f'The weight of "{name}" must be a number of 0 or more.'
                raise Refusal("invalid_parameter", detail, "params.weights")

    def seconds(self, schema: Schema, rows: int) -> float:
        return 5e-3 + 2e-9 * rows**2 * len(schema.features)

    def fit(self, table: Table, run: Run) -> Model:
        if self.weights is not None:  # They weigh whole columns, so a date is compared whole.
            return self._store(table, run)
        return fit_with_date_parts(self._store, table, run, "categories")

    def _store(self, table: Table, run: Run) -> "CaseBase":
        features = table.schema.features
        if self.weights is None:
            weights = _relevances(table)
        else:
            weights = np.array([self.weights.get(column.name, 1.0) for column in features], float)
        if not weights.sum():
            weights = np.ones(len(features))
        weights = weights / weights.sum()
        for column, weight in zip(features, weights.tolist(), strict=True):
            run.trace(column=column.name, weight=weight)
        line = None
        if self.adapt and table.schema.traits.answers_numbers:
            design = DesignMatrix.fit(table, "standard")
            matrix = design.encode(table)
            ridge = least_squares(matrix, table.y, table.row_weights, l2=1)
            line = LinearPredictor.of(
                design, matrix, ridge.weights, ridge.intercepts, table.row_weights
            )
        metrics = [_metric(table, column) for column in features]
        return CaseBase(table.schema, table, metrics, weights, self.k, line, fills_gaps=True)


def _metric(table: Table, column: Column) -> Metric:
    distance: Distance = "cosine" if column.type == "text" else "gower"
    return Metric.fit(table.select([column.name]), "range", distance, with_cycles=False)


def _relevances(table: Table) -> Array:
    """Each column's information gain, less what chance gives; a text gets the highest."""
    classes = table.y if table.schema.traits.answers_classes else _quintiles(table.y)
    members = Memberships(int(classes.max()) + 1, table.row_weights, classes)

    def relevance(column: Column) -> float:
        if column.type == "text":
            return np.nan
        cells = table[column.name]
        codes = _quintiles(cells) if column.is_number else cells
        counts = members.tally(codes, int(codes.max()) + 1)
        gain = total_entropy(counts.sum(axis=0)) - total_entropy(counts).sum()
        chance = (np.count_nonzero(counts.sum(axis=1)) - 1) * (members.count - 1) / (2 * np.log(2))
        return max(float(gain - chance) / len(table), 1e-3)

    found = np.array([relevance(column) for column in table.schema.features])
    return np.where(np.isnan(found), np.nan_to_num(found).max() or 1, found)


def _quintiles(cells: Array) -> Array:
    known = cells[~np.isnan(cells)]
    cuts = np.quantile(known, [0.2, 0.4, 0.6, 0.8]) if len(known) else known
    return np.where(np.isnan(cells), 5, cuts.searchsorted(cells))


@dataclass(frozen=True, eq=False)
class CaseBase(Model, kind="cases"):
    """Without `fills_gaps`, as in release 1.0, a column that a case lacks is left out for it."""

    cases: Table
    metrics: list[Metric]
    weights: Array
    k: int
    line: LinearPredictor | None
    fills_gaps: bool = False

    @cached_property
    def _points(self) -> list[Array | Sparse]:
        return [metric.points(self.cases) for metric in self.metrics]

    @cached_property
    def _gaps(self) -> list[Array]:
        """For each column, the cases that lack it."""
        return [np.flatnonzero(self.cases.missing(column)) for column in self.schema.features]

    @cached_property
    def _estimates(self) -> Array:
        assert self.line is not None
        return self.line.scores(self.cases)[:, 0]

    def _similarities(self, table: Table, rows: Array | slice) -> Iterator[Array]:
        """For each column, (rows of the table, cases), with NaN where either lacks it."""
        for column, metric, stored in zip(
            self.schema.features, self.metrics, self._points, strict=True
        ):
            asking = metric.points(table)
            if column.type == "text":
                unknown = table.missing(column)[:, None] | self.cases.missing(column)[rows]
                yield np.where(unknown, np.nan, np.minimum(dot_products(asking, stored[rows]), 1))
            else:
                yield np.maximum(1 - next(metric.column_gaps(asking, stored[rows])), 0)

    def _distances(self, table: Table) -> Array:
        """(rows of the table, cases): one less the weighted mean of the columns' similarities."""
        total = known = np.zeros(1)
        similarities = self._similarities(table, slice(None))
        for weight, gaps, each in zip(self.weights, self._gaps, similarities, strict=True):
            if self.fills_gaps and 0 < len(gaps) < len(self.cases):
                # Otherwise a case that lacks the telling columns would resemble every row.
                shares = self.cases.row_weights.copy()
                shares[gaps] = each[:, gaps] = 0
                each[:, gaps] = (each @ shares / shares.sum())[:, None]
            total = total + weight * np.nan_to_num(each)
            known = known + weight * ~np.isnan(each)
        return np.asarray(np.maximum(1 - total / np.maximum(known, 1e-300), 0))

    def _retrieve(self, table: Table) -> Iterator[tuple[Table, NeighbourPairs, Array]]:
        def between(part: slice) -> Array:
            return self._distances(table.take(part))

        start = 0
        for found in neighbours.search(between, len(table), len(self.cases), self.k):
            weights = np.sqrt(neighbours.closeness(found)) * self.cases.row_weights[found.rows]
            yield table.take(slice(start, start + found.count)), found, weights
            start += found.count

    def predict(self, table: Table) -> Predictions:
        polls = []
        for part, found, weights in self._retrieve(table):
            targets = self.cases.y[found.rows]
            if self.line:
                targets = (
                    targets + self.line.scores(part)[found.askers, 0] - self._estimates[found.rows]
                )
            polls.append(neighbours.poll(self.cases, found, weights, targets))
        return neighbours.answers(polls)

    def explain(self, table: Table) -> list[Explanation]:
        explanations, names = list[Explanation](), [c.name for c in self.schema.features]
        for part, found, weights in self._retrieve(table):
            shown = zip(neighbours.shown(self.cases, found, weights), found.each(), strict=True)
            for row, (explanation, (rows, _)) in enumerate(shown):
                cases = explanation["neighbours"]
                asking = part.take(slice(row, row + 1))
                figures = np.vstack(list(self._similarities(asking, rows[: len(cases)]))).T
                for case, each in zip(cases, figures.tolist(), strict=True):
                    known = [None if np.isnan(figure) else figure for figure in each]
                    case["similarities"] = dict(zip(names, known, strict=True))
                explanations.append(explanation)
        return explanations

    def describe(self) -> descriptions.Description:
        weights = list(
            zip((c.name for c in self.schema.features), self.weights.tolist(), strict=True)
        )
        parts: descriptions.Description = {
            "summary": descriptions.facts("The case base", {"cases": len(self.cases), "k": self.k}),
            "weights": descriptions.listing("Each column's weight", ["column", "weight"], weights),
        }
        if self.line:
            parts["adaptation"] = self.line.describe(
                "Adjustment for a difference of one unit", ["change"]
            )
        return parts

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        check_remembered(self, self.cases, self.k, checks)
        checks.non_negative("weights", len(self.schema.features))
