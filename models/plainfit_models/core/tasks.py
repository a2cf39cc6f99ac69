"""The tasks that a model can have. Code asks a task's traits, and does not compare its name."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["classification", "regression", "clustering", "sequence", "anomaly", "forecast"]


@dataclass(frozen=True)
class Traits:
    """What sets one task apart from the others."""

    is_supervised: bool = False
    """It needs a target, and learns to predict it for each row."""
    predicts_target: bool = False
    """Its answers are values of the target, if it has one."""
    answers_classes: bool = False
    answers_numbers: bool = False
    finds_clusters: bool = False
    """Its answers are clusters, which a target only serves to score."""
    finds_anomalies: bool = False
    reads_sequences: bool = False
    forecasts: bool = False
    """It holds series, and a row names one of them and a period."""


TASKS: dict[Task, Traits] = {
    "classification": Traits(is_supervised=True, predicts_target=True, answers_classes=True),
    "regression": Traits(is_supervised=True, predicts_target=True, answers_numbers=True),
    "clustering": Traits(finds_clusters=True),
    "sequence": Traits(predicts_target=True, reads_sequences=True),
    "anomaly": Traits(finds_anomalies=True),
    "forecast": Traits(
        is_supervised=True, predicts_target=True, answers_numbers=True, forecasts=True
    ),
}
