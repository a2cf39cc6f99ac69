"""The page that trains a model. All that it shows comes from its address."""

from contextlib import suppress

from flask import render_template, request

from plainfit.errors import Fault, Problem, unusable
from plainfit.jobs import queue
from plainfit.names import name_from_file
from plainfit.records import Json, Version
from plainfit.registry import datasets as registry
from plainfit.training import validate
from plainfit.training.spec import TrainingRequest
from plainfit.web.context import snapshot, store
from plainfit.web.problems import as_problem
from plainfit.web.routing import Routes
from plainfit.web.ui import datasets, training_fields
from plainfit.web.ui.forms import Answer, Field, Question, Values, listed, posted
from plainfit.web.ui.jobs import start_job
from plainfit.web.ui.training_form import TrainingForm
from plainfit_models.core.errors import Refusal

routes = Routes("Pages", prefix="")
_WITHOUT_TARGET = {"clustering": "clusters", "sequence": "states", "anomaly": "unusual"}


@routes.add("GET", "/ui/train")
def train_page() -> str:
    """`like` names a version, and `job` a job, whose request fills the form in."""
    values = Values(request.args)
    if not (earlier := _earlier_request(values)):
        return _render(values)
    if dataset := datasets.if_kept(values.get("dataset", earlier.dataset)):
        return _render(training_fields.values_of(earlier, dataset))
    choices = datasets.choices([earlier.target] if earlier.target else [])
    field = Field("dataset", "Dataset", choices=choices)
    return render_template("train_elsewhere.html", earlier=earlier, field=field, values=values)


def _earlier_request(values: Values) -> TrainingRequest | None:
    if "like" in values:
        version = snapshot().version(values["like"]).record
        said = version["asked"] | {"dataset": version["dataset"]}
        return TrainingRequest.from_json(said | {"name": version["name"]})
    if "job" in values and "algorithm" in (
        said := queue.wait(store(), values["job"], 0)["request"]
    ):
        return TrainingRequest.from_json(said)
    return None


@routes.add("POST", "/ui/train/form")
def redraw() -> str:
    return _render(posted())


def _form(values: Values) -> TrainingForm:
    return TrainingForm(registry.find(store(), values.get("dataset", "")).record, values)


def _render(values: Values) -> str:
    """The name follows the target until the user types one."""
    form = _form(values)
    if form.algorithm and values.get("name", "") in ("", values.get("suggested")):
        form.values["name"] = form.values["suggested"] = _free_name(form, form.dataset["name"])
    algorithms = {each["name"]: f"{each['name']}: {each['summary']}" for each in form.suitable}
    sources = datasets.choices() | {form.dataset["id"]: datasets.caption(form.dataset)}
    targets = listed(form.targets, "None: find groups, hidden states or unusual rows")
    return render_template(
        "train.html",
        form=form,
        source=Field("dataset", "Dataset", choices=sources, redraws=True),
        target=Field("target", "Which column should it predict?", choices=targets, redraws=True),
        algorithm=Field("algorithm", "Algorithm", choices=algorithms, redraws=True),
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
    if not (taken := _served(name)) or _answers_alike(taken, form.task, form.target):
        return name
    ending = name_from_file(form.target or _WITHOUT_TARGET.get(form.task or "", "model"))[:20]
    longer = f"{name[:36]}-{ending}"
    names = (longer if count == 1 else f"{longer}-{count}" for count in range(1, 100_000))
    return next(
        each
        for each in names
        if not (taken := _served(each)) or _answers_alike(taken, form.task, form.target)
    )


@routes.add("POST", "/ui/train")
def train() -> Json:
    values = posted()
    form = _form(values)
    if (form.wanted, values.get("target")) != (form.algorithm, form.target or ""):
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
        if group != "params" or not name:
            return fault
        return fault | {"field": training_fields.parameter_name(algorithm, name)}

    return Problem(problem.status, problem.code, problem.detail, list(map(placed, problem.errors)))


def _ask_before_replacing(form: TrainingForm, resolved: Json) -> None:
    """Until a version is promoted, a name's callers get each new one at once."""
    name = resolved["name"]
    if not (old := _served(name)) or "production" in old["aliases"]:
        return
    known = {feature["name"] for feature in old["features"]}
    needed = [f'"{column}"' for column in resolved["features"] if column not in known]
    answers = [Answer(f"Train it as {name} anyway", "replace", "yes")]
    if not _answers_alike(old, resolved["task"], form.target):
        does = f'predicts "{old["target"]}"' if old["target"] else f"is for {old['task']}"
        change = f"answers another question: version {old['version']} {does}"
        free = _free_name(form, name)
        answers.insert(0, Answer(f"Train it as {free}", "name", free))
    elif needed:
        change = f"needs {', '.join(needed[:10])}, which version {old['version']} does not"
    else:
        return
    raise Question(f"Callers of {name} would get this model at once, and it {change}.", answers)
