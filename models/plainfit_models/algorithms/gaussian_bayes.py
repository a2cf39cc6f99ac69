"""The Gaussian Bayes classifier: quadratic, linear or diagonal discriminant analysis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.preprocessing.design_matrix import DesignMatrix
from plainfit_models.probability.bayes_rule import NaiveBayesModel, fit_factor
from plainfit_models.probability.factors import Memberships
from plainfit_models.probability.gaussians import Gaussians, shaped


@dataclass(frozen=True)
class GaussianBayes(Learner):
    """Bayes' rule, with each class's numbers drawn from one multivariate Gaussian.

    The answer is argmax P(v) N(x; μ_v, Σ_v), with maximum-likelihood estimates. A singular Σ is
    shrunk toward the columns' overall variances. Other columns count as in Naive Bayes.
    """

    name = "gaussian_bayes"
    tasks = ("classification",)

    covariance: Literal["full", "shared", "diagonal"] = param(
        "full",
        help="full: one for each class; shared: one for all; diagonal: no correlations.",
        tune=("full", "shared"),
    )
    shrinkage: float | None = param(
        None,
        minimum=1e-6,
        maximum=1,
        help="How far to move every covariance toward independence. By default 0.1 where singular.",
        tune=(None, 0.1),
    )

    def memory(self, schema: Schema, rows: int) -> float:
        return super().memory(schema, rows) + 32.0 * len(schema.classes) * len(schema.numbers) ** 2

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._estimate, table, run, "categories")

    def _estimate(self, table: Table, run: Run) -> "GaussianBayesModel":
        numbers = table.select([column.name for column in table.schema.numbers])
        design = DesignMatrix.fit(numbers, "standard", with_cycles=False)
        totals = table.class_totals()
        points = design.with_gaps(table)
        classes, size = len(totals), points.shape[1]
        means, covariances = np.zeros((classes, size)), np.tile(np.eye(size), (classes, 1, 1))
        for label in np.flatnonzero(totals):
            rows = table.y == label
            means[label], covariances[label] = _moments(points[rows], table.row_weights[rows])
        covariances = shaped(covariances, totals, self.covariance, design.spreads)
        singular = np.linalg.eigvalsh(covariances).min(axis=1, initial=1) < 1e-9
        amounts = np.where(singular, self.shrinkage or 0.1, self.shrinkage or 0)[:, None, None]
        covariances = (1 - amounts) * covariances + amounts * np.eye(size)
        if singular.any() and not self.shrinkage:
            detail = (
                "A covariance was singular (too few rows, or dependent columns) and was shrunk."
            )
            run.warn({"code": "regularised", "detail": detail, "count": int(singular.sum())})
        members = Memberships.of_classes(table)
        others = [column for column in table.schema.features if not column.is_number]
        factors = tuple(fit_factor(column, table[column.name], members, None) for column in others)
        for name, total, amount in zip(table.schema.classes, totals, amounts.flat, strict=True):
            run.trace(label=name, rows=float(total), shrinkage=float(amount))
        rest = NaiveBayesModel(table.schema, totals / totals.sum(), factors)
        return GaussianBayesModel(table.schema, design, Gaussians(means, covariances), rest, totals)


def _moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance matrix of points that may have missing values.

    Each column's mean and variance come from its known cells; a missing one adds no correlation.
    """
    known = np.maximum(weights @ ~np.isnan(points), 1e-300)
    mean = weights @ np.nan_to_num(points) / known
    gaps = np.nan_to_num(points - mean) / np.sqrt(known)
    return mean, (gaps.T * weights) @ gaps


@dataclass(frozen=True, eq=False)
class GaussianBayesModel(Model, kind="discriminant"):
    design: DesignMatrix
    gaussians: Gaussians
    rest: NaiveBayesModel
    totals: Array

    def predict(self, table: Table) -> Predictions:
        densities = self.gaussians.log_densities(self.design.with_gaps(table))
        return Predictions.from_log_scores(self.rest.log_joint(table) + densities)

    def describe(self) -> descriptions.Description:
        if not self.schema.numbers:
            return self.rest.describe()
        centres = self.gaussians.centres(self.design, self.labels, self.totals, self.rest.priors)
        part = descriptions.Centres(kind="centres", title="Each class's Gaussian", centres=centres)
        return {"centres": part, **self.rest.describe()}
