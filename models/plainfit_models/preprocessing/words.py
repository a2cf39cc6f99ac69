"""Text as a bag of words: lower-cased runs of two or more letters or digits."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array

_WORD = re.compile(r"\w\w+")
MOST_WORDS = 100_000


class WordCounts(NamedTuple):
    """Word `words[i]` is `counts[i]` times in text `rows[i]`; sorted by row, then word."""

    rows: Array
    words: Array
    counts: Array


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, kind="vocabulary"):
    """The words of the training texts, sorted. Past `most`, the rarest are left out."""

    words: tuple[str, ...]

    @classmethod
    def fit(cls, texts: Array, most: int = MOST_WORDS) -> Self:
        seen = Counter(_WORD.findall(" ".join(texts).lower()))
        return cls(tuple(sorted(word for word, _ in seen.most_common(most))))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {word: code for code, word in enumerate(self.words)}

    def count(self, texts: Array) -> WordCounts:
        """Count the known words of each text.

        >>> texts = np.array(["To be or not to be", "Be brief"], dtype=object)
        >>> Vocabulary(("be", "to")).count(texts).counts.tolist()
        [2, 2, 1]
        """
        codes, size = self._codes, max(len(self), 1)
        pairs = [
            row * size + codes[word]
            for row, text in enumerate(texts)
            for word in _WORD.findall(text.lower())
            if word in codes
        ]
        distinct, counts = np.unique(np.array(pairs, dtype=np.int64), return_counts=True)
        return WordCounts(distinct // size, distinct % size, counts)
