"""A request to train a forecast, checked against a dataset's profiles."""

import math
from dataclasses import replace

from plainfit.datasets.profile import Profile
from plainfit.errors import unusable
from plainfit.records import Dataset
from plainfit.tabular.grid import quoted
from plainfit.training.outline import Outline
from plainfit.training.spec import Evaluate, TrainingRequest
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import Column, Schema
from plainfit_models.evaluation.series import FEWEST_MOMENTS
from plainfit_models.evaluation.time_columns import level_numbers
from plainfit_models.forecasting.options import Options, no_time
from plainfit_models.forecasting.public_holidays import check_country
from plainfit_models.forecasting.time_axis import are_years

_FOR_OTHER_TASKS = ("weight", "exposure", "class_weight", "threshold", "costs", "calibrate")
_MOST_ORIGINS, _MOST_TRACED_ROWS = 50, 1000
_STEP_DAYS = (1 / 24, 1, 7 / 5, 7, 30.44, 91.31, 365.25)


def asks_for_forecast(request: TrainingRequest, learner: Learner) -> bool:
    only_forecasts = learner.tasks == ("forecast",)
    return request.forecast is not None or request.task == "forecast" or only_forecasts


def resolve_forecast(
    dataset: Dataset, request: TrainingRequest, learner: Learner
) -> tuple[TrainingRequest, Schema]:
    """The schema has every column that may turn out to be the time, a key or an attribute."""
    _check_request(request, dataset)
    options = Options.from_json(request.forecast or {})
    outline = Outline(dataset, learner, request, [])
    named = _named_columns(options, outline)
    for name in request.exclude or ():
        outline.profile(name, "exclude")
    left_out = {request.target, *(request.exclude or ())}
    others = [name for name in request.features or outline.profiles if name not in left_out]
    if not (features := list(dict.fromkeys([*others, *named]))):
        raise no_time()
    request = replace(request, task="forecast", features=features, exclude=None)
    schema = Outline(dataset, learner, request, []).schema()
    if not (options.time or any(_may_be_time(outline.profiles[name]) for name in features)):
        raise no_time()
    if texts := [column.name for column in schema.texts if column.name in (options.known or ())]:
        detail = f"{quoted(texts[0])} holds text. A known column holds numbers or categories."
        raise unusable("invalid_parameter", detail, "forecast.known")
    if options.country is not None:
        check_country(options.country)
    learner.check(schema, dataset["row_count"])
    resolved = replace(
        request,
        dataset=dataset["id"],
        params=learner.spec()["params"],
        forecast=request.forecast or {},
        evaluate=Evaluate(request.evaluate.method or "forward", request.evaluate.folds),
    )
    return resolved, schema


def _check_request(request: TrainingRequest, dataset: Dataset) -> None:
    if request.task not in (None, "forecast"):
        detail = f'A forecast is no {request.task}. Leave "task" out, or set "forecast" to null.'
        raise unusable("unsuitable_algorithm", detail, "task")
    given = [field for field in _FOR_OTHER_TASKS if getattr(request, field)]
    given += ["params.metric"] if request.params.get("metric") else []
    evaluate = {key: value for key, value in request.evaluate.to_json().items() if value}
    given += [f"evaluate.{key}" for key in evaluate if key not in ("method", "folds")]
    if given:
        detail = f'A forecast takes no "{given[0]}".'
        raise unusable("invalid_parameter", detail, given[0])
    folds, method = evaluate.get("folds", 0), evaluate.get("method", "forward")
    if method not in ("forward", "none") or folds > _MOST_ORIGINS:
        detail = (
            f'A forecast is tested by "forward", from up to {_MOST_ORIGINS} origins ("folds"). To '
            "score it on later rows too, evaluate the stored model on them."
        )
        raise unusable("invalid_parameter", detail, "evaluate")
    if request.trace == "full" and dataset["row_count"] > _MOST_TRACED_ROWS:
        detail = f"A full trace is for exercises: up to {_MOST_TRACED_ROWS:,} rows."
        raise unusable("too_large_to_trace", detail, "trace")


def _named_columns(options: Options, outline: Outline) -> list[str]:
    """Those that the forecast names. Each must exist, and have one use."""
    uses = {outline.request.target: "target"}
    for key in ("time", "keys", "known"):
        for name in getattr(options, key) or ():
            outline.profile(name, f"forecast.{key}")
            if name in uses:
                detail = f'{quoted(name)} cannot be in both "{uses[name]}" and "{key}".'
                raise unusable("invalid_parameter", detail, f"forecast.{key}")
            uses[name] = key
    return [name for name, use in uses.items() if name and use != "target"]


def _may_be_time(profile: Profile) -> bool:
    return profile["type"] == "date" or are_years(_numbers(profile))


def _numbers(profile: Profile) -> list[float]:
    """The least and greatest of whole numbers, or the numbers in words such as "FY2024"."""
    if profile.get("whole") and profile["type"] in ("numeric", "identifier"):
        return [float(profile["min"]), float(profile["max"])] if "min" in profile else []
    commonest = tuple(each["value"] for each in profile["top"])
    return level_numbers(Column(profile["name"], "categorical", commonest))


def looks_like_series(dataset: Dataset) -> bool:
    """A quick guess, for what to offer first: regular times, numbers, and no column of ids."""
    columns, rows = dataset["columns"], dataset["row_count"]
    for time in (each for each in columns if _is_regular(each) and not each["missing"]):
        others = [each for each in columns if each is not time]
        has_ids = any(each["type"] == "identifier" for each in others)
        # Years may have their months in another column, and a series has a row at most times.
        room = time["distinct"] * math.prod(
            sorted(each["distinct"] for each in others if _may_be_key(each))[-3:]
        )
        has_numbers = any(each["type"] == "numeric" for each in others)
        fills_times = rows == time["distinct"] or (not has_ids and rows <= room)
        if has_numbers and fills_times and rows >= FEWEST_MOMENTS:
            return True
    return False


def _may_be_key(profile: Profile) -> bool:
    """Whether its values have about as many rows each, as a series' keys do."""
    counts = [each["count"] for each in profile["top"]]
    is_discrete = profile["type"] == "categorical" or profile.get("whole", False)
    return is_discrete and bool(counts) and 2 * counts[len(counts) // 2] > counts[0] > 1


def _is_regular(profile: Profile) -> bool:
    """Whether its values are as many as one of the usual steps would make them."""
    if are_years(years := _numbers(profile)):
        return max(years) - min(years) + 1 == profile["distinct"] > 1
    if profile["type"] != "date" or profile["distinct"] < FEWEST_MOMENTS:
        return False
    first, last = (Column("", "date").figure(end) for end in (profile["min"], profile["max"]))
    gap = (last - first) / (profile["distinct"] - 1)
    return gap < _STEP_DAYS[0] or any(0.97 < gap / step < 1.2 for step in _STEP_DAYS)
