"""The terms of a text: its words, its pairs of words, and each word's runs of 2 to 5 characters.

Every term is a span of the normalized text, and is known by a hash of that span. Prefix sums give
all the hashes at once, so no term is ever made as a string, and a model stores no rare word.
Stored models hold these hashes, so nothing here may change how a text is split or hashed.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.preprocessing.words import UNSPACED_LETTERS

TermKinds = Literal["words", "pairs", "runs"]
"""Each kind includes those before it."""

MOST_CHARACTERS = 20_000
HASH_BITS = 40
TERM_BITS = HASH_BITS + 1
"""Above a term's hash is one bit. It marks the last kind of term, unless words are the only one."""

_LONGEST_MEAN_FOR_RUNS, _CHARACTERS_WITH_RUNS = 600, 2000
_CHARACTERS_AHEAD = np.arange(1, 5)
_CHARACTERS_AT_ONCE = 50_000
_BASE = 0x9E3779B97F4A7C15
_INVERSE_BASE = pow(_BASE, -1, 2**64)
_PUNCTUATION_AND_SYMBOLS = (
    r"!-/:-@\[-`{-~\xa1-\xbf\u2010-\u205e\u20a0-\u2bff\u3001-\u3004\u3008-\u3020"
    r"\U0001f000-\U0001faff"
)
_STANDS_ALONE = _PUNCTUATION_AND_SYMBOLS + UNSPACED_LETTERS
_TOKEN = re.compile(rf"[^\s{_STANDS_ALONE}]+|\S")


def normalized(text: str) -> str:
    """The text's tokens in lower case, with one space before and after each.

    >>> normalized("Where's my CARD? 很好")
    " where ' s my card ? 很 好 "
    """
    folded = unicodedata.normalize("NFKC", text[:MOST_CHARACTERS]).casefold()
    return " ".join(["", *_TOKEN.findall(folded[:MOST_CHARACTERS]), ""])


class Occurrences(NamedTuple):
    """Term `terms[i]` is in text `rows[i]`, at `joined[starts[i] : ends[i]]`."""

    joined: str
    rows: Array
    starts: Array
    ends: Array
    terms: Array


def find_terms(texts: Sequence[str] | Array, kinds: TermKinds) -> Occurrences:
    """The words come first, in order."""
    parts = [normalized(text) for text in texts]
    joined, lengths = "".join(parts), np.array([len(part) for part in parts])
    characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    row_of_character = np.repeat(np.arange(len(parts)), lengths)
    is_space = characters == ord(" ")

    # A word reaches from one space to the next, and a pair to the one after that.
    spaces = np.flatnonzero(is_space)
    rows = row_of_character[spaces]
    spans = [
        (spaces[:-ahead][in_one_row], spaces[ahead:][in_one_row])
        for ahead in ((1,) if kinds == "words" else (1, 2))
        for in_one_row in [rows[:-ahead] == rows[ahead:]]
    ]
    if kinds == "runs":
        offsets = np.arange(len(characters)) - (lengths.cumsum() - lengths)[row_of_character]
        spans.append(_runs(np.flatnonzero(offsets < _CHARACTERS_WITH_RUNS), is_space))

    starts, lasts = map(np.concatenate, zip(*spans, strict=True))
    terms = _hashes(characters, starts, lasts + 1)
    if kinds != "words":
        terms[len(terms) - len(spans[-1][0]) :] |= 1 << HASH_BITS
    return Occurrences(joined, row_of_character[starts], starts, lasts + 1, terms)


def _runs(firsts: Array, is_space: Array) -> tuple[Array, Array]:
    """The first and last indices of runs, which lie in one word and the spaces around it."""
    lasts = (_CHARACTERS_AHEAD[:, None] + firsts).ravel()
    firsts = np.concatenate([firsts] * len(_CHARACTERS_AHEAD))
    firsts, lasts = firsts[lasts < len(is_space)], lasts[lasts < len(is_space)]
    spaces_so_far = is_space.cumsum()
    in_one_word = spaces_so_far[lasts - 1] == spaces_so_far[firsts]
    in_one_word &= ~(is_space[firsts] & is_space[firsts + 1])
    return firsts[in_one_word], lasts[in_one_word]


def _hashes(characters: Array, starts: Array, ends: Array) -> Array:
    """The top bits of Σ (cᵢ + 1)·baseⁱ modulo 2⁶⁴, with i counting from 1 in each span."""
    powers = np.full(len(characters), _BASE, np.uint64).cumprod()
    inverses = np.full(len(characters), _INVERSE_BASE, np.uint64).cumprod()
    sums = np.zeros(len(characters) + 1, np.uint64)
    np.cumsum(powers * (characters + 1), out=sums[1:])
    hashes = (sums[ends] - sums[starts]) * inverses[starts] * np.uint64(_BASE)
    return np.asarray((hashes >> np.uint64(64 - HASH_BITS)).view(np.int64))


def usual_kinds(texts: Array) -> TermKinds:
    """Runs help with short and misspelt texts. Long ones have words enough, and would be slow."""
    return "runs" if mean_length(texts) <= _LONGEST_MEAN_FOR_RUNS else "pairs"


def mean_length(texts: Array) -> float:
    """In the characters that are read."""
    return sum(min(len(text), MOST_CHARACTERS) for text in texts) / len(texts)


def pieces(texts: Array) -> list[slice]:
    """Stretches of these texts that are short enough to find the terms of at once."""
    if len(texts) == 1:
        return [slice(0, 1)]
    ends = np.cumsum([min(len(text), MOST_CHARACTERS) + 2 for text in texts])
    cuts = np.flatnonzero(np.diff(ends // _CHARACTERS_AT_ONCE)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(texts)])]
