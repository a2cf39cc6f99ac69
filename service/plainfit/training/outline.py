"""The task, target and features of a training request, from a dataset's profiles alone."""

from dataclasses import dataclass, replace
from typing import Any

from plainfit.datasets.profile import Profile, is_numeric_or_temporal
from plainfit.errors import unusable
from plainfit.records import Dataset
from plainfit.tabular.grid import quoted
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit.tabular.values.categories import merged_levels
from plainfit.training.identifiers import about_identifier, identifiers
from plainfit.training.spec import TrainingRequest
from plainfit_models.core.errors import DataWarning, suggestion
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import NUMBER_TYPES, Column, ColumnType, Schema, Value, to_text
from plainfit_models.core.tasks import TASKS, Task

MOST_CLASSES = 250
_MOMENTS = ("date", "time")
_YES = ("1", "true", "yes")


@dataclass
class Outline:
    """Works out a schema. Its columns list only their commonest levels."""

    dataset: Dataset
    learner: Learner
    request: TrainingRequest
    warnings: list[DataWarning]

    def __post_init__(self) -> None:
        self.profiles = {column["name"]: column for column in self.dataset["columns"]}

    def profile(self, name: str, field: str) -> Profile:
        if name not in self.profiles:
            detail = f"The dataset has no column {quoted(name)}. {suggestion(name, self.profiles)}"
            raise unusable("unknown_column", detail, field)
        return self.profiles[name]

    def schema(self) -> Schema:
        request = self.request
        target = None if request.target is None else self.profile(request.target, "target")
        task = self._task(target)
        if request.sequence is not None and not TASKS[task].reads_sequences:
            detail = (
                f"{self.learner.name} does not read sequences. To keep rows together, use "
                '"evaluate.group".'
            )
            raise unusable("invalid_parameter", detail, "sequence")
        schema = Schema(self._features(task), task, self._target(target, task) if target else None)
        if request.weight is not None:
            self._check_amounts(request.weight, "weight")
        if request.exposure is not None:
            self._check_amounts(request.exposure, "exposure")
            features = (*schema.features, Column(request.exposure, "numeric"))
            schema = replace(schema, features=features, exposure=request.exposure)
        return replace(schema, positive=self._positive(schema, target))

    def _check_amounts(self, name: str, field: str) -> None:
        """Weights and exposures are numbers of 0 or more, in a column that has no other use."""
        profile, request = self.profile(name, field), self.request
        if (
            name in (request.target, *(request.features or ()))
            or request.weight == request.exposure
        ):
            detail = f"{quoted(name)} is the {field}, so it cannot also have another use."
            raise unusable("invalid_parameter", detail, field)
        is_number = is_numeric_or_temporal(profile) and profile["type"] not in _MOMENTS
        if not is_number or float(profile["min"]) < 0:
            detail = f"The {field} {quoted(name)} must hold numbers, and none below 0."
            raise unusable(f"invalid_{field}", detail, field)

    def _task(self, target: Profile | None) -> Task:
        learner, asked = self.learner, self.request.task
        possible = [task for task in learner.tasks if learner.can_do(task)]
        if not possible:
            detail = f"The algorithms inside {learner.name} have no kind of answer in common."
            raise unusable("unsuitable_algorithm", detail, "params")
        if asked and asked not in possible:
            detail = f"{learner.name} does {' and '.join(possible)} here, not {asked}."
            raise unusable("unsuitable_algorithm", detail, "task")
        tasks: list[Task] = [asked] if asked else possible
        if target is None:
            tasks = [task for task in tasks if not TASKS[task].is_supervised]
            if not tasks:
                detail = f'{learner.name} needs a "target": the column to predict.'
                raise unusable("missing_target", detail, "target")
        elif TASKS[tasks[0]].finds_anomalies:
            detail = f'{learner.name} takes no target. To leave a column out, use "exclude".'
            raise unusable("unsuitable_algorithm", detail, "target")
        elif (
            TASKS[tasks[0]].answers_classes
            and not asked
            and target["type"] not in _MOMENTS
            and is_numeric_or_temporal(target)
        ):
            known = self.dataset["row_count"] - target["missing"]
            if of_numbers := [task for task in tasks if TASKS[task].answers_numbers]:
                few = target["whole"] and target["distinct"] <= min(20, known / 3)
                return tasks[0] if few and self.request.exposure is None else of_numbers[0]
            if target["distinct"] > 20 and not (
                target["whole"] and target["distinct"] <= known / 3
            ):
                detail = (
                    f"{quoted(target['name'])} is a quantity, and {learner.name} only classifies. "
                    'Choose an algorithm that does regression, or set "task" to "classification".'
                )
                raise unusable("unsuitable_algorithm", detail, "algorithm")
        return tasks[0]

    def _target(self, target: Profile, task: Task) -> Column:
        name = quoted(target["name"])
        if not target["distinct"] or target["type"] in _MOMENTS:
            why = f"holds {target['type']}s" if target["distinct"] else "is empty"
            raise unusable(
                "unsuitable_target", f"{name} {why}, so it cannot be the target.", "target"
            )
        if TASKS[task].answers_numbers:
            if not is_numeric_or_temporal(target):
                detail = f"{name} is not numeric, and {self.learner.name} predicts numbers here."
                raise unusable("unsuitable_algorithm", detail, "target")
            return Column(target["name"], "numeric")
        column = Column(target["name"], "categorical", _levels(target, fold=True))
        if not TASKS[task].finds_clusters and (
            target["distinct"] > MOST_CLASSES or target["distinct"] > len(target["top"])
        ):
            detail = f"{name} has {target['distinct']:,} different values, too many to be classes."
            raise unusable("unsuitable_target", detail, "target")
        if TASKS[task].answers_classes and len(column.levels) < 2:
            raise unusable("unsuitable_target", f"{name} has only one class.", "target")
        return column

    def _positive(self, schema: Schema, target: Profile | None) -> int | None:
        asked, classes = self.request.positive, schema.classes
        if not (schema.target and target and schema.traits.answers_classes and len(classes) == 2):
            if asked is not None:
                raise unusable("invalid_parameter", _not_two(classes), "positive")
            return None
        reader = Recipe(schema.target, {})
        if asked is None:
            usual = [code for code in (0, 1) if to_text(classes[code]).casefold() in _YES]
            rows = [
                sum(c["count"] for c in target["top"] if reader.read(c["value"]) == code)
                for code in (0, 1)
            ]
            return usual[0] if usual else int(rows[1] <= rows[0])
        try:
            if (code := int(reader.read(asked))) < 2:
                return code
        except Invalid:
            pass
        text = to_text(asked)
        detail = f"{quoted(text)} is no class. {suggestion(text, map(to_text, classes))}"
        raise unusable("invalid_parameter", detail, "positive")

    def _features(self, task: Task) -> tuple[Column, ...]:
        request, evaluate = self.request, self.request.evaluate
        named = {"sequence": request.sequence, "evaluate.group": evaluate.group}
        named |= {"weight": request.weight, "exposure": request.exposure}
        for field, name in (*named.items(), *(("evaluate.order_by", n) for n in evaluate.time)):
            if name is not None:
                self.profile(name, field)
        for field in ("features", "exclude", "types"):
            for name in getattr(request, field) or ():
                self.profile(name, field)
        excluded, chosen = set[str | None](request.exclude or ()), request.features
        if chosen is not None and request.target in chosen:
            raise unusable("invalid_parameter", "The target cannot also be a feature.", "features")
        if chosen is None:
            excluded |= {request.target, *named.values()}
        names = [name for name in dict.fromkeys(chosen or self.profiles) if name not in excluded]
        if chosen is None and not TASKS[task].reads_sequences:
            names = self._without_identifiers(names)
        features = []
        for name in names:
            column = self._column(self.profiles[name], task, asked=chosen is not None)
            if self.learner.can_use(column):
                features.append(column)
                continue
            why = f"{self.learner.name} cannot use the {column.type} column {quoted(name)}"
            if chosen is not None:
                raise unusable("unsuitable_algorithm", f"{why}.", "features")
            if column.type == "identifier":
                why = f"{quoted(name)} identifies rows"
            self.warnings.append(
                {"code": "column_left_out", "detail": f"{why}, so it was left out.", "column": name}
            )
        return tuple(features)

    def _without_identifiers(self, names: list[str]) -> list[str]:
        """A column whose type the request gives is meant as a feature."""
        found = identifiers(self.dataset) - self.request.types.keys()
        if found.issuperset(names):
            return names
        self.warnings += [about_identifier(name) for name in names if name in found]
        return [name for name in names if name not in found]

    def _column(self, profile: Profile, task: Task, asked: bool) -> Column:
        name, figures = profile["name"], is_numeric_or_temporal(profile) or not profile["distinct"]
        kind: ColumnType = self.request.types.get(name, profile["type"])
        if kind == "identifier" and asked:
            kind = "numeric" if figures else "categorical"
        held_as = profile["type"] if profile["type"] in _MOMENTS else "numeric"
        fits = figures and kind == held_as
        if kind in NUMBER_TYPES and profile["distinct"] and not fits:
            detail = (
                f"{quoted(name)} must be {kind}, but is {profile['type']} in this "
                'dataset. Upload it with "types".'
            )
            raise unusable("type_mismatch", detail, "dataset")
        symbols = TASKS[task].reads_sequences and kind == "categorical"
        return Column(
            name, kind, _levels(profile, not symbols) if kind == "categorical" else (), symbols
        )

    def at_full_size(self, schema: Schema) -> Schema:
        """With as many levels as each column really has, to judge a fit's time and memory."""

        def sized(column: Column) -> Column:
            levels: Any = range(self.profiles[column.name]["distinct"])
            return replace(column, levels=levels) if column.type == "categorical" else column

        return replace(schema, features=tuple(map(sized, schema.features)))


def _not_two(classes: tuple[Value, ...]) -> str:
    """A retraining keeps the earlier positive class, so its user may never have named one."""
    detail = '"positive" needs a target of two classes.'
    if len(classes) > 2:
        shown = ", ".join(quoted(to_text(each)) for each in classes[:5])
        detail += f" This one has {len(classes)}, such as {shown}."
        detail += ' To learn them all, set "positive" to null.'
    return detail


def _levels(profile: Profile, fold: bool) -> tuple[Value, ...]:
    top = profile["top"]
    return merged_levels([each["value"] for each in top], [each["count"] for each in top], fold)[0]
