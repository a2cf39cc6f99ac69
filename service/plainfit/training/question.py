"""Saying in one sentence which rows a score holds for."""

from plainfit.records import Json
from plainfit.tabular.grid import quoted
from plainfit.training.spec import TrainingRequest
from plainfit_models.core.table import Table

_PERIODS = ((0.9, "times"), (6, "days"), (27, "weeks"), (80, "months"), (300, "quarters"))


def question(request: TrainingRequest, table: Table) -> Json:
    """A report's `question`, with the `order_by` and the `group` that its splits kept to."""
    evaluate = request.evaluate
    keys = {"order_by": evaluate.order_by, "group": evaluate.group}
    if not evaluate.plan().resamples:
        return keys
    rows = "new rows that are like these"
    if evaluate.time:
        rows = f"later {_periods(request)}, by {' and '.join(map(quoted, evaluate.time))}"
    if evaluate.group:
        unseen = f"{quoted(evaluate.group)} was not seen before"
        rows = f"{rows}, where the {unseen}" if evaluate.time else f"rows whose {unseen}"
    elif table.groups is not None and not evaluate.time:
        rows = "new rows that are no copies of these"
    return keys | {"question": f"The score is for {rows}."}


def _periods(request: TrainingRequest) -> str:
    step = request.structure.step
    if step is None or request.evaluate.time != request.structure.time:
        return "rows"
    return next((name for most_days, name in _PERIODS if step < most_days), "years")
