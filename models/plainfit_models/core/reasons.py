"""The columns that most account for each answer, in a few words each."""

import re
from dataclasses import replace

import numpy as np

from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Array, Table

_ROWS_AT_ONCE, _LONGEST_VALUE = 2000, 80
_NEGLIGIBLE = 1e-9
_WORDS_NAMED, _MOST_WORDS_TRIED, _SHARE_OF_STRONGEST_WORD = 3, 100, 0.2
_WORD = re.compile(r"\w\w+")


def reasons(model: Model, table: Table, toward: Array, count: int) -> list[list[str]]:
    """For each row, up to `count` values that push toward its class in `toward`, strongest first.

    For numbers they are the strongest either way, and say which. A text is given by its words.
    """
    step = _ROWS_AT_ONCE if table.offsets is None else len(table)
    pieces = (slice(start, start + step) for start in range(0, len(table), step))
    return [row for p in pieces for row in _reasons(model, table.take(p), toward[p], count)]


def _reasons(model: Model, table: Table, toward: Array, count: int) -> list[list[str]]:
    attribution, columns = model.attribute(table, toward), model.schema.features
    found = attribution.amounts
    pushes = {
        c.name: attribution.words.get(c.name) or _words_alone(model, table, c, toward)
        for c in model.schema.texts
    }
    amounts = np.column_stack([found.get(c.name, np.zeros(len(table))) for c in columns])
    strengths = amounts if model.labels else np.abs(amounts)
    least = _NEGLIGIBLE * np.abs(amounts).max(axis=1)

    def reason(row: int, index: int) -> str:
        column, sign = columns[index], np.sign(amounts[row, index])
        telling = _telling(pushes[column.name][row], sign) if column.name in pushes else ""
        words = f"{column.name} has {telling}" if telling else _value_in_words(column, table, row)
        if model.labels:
            return words
        return f"{words} ({'raises' if amounts[row, index] > 0 else 'lowers'} it)"

    ranked = np.argsort(-strengths, axis=1, kind="stable")[:, :count].tolist()
    return [
        [reason(row, index) for index in indices if strengths[row, index] > least[row]]
        for row, indices in enumerate(ranked)
    ]


def _words_alone(
    model: Model, table: Table, column: Column, toward: Array
) -> list[dict[str, float]]:
    """For a model that weighs no words itself: what each word adds as the whole of the text."""
    pushes = []
    for row, text in enumerate(table[column.name]):
        words = list(dict.fromkeys(_WORD.findall(text.lower())))[:_MOST_WORDS_TRIED]
        copies = np.full(len(words) + 1, row)
        tried = table.take(copies)
        texts = {column.name: np.array(["", *words], dtype=object)}
        answers = model.predict(replace(tried, columns=tried.columns | texts))
        without, *with_each = answers.figures(toward[copies]).tolist()
        pushes.append({w: figure - without for w, figure in zip(words, with_each, strict=True)})
    return pushes


def _telling(pushes: dict[str, float], sign: float) -> str:
    """The few words that push hardest in one direction, quoted."""
    strongest = sorted(pushes, key=lambda word: -sign * pushes[word])[:_WORDS_NAMED]
    least = max(_SHARE_OF_STRONGEST_WORD * sign * pushes[strongest[0]], 0) if strongest else 0
    return ", ".join(f'"{w[:_LONGEST_VALUE]}"' for w in strongest if sign * pushes[w] > least)


def _value_in_words(column: Column, table: Table, row: int) -> str:
    if (value := column.show(table[column.name][row])) is None:
        return f"{column.name} is missing"
    text = " ".join(to_text(value).split())
    return f"{column.name} = {text[:_LONGEST_VALUE]}{'…' if len(text) > _LONGEST_VALUE else ''}"
