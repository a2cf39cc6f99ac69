"""What a `predict` key may learn of the training rows: nothing that only a row or two hold."""

from dataclasses import replace

from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Role
from plainfit_models.core.anonymity import common_levels
from plainfit_models.core.explanations import Explanation, Turn, Votes
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Table


def features_shown(loaded: LoadedModel, role: Role) -> list[Column]:
    """The model's features. To a `predict` key, a category with any rare level lists none."""
    sample = loaded.artifact.sample

    def may_list(column: Column) -> bool:
        return role != "predict" or not column.levels or all(common_levels(column, sample))

    features = loaded.model.schema.features
    return [column if may_list(column) else replace(column, levels=()) for column in features]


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
