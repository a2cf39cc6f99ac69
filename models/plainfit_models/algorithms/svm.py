"""The soft-margin support vector machine (Cortes and Vapnik, 1995)."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from plainfit_models.core import descriptions, splits
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.constant import Constant
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema, Value, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.linear import svm_dual
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Scale, Sparse

_MOST_CALIBRATION_ROWS = 3000


@dataclass(frozen=True)
class SVM(Learner):
    """The boundary with the widest margin, in the space of a kernel.

    It lowers ½‖w‖² + c·Σξ subject to y(w·φ(x) + b) ≥ 1 − ξ, with one machine for each pair of
    classes. Probabilities are a sigmoid through the boundary, fitted on held-out rows.
    """

    name = "svm"
    tasks = ("classification",)

    kernel: Literal["linear", "polynomial", "rbf"] = param(
        "rbf", help="x·z, (γ x·z + offset)^degree or exp(−γ‖x − z‖²).", tune=("rbf", "linear")
    )
    c: float = param(
        1.0,
        above=0,
        maximum=1e9,
        help="The penalty for rows inside the margin. Higher fits the rows more closely.",
        tune=(0.2, 1, 5),
    )
    gamma: float | None = param(
        None,
        above=0,
        maximum=1e9,
        help="The kernel's γ. By default 1 over the inputs' total variance.",
    )
    degree: int = param(3, minimum=1, maximum=10, help="The polynomial's degree.")
    offset: float = param(1.0, minimum=0, maximum=1e6, help="The polynomial's constant.")
    scale: Scale = param("standard", help="How numbers are scaled.")
    tolerance: float = param(1e-3, minimum=1e-6, maximum=1, help="How near the optimum to stop.")
    calibrate: bool = param(True, help="Whether to fit probabilities.")

    def gives_probabilities(self) -> bool:
        return self.calibrate

    def seconds(self, schema: Schema, rows: int) -> float:
        solving = 3e-5 * rows if self.kernel == "linear" else 1.5e-8 * rows**2
        return 2e-3 * len(schema.classes) ** 2 + solving

    def fit(self, table: Table, run: Run) -> Model:
        if np.count_nonzero(table.class_totals()) < 2:
            return Constant.fit(table, run)
        machines = self._machines(table, run)
        return replace(machines, slope=self._slope(table, run)) if self.calibrate else machines

    def _machines(self, table: Table, run: Run) -> "SVMModel":
        design = DesignMatrix.fit(table, self.scale)
        points = design.sparse(table)
        shares = table.row_weights / table.row_weights.sum()
        variance = (shares @ (points * points) - (shares @ points) ** 2).sum()
        gamma = self.gamma or 1 / float(variance if variance > 1e-12 else 1)
        kernel = svm_dual.Kernel(self.kernel, gamma, self.degree, self.offset)
        pairs = list(combinations(np.flatnonzero(table.class_totals()).tolist(), 2))
        machines = [
            self._solve_pair(
                table, points, kernel, pair, run.part(i / len(pairs), (i + 1) / len(pairs))
            )
            for i, pair in enumerate(pairs)
        ]
        support = np.unique(np.concatenate([rows for rows, _ in machines]))
        signed = np.zeros((len(support), len(pairs)))
        for index, (rows, dual) in enumerate(machines):
            signed[support.searchsorted(rows), index] = dual.signed
        intercepts = np.array([dual.intercept for _, dual in machines])
        linear = None
        if self.kernel == "linear":
            linear = LinearPredictor.of(
                design, points, points[support].T @ signed, intercepts, table.row_weights
            )
        # A linear machine needs its support vectors only to show some.
        kept = slice(descriptions.LONGEST if linear else None)
        return SVMModel(
            table.schema,
            design,
            kernel,
            pairs=np.array(pairs),
            support=table.take(support[kept]),
            signed=signed[kept],
            support_count=len(support),
            intercepts=intercepts,
            margins=[dual.margin for _, dual in machines],
            linear=linear,
        )

    def _solve_pair(
        self, table: Table, points: Sparse, kernel: svm_dual.Kernel, pair: tuple[int, int], run: Run
    ) -> tuple[Array, svm_dual.Dual]:
        """The support vectors of one class against another, and the dual's solution for them."""
        first, second = pair
        rows = np.flatnonzero((table.y == first) | (table.y == second))
        y = np.where(table.y[rows] == second, 1.0, -1.0)
        limits = self.c * table.row_weights[rows]
        dual = svm_dual.solve(points[rows], y, limits, kernel, self.tolerance, run)
        supports = dual.signed != 0
        rows, signed = rows[supports], dual.signed[supports]
        alphas = zip(map(str, table.rows[rows]), np.abs(signed).tolist(), strict=True)
        run.trace(
            classes=[table.schema.classes[code] for code in pair],
            support_vectors=len(rows),
            objective=dual.objective,
            margin=dual.margin,
            **({"alphas": dict(alphas)} if run.full_trace else {}),
        )
        return rows, dual._replace(signed=signed)

    def _slope(self, table: Table, run: Run) -> float:
        """The sigmoid's slope that gives held-out rows the least log loss (after Platt, 1999)."""
        table = table.take(run.rng.permutation(len(table))[:_MOST_CALIBRATION_ROWS])
        slopes = np.geomspace(0.1, 20, 40)
        losses, doubt = np.zeros(len(slopes)), 1 / (len(table) + 2)
        for trained, held in splits.k_fold(table, 3, run.rng):
            if len(np.unique(table.y[trained])) < 2:
                continue
            machines, test = self._machines(table.take(trained), run.child()), table.take(held)
            decisions = machines.decisions(test)
            for index, slope in enumerate(slopes):
                chances = machines.couple(slope * decisions)[np.arange(len(test)), test.y]
                losses[index] -= test.row_weights @ np.log(chances * (1 - doubt) + doubt / 2)
        return float(slopes[(losses + 0.05 * slopes).argmin()])


