"""The tree ensembles' speed against LightGBM's and scikit-learn's, each from the same frame."""

import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.shared import data
from benchmarks.shared.adult_models import EQUAL, single_row_rate
from benchmarks.shared.frames import adult, table_of
from benchmarks.shared.measuring import RUNS, figure, heading, megabytes, row, seconds, spread
from plainfit_models import catalog
from plainfit_models.core.run import Run
from tests.support.servers import Server


def synthetic(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(columns, rows))
    signal = x[0] * x[1] + np.sin(2 * x[2]) + 0.3 * x[3:].sum(axis=0) + rng.normal(size=rows)
    return pd.DataFrame(
        {f"x{j}": cells for j, cells in enumerate(x)} | {"y": signal > 0}, copy=False
    )


def diamonds(part: str = "train") -> pd.DataFrame:
    frame = pd.read_csv(data.FOLDER / "tables" / f"diamonds.{part}.csv.gz")
    measures = frame.drop(columns="price").rename(columns={"y": "width"})
    return measures.assign(y=frame.price * 1.0)


def ours(algorithm: str, params: dict, frame: pd.DataFrame, cores: int):
    learner = catalog.parse({"algorithm": algorithm, "params": params})
    with ThreadPoolExecutor(cores) as pool:
        return learner.fit(table_of(frame), Run(map=pool.map if cores > 1 else map, cores=cores))


def with_categories(frame: pd.DataFrame) -> pd.DataFrame:
    words = frame.select_dtypes(exclude=("number", "bool"))
    return frame.drop(columns="y").astype(dict.fromkeys(words, "category"))


def light(frame: pd.DataFrame, cores: int, rounds: int = 100):
    import lightgbm

    objective = "binary" if frame.y.dtype == bool else "l2"
    settings = {"objective": objective, "num_threads": cores, "verbose": -1}
    return lightgbm.train(settings, lightgbm.Dataset(with_categories(frame), frame.y), rounds)


def error(frame: pd.DataFrame, answers: np.ndarray) -> str:
    if frame.y.dtype == bool:
        return f"{np.mean((answers > 0.5) != frame.y):.2%} wrong"
    return f"RMSE {np.sqrt(np.mean((answers - frame.y) ** 2)):.0f}"


def our_error(model, frame: pd.DataFrame) -> str:
    return error(frame, model.predict(table_of(frame, model.schema)).values)


def in_turns(runs: int, first, second) -> tuple[list[str], list]:
    """Each one's seconds and the ratio of the medians, and what each made."""
    made, times = [None, None], ([], [])
    for _ in range(runs):
        for side, work in enumerate((first, second)):
            times[side].append(seconds(lambda side=side, work=work: made.__setitem__(side, work())))
    return [*map(spread, times), f"{figure(median(times[1]) / median(times[0]))}×"], made


def training() -> None:
    heading("100 rounds", "Cores", "Ours, s", "LightGBM, s", "Ratio", "Our error", "Its error")
    ours("gradient_boosting", EQUAL, adult(), 1)
    frames = {
        "Adult": (adult, RUNS),
        "`diamonds`": (diamonds, RUNS),
        "300,000 × 20": (lambda: synthetic(300_000, 20), min(RUNS, 3)),
        "1,000,000 × 50": (lambda: synthetic(10**6, 50), 1),
    }
    for title, (make, runs) in frames.items():
        frame = make()
        for cores in (1, 2):
            cells, (model, peer) = in_turns(
                runs,
                lambda frame=frame, cores=cores: ours("gradient_boosting", EQUAL, frame, cores),
                lambda frame=frame, cores=cores: light(frame, cores),
            )
            some = frame[:50_000]
            errors = our_error(model, some), error(some, peer.predict(with_categories(some)))
            row(title, cores, *cells, *errors)
    peak = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.training.boosting"], text=True
    )
    print(f"\nA million × 50 peaks at {peak.strip()} MB, with its frame.")


def forests() -> None:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    heading("100 trees, two cores", "Ours, s", "scikit-learn, s", "Ratio", "Our error", "Its error")
    for title, train, test, peer in (
        ("Adult", adult(), adult("adult.test"), RandomForestClassifier(n_jobs=2)),
        (
            "`diamonds`",
            diamonds(),
            diamonds("test"),
            RandomForestRegressor(n_jobs=2, max_features=0.5),
        ),
    ):
        kinds = with_categories(train).dtypes

        def coded(frame: pd.DataFrame, kinds=kinds) -> pd.DataFrame:
            typed = frame.drop(columns="y").astype(kinds)
            return typed.apply(lambda c: c.cat.codes if c.dtype == "category" else c)

        ours("random_forest", {"trees": 1}, train, 1)
        cells, (model, _) = in_turns(
            min(RUNS, 3),
            lambda train=train: ours("random_forest", {"min_leaf": 1}, train, 2),
            lambda train=train, peer=peer, coded=coded: peer.fit(coded(train), train.y),
        )
        row(title, *cells, our_error(model, test), error(test, peer.predict(coded(test))))


def serving(folder: Path) -> None:
    params, rows = EQUAL | {"rounds": 500}, adult("adult.test")[:1000]
    model, peer = ours("gradient_boosting", params, adult(), 1), light(adult(), 1, 500)
    heading("500 trees, 1,000 rows, one core", "Ours, s", "LightGBM, s", "Ratio")
    for title, call, contributions in (
        ("Predicting", model.predict, False),
        ("Explaining", model.explain, True),
    ):
        call(table_of(rows[:20], model.schema))
        cells, _ = in_turns(
            1 if contributions else 21,
            lambda call=call: call(table_of(rows, model.schema)),
            lambda c=contributions: peer.predict(
                with_categories(rows), pred_contrib=c, num_threads=1
            ),
        )
        row(title, *cells)
    with Server(folder) as server:
        dataset = server.upload(data.FOLDER / "adult.data", names=",".join(data.COLUMNS))
        request = {"target": "income", "evaluate": {"method": "none"}}
        versions = [
            server.train(dataset, "logistic_regression", **request),
            server.train(dataset, "gradient_boosting", params=params, **request),
        ]
        rates = zip(
            *([single_row_rate(server, v) for v in versions] for _ in range(3)), strict=True
        )
        heading(
            "Single rows a second, one worker", "Logistic regression", "500 trees", "Worker, MB"
        )
        row("Adult", *map(spread, rates), max(megabytes(server.part("web"))))


def main(folder: Path) -> None:
    parts = {"training": training, "forests": forests, "serving": lambda: serving(folder)}
    for name in os.environ.get("PARTS", "").split() or parts:
        parts[name]()


if __name__ == "__main__":
    ours("gradient_boosting", EQUAL | {"rounds": 10}, synthetic(10**6, 50), 2)
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f}")
