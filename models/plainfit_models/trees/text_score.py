"""A text as a few numbers that a tree can split: a linear model's score of its words."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.splits import Splits
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.linear.solvers import conjugate_gradients
from plainfit_models.preprocessing.design_matrix import Sparse
from plainfit_models.preprocessing.words import Vocabulary

_MOST_WORDS = 20_000
_PENALTY = 1.0


@dataclass(frozen=True, eq=False)
class TextScore(Stored, kind="text_score"):
    """Ridge regression of the targets on the words present. `weights` is (words, targets).

    Each of a text's n known words counts 1/√n. After the scores comes the text's length.
    """

    vocabulary: Vocabulary
    weights: Array

    @classmethod
    def fit(cls, texts: Array, targets: Array, shares: Array, splits: Splits) -> tuple[Self, Array]:
        """The scorer, and the training rows' numbers, each scored by a fit to the other folds."""
        from scipy.sparse import csr_array

        vocabulary = Vocabulary.fit(texts, _MOST_WORDS)
        rows, words, amounts = _word_amounts(vocabulary, texts)
        matrix = csr_array((amounts, (rows, words)), shape=(len(texts), len(vocabulary)))
        deviations = targets - np.average(targets, axis=0, weights=shares)
        out_of_fold = np.zeros(targets.shape)
        for train, test in splits:
            weights = _ridge(matrix[train], deviations[train], shares[train])
            out_of_fold[test] = matrix[test] @ weights
        scorer = cls(vocabulary, _ridge(matrix, deviations, shares))
        return scorer, np.column_stack([out_of_fold, _lengths(texts)])

    def encode(self, texts: Array) -> Array:
        rows, words, amounts = _word_amounts(self.vocabulary, texts)
        scores = [np.bincount(rows, amounts * each, len(texts)) for each in self.weights[words].T]
        return np.column_stack([*scores, _lengths(texts)])

    def share_among_words(self, text: str, contributions: Array) -> dict[str, float]:
        """Divide what the scores contributed among the text's words, by their part in each."""
        words = self.vocabulary.count(np.array([text], dtype=object)).words
        weights = self.weights[words]
        sizes = np.abs(weights).sum(axis=0)
        signed = weights * np.sign(weights.sum(axis=0)) / np.where(sizes > 0, sizes, 1)
        amounts = signed @ contributions[: weights.shape[1]]
        return {self.vocabulary.words[w]: float(a) for w, a in zip(words, amounts, strict=True)}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(
            checks.numbers("weights", len(self.vocabulary), ANY_LENGTH).shape[1], "weights"
        )


def _word_amounts(vocabulary: Vocabulary, texts: Array) -> tuple[Array, Array, Array]:
    rows, words, _ = vocabulary.count(texts)
    return rows, words, 1 / np.sqrt(np.bincount(rows)[rows])


def _lengths(texts: Array) -> Array:
    return np.fromiter(map(len, texts), np.float64, len(texts))


def _ridge(matrix: Sparse, targets: Array, shares: Array) -> Array:
    weighted = matrix.T.multiply(shares).tocsr()
    diagonal = weighted.multiply(matrix.T).sum(axis=1)[:, None] + _PENALTY

    def times(weights: Array) -> Array:
        return np.asarray(weighted @ (matrix @ weights) + _PENALTY * weights)

    return conjugate_gradients(times, weighted @ targets, diagonal, 0.01)
