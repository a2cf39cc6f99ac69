"""A network of radial basis functions (Mitchell, section 8.4)."""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.constant import Constant
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Metric, squared_distances
from plainfit_models.geometry.lloyd import Lloyd, kmeans_plus_plus
from plainfit_models.linear import solvers
from plainfit_models.preprocessing.design_matrix import Scale


@dataclass(frozen=True)
class RBFNetwork(Learner):
    """Gaussian basis functions around centres found by k-means, under a linear output.

    f(x) = w₀ + Σ w_u·exp(−d(x, x_u)² / 2σ²), fitted by least squares, or for classes as log odds.
    """

    name = "rbf_network"
    tasks = ("classification", "regression")

    k: int | None = param(
        None, minimum=1, maximum=2000, help="Centres. By default 3√rows, up to 100.", tune=(20, 100)
    )
    width: float | None = param(
        None,
        minimum=1e-9,
        help="σ, in scaled units. By default the rows' RMS distance from centres.",
    )
    l2: float = param(
        0.01, minimum=1e-8, help="The penalty on output weights.", tune=(0.001, 0.01, 0.1)
    )
    scale: Scale = param("standard", help="How numbers are scaled.")

    def seconds(self, schema: Schema, rows: int) -> float:
        return 0.02 + 1e-4 * rows * max(len(schema.classes) - 1, 1)

    def memory(self, schema: Schema, rows: int) -> float:
        return super().memory(schema, rows) + 24.0 * rows * (self.k or 100)

    def fit(self, table: Table, run: Run) -> Model:
        present, y = np.unique(table.y, return_inverse=True)
        regression = table.schema.traits.answers_numbers
        if not regression and len(present) < 2:
            return Constant.fit(table, run)
        metric, shares = Metric.fit(table, self.scale), table.row_weights
        points = metric.points(table)
        k = int(min(self.k or min(3 * len(table) ** 0.5, 100), len(table)))

        # First the hidden units, without the target.
        start = kmeans_plus_plus(points, shares, k, run.rng)
        found = Lloyd(points, shares).descend(start, 20, 1e-3, run.part(0, 0.4))
        squared = squared_distances(points, found.centres)
        width = self.width or float(np.average(squared.mean(axis=1), weights=shares)) ** 0.5 or 1.0
        run.trace(stage="centres", centres=k, sse=found.history[-1], width=width)

        # Then the output's weights, with the units held fixed.
        units = np.exp(-squared / (2 * width**2))
        middle = units.mean(axis=0)
        if regression:
            output = solvers.least_squares(units - middle, table.y, shares, self.l2)
        else:
            output = solvers.logistic(units - middle, y, shares, self.l2, run.part(0.4, 1))
        run.trace(stage="output", loss=output.losses[-1])
        return RBFNetworkModel(
            table.schema,
            metric,
            found.centres,
            sizes=np.bincount(found.labels, minlength=k),
            width=width,
            weights=output.weights,
            intercepts=output.intercepts - middle @ output.weights,
            present=np.zeros(0, dtype=np.int64) if regression else present,
        )


@dataclass(frozen=True, eq=False)
class RBFNetworkModel(Model, kind="bumps"):
    metric: Metric
    centres: Array
    sizes: Array
    width: float
    weights: Array
    intercepts: Array
    present: Array

    def predict(self, table: Table) -> Predictions:
        squared = squared_distances(self.metric.points(table), self.centres)
        scores = np.exp(-squared / (2 * self.width**2)) @ self.weights + self.intercepts
        if not self.labels:
            return Predictions(scores[:, 0])
        return solvers.most_probable_class(scores, self.present, len(self.labels))

    def describe(self) -> descriptions.Description:
        design = self.metric.design
        classes = self.present[-len(self.intercepts) :]
        outputs = [to_text(self.labels[code]) for code in classes] or ["output"]
        headings = ["rows", *(c.name for c in design.number_columns), *(f"w: {o}" for o in outputs)]
        rows = [
            [int(size), *design.in_own_units(centre).values(), *weights.tolist()]
            for size, centre, weights in zip(self.sizes, self.centres, self.weights, strict=True)
        ]
        return {
            "summary": descriptions.facts("The network", {"units": len(rows), "width": self.width}),
            "units": descriptions.listing("Each unit's centre and weight", headings, rows),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        centres = checks.numbers("centres", ANY_LENGTH, self.metric.design.width)
        outputs = len(checks.numbers("intercepts", ANY_LENGTH))
        checks.numbers("weights", len(centres), outputs)
        self.check_outputs(outputs, checks)
