"""Fitting a linear model, with standard errors where there is no penalty."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.coding import ReferenceCoding
from plainfit_models.linear.estimates import Uncertainty
from plainfit_models.linear.families import Family
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.linear.solvers import Solution, gram
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Scale, Sparse, as_array

MOST_COEFFICIENTS = 600
"""Standard errors take time as the cube of their number."""
WEAK_PENALTY = 0.3
_NO_PENALTY = 1e-8
"""Enough to keep a solver's numbers finite."""
_SEPARATED_VARIANCE = 100
_ROWS_AT_ONCE = 8192


def fit_linear(
    table: Table, family: Family, l2: float, run: Run, scale: Scale = "standard"
) -> tuple[LinearPredictor, list[float]]:
    """The predictor, and the loss after each of the solver's steps."""
    design = DesignMatrix.fit(table, scale if l2 else "standard")
    matrix = design.compact(table) if family.can_separate else design.encode(table)
    coding = ReferenceCoding(design, family.weights @ matrix / family.weights.sum())
    if l2:
        solution, uncertainty = family.solve(matrix, l2, run), Uncertainty.of_penalised(l2)
    elif len(coding.free_terms) * family.outputs > MOST_COEFFICIENTS:
        solution, uncertainty = _fit_too_wide(matrix, family, run)
    else:
        solution, uncertainty = _MaximumLikelihood(table, coding, matrix, family).fit(run)
    linear = LinearPredictor.of(
        design, matrix, solution.weights, solution.intercepts, family.weights
    )
    return replace(linear, uncertainty=uncertainty), solution.losses


def _fit_too_wide(matrix: Array | Sparse, family: Family, run: Run) -> tuple[Solution, Uncertainty]:
    note = f"There are no standard errors for more than {MOST_COEFFICIENTS} coefficients."
    if family.can_separate:
        note += f" Among so many some would be infinite, so they have l2 = {WEAK_PENALTY}."
        run.warn({"code": "separation", "detail": note})
    l2 = WEAK_PENALTY if family.can_separate else 0.0
    return family.solve(matrix, l2, run), Uncertainty([note])


