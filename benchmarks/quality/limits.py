"""`auto` on three made-up tables that are hard to finish in time, against Naive Bayes.

`TABLES` picks among them, and `LIMIT` is the time limit, by default 30 seconds.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.shared.measuring import chosen, heading, row
from tests.support.servers import Server

TEST_ROWS = 400


def classes(rng: np.random.Generator) -> pd.DataFrame:
    """200 classes in 10,000 rows of 20 numbers."""
    y = rng.integers(200, size=10_000 + TEST_ROWS)
    x = 1.3 * rng.normal(size=(200, 20))[y] + rng.normal(size=(len(y), 20))
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(y=[f"class {each}" for each in y])


def wide(rng: np.random.Generator) -> pd.DataFrame:
    """2,000 rows of 5,000 numbers, of which ten matter."""
    x = rng.normal(size=(2000 + TEST_ROWS, 5000))
    y = x[:, ::500].sum(axis=1) + rng.normal(size=len(x)) > 0
    return pd.DataFrame(x.round(2)).add_prefix("x").assign(y=np.where(y, "yes", "no"))


def texts(rng: np.random.Generator) -> pd.DataFrame:
    """2,000 texts of 1,500 words by Zipf's law. Each of four topics favours some of the words."""
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(rng.choice(letters, rng.integers(2, 10))) for _ in range(30_000)])
    chances = np.exp(0.15 * rng.normal(size=(4, len(words)))) / np.arange(10, len(words) + 10)
    chances /= chances.sum(axis=1, keepdims=True)
    y = rng.integers(4, size=2000 + TEST_ROWS)
    written = [" ".join(rng.choice(words, 1500, p=chances[topic])) for topic in y]
    return pd.DataFrame({"text": written, "y": [f"topic {each}" for each in y]})


def accuracy(server: Server, version: dict, test: pd.DataFrame) -> str:
    reply = server.api.post(
        f"{server.path(version)}/predict",
        content=test.drop(columns="y").to_csv(index=False),
        headers={"Content-Type": "text/csv", "Accept": "application/json"},
    )
    return f"{(test.y == reply.raise_for_status().json()['predictions']).mean():.1%}"


def main(folder: Path) -> None:
    tables = {make.__name__: make for make in (classes, wide, texts)}
    limit = float(os.environ.get("LIMIT", 30))
    heading("Table", "Limit", "Seconds", "Reported", "Right", "Naive Bayes")
    with Server(folder / "server") as server:
        server.wait_for_kernels()
        for name in chosen("TABLES", tables):
            frame = tables[name](np.random.default_rng(0))
            dataset = server.upload(frame[:-TEST_ROWS].to_csv(index=False))
            started = time.perf_counter()
            version = server.train(dataset, "auto", "y", params={"time_limit": limit})
            seconds = time.perf_counter() - started
            bayes = server.train(dataset, "naive_bayes", "y", evaluate={"method": "none"})
            reported = f"{version['evaluation']['metrics']['accuracy']:.1%}"
            scores = (accuracy(server, each, frame[-TEST_ROWS:]) for each in (version, bayes))
            row(name, limit, seconds, reported, *scores)
