"""The first questions of the training form: what is wanted, of which column, by which algorithm.

A choice is offered if the service would accept a request with it.
"""

from plainfit.errors import Problem
from plainfit.records import Dataset, Json
from plainfit.training.forecast_request import looks_like_series
from plainfit.training.resolve import Resolved, resolve
from plainfit.training.spec import TrainingRequest
from plainfit.web.context import store
from plainfit.web.problems import as_problem
from plainfit.web.ui import dataset_lists
from plainfit.web.ui.forms import Field, Values, listed
from plainfit.web.ui.training_fields import schemas_of
from plainfit.web.ui.words import LABELS
from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.tasks import TASKS, Task

_CAPTIONS: dict[Task, str] = {
    "classification": "A class, such as yes or no",
    "regression": "A number, such as a price",
    "forecast": "A forecast of the next periods",
    "clustering": "Groups of similar rows",
    "anomaly": "The unusual rows",
    "sequence": "The hidden states of a sequence",
}
_EVERYDAY, _COURSE, _BUILT = "For everyday use", "From the course", "Built from other algorithms"


def try_request(dataset: Dataset, body: Json) -> Resolved | Problem:
    """The training request with its guesses resolved, or the reason why it is refused."""
    request = TrainingRequest.from_json({"dataset": dataset["id"]} | body)
    try:
        return resolve(dataset, request, store().settings)
    except (Problem, Refusal) as refusal:
        return as_problem(refusal, None)


