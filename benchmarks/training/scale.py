"""Large jobs over HTTP, with their default evaluation. The memory is the job's whole process."""

import time
from pathlib import Path

import pandas as pd

from benchmarks.shared import data
from benchmarks.shared.measuring import heading, row, scaled, watching
from tests.support.servers import Server


def main(folder: Path) -> None:
    with Server(folder) as server:
        many, few = scaled(10**6), scaled(20_000)
        frames = {f"{many:,} Adult-like": data.adult_like(many)} | {
            f"{rows:,} × 8": pd.DataFrame(data.blobs(rows, 8, 8).round(4), columns=[*"abcdefgh"])
            for rows in (many, few)
        }
        datasets = {title: server.upload(f.to_csv(index=False)) for title, f in frames.items()}
        datasets["Reuters corn"] = server.upload(data.FOLDER / "ReutersCorn-train.arff")
        adult, large, small, text = datasets
        cases = [
            *((adult, name, "income", {}) for name in ("naive_bayes", "c45", "id3", "adaboost")),
            (adult, "logistic_regression", "income", {}),
            *((large, name, None, {"k": 8}) for name in ("kmeans", "gaussian_mixture")),
            *((small, "hierarchical", None, {"linkage": each}) for each in ("ward", "average")),
            (text, "svm", "class-att", {"kernel": "linear"}),
            (text, "logistic_regression", "class-att", {}),
        ]
        server.wait_for_kernels()
        heading("Rows", "Algorithm", "Fit, s", "Whole job, s", "Peak MB")
        for title, name, target, params in cases:
            with watching(server.trainers) as sizes:
                started = time.perf_counter()
                version = server.train(datasets[title], name, target, params=params)
            shown = " ".join([f"`{name}`", *(str(v) for k, v in params.items() if k != "k")])
            row(title, shown, version["fit_seconds"], time.perf_counter() - started, max(sizes))