@dataclass(frozen=True, eq=False)
class SVMModel(Model, kind="machines"):
    """Machine j answers Σ signed[i, j]·K(supportᵢ, x) + b, above 0 for the second of its pair."""

    design: DesignMatrix
    kernel: svm_dual.Kernel
    pairs: Array
    support: Table
    signed: Array
    support_count: int
    intercepts: Array
    margins: list[float | None]
    linear: LinearPredictor | None
    slope: float | None = None

    @cached_property
    def _points(self) -> Array | Sparse:
        return self.design.encode(self.support)

    @cached_property
    def _sides(self) -> Array:
        """(2, machines, classes): the first and the second class of each machine."""
        return np.asarray(np.eye(len(self.labels))[self.pairs.T])

    def decisions(self, table: Table) -> Array:
        if self.linear:
            return self.linear.scores(table)
        step = max(2**21 // max(len(self.support), 1), 1)
        parts = (table.take(slice(start, start + step)) for start in range(0, len(table), step))
        sums = [
            self.kernel.between(self.design.encode(p), self._points) @ self.signed for p in parts
        ]
        return np.asarray(np.concatenate(sums) + self.intercepts)

    def couple(self, log_odds: Array) -> Array:
        """Probabilities from those of pairs: pᵢ ∝ 1 / (1 + Σⱼ odds of j against i)."""
        odds = np.exp(np.clip(log_odds, -300, 300))
        chances = self._sides.any(axis=(0, 1)) / (
            1 + odds @ self._sides[0] + 1 / odds @ self._sides[1]
        )
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, table: Table) -> Predictions:
        return self._answers(self.decisions(table))

    def _answers(self, decisions: Array) -> Predictions:
        if self.slope is not None:
            return Predictions.most_probable(self.couple(self.slope * decisions))
        votes = (decisions <= 0) @ self._sides[0] + (decisions > 0) @ self._sides[1]
        return Predictions(votes.argmax(axis=1))

    def attribute(self, table: Table, toward: Array) -> Attribution:
        if not self.linear:
            return super().attribute(table, toward)
        return self.linear.attribute(table, lambda scores: self._answers(scores).figures(toward))

    def explain(self, table: Table) -> list[Explanation]:
        return self.explain_answers(table) if self.linear else super().explain(table)

    def describe(self) -> descriptions.Description:
        names = [
            f"{to_text(self.labels[b])} against {to_text(self.labels[a])}" for a, b in self.pairs
        ]
        facts: dict[str, Value] = {
            "kernel": self.kernel.name,
            "support vectors": self.support_count,
        }
        machines = list(zip(names, self.margins, self.intercepts.tolist(), strict=True))
        alphas = np.abs(self.signed).max(axis=1).tolist()
        vectors = [
            [int(row), self.labels[label], alpha]
            for row, label, alpha in zip(self.support.rows, self.support.y, alphas, strict=True)
        ]
        parts: descriptions.Description = {
            "summary": descriptions.facts("Summary", facts),
            "machines": descriptions.listing(
                "Machines", ["classes", "margin", "intercept"], machines
            ),
            "support_vectors": descriptions.listing(
                "Support vectors", ["row", "class", "α"], vectors
            ),
        }
        if self.linear and len(names) <= 10:
            parts["coefficients"] = self.linear.describe("Weights for one unit", names)
        return parts

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        machines = len(checks.indices("pairs", len(self.labels), ANY_LENGTH, 2))
        checks.numbers("signed", len(self.support), machines)
        checks.numbers("intercepts", machines)
