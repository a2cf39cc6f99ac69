"""Text as a bag of words: lower-cased runs of two or more letters or digits.

Scripts that put no spaces between words give every pair of neighbouring characters instead.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array

_WORD = re.compile(r"\w\w+")
MOST_WORDS = 100_000

UNSPACED_LETTERS = (
    "\u0e01-\u0e3a\u0e40-\u0e4e"  # Thai
    "\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"  # Japanese kana
    "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
)
"""The inside of a character class, for Python's regular expressions or DuckDB's."""
_UNSPACED_RUN = re.compile(f"[{UNSPACED_LETTERS}]+")


@cache
def _word_with_marks() -> re.Pattern[str]:
    """`\\w` leaves out combining marks, such as Hindi's vowels."""
    marks = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"\w[\w{marks}]+")


def split_words(text: str, pairs: bool = True, marks: bool = True) -> list[str]:
    """The words of a text.

    Without `pairs`, a run in any script is one word. Without `marks`, a combining mark ends a word.

    >>> split_words("A new iPhone很好用, 赞")
    ['new', 'iphone', '很好', '好用', '赞']
    >>> split_words("हिन्दी किताब, re\u0301sume\u0301")
    ['हिन्दी', 'किताब', 'résumé']
    """
    text = text.lower()
    if not pairs or text.isascii():
        return _WORD.findall(text)
    if marks:
        text = unicodedata.normalize("NFC", text)
    words = (_word_with_marks() if marks else _WORD).findall(_UNSPACED_RUN.sub(" ", text))
    for run in _UNSPACED_RUN.findall(text):
        words += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    return words


class WordCounts(NamedTuple):
    """Sparse word counts, sorted by row and then word.

    Word `words[i]` is `counts[i]` times in text `rows[i]`.
    """

    rows: Array
    words: Array
    counts: Array


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, kind="vocabulary"):
    """The words of the training texts, sorted. Past `most`, the rarest are left out.

    `pairs` and `marks` say how its texts are split. Older releases' vocabularies lack them.
    """

    words: tuple[str, ...]
    pairs: bool = False
    marks: bool = False

    @classmethod
    def fit(cls, texts: Array, most: int = MOST_WORDS) -> Self:
        seen = Counter(split_words(" ".join(texts)))
        words = tuple(sorted(word for word, _ in seen.most_common(most)))
        return cls(words, pairs=True, marks=True)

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
        cells = [
            row * size + codes[word]
            for row, text in enumerate(texts)
            for word in split_words(text, self.pairs, self.marks)
            if word in codes
        ]
        distinct, counts = np.unique(np.array(cells, dtype=np.int64), return_counts=True)
        return WordCounts(distinct // size, distinct % size, counts)
