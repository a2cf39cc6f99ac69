"""What a `predict` key may learn of the training rows: nothing that only a row or two hold."""

from copy import copy
from dataclasses import replace

from plainfit.errors import Problem
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Role
from plainfit_models.core.anonymity import common_levels
from plainfit_models.core.explanations import Explanation, Turn, Votes
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Table
from plainfit_models.forecasting.forecaster import Forecaster


def features_shown(loaded: LoadedModel, role: Role) -> list[Column]:
    """The model's features. To a `predict` key, a category with any rare level lists none."""
    sample = loaded.artifact.sample

    def may_list(column: Column) -> bool:
        return role != "predict" or not column.levels or all(common_levels(column, sample))

    features = loaded.model.schema.features
    return [column if may_list(column) else replace(column, levels=()) for column in features]


def model_shown(loaded: LoadedModel, role: Role) -> LoadedModel:
    """The model that answers a role. To a `predict` key, a forecast has no rare series."""
    model = loaded.model
    if role != "predict" or not isinstance(model, Forecaster) or not model.has_rare_series:
        return loaded
    if model.without_rare_series is None:
        detail = "Every series of this model has too few values to be shown to a predict key."
        raise Problem(403, "forbidden", detail)
    shown = copy(loaded)
    shown.model = model.without_rare_series
    return shown


def may_read_past(role: Role) -> bool:
    """A forecast answers for a past period from its stored values, which that gives away.

    So does a history that corrects them, one at a time.
    """
    return role != "predict"


def check_periods(loaded: LoadedModel, table: Table, role: Role) -> None:
    """One end holds for all the series, since an explanation asks others about the same period."""
    if not isinstance(model := loaded.model, Forecaster) or may_read_past(role):
        return
    if len(past := table.rows[model.is_past(table)]):
        end = model.panel.layout.period_name(model.panel.last_period)
        detail = (
            f"A predict key may ask only about periods after {end}, where training ended. "
            f"Row {past[0]} is not after it."
        )
        raise Problem(403, "forbidden", detail)


def redact_explanations(loaded: LoadedModel, table: Table, answers: Answers) -> None:
    """Rewrite the explanations of `table`'s rows so that they quote no training row."""
    explanations, rows = answers.explanations or [], table.rows.tolist()
    if any(each and each["kind"] == "neighbours" for each in explanations):
        for row, each in zip(rows, _instead_of_neighbours(loaded, table, answers), strict=True):
            explanations[row] = each
    for shown in explanations:
        if shown and shown["kind"] == "path":
            shown["steps"] = [turn | {"branch": _redacted_branch(turn)} for turn in shown["steps"]]
            shown.pop("leaves", None)
        elif shown and shown["kind"] == "votes":
            for number, vote in enumerate(shown["votes"], 1):
                vote["voter"] = f"voter {number}"


def _instead_of_neighbours(
    loaded: LoadedModel, table: Table, answers: Answers
) -> list[Explanation]:
    """A few distances fix a neighbour's values, so give the vote, or else each column's part."""
    found = answers.found
    assert found is not None
    if found.probabilities is None:
        return loaded.model.explain_toward(table, found.values)
    return [
        Votes(
            kind="votes",
            totals=dict(zip(loaded.keys, shares, strict=True)),
            unanimous=max(shares) == 1,
            votes=[],
        )
        for shares in found.probabilities.tolist()
    ]


def _redacted_branch(turn: Turn) -> str:
    """A tree's test, with a number cut to two digits, or else the value that the caller sent.

    >>> _redacted_branch({"column": "pay", "value": 50, "branch": "pay <= 91234.5"})
    'pay <= about 91000'
    >>> _redacted_branch({"column": "name", "value": "Al", "branch": "name != Bea"})
    'name = Al'
    """
    column, value = turn["column"], turn["value"]
    if value is None:
        return f"{column} is missing"
    operator, _, operand = turn["branch"].removeprefix(f"{column} ").partition(" ")
    if operator in ("<=", ">") and not isinstance(value, str):
        return f"{column} {operator} about {float(f'{float(operand):.2g}'):.12g}"
    return f"{column} = {to_text(value)}"
