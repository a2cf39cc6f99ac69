"""A client for the HTTP API, with a module for each group of its methods."""

from plainfit.client.connection import PlainfitError
from plainfit.client.datasets import DatasetCalls
from plainfit.client.forecasts import ForecastCalls
from plainfit.client.keys import KeyCalls
from plainfit.client.models import ModelCalls
from plainfit.client.monitoring import MonitoringCalls
from plainfit.client.predicting import PredictionCalls
from plainfit.client.training import TrainingCalls

__all__ = ["Client", "PlainfitError"]


class Client(
    TrainingCalls,
    PredictionCalls,
    ForecastCalls,
    ModelCalls,
    MonitoringCalls,
    KeyCalls,
    DatasetCalls,
):
    """`url` and `key` default to PLAINFIT_URL and PLAINFIT_KEY. Methods return the API's JSON."""
