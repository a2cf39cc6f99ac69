"""What the service and `plainfit.load` both make of answers: a JSON object, or a table's lines."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Json

Sent = Mapping[str, Sequence[Any]]


def as_json(loaded: LoadedModel, answers: Answers) -> Json:
    """Its `probabilities` are an iterator of lists, so that a large reply is never held whole."""
    body: Json = {
        "model": loaded.name,
        "version": loaded.version,
        "predictions": answers.predictions,
    }
    if answers.probabilities:
        body["probabilities"] = answers.by_class()
    body.update(answers.extras())
    if loaded.model.schema.traits.reads_sequences:
        body["sequences"] = answers.sequences
    body["warnings"] = answers.warnings
    return body


def as_lines(sent: Sent, answers: Answers) -> Iterator[list[Any]]:
    """Each row's cells as they were sent, and then its answers."""
    pairs = zip(zip(*sent.values(), strict=True), answers.rows(), strict=True)
    return ([*given, *answer] for given, answer in pairs) if sent else answers.rows()


def is_ascii(names: Sequence[str], sent: Sent, answers: Answers) -> bool:
    lists = filter(None, chain(answers.reasons or (), answers.top or ()))
    texts = chain(names, answers.predictions, answers.ids or (), *sent.values(), *lists)
    return all(text.isascii() for text in texts if isinstance(text, str))
