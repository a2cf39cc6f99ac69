"""Making every guess that a training request leaves open, and refusing what is bound to fail."""

from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

from plainfit.errors import unusable
from plainfit.prediction.options import check_probabilities, check_two_classes
from plainfit.records import Dataset
from plainfit.settings import GIB, Settings
from plainfit.training.forecast_request import asks_for_forecast, resolve_forecast
from plainfit.training.outline import Outline
from plainfit.training.segment_columns import check_segments
from plainfit.training.spec import Evaluate, TrainingRequest
from plainfit_models import catalog
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import Schema
from plainfit_models.evaluation.plan import (
    FORWARD_FOLDS,
    TEST_FRACTION,
    Method,
    check_plan,
    usual_method,
)

MOST_TRACED_ROWS, MOST_TRACED_CELLS = 1000, 20_000
# A method that makes no split of its own takes a group and an order for the learner's splits.
_OPTIONS: dict[Method, set[str]] = {
    "cross_validation": {"folds", "repeats", "group"},
    "holdout": {"test_fraction", "group", "order_by"},
    "forward": {"folds", "test_fraction", "group", "order_by"},
    "test_set": {"dataset", "group", "order_by"},
    "training_set": {"group", "order_by"},
    "none": {"group", "order_by"},
    "leave_one_out": set(),
}
_REQUIRED = {"test_set": "dataset", "forward": "order_by"}


class Resolved(NamedTuple):
    request: TrainingRequest
    learner: Learner
    schema: Schema
    warnings: list[DataWarning]


def resolve(dataset: Dataset, request: TrainingRequest, settings: Settings) -> Resolved:
    """Fill in a request's defaults, or refuse it. Resolving it again changes nothing."""
    learner = catalog.parse({"algorithm": request.algorithm, "params": request.params})
    if asks_for_forecast(request, learner):
        request, schema = resolve_forecast(dataset, request, learner)
        return Resolved(request, learner, schema, [])
    outline = Outline(dataset, learner, request, [])
    schema, rows = outline.schema(), dataset["row_count"]
    if schema.target and not schema.traits.finds_clusters:
        rows -= outline.profiles[schema.target.name]["missing"]
    learner.check(schema, rows)
    learner.check_weights_and_exposure(schema, request.weight is not None)
    _check_options(request, learner, schema, rows)
    _check_memory(learner, outline.at_full_size(schema), rows, settings)
    examples = rows
    if schema.traits.reads_sequences:
        examples = outline.profiles[request.sequence]["distinct"] if request.sequence else 1
    if request.evaluate.group:
        group = outline.profiles[request.evaluate.group]
        examples = min(examples, group["distinct"] + group["missing"])
    usual = Evaluate(**usual_method(learner, schema, rows, examples))
    evaluate = _evaluation(request.evaluate, usual, examples)
    fitted = request.adjusted(learner) if request.rule.needs_answers else learner
    check_plan(fitted, schema, examples, evaluate.plan())
    if request.min_accuracy and evaluate.method in ("training_set", "none"):
        detail = '"min_accuracy" needs held-out rows. Evaluate by "cross_validation".'
        raise unusable("invalid_parameter", detail, "min_accuracy")
    check_segments(evaluate, schema.task, None if evaluate.dataset else dataset)
    features = schema.without_exposure().features
    resolved = replace(
        request,
        dataset=dataset["id"],
        params=learner.spec()["params"],
        task=schema.task,
        features=[column.name for column in features],
        exclude=None,
        types={  # An empty column's type is no decision, and must not bind a retraining.
            column.name: column.type
            for column in features
            if outline.profiles[column.name]["distinct"] or column.name in request.types
        },
        positive=None if schema.positive is None else schema.classes[schema.positive],
        evaluate=evaluate,
    )
    return Resolved(resolved, learner, schema, outline.warnings)


def takes_option(given: Evaluate, option: str) -> bool:
    """Whether the method that was given, or else any method, takes this beside the others."""
    methods = [given.method] if given.method else _OPTIONS
    return any(_options(given) | {option} <= _OPTIONS[method] for method in methods)


def _options(given: Evaluate) -> set[str]:
    return given.said().keys() & set().union(*_OPTIONS.values())


def _evaluation(given: Evaluate, usual: Evaluate, examples: int) -> Evaluate:
    """The options with their defaults. The default method is the first that takes them all."""
    assert usual.method
    options = _options(given)
    first = [usual.method] if usual.method != "training_set" or not options else []
    fitting = (method for method in (*first, *_OPTIONS) if options <= _OPTIONS[method])
    method = given.method or next(fitting, usual.method)
    if extra := sorted(options - _OPTIONS[method]):
        detail = f'The method {method} takes no "{extra[0]}".'
        raise unusable("invalid_parameter", detail, f"evaluate.{extra[0]}")
    if (required := _REQUIRED.get(method)) and required not in options:
        detail = f'The method {method} needs "{required}".'
        raise unusable("invalid_parameter", detail, f"evaluate.{required}")
    defaults = {
        "cross_validation": Evaluate(folds=usual.folds or max(min(10, examples), 2), repeats=1),
        "holdout": Evaluate(test_fraction=usual.test_fraction or TEST_FRACTION),
        "forward": Evaluate(folds=FORWARD_FOLDS),
    }
    return replace(defaults.get(method, Evaluate()), **replace(given, method=method).said())


def _check_options(request: TrainingRequest, learner: Learner, schema: Schema, rows: int) -> None:
    if request.class_weight and not schema.traits.answers_classes:
        raise unusable("invalid_parameter", '"class_weight" is for classification.', "class_weight")
    takes_threshold = schema.positive is not None and learner.gives_probabilities()
    for field in ("threshold", "costs"):
        if getattr(request, field) is not None:
            check_two_classes(takes_threshold, field)
    for field in ("calibrate", "abstain_below", "min_accuracy"):
        if getattr(request, field) is not None and getattr(request, field) is not False:
            is_classifier = schema.traits.answers_classes
            check_probabilities(is_classifier and learner.gives_probabilities(), field)
    if request.min_accuracy and request.abstain_below is not None:
        detail = '"min_accuracy" chooses "abstain_below", so give only one of them.'
        raise unusable("invalid_parameter", detail, "min_accuracy")
    if request.rule.needs_answers:
        request.adjusted(learner).check(schema, rows)
    is_large = rows > MOST_TRACED_ROWS or rows * len(schema.features) > MOST_TRACED_CELLS
    if request.trace == "full" and is_large:
        detail = (
            f"A full trace is for exercises: up to {MOST_TRACED_ROWS:,} rows and "
            f"{MOST_TRACED_CELLS:,} cells."
        )
        raise unusable("too_large_to_trace", detail, "trace")


def _check_memory(learner: Learner, schema: Schema, rows: int, settings: Settings) -> None:
    limit = float(settings.job_memory_bytes)
    if (needed := learner.memory(schema, rows)) <= limit:
        return
    most = bisect_right(range(1, rows), limit, key=lambda count: learner.memory(schema, count))
    detail = (
        f"{learner.name} would need {needed / GIB:,.1f} GiB for {rows:,} rows, and a job may "
        f"use {limit / GIB:,.1f}."
    )
    if most:
        raise unusable("memory_limit", f"{detail} At most {most:,} rows would fit.", "dataset")
    remedy = "The model itself is too large, so choose smaller parameters or fewer columns."
    raise unusable("memory_limit", f"{detail} {remedy}", "params")
