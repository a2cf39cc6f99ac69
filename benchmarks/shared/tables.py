"""Real tables with a test file, and the errors that other tools made on them."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.shared.data import FOLDER

PEERS = ("LightGBM", "CatBoost", "AutoGluon")


class RealTable(NamedTuple):
    folder: Path
    name: str
    target: str
    error: str
    peers: dict[str, float]

    def path(self, part):
        return self.folder / f"{self.name}.{part}.csv.gz"

    def frame(self, part):
        return pd.read_csv(self.path(part), keep_default_na=False, na_values=["", "NA"])

    @property
    def task(self):
        return "regression" if self.error == "RMSE" else "classification"

    def error_of(self, truth, answers, classes):
        """`answers` are numbers, or the probabilities of the classes."""
        if self.error == "RMSE":
            return float(np.sqrt(np.mean((answers - truth) ** 2)))
        is_true = np.array(truth).astype(str)[:, None] == np.array(classes).astype(str)
        if self.error == "log loss":
            return float(-np.log(np.maximum((answers * is_true).sum(axis=1), 1e-6)).mean())
        return float(1 - roc_auc_score(is_true[:, 1], answers[:, 1]))


def real_tables(folder=FOLDER / "tables"):
    """As the folder's README lists them."""
    found = []
    for line in (folder / "README.md").read_text().splitlines():
        if line.startswith("| `"):
            name, _, target, error, *figures = (cell.strip(" `") for cell in line.split("|")[1:8])
            pairs = zip(PEERS, figures, strict=True)
            peers = {peer: float(x.replace(",", "")) for peer, x in pairs if re.match(r"\d", x)}
            found.append(RealTable(folder, name, target, error, peers))
    return found