class Goal:
    """The task, target and algorithm that `values` ask for, or else the likeliest ones.

    `unsuitable` says why each other algorithm of the task does not suit. `learners` are the
    suitable ones that need no other algorithm inside them.
    """

    def __init__(self, dataset: Dataset, values: Values) -> None:
        self._dataset = dataset
        self._targets = {task: self._targets_for(task, values) for task in _CAPTIONS}
        self._tasks = [task for task in _CAPTIONS if self._is_possible(task)]
        if looks_like_series(dataset):
            self._tasks.sort(key=lambda task: not TASKS[task].forecasts)
        asked = [task for task in self._tasks if task == values.get("task")]
        self.task: Task = asked[0] if asked else self._likeliest_task(values)
        self.target = self._target(values)
        plain = {each.name for each in catalog.defaults()}
        of_task = [name for name, each in catalog.LEARNERS.items() if self.task in each.tasks]
        self.learners: list[str] = []
        self.unsuitable: dict[str, str] = {}
        for name in sorted(of_task, key=lambda name: name not in plain):
            if isinstance(found := try_request(dataset, self.request(name)), Problem):
                self.unsuitable[name] = found.detail
            elif name in plain:
                self.learners.append(name)
        self._algorithms = [name for name in of_task if name not in self.unsuitable]
        wanted = values.get("algorithm", "")
        self.algorithm = wanted if wanted in self._algorithms else next(iter(self._algorithms), "")

    def request(self, algorithm: str) -> Json:
        """The smallest request for this algorithm, with inner learners if it needs any."""
        inner = [{"algorithm": name} for name in self.learners[:3]] or [{}]
        params = {
            name: inner if schema.get("type") == "array" else inner[0]
            for name, schema in schemas_of(algorithm).items()
            if "default" not in schema
        }
        return {"task": self.task, "target": self.target, "algorithm": algorithm, "params": params}

    def fields(self) -> list[Field]:
        tasks: dict[str, str] = {task: _CAPTIONS[task] for task in self._tasks}
        found = [Field("task", LABELS["task"], "radios", tasks, redraws=True)]
        if targets := self._targets[self.task]:
            found.append(self._target_field(targets))
        return [*found, self._algorithm_field()] if self.algorithm else found

    def values(self) -> dict[str, str]:
        """What its fields hold."""
        name = _target_control(self.task)
        return {"task": self.task, name: self.target or "", "algorithm": self.algorithm}

    def _target_field(self, targets: list[str]) -> Field:
        traits, name = TASKS[self.task], _target_control(self.task)
        if traits.is_supervised:
            label = "Which column should it predict?"
            return Field(name, label, choices=listed(targets), redraws=True)
        label = "Known groups, to score it by" if traits.finds_clusters else "Known states"
        return Field(name, label, choices=listed(targets, "no column"), redraws=True)

    def _algorithm_field(self) -> Field:
        headings: dict[str, list[str]] = {_EVERYDAY: [], _COURSE: [], _BUILT: []}
        captions = {}
        for each in catalog.listing():
            if (name := each["name"]) in self._algorithms:
                captions[name] = f"{name}: {each['summary']}"
                other = _BUILT if each["params"]["required"] else _EVERYDAY
                headings[_COURSE if catalog.LEARNERS[name] in catalog.COURSE else other] += [name]
        return Field("algorithm", "Algorithm", choices=captions, headings=headings, redraws=True)

    def _targets_for(self, task: Task, values: Values) -> list[str]:
        """The columns that can be its target. A wide table's are all offered, to save time."""
        columns, chosen = self._dataset["columns"], values.get(_target_control(task))
        if TASKS[task].finds_anomalies:
            return []
        if len(columns) > dataset_lists.MOST_COLUMNS:
            return [column["name"] for column in columns]
        return [
            column["name"]
            for column in columns
            if (column["type"] != "identifier" or column["name"] == chosen)
            and not _blames_target(self._try_target(column["name"], task))
        ]

    def _is_possible(self, task: Task) -> bool:
        """Whether the table has a target for it and, for a forecast, a time."""
        targets = self._targets[task]
        if targets and TASKS[task].forecasts:
            body = {"algorithm": _first_algorithm(task), "task": task, "target": targets[-1]}
            return not isinstance(try_request(self._dataset, body), Problem)
        return bool(targets) or not TASKS[task].is_supervised

    def _try_target(self, target: str, task: Task | None) -> Resolved | Problem:
        """Resolves a request for this target, with a single feature so that it is quick."""
        algorithm = _first_algorithm(task)
        other = [c["name"] for c in self._dataset["columns"][:2] if c["name"] != target][:1]
        body = {"algorithm": algorithm, "task": task, "target": target, "features": other}
        return try_request(self._dataset, body)

    def _usual_task(self, target: str) -> Task | None:
        found = self._try_target(target, None)
        return None if isinstance(found, Problem) else found.schema.task

    def _likeliest_task(self, values: Values) -> Task:
        """The task of the algorithm and target in `values`, or else of the last column."""
        learner = catalog.LEARNERS.get(values.get("algorithm", ""))
        tasks = [task for task in self._tasks if not learner or task in learner.tasks]
        if tasks and TASKS[tasks[0]].forecasts:
            return tasks[0]
        targets = {
            name for task in tasks if TASKS[task].is_supervised for name in self._targets[task]
        }
        last_first = [column["name"] for column in reversed(self._dataset["columns"])]
        candidates = (name for name in (values.get("target", ""), *last_first) if name in targets)
        usual = (task for task in map(self._usual_task, candidates) if task in tasks)
        return next(usual, None) or (tasks or self._tasks)[0]

    def _target(self, values: Values) -> str | None:
        targets = self._targets[self.task]
        if (chosen := values.get(_target_control(self.task))) in targets:
            return chosen
        if not TASKS[self.task].is_supervised:
            return None
        usual = (name for name in reversed(targets) if self._is_usual_target(name))
        return next(usual, targets[-1])

    def _is_usual_target(self, name: str) -> bool:
        usual = self._usual_task(name)
        return (
            usual is not None and TASKS[usual].answers_numbers == TASKS[self.task].answers_numbers
        )


def _first_algorithm(task: Task | None) -> str:
    return next(name for name, each in catalog.LEARNERS.items() if task in (None, *each.tasks))


def _target_control(task: Task) -> str:
    """The name of the target's control. An optional target has its own, which starts empty."""
    return "target" if TASKS[task].is_supervised else "labels"


def _blames_target(found: Resolved | Problem) -> bool:
    return isinstance(found, Problem) and any(e.get("field") == "target" for e in found.errors)
