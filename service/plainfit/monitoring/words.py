"""The words of a text column, whose shares of the rows move when the topic changes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import TypedDict

import numpy as np

from plainfit_models.core.table import Array

UNFAMILIAR = "(mostly unfamiliar words)"
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+")
"""A run of letters, or one Chinese or Japanese character. Stored counts depend on this rule."""
_MOST_CHARACTERS, _MOST_TEXTS = 1000, 5000
_MOST_FAMILIAR, _MOST_WATCHED = 2000, 200
_FEWEST_TEXTS = 3


class Words(TypedDict):
    """The `familiar` words come commonest first, and the first of them are watched.

    Of `row_count` training rows with a text, `training` counts those that have each watched word,
    and last those in which most words are not familiar.
    """

    familiar: list[str]
    row_count: int
    training: list[float]


def fit_words(texts: Sequence[str]) -> Words:
    given = [text for text in texts if text]
    if len(given) > _MOST_TEXTS:
        chosen = np.random.default_rng(0).choice(len(given), _MOST_TEXTS, replace=False)
        given = [given[index] for index in chosen]
    frequency = Counter(chain.from_iterable(map(_words_of, set(given))))
    ranked = sorted(frequency, key=lambda word: (-frequency[word], word))
    beyond = frequency[ranked[_MOST_FAMILIAR]] if len(ranked) > _MOST_FAMILIAR else 0
    fewest = max(_FEWEST_TEXTS, beyond + 1)
    familiar = [word for word in ranked if frequency[word] >= fewest]
    # A training text is judged as a new one would be, by what the other texts make familiar.
    familiar_without_it = {word for word in familiar if frequency[word] > fewest}
    counts = _count(given, familiar[:_MOST_WATCHED], familiar_without_it)
    return Words(familiar=familiar, row_count=len(given), training=counts.tolist())


def labels(words: Words) -> list[str]:
    """The name of each count."""
    return [*words["familiar"][: len(words["training"]) - 1], UNFAMILIAR]


def count_words(words: Words, texts: Sequence[str]) -> Array:
    """The rows that have each watched word, and last those with mostly unfamiliar words."""
    return _count(texts, labels(words)[:-1], set(words["familiar"]))


def _count(texts: Sequence[str], watched: Sequence[str], familiar: set[str]) -> Array:
    rows_with, unfamiliar_rows = Counter[str](), 0
    for found in map(_words_of, texts):
        rows_with.update(found)
        unfamiliar_rows += 2 * len(found & familiar) < len(found)
    return np.array([*(rows_with[word] for word in watched), unfamiliar_rows])


def _words_of(text: str) -> set[str]:
    return set(_WORD.findall(text[:_MOST_CHARACTERS].lower()))
