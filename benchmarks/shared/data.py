"""The rows that plainfit and its peers are both given. It needs only NumPy and pandas."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(os.environ.get("PLAINFIT_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
NUMBERS = ["age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", "income"),
]
CATEGORIES = [name for name in COLUMNS[:-1] if name not in NUMBERS]


def adult(name: str = "adult.data") -> pd.DataFrame:
    options = {"skipinitialspace": True, "na_values": "?", "comment": "|"}
    frame = pd.read_csv(FOLDER / name, names=COLUMNS, **options)
    return frame.assign(income=frame.income.str.rstrip(".")).astype(dict.fromkeys(NUMBERS, float))


def adult_like(rows: int, seed: int = 0) -> pd.DataFrame:
    """Adult's rows drawn at random, with three numbers jittered and a tenth of each category
    redrawn, so that rows do not repeat."""
    rng, source = np.random.default_rng(seed), adult().astype(dict.fromkeys(NUMBERS, int))
    frame = source.iloc[rng.integers(len(source), size=rows)].reset_index(drop=True)
    for name, reach in (("age", 3), ("hours-per-week", 3), ("fnlwgt", 10_000)):
        frame[name] += rng.integers(-reach, reach + 1, rows)
    for name in CATEGORIES:
        frame[name] = frame[name].mask(
            rng.random(rows) < 0.1, rng.permutation(frame[name].to_numpy())
        )
    return frame


def as_numbers(*frames: pd.DataFrame) -> list[pd.DataFrame]:
    """With each category as its code, for comparing Gaussian Naive Bayes alone."""
    levels = {name: pd.Index(frames[0][name].dropna().unique()) for name in CATEGORIES}
    return [f.assign(**{n: i.get_indexer(f[n]) * 1.0 for n, i in levels.items()}) for f in frames]


def blobs(rows: int, columns: int, count: int) -> np.ndarray:
    """Overlapping clusters, on which no descent settles early."""
    rng = np.random.default_rng(0)
    centres = 0.7 * rng.normal(size=(count, columns))
    return centres[rng.integers(count, size=rows)] + rng.normal(size=(rows, columns))


def symbols() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """200,000 of 20 symbols in runs, and 8 states' starting transitions and emissions."""
    rng = np.random.default_rng(0)
    seen = (np.repeat(rng.integers(20, size=20_000), 10) + rng.integers(4, size=200_000)) % 20
    return seen, rng.dirichlet(np.ones(8), 8), rng.dirichlet(np.ones(20), 8)
