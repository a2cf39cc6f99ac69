"""The page that trains a model. All that it shows comes from its address."""

from contextlib import suppress
from dataclasses import replace

from flask import render_template, request

from plainfit.errors import Fault, Problem, unusable
from plainfit.names import name_from_file
from plainfit.records import Json, Version
from plainfit.registry import datasets as registry
from plainfit.store import jobs
from plainfit.training import validate
from plainfit.training.spec import TrainingRequest
from plainfit.web.context import snapshot, store
from plainfit.web.problems import as_problem
from plainfit.web.routing import Routes
from plainfit.web.ui import dataset_lists, training_fields
from plainfit.web.ui.forms import Answer, Field, Question, Values, posted
from plainfit.web.ui.goal import try_request
from plainfit.web.ui.jobs import start_job
from plainfit.web.ui.training_form import TrainingForm
from plainfit.web.ui.words import PURPOSES
from plainfit_models.core.errors import Refusal

routes = Routes("Pages", prefix="")
_WITHOUT_TARGET = {"clustering": "clusters", "sequence": "states", "anomaly": "unusual"}


@routes.add("GET", "/ui/train")
def train_page() -> str:
    """Shows the form, filled in from the query and from a version (`like`) or a `job`."""
    values = Values(request.args)
    version = snapshot().version(values["like"]).record if "like" in values else None
    earlier = _asked_of_version(version) if version else _asked_of_job(values.get("job"))
    if not earlier:
        return _render(values)
    if "dataset" in values or not version:
        dataset = dataset_lists.if_kept(values.get("dataset", earlier.dataset))
    else:
        dataset = dataset_lists.newest_for(version)
    if dataset:
        filled = training_fields.values_of(earlier, dataset)
        for name in values.keys() - {"like", "job", "dataset"}:
            filled.setlist(name, values.getlist(name))
        return _render(filled, like=version)
    choices = dataset_lists.choices([earlier.target] if earlier.target else [])
    field = Field("dataset", "Dataset", choices=choices)
    return render_template("train_elsewhere.html", earlier=earlier, field=field, values=values)


def _asked_of_version(version: Version) -> TrainingRequest:
    asked = TrainingRequest.from_json(version["asked"])
    if asked.task is None and asked.forecast is None:  # `auto` may have chosen to forecast.
        asked = replace(asked, forecast=version["request"].get("forecast"))
    return replace(asked, dataset=version["dataset"], name=version["name"], task=version["task"])


def _asked_of_job(id: str | None) -> TrainingRequest | None:
    """The job's request as it was sent, without the guesses that were resolved for it."""
    if id is None:
        return None
    with store().database.open() as connection:
        resolved, asked = jobs.find(connection, id)["request"], jobs.asked_of(connection, id)
    if "algorithm" not in resolved:
        return None
    kept = {key: resolved[key] for key in ("dataset", "task")}
    return TrainingRequest.from_json((asked or resolved) | kept)


@routes.add("POST", "/ui/train/form")
def redraw() -> str:
    return _render(posted())


def _form(values: Values) -> TrainingForm:
    return TrainingForm(registry.find(store(), values.get("dataset", "")).record, values)


def _render(values: Values, like: Version | None = None) -> str:
    """Renders the form. The suggested name follows the target until the user types another."""
    form = _form(values)
    if form.algorithm and values.get("name", "") in ("", values.get("suggested")):
        form.values["name"] = form.values["suggested"] = _free_name(form, form.dataset["name"])
    sources = dataset_lists.choices(also=[form.dataset["id"]])
    wanted = values.get("algorithm")
    return render_template(
        "train.html",
        form=form,
        like=like,
        source=Field("dataset", "Dataset", choices=sources, redraws=True),
        unsuitable=wanted if wanted in form.goal.unsuitable else None,
        name=training_fields.NAME,
    )


def _served(name: str) -> Version | None:
    with suppress(Problem):
        return snapshot().version(name).record
    return None


def _answers_alike(version: Version, task: str | None, target: str | None) -> bool:
    return (version["task"], version["target"]) == (task, target)


def _free_name(form: TrainingForm, name: str) -> str:
    """This name, or a longer one if it belongs to a model that answers another question."""
    if not (taken := _served(name)) or _answers_alike(taken, form.goal.task, form.target):
        return name
    ending = name_from_file(form.target or _WITHOUT_TARGET.get(form.goal.task, "model"))[:20]
    longer = f"{name[:36]}-{ending}"
    names = (longer if count == 1 else f"{longer}-{count}" for count in range(1, 100_000))
    return next(
        each
        for each in names
        if not (taken := _served(each)) or _answers_alike(taken, form.goal.task, form.target)
    )


@routes.add("POST", "/ui/train")
def train() -> Json:
    values = posted()
    form = _form(values)
    if any(values.get(name, "") != value for name, value in form.goal.values().items()):
        raise unusable("invalid_request", "This form is out of date. Reload the page.")
    body = form.body()
    try:
        order = validate.training(store(), body)
    except (Problem, Refusal) as refusal:
        raise _at_its_field(as_problem(refusal, None), form.algorithm) from None
    if "replace" not in values:
        _ask_before_replacing(form, order.request)
    return start_job(lambda: order)


def _at_its_field(problem: Problem, algorithm: str) -> Problem:
    def placed(fault: Fault) -> Fault:
        group, _, name = fault.get("field", "").partition(".")
        if group != "params":
            return fault
        return fault | {"field": training_fields.parameter_name(algorithm, name).rstrip(".")}

    return Problem(problem.status, problem.code, problem.detail, list(map(placed, problem.errors)))


def _new_inputs(old: Version, resolved: Json) -> list[str]:
    """The request's features that the old version lacks.

    A job may leave features out, such as a recurring id. Those that it left out of the old version
    are expected to go again, unless they are now said to be known in advance.
    """
    left_out = set[str]()
    if source := dataset_lists.if_kept(old["dataset"]):
        queued = try_request(source, old["asked"] | {"dataset": source["id"]})
        left_out = set() if isinstance(queued, Problem) else set(queued.request.features or ())
    left_out -= set(resolved.get("forecast", {}).get("known") or ())
    known = left_out | {feature["name"] for feature in old["features"]}
    return [column for column in resolved["features"] if column not in known]


def _ask_before_replacing(form: TrainingForm, resolved: Json) -> None:
    """Asks first if the name's callers would get this model at once, and it may break them."""
    name = resolved["name"]
    if not (old := _served(name)) or "production" in old["aliases"]:
        return
    needed = [f'"{column}"' for column in _new_inputs(old, resolved)]
    answers = [Answer(f"Train it as {name} anyway", "replace", "yes")]
    if not _answers_alike(old, resolved["task"], form.target):
        does = f'predicts "{old["target"]}"' if old["target"] else f"is for {PURPOSES[old['task']]}"
        change = f"answers another question: version {old['version']} {does}"
        free = _free_name(form, name)
        answers.insert(0, Answer(f"Train it as {free}", "name", free))
    elif needed:
        change = f"needs {', '.join(needed[:10])}, which version {old['version']} does not"
    else:
        return
    raise Question(f"Callers of {name} would get this model at once, and it {change}.", answers)
