"""Reference coding: each level of a category is measured against its commonest level.

A design matrix has an indicator for every level, so only the differences between their weights
mean anything. Here the terms are the design's, followed by one for each factor's missing value.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array
from plainfit_models.preprocessing import cycles
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Sparse

_NO_ROWS = 1e-12
"""A smaller share of the rows is rounding error."""


class Factor(NamedTuple):
    """A category, or a part of a date, with the terms of its levels and of its missing value."""

    name: str
    levels: tuple[Value, ...]
    terms: slice
    missing_term: int


@dataclass(frozen=True, eq=False)
class ReferenceCoding:
    """`means` holds the mean of each of the design's terms over the training rows."""

    design: DesignMatrix
    means: Array

    @cached_property
    def factors(self) -> list[Factor]:
        design = self.design
        found = [(c.name, c.levels, design.spans[c.name]) for c in design.schema.categories]
        found += [
            (cycles.part_name(cycle.column, cycle.part), cycles.LEVELS[cycle.part], span)
            for cycle, span in design.cycle_spans
            if not cycle.harmonic
        ]
        with_levels = [(name, levels, span) for name, levels, span in found if levels]
        return [Factor(*each, term) for term, each in enumerate(with_levels, design.width)]

    @property
    def width(self) -> int:
        return self.design.width + len(self.factors)

    def reference(self, factor: Factor) -> int:
        """The term of the commonest level. A tie goes to the first."""
        return int(factor.terms.start + self.means[factor.terms].round(12).argmax())

    def missing_share(self, factor: Factor) -> float:
        share = 1 - float(self.means[factor.terms].sum())
        return share if share > _NO_ROWS else 0.0

    @cached_property
    def free_terms(self) -> Array:
        """The terms that get an estimate: all but references, and levels that no row has."""
        is_free = np.ones(self.width, dtype=bool)
        for factor in self.factors:
            is_free[factor.terms] = self.means[factor.terms] > 0
            is_free[self.reference(factor)] = False
            is_free[factor.missing_term] = 0 < self.missing_share(factor) < 1
        return np.flatnonzero(is_free)

    def encode(self, matrix: Array | Sparse) -> Array | Sparse:
        """The free terms of the rows whose design matrix is given."""
        if not self.factors:
            return matrix
        own_terms = matrix[:, self.free_terms[self.free_terms < self.design.width]]
        missing = [
            1 - matrix[:, factor.terms].sum(axis=1)[:, None]
            for factor in self.factors
            if factor.missing_term in self.free_terms
        ]
        if isinstance(matrix, np.ndarray):
            return np.hstack([own_terms, *missing]) if missing else own_terms
        from scipy import sparse

        return sparse.hstack([own_terms, *map(sparse.csr_array, missing)], format="csr")

    def to_design(self, coefficients: Array, intercepts: Array) -> tuple[Array, Array]:
        """The design's weights and intercepts, from the coefficients of the free terms.

        A level or a missing value that no training row had gets the rows' average effect.
        """
        effects = np.zeros((self.width, len(intercepts)))
        effects[self.free_terms] = coefficients
        for factor in self.factors:
            shares, missing_share = self.means[factor.terms], self.missing_share(factor)
            levels, missing = effects[factor.terms], effects[factor.missing_term]
            average = shares @ levels + missing_share * missing
            levels[shares == 0] = average
            if not missing_share:
                missing = average
            levels -= missing
            intercepts = intercepts + missing
        return effects[: self.design.width], intercepts

    def from_design(self, weights: Array, intercepts: Array) -> tuple[Array, Array]:
        """Each term's effect against its reference, and the intercepts at the reference levels."""
        effects = np.vstack([weights, np.zeros((len(self.factors), len(intercepts)))])
        for factor in self.factors:
            reference = weights[self.reference(factor)]
            effects[factor.terms] -= reference
            effects[factor.missing_term] = 0.0 - reference
            intercepts = intercepts + reference
        return effects, intercepts

    def term_names(self) -> list[str]:
        return [*self.design.terms(), *(f"{factor.name} is missing" for factor in self.factors)]