class _MaximumLikelihood:
    """An unpenalised fit in reference coding. Its matrices list the terms, then the intercept."""

    def __init__(
        self, table: Table, coding: ReferenceCoding, matrix: Array | Sparse, family: Family
    ) -> None:
        self.table, self.coding, self.family = table, coding, family
        self.matrix = coding.encode(matrix)
        sizes, directions = np.linalg.eigh(self._gram(family.weights))
        is_determined = sizes > 1e-11 * sizes.max()
        # In this basis the terms are uncorrelated and none depends on the others.
        self.basis = directions[:, is_determined] / np.sqrt(sizes[is_determined])
        self.is_collinear = (directions[:-1, ~is_determined] ** 2).sum(axis=1) > 1e-8

    def fit(self, run: Run) -> tuple[Solution, Uncertainty]:
        """Terms whose estimates would be infinite get a weak penalty, and the others none."""
        family, is_separated = self.family, np.zeros(self.matrix.shape[1], dtype=bool)
        while True:
            penalties = np.where(is_separated, WEAK_PENALTY, _NO_PENALTY * family.can_separate)
            solution = family.solve(self.matrix, penalties, run)
            scores = self.matrix @ solution.weights + solution.intercepts
            covariance = self._inverse_information(scores, WEAK_PENALTY * is_separated)
            newly_separated = self._separated(covariance) & ~is_separated
            if not newly_separated.any():
                break
            is_separated |= newly_separated
        uncertainty = self._uncertainty(covariance, scores, is_separated, run)
        weights, intercepts = self.coding.to_design(solution.weights, solution.intercepts)
        return Solution(weights, intercepts, solution.losses), uncertainty

    def _gram(self, row_weights: Array) -> Array:
        size = self.matrix.shape[1] + 1
        products = np.zeros((size, size))
        for start in range(0, len(row_weights), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            products[:-1, :-1] += gram(self.matrix[rows], row_weights[rows])
        products[-1] = products[:, -1] = np.append(row_weights @ self.matrix, row_weights.sum())
        return products

    def _inverse_information(self, scores: Array, penalties: Array) -> Array:
        """The covariance of every output's coefficients, at a dispersion of 1."""
        family, outputs = self.family, range(self.family.outputs)
        if not family.can_separate:
            return np.asarray(self.basis @ self.basis.T)
        blocks = {}
        for first, second in combinations_with_replacement(outputs, 2):
            block = self._gram(family.weights * family.information(scores, first, second))
            if first == second:
                block += np.diag(np.append(penalties, 0))
            blocks[first, second] = blocks[second, first] = self.basis.T @ block @ self.basis
        information = np.block([[blocks[row, column] for column in outputs] for row in outputs])
        sizes, directions = np.linalg.eigh(information)
        root = np.kron(np.eye(len(outputs)), self.basis) @ directions
        return np.asarray(root / np.maximum(sizes, 1e-14 * sizes.max() + 1e-100) @ root.T)

    def _variances(self, covariance: Array) -> Array:
        """As (terms, outputs), without the intercepts."""
        return covariance.diagonal().reshape(self.family.outputs, -1).T[:-1]

    def _separated(self, covariance: Array) -> Array:
        """Which terms predict some rows perfectly.

        Those rows then carry no information, so the term's variance is far above what it would
        be if the fit told no rows apart. A term that is merely rare or collinear has no such gap.
        """
        variances = self._variances(covariance).max(axis=1)
        if not self.family.can_separate:
            return np.zeros(len(variances), dtype=bool)
        usual = (self.basis[:-1] ** 2).sum(axis=1) / self.family.null_information()
        return np.asarray(variances > _SEPARATED_VARIANCE * np.maximum(usual, 1))

    def _uncertainty(
        self, covariance: Array, scores: Array, is_separated: Array, run: Run
    ) -> Uncertainty:
        family, groups, notes = self.family, self.table.groups, []
        if is_separated.any():
            notes.append(
                f"Without a penalty the estimates for {self._listed(is_separated)} would be "
                "infinite, because they predict some rows perfectly (separation). They were given "
                f"a weak penalty, l2 = {WEAK_PENALTY}, and have no standard errors."
            )
            run.warn({"code": "separation", "detail": notes[-1]})
        if self.is_collinear.any():
            notes.append(
                f"The rows cannot tell the effects of {self._listed(self.is_collinear)} from those "
                "of other terms, so these estimates are arbitrary and have no standard errors."
            )
        degrees_of_freedom = float(family.weights.sum()) - self.basis.shape[1]
        if degrees_of_freedom < 1 or (groups is not None and np.ptp(groups) == 0):
            return Uncertainty([*notes, "There are too few rows or groups for standard errors."])
        if groups is None:
            dispersion = family.dispersion(scores, degrees_of_freedom)
            covariance = covariance * dispersion
            notes.append("The standard errors assume that the rows are independent.")
            notes += family.dispersion_notes(dispersion)
        else:
            covariance = self._cluster_robust(covariance, scores, groups, degrees_of_freedom)
            notes.append("The standard errors are cluster-robust: rows of a group may be alike.")
        if self.table.weights is not None:
            notes.append("They count a row's weight as that many rows.")
        errors = np.full((self.coding.width, family.outputs), np.nan)
        is_valid = ~(is_separated | self.is_collinear)
        variances = np.maximum(self._variances(covariance), 0)
        errors[self.coding.free_terms[is_valid]] = np.sqrt(variances[is_valid])
        return Uncertainty(notes, errors, family.critical_value(degrees_of_freedom))

    def _cluster_robust(
        self, covariance: Array, scores: Array, groups: Array, degrees_of_freedom: float
    ) -> Array:
        """The sandwich estimator, with the usual correction for few groups and rows."""
        from scipy.sparse import csr_array

        _, group_of_row = np.unique(groups, return_inverse=True)
        weights, sums = self.family.weights, []
        for gradients in self.family.gradients(scores).T:
            members = csr_array((weights * gradients, (group_of_row, np.arange(len(groups)))))
            sums += [as_array(members @ self.matrix), members.sum(axis=1)[:, None]]
        influences, count = np.hstack(sums) @ covariance, group_of_row.max() + 1
        correction = count / (count - 1) * (weights.sum() - 1) / degrees_of_freedom
        return np.asarray(correction * influences.T @ influences)

    def _listed(self, is_listed: Array) -> str:
        names, terms = self.coding.term_names(), self.coding.free_terms[is_listed]
        listed = ", ".join(f'"{names[term][:80]}"' for term in terms[:5])
        return listed if len(terms) <= 5 else f"{listed} and {len(terms) - 5} more"
