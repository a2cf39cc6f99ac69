"""A text as a vector of unit length: sublinear TF-IDF of its terms, and its encoder's vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.design_matrix import Sparse
from plainfit_models.text.encoder import SentenceEncoder
from plainfit_models.text.terms import HASH_BITS, TERM_BITS, TermKinds, find_terms, pieces

# Shares of a vector's squared length. Stored models depend on them.
_SHARES_OF_BLOCKS = {"words": (1.0, 0.0), "pairs": (0.7, 0.3), "runs": (0.3, 0.7)}
_SHARE_OF_ENCODER = 0.7
_UNFAMILIAR_QUANTILE, _UNFAMILIAR_SHARE_OF_MEDIAN = 0.01, 2 / 3


@dataclass(frozen=True, eq=False)
class ParsedTexts:
    """Text `rows[i]` has `terms[i]` `counts[i]` times, sorted by row and then by term.

    `vectors` has a row for each text, and no columns if there is no encoder. Nothing here depends
    on other rows, so folds can share it.
    """

    kinds: TermKinds
    rows: Array
    terms: Array
    counts: Array
    vectors: Array

    @classmethod
    def of(cls, texts: Array, kinds: TermKinds, encoder: SentenceEncoder | None = None) -> Self:
        parts = []
        for piece in pieces(texts):
            found = find_terms(texts[piece], kinds)
            keys, counts = np.unique(found.rows << TERM_BITS | found.terms, return_counts=True)
            rows = (keys >> TERM_BITS).astype(np.int32) + piece.start
            parts.append((rows, keys & (2**TERM_BITS - 1), counts.astype(np.float32)))
        rows, terms, counts = map(np.concatenate, zip(*parts, strict=True))
        vectors = encoder.vectors(texts) if encoder else np.zeros((len(texts), 0), np.float32)
        return cls(kinds, rows, terms, counts, vectors)

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Array) -> Self:
        """`rows` are in ascending order."""
        new_rows = np.full(len(self), -1, np.int32)
        new_rows[rows] = np.arange(len(rows))
        kept = np.flatnonzero(new_rows[self.rows] >= 0)
        entries = new_rows[self.rows[kept]], self.terms[kept], self.counts[kept]
        return type(self)(self.kinds, *entries, self.vectors[rows])


class TextVectors(NamedTuple):
    """Text `rows[i]` has `values[i]` for the known term `indices[i]`. Then come the `vectors`."""

    rows: Array
    indices: Array
    values: Array
    vectors: Array

    @property
    def _pointers(self) -> Array:
        return self.rows.searchsorted(np.arange(len(self.vectors) + 1, dtype=self.rows.dtype))

    def sparse(self, term_count: int) -> Sparse:
        from scipy.sparse import csr_array, hstack

        entries = self.values.astype(np.float32), self.indices, self._pointers
        terms = csr_array(entries, shape=(len(self.vectors), term_count))
        return hstack([terms, csr_array(self.vectors)], format="csr")

    def times(self, weights: Array) -> Array:
        """The product of `sparse` and `weights`, without SciPy, which web workers do not load."""
        pointers, width = self._pointers.tolist(), self.vectors.shape[1]
        product = self.vectors.astype(np.float64) @ weights[len(weights) - width :]
        for row in range(len(product)):
            own = slice(pointers[row], pointers[row + 1])
            product[row] += self.values[own] @ weights.take(self.indices[own], axis=0)
        return np.asarray(product)


@dataclass(frozen=True, eq=False)
class TextFeatures(Stored, kind="text_features"):
    """What one text column's training rows were like.

    `terms` are sorted, and `frequencies` weigh the training texts that had each, of `text_count`.
    An unknown term counts toward a text's length, so a text of new words has little weight left.
    `centre` is the direction of the encoder's mean vector. Hardly any training text had a
    `familiarity` below `least_familiarity`.
    """

    term_kinds: TermKinds
    terms: Array
    frequencies: Array
    text_count: float
    centre: Array
    least_familiarity: float = 0.0

    @classmethod
    def fit(
        cls, texts: ParsedTexts, most_terms: int, weights: Array | None = None
    ) -> tuple[Self, TextVectors]:
        """The features, and the training texts' vectors. Past `most_terms`, the rarest go."""
        terms, holders = np.unique(texts.terms, return_counts=True)
        frequencies: Array = holders.astype(np.float64)
        text_count = float(len(texts))
        if weights is not None:
            frequencies = np.bincount(terms.searchsorted(texts.terms), weights[texts.rows])
            text_count = float(weights.sum())
        kept = np.sort(np.argsort(-holders, kind="stable")[:most_terms])
        total = texts.vectors.sum(axis=0, dtype=np.float64)
        centre = total / (np.linalg.norm(total) or 1)
        features = cls(texts.kinds, terms[kept], frequencies[kept], text_count, centre)
        vectors = features.transform(texts)
        usual = features._familiarity_without_own_row(vectors, holders[kept], total)
        usual = usual[np.bincount(texts.rows, minlength=len(texts)) > 0]
        if len(usual):
            rare, median = np.quantile(usual, [_UNFAMILIAR_QUANTILE, 0.5])
            least = max(float(min(rare, _UNFAMILIAR_SHARE_OF_MEDIAN * median)), 0.0)
            features = replace(features, least_familiarity=least)
        return features, vectors

    @property
    def width(self) -> int:
        return len(self.terms) + len(self.centre)

    @property
    def _share_of_terms(self) -> float:
        return 1 - _SHARE_OF_ENCODER if len(self.centre) else 1.0

    @cached_property
    def inverse_frequencies(self) -> Array:
        """Each term's, with a last entry for any unknown term."""
        return np.asarray(1 + np.log((1 + self.text_count) / (1 + np.append(self.frequencies, 0))))

    @cached_property
    def _terms_and_sentinel(self) -> Array:
        return np.append(self.terms, -1)

    def indices(self, terms: Array) -> Array:
        """Each term's index, which is `len(self.terms)` for an unknown one."""
        indices = self.terms.searchsorted(terms).astype(np.int32)
        indices[self._terms_and_sentinel[indices] != terms] = len(self.terms)
        return indices

    def transform(self, texts: ParsedTexts) -> TextVectors:
        indices, in_second_block = self.indices(texts.terms), texts.terms >> HASH_BITS
        values = (1 + np.log(texts.counts, dtype=np.float64)) * self.inverse_frequencies[indices]
        blocks = 2 * texts.rows + in_second_block
        squares = np.bincount(blocks, values * values, 2 * len(texts)).reshape(-1, 2)
        shares = self._share_of_terms * np.array(_SHARES_OF_BLOCKS[self.term_kinds])
        values *= np.sqrt(shares / np.maximum(squares, 1)).ravel()[blocks]
        known = indices < len(self.terms)
        vectors = texts.vectors * np.float32(_SHARE_OF_ENCODER**0.5)
        return TextVectors(texts.rows[known], indices[known], values[known], vectors)

    def familiarity(self, texts: TextVectors) -> Array:
        """The share of each text's TF-IDF weight that is in known terms.

        With an encoder it is the mean of that share and the text's cosine with the `centre`.
        """
        cosines = texts.vectors @ self.centre / _SHARE_OF_ENCODER**0.5
        return self._familiarity(texts, texts.values, cosines)

    def _familiarity_without_own_row(
        self, texts: TextVectors, holders: Array, total: Array
    ) -> Array:
        """`holders` counts each term's training texts, and `total` sums their vectors."""
        vectors = texts.vectors / _SHARE_OF_ENCODER**0.5
        others = total - vectors
        cosines = (vectors * others).sum(axis=1) / np.maximum(np.linalg.norm(others, axis=1), 1e-6)
        in_another_text = holders[texts.indices] > 1
        return self._familiarity(texts, texts.values * in_another_text, cosines)

    def _familiarity(self, texts: TextVectors, values: Array, cosines: Array) -> Array:
        known = np.bincount(texts.rows, values * values, len(cosines)) / self._share_of_terms
        return np.asarray((known + cosines) / 2 if len(self.centre) else known)

    def trust(self, texts: TextVectors) -> Array:
        """1 down to the `least_familiarity`, and falling to 0 at three quarters of it."""
        if not self.least_familiarity:
            return np.ones(len(texts.vectors))
        ratios = self.familiarity(texts) / self.least_familiarity
        return np.asarray(np.minimum(np.maximum(4 * ratios - 3, 0), 1))

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        terms = checks.indices("terms", 2**TERM_BITS, ANY_LENGTH, dtype=np.int64)
        checks.require((np.diff(terms) > 0).all(), "terms")
        checks.positive("frequencies", len(terms))
        checks.numbers("centre", ANY_LENGTH)
        checks.require(
            0 <= self.least_familiarity <= 1 and 0 < self.text_count < np.inf, "text_count"
        )


def as_texts(texts: Sequence[str]) -> Array:
    return np.array(texts, dtype=object)
