"""A version's request with some keys changed, to train it again."""

from dataclasses import replace
from typing import NamedTuple

from plainfit.records import Json, Version
from plainfit.training.spec import Evaluate, TrainingRequest

_ABSTENTION = ("abstain_below", "min_accuracy")


class Retraining(NamedTuple):
    """`request` is to be resolved. `asked` is all that the user has said, over every training."""

    request: TrainingRequest
    asked: TrainingRequest
    new_columns: list[str]


def changed_request(version: Version, changes: Json, columns: list[str]) -> Retraining:
    """The columns stay as they were resolved, unless another algorithm is to choose among them.

    `columns` are those of the dataset that will be trained on.
    """
    old = TrainingRequest.from_json(version["request"])
    old_asked = TrainingRequest.from_json(version["asked"])
    request, asked = _changed(old, changes), _changed(old_asked, changes)
    # The new rows' structure is found afresh. A test set stays the same one, whatever its name is.
    test_set = (asked if "evaluate" in changes else old).evaluate.dataset
    request = replace(request, evaluate=replace(asked.evaluate, dataset=test_set))
    new_columns = [name for name in columns if name not in version["columns"]]
    if "features" in changes:
        asked = replace(asked, exclude=changes.get("exclude"))
    else:
        other_uses = (old.target, old.sequence, old.weight, old.exposure, old_asked.evaluate.group)
        unchosen = {*(old_asked.exclude or ()), *new_columns, *other_uses}
        left_out = [
            name for name in columns if name in unchosen and name not in (old.features or ())
        ]
        left_out += changes.get("exclude") or ()
        asked = replace(asked, exclude=[name for name in left_out if name != asked.target])
    if old.forecast is not None or request.forecast is not None:
        request = replace(request, task=asked.task)
    was_found = old.forecast is not None and asked.forecast is None and old.algorithm == "auto"
    if was_found:  # Whether these rows are a series is found afresh too.
        request = replace(request, forecast=None)
    if request.algorithm != old.algorithm or was_found:
        request = replace(request, features=asked.features, exclude=asked.exclude)
    kept = set(request.features or old.features or ()) - {*(request.exclude or ()), request.target}
    types = {name: kind for name, kind in old.types.items() if name in kept}
    request = replace(request, types=types | (changes.get("types") or {}))
    return Retraining(request, asked, new_columns)


def _changed(old: TrainingRequest, changes: Json) -> TrainingRequest:
    """What was said of another algorithm or another target does not carry over."""
    new = old.to_json() | changes
    if new["algorithm"] == old.algorithm:
        new["params"] = old.params | changes.get("params", {})
    else:
        new["params"] = changes.get("params", {})
    if new.get("target") != old.target:
        of_target = ("task", "positive", "threshold", "costs", "calibrate", *_ABSTENTION)
        new |= {key: changes.get(key) for key in of_target}
    if any(changes.get(key) is not None for key in _ABSTENTION):  # Either replaces the other.
        new |= {key: changes.get(key) for key in _ABSTENTION}
    if changes.get("forecast") is not None:
        new["forecast"] = (old.forecast or {}) | changes["forecast"]
    if changes.get("costs"):  # They are to choose the threshold afresh.
        new["threshold"] = changes.get("threshold")
    if old.features and "features" not in changes:
        other_uses = [new.get(key) for key in ("target", "weight", "exposure")]
        new["features"] = [name for name in old.features if name not in other_uses]
    new["evaluate"] = _changed_evaluate(old.evaluate, changes.get("evaluate"))
    return TrainingRequest.from_json(new)


def _changed_evaluate(old: Evaluate, new: Json | None) -> Json:
    """New options replace the old, but a group and an order stand until they are changed.

    A method that cannot keep to them is then refused, and does not drop them quietly.
    """
    if new is None:
        return old.to_json()
    kept = {key: value for key, value in old.to_json().items() if key in ("group", "order_by")}
    return kept | new
