"""How well `outliers` and its peers rank planted rows, by AUC.

Each tool learns from a table in which 2% of the rows were spoiled, and then scores those rows.
`TABLES` names other tables.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

from benchmarks.shared.measuring import RUNS, chosen, heading, row
from benchmarks.shared.tables import real_tables
from plainfit_models import catalog
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table

REPORTED = ("diamonds", "credit", "telco_churn")
MOST_ROWS, PLANTED_SHARE, REPEATS = 5000, 0.02, min(RUNS, 3)
# Cents and dollars, grams and kilograms, months and years, inches, and pounds.
FACTORS = (100, 1000, 12, 2.54, 2.2)


def wrong_unit(frame, rows, rng):
    """One measurement in each row is multiplied or divided by a factor between two units."""
    measurements = [name for name in frame.select_dtypes("number") if frame[name].nunique() > 20]
    spoiled = frame.copy()
    for index in rows:
        name = rng.choice([name for name in measurements if abs(frame.at[index, name]) > 0])
        spoiled.at[index, name] *= float(rng.choice(FACTORS)) ** rng.choice([-1, 1])
    return spoiled


def odd_combination(frame, rows, rng):
    """A third of each row's columns come from other rows, so that every value is a usual one."""
    spoiled = frame.copy()
    for index in rows:
        for name in rng.choice(frame.columns, len(frame.columns) // 3, replace=False):
            spoiled.at[index, name] = frame.at[rng.integers(len(frame)), name]
    return spoiled


def our_scores(frame, seed):
    numbers = frame.select_dtypes("number")
    columns = tuple(
        Column(name, "numeric")
        if name in numbers
        else Column(name, "categorical", tuple(sorted(frame[name].dropna().unique())))
        for name in frame
    )
    table = Table.of(Schema(columns, "anomaly"), frame.to_dict("list"))
    return catalog.parse({"algorithm": "outliers"}).fit(table, Run(seed)).predict(table).scores


def peers_scores(frame, seed):
    """Numbers are filled with their median and standardised, and categories are one-hot."""
    numbers = frame.select_dtypes("number")
    numbers = numbers.fillna(numbers.median())
    scaled = (numbers - numbers.mean()) / numbers.std().replace(0, 1)
    matrix = pd.get_dummies(frame.assign(**scaled)).to_numpy(float)
    forest = IsolationForest(n_estimators=300, random_state=seed).fit(matrix)
    return -forest.score_samples(matrix), -LocalOutlierFactor().fit(matrix).negative_outlier_factor_


def aucs(frame, spoil, seed):
    rng = np.random.default_rng(seed)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=seed).reset_index(drop=True)
    planted = rng.choice(len(frame), round(PLANTED_SHARE * len(frame)), replace=False)
    spoiled, truth = spoil(frame, planted, rng), frame.index.isin(planted)
    scores = our_scores(spoiled, seed), *peers_scores(spoiled, seed)
    return [roc_auc_score(truth, each) for each in scores]


def main(folder: Path) -> None:
    tables = {table.name: table for table in real_tables()}
    heading("Table", "Planted rows", "`outliers`", "IsolationForest", "LocalOutlierFactor")
    for name in chosen("TABLES", REPORTED):
        frame = tables[name].frame("train")
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("number"), float))
        for spoil in (wrong_unit, odd_combination):
            means = np.mean([aucs(frame, spoil, seed) for seed in range(REPEATS)], axis=0)
            row(f"`{name}`", spoil.__name__.replace("_", " "), *(f"{auc:.3f}" for auc in means))
